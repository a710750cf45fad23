#include "cli/clients/kubelet/grpc/connection.h"

#include <unistd.h>

#include "wavegauge/text.h"

#define MOST_STREAMS 16
#define LARGEST_REQUEST 4096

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

static ssize_t on_send(nghttp2_session *session, const uint8_t *data, size_t size, int flags,
                       void *context)
{
    (void)session, (void)flags;
    return wg_http2_send(((struct wg_grpc_connection *)context)->fd, data, size);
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
    const nghttp2_nv success = wg_http2_header("grpc-status", "0");
    ssize_t provided = wg_http2_provide(source->ptr, to, size, flags);

    (void)context;
    if (*flags & NGHTTP2_DATA_FLAG_EOF) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (nghttp2_submit_trailer(session, id, &success, 1) < 0)
            return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    return provided;
}

static enum wg_grpc_status check_request(const struct stream *stream, struct wg_problem *problem)
{
    struct wg_span message;

    if (!stream->is_known_method) {
        wg_problem_set(problem, "there is no such method");
        return WG_GRPC_UNIMPLEMENTED;
    }
    if (stream->is_oversized) {
        wg_problem_set(problem, "the message is larger than %d bytes", LARGEST_REQUEST);
        return WG_GRPC_RESOURCE_EXHAUSTED;
    }
    if (wg_grpc_unwrap(wg_buffer_span(&stream->body), &message, problem) < 0)
        return WG_GRPC_INTERNAL;
    return WG_GRPC_OK;
}

static enum wg_grpc_status prepare_reply(const struct wg_grpc_service *service,
                                         struct stream *stream, struct wg_problem *problem)
{
    enum wg_grpc_status status = check_request(stream, problem);

    if (status != WG_GRPC_OK) {
        wg_complain(service->complaints, "refused a gRPC request: %s", problem->text);
        return status;
    }

    wg_buffer_clear(&stream->body);
    if (!service->answer(service->context, &stream->body) || stream->body.failed) {
        wg_problem_set(problem, "wavegauge cannot tell now; see its log");
        return WG_GRPC_UNAVAILABLE;
    }
    stream->unsent = wg_buffer_span(&stream->body);
    return WG_GRPC_OK;
}

static int respond(const struct wg_grpc_connection *connection, int32_t id, struct stream *stream)
{
    struct wg_problem problem = { "" };
    enum wg_grpc_status status = prepare_reply(connection->service, stream, &problem);
    char number[8];

    wg_text_format(number, sizeof(number), "%d", (int)status);
    const nghttp2_data_provider reply = { { .ptr = &stream->unsent }, provide_reply };
    const nghttp2_nv headers[] = {
        wg_http2_header(":status", "200"),
        wg_http2_header("content-type", WG_GRPC_CONTENT_TYPE),
        /* Only a failure has these among its headers. */
        wg_http2_header("grpc-status", number),
        wg_http2_header("grpc-message", problem.text),
    };

    if (status == WG_GRPC_OK)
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
    return (struct pollfd){ connection->fd, wg_http2_events(connection->session) };
}

bool wg_grpc_connection_serve(struct wg_grpc_connection *connection)
{
    return wg_http2_exchange(connection->session, connection->fd) == 0;
}
