/* Makes one HTTP request after another through libcurl, on a connection that it keeps open. */
#pragma once

#include "cli/clients/connection/endpoint.h"
#include "cli/clients/connection/http_config.h"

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
