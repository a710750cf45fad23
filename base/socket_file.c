#include "wavegauge/socket_file.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "wavegauge/text.h"

static int new_socket(const char *path, struct sockaddr_un *ret)
{
    *ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
    if (!wg_text_copy(ret->sun_path, sizeof(ret->sun_path), path))
        return -ENAMETOOLONG;

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd < 0 ? -errno : fd;
}

static bool is_abandoned(const char *path)
{
    struct sockaddr_un address;
    struct stat status;
    WG_CLEANUP(wg_closep) int fd = new_socket(path, &address);

    return fd >= 0 && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) &&
           connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 && errno == ECONNREFUSED;
}

int wg_socket_file_listen(const char *path)
{
    struct sockaddr_un address;

    WG_CLEANUP(wg_closep) int fd = new_socket(path, &address);
    if (fd < 0)
        return fd;
    if (is_abandoned(path))
        unlink(path);

    /* The file is created with the socket's mode, so it is never open to others by accident. */
    if (fchmod(fd, S_IRUSR | S_IWUSR) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    return wg_steal_fd(&fd);
}

const char *wg_socket_file_error_text(int error)
{
    return error == -EADDRINUSE ? "a running program's socket, or another file, is in the way"
                                : wg_error_text(error);
}
