#include <errno.h>

#include "daemon/http/web_config.h"
#include "tests/support/fixture.h"

#define HASH "$2b$10$f0Sv/NGGAyR4um3lYTJlduCU3d9eiQyrwBwlhCjXXFzjxms4ZAEB2"
#define TLS "tls_server_config:\n  cert_file: c\n  key_file: k\n"

/* A file as version 0.1.0 reads it. Operators keep theirs, so never edit this: add another. */
static const char version_0_1[] = "# comment\n"
                                  "tls_server_config:\n"
                                  "  cert_file: server.crt\n"
                                  "  key: |\n"
                                  "    inline\n"
                                  "    key\n"
                                  "  client_auth_type: RequireAndVerifyClientCert # comment\n"
                                  "  client_ca_file: \"/etc/my ca.crt\"\n"
                                  "  client_allowed_sans: [one.example, '::1']\n"
                                  "  min_version: TLS13\n"
                                  "  max_version: TLS13\n"
                                  "  prefer_server_cipher_suites: false\n"
                                  "http_server_config:\n"
                                  "  http2: false\n"
                                  "  headers:\n"
                                  "    X-Frame-Options: deny\n"
                                  "    X-XSS-Protection:\n"
                                  "basic_auth_users:\n"
                                  "  alice: " HASH "\n"
                                  "  1000: '" HASH "'\n";

static struct wg_web_config accepted(struct wg_span text)
{
    struct wg_web_config config;
    struct wg_problem problem;

    if (wg_web_config_parse(text, &config, &problem) < 0)
        fail_msg("refused: %s", problem.text);
    return config;
}

static void assert_reads_as_version_0_1(struct wg_span text)
{
    struct wg_web_config config = accepted(text);

    assert_true(config.tls.enabled);
    assert_string_equal(config.tls.cert.file, "server.crt");
    assert_string_equal(config.tls.key.text, "inline\nkey\n");
    assert_string_equal(config.tls.client_ca.file, "/etc/my ca.crt");
    assert_int_equal(config.tls.client_auth, WG_CLIENT_AUTH_REQUIRE_AND_VERIFY);
    assert_int_equal(config.tls.allowed_san_count, 2);
    assert_string_equal(config.tls.allowed_sans[1], "::1");
    assert_int_equal(config.tls.min_version, 13);
    assert_false(config.tls.prefer_server_ciphers);
    assert_int_equal(config.header_count, 1);
    assert_string_equal(config.headers[0].value, "deny");
    assert_int_equal(config.user_count, 2);
    assert_string_equal(config.users[0].value, HASH);
    assert_string_equal(config.users[1].name, "1000");
    wg_web_config_free(&config);
}

static void test_the_file_reads_the_same_however_it_was_saved(void **state)
{
    static const struct {
        const char *start;
        const char *line_end;
        bool utf16;
    } forms[] = {
        { "", "\n" },      { "", "\r\n" },
        { "", "\r" },      { "\xef\xbb\xbf", "\r\n" },
        { "---\n", "\n" }, { "\xff\xfe", "\r\n", true },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(forms); i++) {
        struct wg_buffer text = { 0 };

        wg_buffer_add_text(&text, forms[i].start);
        for (const char *each = version_0_1; *each; each++) {
            const char same[] = { *each, '\0' };

            for (const char *out = *each == '\n' ? forms[i].line_end : same; *out; out++)
                wg_buffer_add(&text, (char[]){ *out, '\0' }, forms[i].utf16 ? 2 : 1);
        }
        assert_reads_as_version_0_1(wg_buffer_span(&text));
        wg_buffer_free(&text);
    }
}

static void test_a_file_without_settings_is_plain_http(void **state)
{
    static const char *const texts[] = {
        "", "# nothing\n", "---\n", "{}\n---\n", "tls_server_config:\nbasic_auth_users: {}\n",
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(texts); i++) {
        struct wg_web_config config = accepted(wg_span_of(texts[i]));

        assert_false(config.tls.enabled);
        assert_int_equal(config.user_count, 0);
        wg_web_config_free(&config);
    }
}

static void test_what_would_be_ignored_or_misread_is_refused_by_name(void **state)
{
    static const struct {
        const char *text;
        const char *message;
    } cases[] = {
        { "tls_config:\n", "line 1: tls_config: no such key" },
        { "\nrate_limit: {burst: 1}", "line 2: rate_limit: wavegauge does not implement" },
        { TLS "  cipher_suites: [A]", "line 4: cipher_suites: wavegauge does not implement" },
        { TLS "  curve_preferences: [A]", "curve_preferences: wavegauge does not implement" },
        { TLS "  certfile: c", "certfile: no such key in tls_server_config" },
        { TLS "  cert_file: d", "line 4: cert_file: given twice" },
        { TLS "  cert: d", "not both" },
        { TLS "  min_version: TLS11", "min_version: expected TLS12" },
        { TLS "  min_version: TLS13\n  max_version: TLS12", "min_version is above" },
        { TLS "  client_ca_file: ca", "client_ca_file has no effect" },
        { TLS "  client_auth_type: Require", "client_auth_type: expected" },
        { TLS "  client_auth_type: RequireAndVerifyClientCert", "needs client_ca_file" },
        { TLS "  client_allowed_sans: [a]", "client_allowed_sans needs" },
        { TLS "  client_allowed_sans: []", "admit nobody" },
        { TLS "  client_allowed_sans: a", "expected a list" },
        { TLS "  client_allowed_sans: [[a]]", "expected a list" },
        { TLS "  prefer_server_cipher_suites: 2", "expected true or false" },
        { TLS "---\nbasic_auth_users: {}", "line 5: a second YAML document" },
        { "tls_server_config: {key_file: k}", "cert_file is missing" },
        { "tls_server_config: {cert_file: c}", "key_file is missing" },
        { "tls_server_config: {cert_file: \"a\\0b\"}", "cert_file: expected text" },
        { "tls_server_config:\n\tcert_file: c", "line 2, column 1: not valid YAML" },
        { TLS "  min_version:\xc2\xa0TLS12\n  max_version: TLS13",
          "line 5, column 3: not valid YAML" },
        { "```yaml\n" TLS, "line 1, column 1: not valid YAML" },
        { "# a\xc2\xa0note\nkey: a: b", "line 2, column 7: not valid YAML" },
        { "tls_server_config: &loop {cert: *loop}", "cert: expected text" },
        { "http_server_config: {http2: true}", "http2: wavegauge speaks only HTTP/1.1" },
        { "http_server_config: {headers: {Server: x}}", "Server: no such key" },
        { "http_server_config: {headers: {X-Frame-Options: \"a\\r\\nb\"}}", "one line" },
        { "basic_auth_users: {alice: secret}", "alice: expected a bcrypt hash" },
        { "basic_auth_users: {alice: " HASH "x}", "alice: expected a bcrypt hash" },
        { "basic_auth_users:\n  alice:\n", "alice: expected a bcrypt hash" },
        { "basic_auth_users:\n  alice:" HASH, "basic_auth_users: expected lines" },
        { "basic_auth_users:\nalice: " HASH, "alice: no such key" },
        { "basic_auth_users: {'a:b': " HASH "}", "colon" },
        { "basic_auth_users: {[a]: b}", "not plain text" },
        { "- a", "the top level: expected lines" },
        { "# caf\xe9\n", "save the file as UTF-8" },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        struct wg_web_config config;
        struct wg_problem problem = { "" };

        if (wg_web_config_parse(wg_span_of(cases[i].text), &config, &problem) != -EINVAL ||
            !strstr(problem.text, cases[i].message))
            fail_msg("expected '%s', got '%s'", cases[i].message, problem.text);
        assert_null(strstr(problem.text, "secret"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(test_a_file_without_settings_is_plain_http),
        cmocka_unit_test(test_what_would_be_ignored_or_misread_is_refused_by_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
