/* Gives the store a directory that the daemon can still write once it has left root. */
#include "daemon/store/store.h"

#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_empty(DIR *directory)
{
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            strcmp(entry->d_name, "lost+found") != 0)
            return false;
    return true;
}

/* A slip such as --path.state=/var/lib must not give away a directory that others use. */
static bool hand_over(const char *path, uid_t uid, gid_t gid)
{
    struct stat status;

    mkdir(path, 0700);
    DIR *directory = opendir(path);
    if (!directory)
        return false;

    int fd = dirfd(directory);
    bool done = fstat(fd, &status) == 0 && status.st_uid == 0 && !(status.st_mode & S_ISVTX) &&
                is_empty(directory) && fchmod(fd, 0700) == 0 && fchown(fd, uid, gid) == 0;
    closedir(directory);
    return done;
}

pid_t wg_store_directory_hand_over(const char *path, uid_t uid, gid_t gid)
{
    pid_t child = fork();

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(hand_over(path, uid, gid) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    return WG_MAX(child, 0);
}
