/* One GET after another through libcurl, on a connection that is kept. */
#pragma once

#include "cli/clients/connection/endpoint.h"
#include "cli/clients/connection/http_config.h"

struct wg_transfer {
    CURLM *multi;
    CURL *easy;
    const struct wg_http_config *config;
    int pem_fds[WG_CREDENTIAL_COUNT]; /* -1 for those that have none */

    bool (*go_on)(void *context); /* or NULL */
    void *context;

    /* Of the last request. */
    CURLcode result;
    long status;
    long os_error;
    char detail[CURL_ERROR_SIZE];
    struct wg_buffer body;
};

/* Borrows the configuration. Call wg_transfer_close whatever the outcome. */
int wg_transfer_open(struct wg_transfer *transfer, const struct wg_http_config *config);

/* Accepts one that is all zeroes. */
void wg_transfer_close(struct wg_transfer *transfer);

/* `target` is a path with its query. The outcome is left in the transfer. */
void wg_transfer_run(struct wg_transfer *transfer, const struct wg_endpoint *endpoint,
                     const char *target, uint64_t timeout_ns);
