#include "daemon/service/local_socket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define FOR_OWNER 0600
#define FOR_EVERYONE 0666

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool is_abandoned(const struct sockaddr_un *address)
{
    struct stat status;

    if (lstat(address->sun_path, &status) < 0 || !S_ISSOCK(status.st_mode))
        return false;

    int fd = new_socket();
    if (fd < 0)
        return false;

    bool refused = connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0 &&
                   errno == ECONNREFUSED;
    close(fd);
    return refused;
}

static int listen_at(const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    if (!wg_text_copy(address.sun_path, sizeof(address.sun_path), path))
        return -ENAMETOOLONG;
    if (is_abandoned(&address))
        unlink(path);

    int fd = new_socket();
    if (fd < 0)
        return -errno;

    /* The file is born with the socket's mode, so it is never open to others by accident. */
    if (fchmod(fd, FOR_OWNER) < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        listen(fd, SOMAXCONN) < 0) {
        int error = -errno;

        close(fd);
        return error;
    }
    return fd;
}

int wg_local_socket_open(const char *path)
{
    int fd = listen_at(path);

    if (fd < 0)
        wg_log(WG_LOG_ERROR, "--web.local-socket: cannot listen on %s: %s", path,
               fd == -EADDRINUSE ? "a running program's socket, or another file, is in the way"
                                 : wg_error_text(fd));
    return fd;
}

void wg_local_socket_permit(const char *path, bool everyone)
{
    if (chmod(path, everyone ? FOR_EVERYONE : FOR_OWNER) < 0)
        wg_log(WG_LOG_WARN, "cannot set the mode of %s: %s", path, wg_error_text(-errno));
    else
        wg_log(WG_LOG_INFO, "the local socket %s is open to %s", path,
               everyone ? "every user" : "root alone");
}

void wg_local_socket_close(const char *path, int fd)
{
    unlink(path);
    close(fd);
}

bool wg_local_socket_path_fits(const char *path)
{
    return strlen(path) < sizeof(((struct sockaddr_un *)NULL)->sun_path);
}
