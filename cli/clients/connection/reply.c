/* Turns a finished transfer into JSON, or into a message that says why there is none. */
#include "cli/clients/connection/transfer.h"

#include <errno.h>

#include "wavegauge/text.h"

enum {
    HTTP_OK = 200,
    HTTP_UNAUTHORIZED = 401,
    HTTP_NOT_FOUND = 404,
};

static bool has(const struct wg_transfer *transfer, enum wg_credential credential)
{
    return transfer->config->credentials[credential].text != NULL;
}

/* A server that dislikes the client's TLS just hangs up, so the cause has to be guessed. */
static const char *hint_for_hang_up(const struct wg_transfer *transfer,
                                    const struct wg_endpoint *endpoint)
{
    if (endpoint->socket)
        return "";
    if (!endpoint->uses_tls)
        return "; if it uses TLS, the URL must start with https://";
    return has(transfer, WG_CREDENTIAL_CERT)
               ? "; it may not accept the client certificate"
               : "; it may want a client certificate, from --http.config.file";
}

static int explain_failure(const struct wg_transfer *transfer, const struct wg_endpoint *endpoint,
                           struct wg_problem *problem)
{
    const char *name = endpoint->name;
    const char *detail =
        transfer->detail[0] ? transfer->detail : curl_easy_strerror(transfer->result);

    switch (transfer->result) {
    case CURLE_COULDNT_CONNECT:
        return wg_problem_set(problem, "cannot connect to %s: %s", name,
                              transfer->os_error ? wg_error_text(-(int)transfer->os_error)
                                                 : detail);
    case CURLE_OPERATION_TIMEDOUT:
        return wg_problem_set(problem, "%s did not answer in time", name);
    case CURLE_PEER_FAILED_VERIFICATION:
        return wg_problem_set(
            problem,
            "the certificate of %s is not trusted; see ca_file and server_name in "
            "--http.config.file: %s",
            name,
            strstr(detail, "CAfile") ? "it has expired, or its authority is unknown" : detail);
    case CURLE_SSL_CACERT_BADFILE:
        return wg_problem_set(problem, "cannot use the authorities' certificates: %s", detail);
    case CURLE_SSL_CERTPROBLEM:
        return wg_problem_set(problem, "cannot use the client certificate: %s", detail);
    case CURLE_SSL_CONNECT_ERROR:
        if (strstr(detail, "X.509 key"))
            return wg_problem_set(problem, "cannot use the client certificate: cert_file and "
                                           "key_file are not PEM, or are no pair");
        return wg_problem_set(problem, "no TLS session with %s (%s); it may speak plain HTTP%s",
                              name, detail, hint_for_hang_up(transfer, endpoint));
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
        return wg_problem_set(problem, "%s hung up%s", name, hint_for_hang_up(transfer, endpoint));
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return wg_problem_set(problem, "%s does not speak HTTP%s", name,
                              endpoint->uses_tls ? "" : hint_for_hang_up(transfer, endpoint));
    case CURLE_WRITE_ERROR:
        return wg_problem_set(problem, "the reply of %s is too large", name);
    default:
        return wg_problem_set(problem, "cannot ask %s: %s", name, detail);
    }
}

/* Every string is cleaned here, so that no command can forget one. jansson bounds the depth. */
static bool clean_strings(json_t *value) /* NOLINT(misc-no-recursion) */
{
    bool cleaned = true;

    if (json_is_string(value)) {
        WG_CLEANUP(wg_freep) char *text = strdup(json_string_value(value));

        if (!text)
            return false;
        wg_text_clean_line(text);
        return strcmp(text, json_string_value(value)) == 0 || json_string_set(value, text) == 0;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        cleaned &= clean_strings(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        cleaned &= clean_strings(json_object_iter_value(at));
    return cleaned;
}

/* jansson refuses a bare control character in a string, so ASCII without an escape is clean. */
static bool is_plain(struct wg_span body)
{
    bool has_other = false;

    for (size_t i = 0; i < body.size; i++)
        has_other |= (unsigned char)body.data[i] > '~' || body.data[i] == '\\';
    return !has_other;
}

json_t *wg_reply_parse(struct wg_span body)
{
    json_error_t error;

    if (body.size == 0)
        return NULL;

    /* A counter may be larger than jansson's integers. */
    json_auto_t *document = json_loadb(body.data, body.size, 0, &error);
    if (!document && json_error_code(&error) == json_error_numeric_overflow)
        document = json_loadb(body.data, body.size, JSON_DECODE_INT_AS_REAL, NULL);
    return json_is_object(document) && (is_plain(body) || clean_strings(document))
               ? WG_STEAL(document)
               : NULL;
}

int wg_reply_read(const struct wg_transfer *transfer, const struct wg_endpoint *endpoint,
                  json_t **ret, struct wg_problem *ret_problem)
{
    const char *name = endpoint->name;

    if (transfer->result != CURLE_OK) {
        explain_failure(transfer, endpoint, ret_problem);
        return transfer->result == CURLE_ABORTED_BY_CALLBACK ? -ECANCELED : -EINVAL;
    }
    if (endpoint->must_be_roots && transfer->server_uid != 0)
        return wg_problem_set(ret_problem,
                              "the daemon's socket does not answer, and any user could be behind "
                              "%s; if you trust it, name it with --url",
                              name);
    if (transfer->status == HTTP_UNAUTHORIZED) {
        bool tried = has(transfer, WG_CREDENTIAL_USER) || has(transfer, WG_CREDENTIAL_TOKEN) ||
                     strchr(endpoint->base, '@');

        return wg_problem_set(ret_problem, "%s %s", name,
                              tried ? "does not accept the user and password, or the token"
                                    : "asks for a password; give it with --http.config.file");
    }

    json_auto_t *document = wg_reply_parse(wg_buffer_span(&transfer->body));
    if (transfer->status != HTTP_OK) {
        /* Both wavegauge and Prometheus explain themselves under this key. */
        const char *reason = json_string_value(json_object_get(document, "error"));

        wg_problem_set(ret_problem, "%s answered with HTTP status %ld%s%s", name, transfer->status,
                       reason ? ": " : "; is that the right address?", reason ? reason : "");
        return transfer->status == HTTP_NOT_FOUND && reason ? -ENOENT : -EINVAL;
    }
    if (!document)
        return wg_problem_set(
            ret_problem, "the reply of %s is not a JSON object; is that the right address?", name);

    *ret = WG_STEAL(document);
    return 0;
}
