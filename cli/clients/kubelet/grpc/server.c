#include "cli/clients/kubelet/grpc/grpc.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nghttp2/nghttp2.h>

#include "wavegauge/log.h"
#include "wavegauge/socket_file.h"
#include "wavegauge/text.h"

#define MOST_CONNECTIONS 16
#define RETRY_MS 1000
#define MOST_STREAMS 16
#define LARGEST_REQUEST 4096

enum status {
    STATUS_OK = 0,
    STATUS_RESOURCE_EXHAUSTED = 8,
    STATUS_UNIMPLEMENTED = 12,
    STATUS_INTERNAL = 13,
    STATUS_UNAVAILABLE = 14,
};

struct stream {
    bool in_use;
    bool is_known_method;
    bool is_oversized;
    struct wg_buffer body; /* the request, and then the reply */
    struct wg_span unsent;
};

struct wg_grpc_connection {
    int fd;
    const struct wg_grpc_service *service;
    nghttp2_session *session;
    struct stream streams[MOST_STREAMS];
};

/* Borrows both strings. */
static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value) };
}

static ssize_t on_send(nghttp2_session *session, const uint8_t *data, size_t size, int flags,
                       void *context)
{
    ssize_t sent = send(((struct wg_grpc_connection *)context)->fd, data, size, MSG_NOSIGNAL);

    (void)session, (void)flags;
    if (sent >= 0)
        return sent;
    return errno == EAGAIN ? NGHTTP2_ERR_WOULDBLOCK : NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int on_begin(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct wg_grpc_connection *connection = context;

    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    for (struct stream *each = connection->streams; each < connection->streams + MOST_STREAMS;
         each++) {
        if (!each->in_use) {
            each->in_use = true;
            return nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, each);
        }
    }
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE; /* resets this stream alone */
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *context)
{
    const struct wg_grpc_connection *connection = context;
    struct stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);

    (void)flags;
    if (!stream || !wg_span_equals((struct wg_span){ (const char *)name, name_size }, ":path"))
        return 0;
    for (const char *const *path = connection->service->paths; *path; path++)
        stream->is_known_method |=
            wg_span_equals((struct wg_span){ (const char *)value, value_size }, *path);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context)
{
    struct stream *stream = nghttp2_session_get_stream_user_data(session, id);

    (void)flags, (void)context;
    if (!stream)
        return 0;
    if (stream->body.size + size > LARGEST_REQUEST)
        stream->is_oversized = true;
    else
        wg_buffer_add(&stream->body, data, size);
    return 0;
}

static ssize_t provide_reply(nghttp2_session *session, int32_t id, uint8_t *to, size_t size,
                             uint32_t *flags, nghttp2_data_source *source, void *context)
{
    const nghttp2_nv success = header("grpc-status", "0");
    struct wg_span *unsent = source->ptr;

    (void)context;
    size = WG_MIN(size, unsent->size);
    memcpy(to, unsent->data, size);
    *unsent = (struct wg_span){ unsent->data + size, unsent->size - size };
    if (unsent->size == 0) {
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (nghttp2_submit_trailer(session, id, &success, 1) < 0)
            return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    return (ssize_t)size;
}

static enum status check_request(const struct stream *stream, struct wg_problem *problem)
{
    struct wg_span message;

    if (!stream->is_known_method) {
        wg_problem_set(problem, "there is no such method");
        return STATUS_UNIMPLEMENTED;
    }
    if (stream->is_oversized) {
        wg_problem_set(problem, "the message is larger than %d bytes", LARGEST_REQUEST);
        return STATUS_RESOURCE_EXHAUSTED;
    }
    if (wg_grpc_unwrap(wg_buffer_span(&stream->body), &message, problem) < 0)
        return STATUS_INTERNAL;
    return STATUS_OK;
}

static enum status prepare_reply(const struct wg_grpc_service *service, struct stream *stream,
                                 struct wg_problem *problem)
{
    enum status status = check_request(stream, problem);

    if (status != STATUS_OK) {
        wg_complain(service->complaints, "refused a gRPC request: %s", problem->text);
        return status;
    }

    wg_buffer_clear(&stream->body);
    if (!service->answer(service->context, &stream->body) || stream->body.failed) {
        wg_problem_set(problem, "wavegauge cannot tell now; see its log");
        return STATUS_UNAVAILABLE;
    }
    stream->unsent = wg_buffer_span(&stream->body);
    return STATUS_OK;
}

static int respond(const struct wg_grpc_connection *connection, int32_t id, struct stream *stream)
{
    struct wg_problem problem = { "" };
    enum status status = prepare_reply(connection->service, stream, &problem);
    char number[8];

    wg_text_format(number, sizeof(number), "%d", (int)status);
    const nghttp2_data_provider reply = { { .ptr = &stream->unsent }, provide_reply };
    const nghttp2_nv headers[] = {
        header(":status", "200"),
        header("content-type", WG_GRPC_CONTENT_TYPE),
        /* Only a failure has these among its headers. */
        header("grpc-status", number),
        header("grpc-message", problem.text),
    };

    if (status == STATUS_OK)
        return nghttp2_submit_response(connection->session, id, headers, 2, &reply);
    return nghttp2_submit_response(connection->session, id, headers, WG_ARRAY_LEN(headers), NULL);
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    bool ends_request = (frame->hd.type == NGHTTP2_DATA || frame->hd.type == NGHTTP2_HEADERS) &&
                        (frame->hd.flags & NGHTTP2_FLAG_END_STREAM);

    if (stream && ends_request && respond(context, frame->hd.stream_id, stream) < 0)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    return 0;
}

static int on_close(nghttp2_session *session, int32_t id, uint32_t error, void *context)
{
    struct stream *stream = nghttp2_session_get_stream_user_data(session, id);

    (void)error, (void)context;
    if (stream) {
        wg_buffer_free(&stream->body);
        *stream = (struct stream){ 0 };
    }
    return 0;
}

static bool start(struct wg_grpc_connection *connection)
{
    const nghttp2_settings_entry limit = { NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS };
    nghttp2_session_callbacks *callbacks;

    if (nghttp2_session_callbacks_new(&callbacks) < 0)
        return false;
    nghttp2_session_callbacks_set_send_callback(callbacks, on_send);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    int r = nghttp2_session_server_new(&connection->session, callbacks, connection);
    nghttp2_session_callbacks_del(callbacks);

    return r == 0 && nghttp2_submit_settings(connection->session, 0, &limit, 1) == 0;
}

struct wg_grpc_connection *wg_grpc_connection_new(int fd, const struct wg_grpc_service *service)
{
    struct wg_grpc_connection *connection = calloc(1, sizeof(*connection));

    if (!connection) {
        close(fd);
        return NULL;
    }
    connection->fd = fd;
    connection->service = service;
    if (start(connection))
        return connection;

    wg_grpc_connection_free(connection);
    return NULL;
}

void wg_grpc_connection_free(struct wg_grpc_connection *connection)
{
    if (!connection)
        return;

    nghttp2_session_del(connection->session);
    for (size_t i = 0; i < MOST_STREAMS; i++)
        wg_buffer_free(&connection->streams[i].body);
    close(connection->fd);
    free(connection);
}

struct pollfd wg_grpc_connection_wait(const struct wg_grpc_connection *connection)
{
    int events = (nghttp2_session_want_read(connection->session) ? POLLIN : 0) |
                 (nghttp2_session_want_write(connection->session) ? POLLOUT : 0);

    return (struct pollfd){ connection->fd, (short)events };
}

bool wg_grpc_connection_serve(struct wg_grpc_connection *connection)
{
    uint8_t piece[16384];

    ssize_t size = recv(connection->fd, piece, sizeof(piece), 0);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        return false;
    if (size > 0 && nghttp2_session_mem_recv(connection->session, piece, (size_t)size) < 0)
        return false;
    return nghttp2_session_send(connection->session) == 0 &&
           wg_grpc_connection_wait(connection).events != 0;
}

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

/* A new connection replaces the oldest, so that silent clients cannot keep it out. */
static void accept_connection(struct server *server)
{
    int fd = accept4(server->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;

    struct wg_grpc_connection **slot = &server->connections[server->accepted++ % MOST_CONNECTIONS];
    wg_grpc_connection_free(*slot);
    *slot = wg_grpc_connection_new(fd, server->service);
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
        accept_connection(server);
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
