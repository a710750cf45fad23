/* Reads --http.config.file, which has promtool's format. The configuration owns all its strings. */
#pragma once

#include <curl/curl.h>

#include "wavegauge/settings.h"

enum wg_credential {
    WG_CREDENTIAL_USER,
    WG_CREDENTIAL_PASSWORD,
    WG_CREDENTIAL_TOKEN,
    WG_CREDENTIAL_CA,
    WG_CREDENTIAL_CERT,
    WG_CREDENTIAL_KEY,
    WG_CREDENTIAL_COUNT,
};

/* A credential is given as text or as a file. After loading, `text` is NULL only if absent. */
struct wg_http_credential {
    const char *text;
    const char *file;
    struct wg_buffer content; /* of the file */
};

/* The strings are NULL unless they are given. */
struct wg_http_config {
    yaml_document_t document;
    const char *path;

    struct wg_http_credential credentials[WG_CREDENTIAL_COUNT];
    const char *token_type;
    struct curl_slist *headers; /* including the token's Authorization header */

    bool has_tls;
    const char *server_name;
    bool skip_verification;
    int min_version; /* 12 or 13 */
    int max_version;

    bool follow_redirects;
    bool enable_http2;
    const char *proxy_url;
    const char *no_proxy;
    bool proxy_from_environment;
};

/* A NULL path gives the defaults. Call wg_http_config_free whatever the outcome. */
int wg_http_config_load(const char *path, struct wg_http_config *ret,
                        struct wg_problem *ret_problem);

void wg_http_config_free(struct wg_http_config *config);
