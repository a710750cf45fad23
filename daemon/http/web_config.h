/* Parses the web configuration, which has the format of Prometheus's exporter-toolkit. The files
 * that it names are read by access.c. */
#pragma once

#include <yaml.h>

#include "wavegauge/problem.h"
#include "wavegauge/span.h"

#define WG_WEB_HEADER_COUNT 5

/* PEM data is given as a file or as text. Both are NULL if it is absent. */
struct wg_web_pem {
    const char *file;
    const char *text;
};

enum wg_client_auth {
    WG_CLIENT_AUTH_NONE,
    WG_CLIENT_AUTH_REQUEST,
    WG_CLIENT_AUTH_REQUIRE_ANY,
    WG_CLIENT_AUTH_VERIFY_IF_GIVEN,
    WG_CLIENT_AUTH_REQUIRE_AND_VERIFY,
};

struct wg_web_tls {
    bool enabled;
    struct wg_web_pem cert;
    struct wg_web_pem key;
    struct wg_web_pem client_ca;
    enum wg_client_auth client_auth;
    const char **allowed_sans;
    size_t allowed_san_count;
    int min_version; /* 12 or 13 */
    int max_version;
    bool prefer_server_ciphers;
};

struct wg_web_pair {
    const char *name;
    const char *value;
};

/* All zeroes is the configuration of an empty file. The strings belong to `document`. */
struct wg_web_config {
    struct wg_web_tls tls;
    struct wg_web_pair *users; /* names and bcrypt hashes */
    size_t user_count;
    struct wg_web_pair headers[WG_WEB_HEADER_COUNT];
    size_t header_count;
    yaml_document_t document;
};

/* Returns 0, or -EINVAL and a message that names the line and the key. */
int wg_web_config_parse(struct wg_span text, struct wg_web_config *ret,
                        struct wg_problem *ret_problem);

void wg_web_config_free(struct wg_web_config *config);
