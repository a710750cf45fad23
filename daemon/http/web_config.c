#include "daemon/http/web_config.h"

#include <errno.h>

#include "daemon/http/passwords.h"
#include "wavegauge/settings.h"

#define MAX_HEADER_BYTES 1024

static int read_client_auth(struct wg_settings_reader *reader, const struct wg_setting *entry,
                            void *field)
{
    static const struct wg_settings_choice choices[] = {
        { "NoClientCert", WG_CLIENT_AUTH_NONE },
        { "RequestClientCert", WG_CLIENT_AUTH_REQUEST },
        { "RequireAnyClientCert", WG_CLIENT_AUTH_REQUIRE_ANY },
        { "RequireClientCert", WG_CLIENT_AUTH_REQUIRE_ANY }, /* the toolkit's older name for it */
        { "VerifyClientCertIfGiven", WG_CLIENT_AUTH_VERIFY_IF_GIVEN },
        { "RequireAndVerifyClientCert", WG_CLIENT_AUTH_REQUIRE_AND_VERIFY },
        { NULL, -1 },
    };
    int value = wg_settings_choose(entry, choices);

    if (value < 0)
        return wg_settings_refuse(reader, entry,
                                  "expected NoClientCert, RequestClientCert, RequireAnyClientCert, "
                                  "VerifyClientCertIfGiven or RequireAndVerifyClientCert");
    *(enum wg_client_auth *)field = (enum wg_client_auth)value;
    return 0;
}

static int read_allowed_sans(struct wg_settings_reader *reader, const struct wg_setting *entry,
                             void *field)
{
    struct wg_web_tls *tls = field;

    if (entry->value->type != YAML_SEQUENCE_NODE)
        return wg_settings_refuse(reader, entry, "expected a list of names");

    const yaml_node_item_t *items = entry->value->data.sequence.items.start;
    size_t count = (size_t)(entry->value->data.sequence.items.top - items);
    if (count == 0)
        return wg_settings_refuse(reader, entry, "an empty list would admit nobody");

    tls->allowed_sans = calloc(count, sizeof(*tls->allowed_sans));
    if (!tls->allowed_sans)
        return wg_settings_refuse(reader, entry, "out of memory");

    for (size_t i = 0; i < count; i++) {
        const char *name = wg_settings_text_of(wg_settings_node_at(reader, items[i]));

        if (!name || name[0] == '\0')
            return wg_settings_refuse(reader, entry, "expected a list of names");
        tls->allowed_sans[tls->allowed_san_count++] = name;
    }
    return 0;
}

static bool is_given(const struct wg_web_pem *pem)
{
    return pem->file || pem->text;
}

/* Returns what is wrong with the keys taken together, or NULL. */
static const char *validate_tls(const struct wg_web_tls *tls)
{
    if (!is_given(&tls->cert))
        return "cert_file is missing";
    if (!is_given(&tls->key))
        return "key_file is missing";
    if (tls->cert.file && tls->cert.text)
        return "give cert or cert_file, not both";
    if (tls->key.file && tls->key.text)
        return "give key or key_file, not both";
    if (tls->client_ca.file && tls->client_ca.text)
        return "give client_ca or client_ca_file, not both";

    /* The toolkit would trust the system's authorities, and so admit whoever buys a certificate. */
    if (tls->client_auth == WG_CLIENT_AUTH_REQUIRE_AND_VERIFY && !is_given(&tls->client_ca))
        return "this client_auth_type needs client_ca_file";
    if (tls->client_auth == WG_CLIENT_AUTH_NONE && is_given(&tls->client_ca))
        return "client_ca_file has no effect without client_auth_type: RequireAndVerifyClientCert";
    if (tls->allowed_san_count > 0 && tls->client_auth != WG_CLIENT_AUTH_REQUIRE_AND_VERIFY)
        return "client_allowed_sans needs client_auth_type: RequireAndVerifyClientCert";
    if (tls->min_version > tls->max_version)
        return "min_version is above max_version";
    return NULL;
}

#define TLS(member) offsetof(struct wg_web_config, tls.member)

static int read_tls(struct wg_settings_reader *reader, const struct wg_setting *entry, void *field)
{
    static const struct wg_settings_key keys[] = {
        { "cert", wg_settings_read_text, TLS(cert.text) },
        { "cert_file", wg_settings_read_text, TLS(cert.file) },
        { "key", wg_settings_read_text, TLS(key.text) },
        { "key_file", wg_settings_read_text, TLS(key.file) },
        { "client_ca", wg_settings_read_text, TLS(client_ca.text) },
        { "client_ca_file", wg_settings_read_text, TLS(client_ca.file) },
        { "client_auth_type", read_client_auth, TLS(client_auth) },
        { "client_allowed_sans", read_allowed_sans, offsetof(struct wg_web_config, tls) },
        { "min_version", wg_settings_read_tls_version, TLS(min_version) },
        { "max_version", wg_settings_read_tls_version, TLS(max_version) },
        { "prefer_server_cipher_suites", wg_settings_read_boolean, TLS(prefer_server_ciphers) },
        { "cipher_suites", wg_settings_refuse_unimplemented },
        { "curve_preferences", wg_settings_refuse_unimplemented },
        { NULL },
    };
    struct wg_web_tls *tls = field;

    *tls = (struct wg_web_tls){
        .enabled = true,
        .min_version = 12,
        .max_version = 13,
        .prefer_server_ciphers = true,
    };
    if (wg_settings_read_mapping(reader, entry, keys) < 0)
        return -EINVAL;

    const char *fault = validate_tls(tls);
    return fault ? wg_settings_refuse(reader, entry, fault) : 0;
}

static int read_header(struct wg_settings_reader *reader, const struct wg_setting *entry,
                       void *field)
{
    struct wg_web_config *config = field;
    const char *value = wg_settings_text_of(entry->value);

    if (!value || strlen(value) > MAX_HEADER_BYTES)
        return wg_settings_refuse(reader, entry, "expected text of at most 1024 characters");
    for (const char *each = value; *each; each++) {
        if (*each < ' ' || *each > '~')
            return wg_settings_refuse(reader, entry, "expected one line of ASCII text");
    }

    config->headers[config->header_count++] = (struct wg_web_pair){ entry->name, value };
    return 0;
}

static int read_headers(struct wg_settings_reader *reader, const struct wg_setting *entry,
                        void *field)
{
    static const struct wg_settings_key keys[WG_WEB_HEADER_COUNT + 1] = {
        { "Content-Security-Policy", read_header }, { "Strict-Transport-Security", read_header },
        { "X-Content-Type-Options", read_header },  { "X-Frame-Options", read_header },
        { "X-XSS-Protection", read_header },
    };

    (void)field;
    return wg_settings_read_mapping(reader, entry, keys);
}

static int read_http2(struct wg_settings_reader *reader, const struct wg_setting *entry,
                      void *field)
{
    bool wanted;

    (void)field;
    if (wg_settings_read_boolean(reader, entry, &wanted) < 0)
        return -EINVAL;
    return wanted ? wg_settings_refuse(reader, entry,
                                       "wavegauge speaks only HTTP/1.1; set it to false")
                  : 0;
}

static int read_http(struct wg_settings_reader *reader, const struct wg_setting *entry, void *field)
{
    static const struct wg_settings_key keys[] = {
        { "http2", read_http2 },
        { "headers", read_headers },
        { NULL },
    };

    (void)field;
    return wg_settings_read_mapping(reader, entry, keys);
}

static int read_users(struct wg_settings_reader *reader, const struct wg_setting *entry,
                      void *field)
{
    struct wg_web_config *config = field;

    int count = wg_settings_check_mapping(reader, entry);
    if (count <= 0)
        return count;

    config->users = calloc((size_t)count, sizeof(*config->users));
    if (!config->users)
        return wg_settings_refuse(reader, entry, "out of memory");

    for (int i = 0; i < count; i++) {
        struct wg_setting user = wg_settings_entry_at(reader, entry, i);
        const char *hash = wg_settings_text_of(user.value);

        if (user.name[0] == '\0' || strchr(user.name, ':'))
            return wg_settings_refuse(reader, &user,
                                      "a user's name can neither be empty nor hold a colon");
        if (!hash || !wg_password_is_bcrypt_hash(hash))
            return wg_settings_refuse(reader, &user,
                                      "expected a bcrypt hash, as from 'htpasswd -nB NAME'");
        config->users[config->user_count++] = (struct wg_web_pair){ user.name, hash };
    }
    return 0;
}

int wg_web_config_parse(struct wg_span text, struct wg_web_config *ret,
                        struct wg_problem *ret_problem)
{
    static const struct wg_settings_key keys[] = {
        { "tls_server_config", read_tls, offsetof(struct wg_web_config, tls) },
        { "http_server_config", read_http },
        { "basic_auth_users", read_users },
        { "rate_limit", wg_settings_refuse_unimplemented },
        { NULL },
    };
    struct wg_web_config config = { 0 };

    int r = wg_settings_parse(
        &(struct wg_settings_reader){ &config.document, &config, ret_problem }, text, keys);
    if (r < 0)
        wg_web_config_free(&config);
    else
        *ret = config;
    return r;
}

void wg_web_config_free(struct wg_web_config *config)
{
    free(config->tls.allowed_sans);
    free(config->users);
    yaml_document_delete(&config->document);
    *config = (struct wg_web_config){ 0 };
}
