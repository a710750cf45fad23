#include "daemon/service/local_socket.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "wavegauge/log.h"
#include "wavegauge/socket_file.h"
#include "wavegauge/text.h"

#define FOR_OWNER 0600
#define FOR_EVERYONE 0666

int wg_local_socket_open(const char *path)
{
    int fd = wg_socket_file_listen(path);

    if (fd < 0)
        wg_log(WG_LOG_ERROR, "--web.local-socket: cannot listen on %s: %s", path,
               wg_socket_file_error_text(fd));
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
