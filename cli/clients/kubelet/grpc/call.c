#include "cli/clients/kubelet/grpc/grpc.h"

#include <errno.h>
#include <poll.h>

#include <curl/curl.h>

#include "wavegauge/text.h"

/* This is gRPC's customary limit. A full node's list of pods is some tens of kilobytes. */
#define LARGEST_MESSAGE ((size_t)4 << 20)

struct reply {
    struct wg_buffer body;
    uint64_t status; /* WG_UNKNOWN until it comes */
    char message[200];
};

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    struct wg_buffer *body = context;

    wg_buffer_add(body, data, size * count);
    return body->failed || body->size > LARGEST_MESSAGE ? 0 : size * count;
}

/* libcurl passes trailers here too. */
static size_t on_header(char *data, size_t size, size_t count, void *context)
{
    struct wg_span line = { data, size * count };
    struct reply *reply = context;

    if (wg_span_skip(&line, "grpc-status:"))
        wg_parse_u64(line, &reply->status);
    else if (wg_span_skip(&line, "grpc-message:"))
        wg_span_copy(wg_span_trim(line), reply->message, sizeof(reply->message));
    return size * count;
}

static int on_progress(void *stop_fd, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return poll(&(struct pollfd){ *(const int *)stop_fd, POLLIN }, 1, 0) > 0;
}

static int transfer(CURL *easy, const struct wg_grpc_call *call, struct reply *reply,
                    struct wg_problem *problem)
{
    static const char empty_message[5];
    struct curl_slist trailers = { "te: trailers" };
    struct curl_slist headers = { "content-type: " WG_GRPC_CONTENT_TYPE, &trailers };
    long os_error = 0;

    curl_easy_setopt(easy, CURLOPT_URL, call->url);
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, call->socket);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "wavegauge/" WG_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, &headers);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, empty_message);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)sizeof(empty_message));
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(call->timeout_ns / WG_MILLISECOND));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &reply->body);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, reply);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, &call->stop_fd);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);

    CURLcode result = curl_easy_perform(easy);
    curl_easy_getinfo(easy, CURLINFO_OS_ERRNO, &os_error);

    if (result == CURLE_ABORTED_BY_CALLBACK)
        return -ECANCELED;
    if (result == CURLE_OPERATION_TIMEDOUT)
        return wg_problem_set(problem, "no answer within %g s", wg_seconds(call->timeout_ns));
    if (reply->body.size > LARGEST_MESSAGE)
        return wg_problem_set(problem, "the message is larger than %zu MiB", LARGEST_MESSAGE >> 20);
    if (reply->status != 0 && reply->status != WG_UNKNOWN)
        return wg_problem_set(problem, "gRPC status %ju (%s)", (uintmax_t)reply->status,
                              reply->message);
    if (result != CURLE_OK)
        return wg_problem_set(
            problem, "%s", os_error ? wg_error_text(-(int)os_error) : curl_easy_strerror(result));
    return reply->status == 0 ? 0 : wg_problem_set(problem, "the call ended without a gRPC status");
}

int wg_grpc_call(const struct wg_grpc_call *call, ProtobufCMessage **ret,
                 struct wg_problem *ret_problem)
{
    struct reply reply = { .status = WG_UNKNOWN };

    /* Each call has its own connection, so a server that has restarted needs no special care. */
    CURL *easy = curl_easy_init();
    int r = easy ? transfer(easy, call, &reply, ret_problem)
                 : wg_problem_set(ret_problem, "out of memory");
    if (r == 0)
        r = wg_grpc_unpack(wg_buffer_span(&reply.body), call->reply_type, ret, ret_problem);

    curl_easy_cleanup(easy);
    wg_buffer_free(&reply.body);
    return r;
}
