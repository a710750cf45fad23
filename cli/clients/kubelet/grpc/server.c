#include "cli/clients/kubelet/grpc/server.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wavegauge/log.h"
#include "wavegauge/socket_file.h"

#define MOST_CONNECTIONS 16
#define RETRY_MS 1000

struct server {
    const char *path;
    const struct wg_grpc_service *service;
    int fd; /* negative while it does not listen */
    struct stat file;

    struct wg_grpc_connection *connections[MOST_CONNECTIONS];
    size_t accepted;
};

static bool owns_file(const struct server *server)
{
    struct stat now;

    return server->fd >= 0 && stat(server->path, &now) == 0 && now.st_dev == server->file.st_dev &&
           now.st_ino == server->file.st_ino;
}

static void keep_listening(struct server *server)
{
    if (owns_file(server))
        return;
    if (server->fd >= 0)
        close(server->fd);

    server->fd = wg_socket_file_listen(server->path);
    if (server->fd < 0)
        wg_complain(server->service->complaints, "cannot listen on %s: %s", server->path,
                    wg_socket_file_error_text(server->fd));
    else if (stat(server->path, &server->file) == 0)
        wg_log(WG_LOG_INFO, "listening on %s", server->path);
}

/* The places are used in turn, so clients that stay silent cannot keep the next one out. */
static void admit(struct server *server)
{
    int fd = accept4(server->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;

    struct wg_grpc_connection **place = &server->connections[server->accepted++ % MOST_CONNECTIONS];
    wg_grpc_connection_free(*place);
    *place = wg_grpc_connection_new(fd, server->service);
}

static bool serve_once(struct server *server, int stop_fd)
{
    enum {
        STOP = MOST_CONNECTIONS,
        LISTENER,
        WAIT_COUNT
    };
    struct wg_grpc_connection **connections = server->connections;
    struct pollfd waits[WAIT_COUNT] = {
        [STOP] = { stop_fd, POLLIN },
        [LISTENER] = { server->fd, POLLIN },
    };

    for (size_t i = 0; i < MOST_CONNECTIONS; i++)
        waits[i] = connections[i] ? wg_grpc_connection_wait(connections[i]) : (struct pollfd){ -1 };
    poll(waits, WAIT_COUNT, RETRY_MS);

    for (size_t i = 0; i < MOST_CONNECTIONS; i++) {
        if (waits[i].revents && !wg_grpc_connection_serve(connections[i]))
            wg_grpc_connection_free(WG_STEAL(connections[i]));
    }
    if (waits[LISTENER].revents)
        admit(server);
    return !waits[STOP].revents;
}

void wg_grpc_serve(const char *path, const struct wg_grpc_service *service, int stop_fd)
{
    struct server server = { .path = path, .service = service, .fd = -1 };

    do
        keep_listening(&server);
    while (serve_once(&server, stop_fd));

    for (size_t i = 0; i < MOST_CONNECTIONS; i++)
        wg_grpc_connection_free(server.connections[i]);
    if (owns_file(&server))
        unlink(path);
    if (server.fd >= 0)
        close(server.fd);
}
