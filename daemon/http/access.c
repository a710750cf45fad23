#include "daemon/http/access.h"

#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <gnutls/x509.h>

#include "wavegauge/buffer.h"
#include "wavegauge/log.h"
#include "wavegauge/settings.h"
#include "wavegauge/text.h"

#define MAX_CHAIN_LENGTH 8
#define MAX_HANDSHAKE_BYTES ((size_t)64 * 1024)

static int read_pem(const char *config_path, const char *key, const struct wg_web_pem *pem,
                    struct wg_buffer *ret, struct wg_problem *problem)
{
    if (pem->text) {
        wg_buffer_add_text(ret, pem->text);
        return ret->failed ? wg_problem_set(problem, "out of memory") : 0;
    }

    return wg_settings_read_named_file(config_path, key, pem->file, ret, problem);
}

static gnutls_datum_t datum_of(const struct wg_buffer *buffer)
{
    return (gnutls_datum_t){ (unsigned char *)buffer->data, (unsigned)buffer->size };
}

static int load_identity(struct wg_access *access, const char *path, struct wg_problem *problem)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer cert = { 0 };
    WG_CLEANUP(wg_settings_free_secret) struct wg_buffer key = { 0 };

    if (read_pem(path, "cert_file", &access->config.tls.cert, &cert, problem) < 0 ||
        read_pem(path, "key_file", &access->config.tls.key, &key, problem) < 0)
        return -EINVAL;

    gnutls_datum_t cert_pem = datum_of(&cert);
    gnutls_datum_t key_pem = datum_of(&key);
    int r = gnutls_certificate_set_x509_key_mem(access->credentials, &cert_pem, &key_pem,
                                                GNUTLS_X509_FMT_PEM);
    if (r < 0)
        return wg_problem_set(problem,
                              "cert_file and key_file are not a PEM certificate and its "
                              "unencrypted key: %s",
                              gnutls_strerror(r));
    return 0;
}

static int load_client_ca(struct wg_access *access, const char *path, struct wg_problem *problem)
{
    const struct wg_web_pem *pem = &access->config.tls.client_ca;
    WG_CLEANUP(wg_buffer_free) struct wg_buffer authorities = { 0 };

    if (!pem->file && !pem->text) {
        /* Without a system store no certificate is trusted, which is the safe outcome. */
        if (access->config.tls.client_auth == WG_CLIENT_AUTH_VERIFY_IF_GIVEN)
            (void)gnutls_certificate_set_x509_system_trust(access->credentials);
        return 0;
    }
    if (read_pem(path, "client_ca_file", pem, &authorities, problem) < 0)
        return -EINVAL;

    gnutls_datum_t datum = datum_of(&authorities);
    if (gnutls_certificate_set_x509_trust_mem(access->credentials, &datum, GNUTLS_X509_FMT_PEM) <=
        0)
        return wg_problem_set(problem, "client_ca_file holds no PEM certificate");
    return 0;
}

static int load_tls(struct wg_access *access, const char *path, struct wg_problem *problem)
{
    const struct wg_web_tls *tls = &access->config.tls;
    char priority[256];

    /* Only ciphers with forward secrecy and authenticated encryption are offered. */
    wg_text_format(priority, sizeof(priority),
                   "SECURE128:-VERS-ALL%s%s:-RSA:-DHE-RSA:-MAC-ALL:+AEAD%s",
                   tls->max_version >= 13 ? ":+VERS-TLS1.3" : "",
                   tls->min_version <= 12 ? ":+VERS-TLS1.2" : "",
                   tls->prefer_server_ciphers ? ":%SERVER_PRECEDENCE" : "");

    int r = gnutls_priority_init(&access->priority, priority, NULL);
    if (r >= 0)
        r = gnutls_certificate_allocate_credentials(&access->credentials);
    if (r < 0)
        return wg_problem_set(problem, "cannot set up TLS: %s", gnutls_strerror(r));

    r = load_identity(access, path, problem);
    return r < 0 ? r : load_client_ca(access, path, problem);
}

static void watch_named_files(struct wg_watch *watch, const char *config_path,
                              const struct wg_web_tls *tls)
{
    const char *files[] = { tls->cert.file, tls->key.file, tls->client_ca.file };
    char path[PATH_MAX];

    for (size_t i = 0; i < WG_ARRAY_LEN(files); i++) {
        if (files[i] && wg_settings_locate(config_path, files[i], path, sizeof(path)))
            wg_watch_add(watch, path);
    }
}

static int load(struct wg_access *access, const char *path, struct wg_watch *watch,
                struct wg_problem *problem)
{
    WG_CLEANUP(wg_settings_free_secret) struct wg_buffer text = { 0 };

    wg_watch_add(watch, path);
    int r = wg_settings_read_file(path, &text);
    if (r < 0)
        return wg_problem_set(problem, "%s", wg_error_text(r));

    r = wg_web_config_parse(wg_buffer_span(&text), &access->config, problem);
    if (r < 0 || !access->config.tls.enabled)
        return r;

    watch_named_files(watch, path, &access->config.tls);
    return load_tls(access, path, problem);
}

int wg_access_load(const char *path, struct wg_access **ret, struct wg_watch *ret_watch,
                   struct wg_problem *ret_problem)
{
    struct wg_access *access = calloc(1, sizeof(*access));

    *ret_watch = (struct wg_watch){ 0 };
    if (!access)
        return wg_problem_set(ret_problem, "out of memory");
    access->references = 1;

    if (path && load(access, path, ret_watch, ret_problem) < 0) {
        wg_access_unref(access);
        return -EINVAL;
    }
    *ret = access;
    return 0;
}

struct wg_access *wg_access_ref(struct wg_access *access)
{
    assert(access->references > 0);
    access->references++;
    return access;
}

void wg_access_unref(struct wg_access *access)
{
    assert(!access || access->references > 0);
    if (!access || --access->references > 0)
        return;

    if (access->credentials)
        gnutls_certificate_free_credentials(access->credentials);
    if (access->priority)
        gnutls_priority_deinit(access->priority);
    wg_web_config_free(&access->config);
    free(access);
}

static bool san_matches(int type, struct wg_span san, const char *allowed)
{
    unsigned char address[sizeof(struct in6_addr)];

    if (type == GNUTLS_SAN_IPADDRESS)
        return (san.size == sizeof(struct in_addr) || san.size == sizeof(address)) &&
               inet_pton(san.size == sizeof(address) ? AF_INET6 : AF_INET, allowed, address) == 1 &&
               memcmp(address, san.data, san.size) == 0;

    return (type == GNUTLS_SAN_DNSNAME || type == GNUTLS_SAN_RFC822NAME ||
            type == GNUTLS_SAN_URI) &&
           wg_span_equals(san, allowed);
}

static bool has_allowed_san(const struct wg_web_tls *tls, gnutls_x509_crt_t certificate)
{
    for (unsigned index = 0;; index++) {
        char san[2048];
        size_t size = sizeof(san);

        int type = gnutls_x509_crt_get_subject_alt_name(certificate, index, san, &size, NULL);
        if (type < 0 && type != GNUTLS_E_SHORT_MEMORY_BUFFER)
            return false;

        for (size_t i = 0; i < tls->allowed_san_count; i++) {
            if (san_matches(type, (struct wg_span){ san, size }, tls->allowed_sans[i]))
                return true;
        }
    }
}

static bool is_trusted(const struct wg_access *access, gnutls_x509_crt_t *chain, unsigned length)
{
    gnutls_typed_vdata_st purpose = {
        .type = GNUTLS_DT_KEY_PURPOSE_OID,
        .data = (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT,
    };
    const struct wg_web_tls *tls = &access->config.tls;
    gnutls_x509_trust_list_t authorities;
    unsigned faults = 0;

    gnutls_certificate_get_trust_list(access->credentials, &authorities);
    return gnutls_x509_trust_list_verify_crt2(authorities, chain, length, &purpose, 1, 0, &faults,
                                              NULL) == 0 &&
           faults == 0 && (tls->allowed_san_count == 0 || has_allowed_san(tls, chain[0]));
}

static bool verify_chain(const struct wg_access *access, const gnutls_datum_t *encoded,
                         unsigned length)
{
    gnutls_x509_crt_t chain[MAX_CHAIN_LENGTH] = { 0 };
    bool good = length <= MAX_CHAIN_LENGTH;

    for (unsigned i = 0; good && i < length; i++)
        good = gnutls_x509_crt_init(&chain[i]) == 0 &&
               gnutls_x509_crt_import(chain[i], &encoded[i], GNUTLS_X509_FMT_DER) == 0;
    good = good && is_trusted(access, chain, length);

    for (size_t i = 0; i < WG_ARRAY_LEN(chain) && chain[i]; i++)
        gnutls_x509_crt_deinit(chain[i]);
    return good;
}

static const struct {
    gnutls_certificate_request_t request;
    bool verify;
} client_policies[] = {
    [WG_CLIENT_AUTH_NONE] = { GNUTLS_CERT_IGNORE, false },
    [WG_CLIENT_AUTH_REQUEST] = { GNUTLS_CERT_REQUEST, false },
    [WG_CLIENT_AUTH_REQUIRE_ANY] = { GNUTLS_CERT_REQUIRE, false },
    [WG_CLIENT_AUTH_VERIFY_IF_GIVEN] = { GNUTLS_CERT_REQUEST, true },
    [WG_CLIENT_AUTH_REQUIRE_AND_VERIFY] = { GNUTLS_CERT_REQUIRE, true },
};

bool wg_access_admits(const struct wg_access *access, gnutls_session_t session)
{
    enum wg_client_auth policy = access->config.tls.client_auth;
    unsigned length = 0;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &length);

    if (!chain || length == 0)
        return client_policies[policy].request != GNUTLS_CERT_REQUIRE;
    return !client_policies[policy].verify || verify_chain(access, chain, length);
}

static int verify_client(gnutls_session_t session)
{
    if (wg_access_admits(gnutls_session_get_ptr(session), session))
        return 0;

    wg_log(WG_LOG_DEBUG, "refused a client's certificate");
    gnutls_alert_send(session, GNUTLS_AL_FATAL, GNUTLS_A_BAD_CERTIFICATE);
    return GNUTLS_E_CERTIFICATE_ERROR;
}

int wg_access_secure(struct wg_access *access, gnutls_session_t session)
{
    /* libmicrohttpd needs the session's pointer only for pre-shared keys, which are off. */
    gnutls_session_set_ptr(session, access);
    gnutls_session_set_verify_function(session, verify_client);
    gnutls_certificate_server_set_request(session,
                                          client_policies[access->config.tls.client_auth].request);
    gnutls_handshake_set_max_packet_length(session, MAX_HANDSHAKE_BYTES);

    if (gnutls_priority_set(session, access->priority) < 0 ||
        gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, access->credentials) < 0)
        return -ENOMEM;
    return 0;
}
