/* Makes one HTTP request after another through libcurl, on a connection that it keeps open. */
#pragma once

#include <jansson.h>

#include "cli/clients/connection/http_config.h"
#include "wavegauge/problem.h"

#define WG_URL_SIZE 2048

struct wg_endpoint {
    char name[WG_URL_SIZE];        /* for messages, so without a password */
    char base[WG_URL_SIZE];        /* the URL that a path is appended to */
    char connect_to[WG_URL_SIZE];  /* for CURLOPT_CONNECT_TO, or empty */
    char host_header[WG_URL_SIZE]; /* the whole line, or empty */
    const char *socket;            /* NULL unless it is a socket file; points into the text */
    bool uses_tls;
    bool must_be_roots; /* a reply counts only if a process of root's sent it */
};

/* Takes a URL, unix:PATH, or HOST[:PORT], which means the daemon's default port and, if
 * `prefer_tls`, https. Unless NULL, `server_name` is what its certificate must be for. */
int wg_endpoint_parse(const char *text, bool prefer_tls, const char *server_name,
                      struct wg_endpoint *ret, struct wg_problem *ret_problem);

struct wg_transfer {
    CURLM *multi;
    CURL *easy;
    const struct wg_http_config *config;
    int pem_fds[WG_CREDENTIAL_COUNT]; /* -1 where no PEM text was given */

    bool (*go_on)(void *context); /* or NULL */
    void *context;

    /* The outcome of the last request. */
    CURLcode result;
    long status;
    long os_error;
    char detail[CURL_ERROR_SIZE];
    struct wg_buffer body;
    size_t parsed_bytes; /* an estimate of what the body takes as a tree of JSON values */
    uint32_t server_uid; /* UINT32_MAX unless the endpoint must be root's, and its owner is known */
};

/* Borrows the configuration. Call wg_transfer_close whatever the outcome. */
int wg_transfer_open(struct wg_transfer *transfer, const struct wg_http_config *config);

/* Accepts a transfer that is all zeroes. */
void wg_transfer_close(struct wg_transfer *transfer);

/* `target` is a path with its query. With a `form`, which may be empty, it is a POST.
 * The outcome is left in the transfer. */
void wg_transfer_run(struct wg_transfer *transfer, const struct wg_endpoint *endpoint,
                     const char *target, const char *form, uint64_t timeout_ns);

/* Reads the outcome of a transfer, and returns what wg_client_get does. */
int wg_reply_read(const struct wg_transfer *transfer, const struct wg_endpoint *endpoint,
                  json_t **ret, struct wg_problem *ret_problem);

/* Returns NULL unless the text is a JSON object. Its strings are made safe for a terminal. */
json_t *wg_reply_parse(struct wg_span body);
