#include "cli/clients/kubelet/grpc/call.h"

#include <errno.h>
#include <poll.h>

#include "cli/clients/kubelet/clock.h"

#define HTTP_OK 200

struct exchange {
    int fd;
    struct wg_span unsent;

    bool is_over;
    bool is_oversized;
    uint64_t http_status, grpc_status; /* WG_UNKNOWN until they come */
    char grpc_message[200];
    struct wg_buffer body;
};

static ssize_t on_send(nghttp2_session *session, const uint8_t *data, size_t size, int flags,
                       void *context)
{
    (void)session, (void)flags;
    return wg_http2_send(((struct exchange *)context)->fd, data, size);
}

static ssize_t provide_request(nghttp2_session *session, int32_t stream, uint8_t *to, size_t size,
                               uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)session, (void)stream, (void)source;
    return wg_http2_provide(&((struct exchange *)context)->unsent, to, size, flags);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *context)
{
    struct exchange *exchange = context;
    struct wg_span key = { (const char *)name, name_size };
    struct wg_span text = { (const char *)value, value_size };

    (void)session, (void)frame, (void)flags;
    if (wg_span_equals(key, ":status"))
        wg_parse_u64(text, &exchange->http_status);
    else if (wg_span_equals(key, "grpc-status"))
        wg_parse_u64(text, &exchange->grpc_status);
    else if (wg_span_equals(key, "grpc-message"))
        wg_span_copy(text, exchange->grpc_message, sizeof(exchange->grpc_message));
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *data,
                   size_t size, void *context)
{
    struct exchange *exchange = context;

    (void)session, (void)flags, (void)stream;
    if (exchange->body.size + size > WG_GRPC_LARGEST_MESSAGE)
        exchange->is_over = exchange->is_oversized = true;
    else
        wg_buffer_add(&exchange->body, data, size);
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t error, void *context)
{
    (void)session, (void)stream, (void)error;
    ((struct exchange *)context)->is_over = true;
    return 0;
}

static void session_freep(nghttp2_session **session)
{
    nghttp2_session_del(*session);
}

static bool start(const char *method, struct exchange *exchange, nghttp2_session **session)
{
    const nghttp2_settings_entry no_push = { NGHTTP2_SETTINGS_ENABLE_PUSH, 0 };
    const nghttp2_data_provider request = { .read_callback = provide_request };
    const nghttp2_nv headers[] = {
        wg_http2_header(":method", "POST"),
        wg_http2_header(":scheme", "http"),
        wg_http2_header(":authority", "localhost"),
        wg_http2_header(":path", method),
        wg_http2_header("content-type", WG_GRPC_CONTENT_TYPE),
        wg_http2_header("te", "trailers"),
        wg_http2_header("user-agent", "wavegauge/" WG_VERSION),
    };
    nghttp2_session_callbacks *callbacks;

    if (nghttp2_session_callbacks_new(&callbacks) < 0)
        return false;
    nghttp2_session_callbacks_set_send_callback(callbacks, on_send);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    int r = nghttp2_session_client_new(session, callbacks, exchange);
    nghttp2_session_callbacks_del(callbacks);

    return r == 0 && nghttp2_submit_settings(*session, 0, &no_push, 1) == 0 &&
           nghttp2_submit_request(*session, NULL, headers, WG_ARRAY_LEN(headers), &request, NULL) >
               0 &&
           nghttp2_session_send(*session) != NGHTTP2_ERR_NOMEM;
}

static int await_reply(const struct wg_grpc_call *call, nghttp2_session *session,
                       const struct exchange *exchange, struct wg_problem *problem)
{
    uint64_t deadline_ns = wg_monotonic_ns() + call->timeout_ns;

    while (wg_monotonic_ns() < deadline_ns) {
        struct pollfd waits[] = { { call->fd, wg_http2_events(session) },
                                  { call->stop_fd, POLLIN } };

        poll(waits, WG_ARRAY_LEN(waits), wg_milliseconds_until(deadline_ns));
        if (waits[1].revents)
            return -ECANCELED;

        int r = wg_http2_exchange(session, call->fd);
        if (exchange->is_over)
            return 0;
        if (r < 0)
            return wg_problem_set(problem,
                                  r == -EPROTO ? "it does not speak HTTP/2" : "it hung up");
    }
    return wg_problem_set(problem, "no answer within %g s", wg_seconds(call->timeout_ns));
}

static int check_outcome(const struct exchange *exchange, struct wg_problem *problem)
{
    if (exchange->is_oversized)
        return wg_problem_set(problem, "the message is larger than %zu MiB",
                              WG_GRPC_LARGEST_MESSAGE >> 20);
    if (exchange->body.failed)
        return wg_problem_set(problem, "out of memory");
    if (exchange->http_status != HTTP_OK && exchange->http_status != WG_UNKNOWN)
        return wg_problem_set(problem, "HTTP status %ju", (uintmax_t)exchange->http_status);
    if (exchange->grpc_status == WG_UNKNOWN)
        return wg_problem_set(problem, "the call ended without a gRPC status");
    if (exchange->grpc_status != WG_GRPC_OK)
        return wg_problem_set(problem, "gRPC status %ju (%s)", (uintmax_t)exchange->grpc_status,
                              exchange->grpc_message);
    return 0;
}

static int converse(const struct wg_grpc_call *call, struct exchange *exchange,
                    ProtobufCMessage **ret, struct wg_problem *problem)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer request = { 0 };
    WG_CLEANUP(session_freep) nghttp2_session *session = NULL;
    struct wg_span message;

    wg_grpc_pack(NULL, &request);
    exchange->unsent = wg_buffer_span(&request);
    if (request.failed || !start(call->method, exchange, &session))
        return wg_problem_set(problem, "out of memory");

    int r = await_reply(call, session, exchange, problem);
    if (r < 0)
        return r;
    if (check_outcome(exchange, problem) < 0 ||
        wg_grpc_unwrap(wg_buffer_span(&exchange->body), &message, problem) < 0)
        return -EINVAL;

    ProtobufCMessage *reply = wg_grpc_unpack(message, call->reply_type);
    if (!reply)
        return wg_problem_set(problem, "the message is malformed, or has too many parts");
    *ret = reply;
    return 0;
}

int wg_grpc_call(const struct wg_grpc_call *call, ProtobufCMessage **ret,
                 struct wg_problem *ret_problem)
{
    struct exchange exchange = {
        .fd = call->fd,
        .http_status = WG_UNKNOWN,
        .grpc_status = WG_UNKNOWN,
    };

    int r = converse(call, &exchange, ret, ret_problem);
    wg_buffer_free(&exchange.body);
    return r;
}
