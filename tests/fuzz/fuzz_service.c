/* What operators and HTTP clients write. Nothing here opens a socket or a file. */
#include <string.h>

#include "cli/options.h"
#include "daemon/http/negotiate.h"
#include "daemon/http/passwords.h"
#include "daemon/http/routes.h"
#include "daemon/http/web_config.h"
#include "daemon/receiver/receiver.h"
#include "tests/fuzz/fuzz.h"
#include "wavegauge/text.h"

#define MOST_WORDS 24

/* Of the right form, and of no password. */
#define HASH "$2y$04$aaaaaaaaaaaaaaaaaaaaaObbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

static void run_web_config(struct wg_span input)
{
    struct wg_problem problem = { "" };
    struct wg_web_config config;

    if (wg_web_config_parse(input, &config, &problem) < 0) {
        WG_FUZZ_REQUIRE(problem.text[0]);
        return;
    }

    for (size_t i = 0; i < config.user_count; i++)
        WG_FUZZ_REQUIRE(wg_password_is_bcrypt_hash(config.users[i].value));
    for (size_t i = 0; i < config.header_count; i++)
        WG_FUZZ_REQUIRE(!strpbrk(config.headers[i].value, "\r\n"));
    wg_web_config_free(&config);
}

static void run_headers(struct wg_span input)
{
    WG_CLEANUP(wg_freep) char *value = wg_fuzz_string(input);

    if (wg_negotiate_format(value) == WG_EXPOSITION_OPENMETRICS)
        WG_FUZZ_REQUIRE(strcasestr(value, "openmetrics"));
    if (wg_negotiate_gzip(value))
        WG_FUZZ_REQUIRE(strcasestr(value, "gzip") || strchr(value, '*'));
}

static struct wg_receiver *idle_receiver(void)
{
    static struct wg_config config;
    static struct wg_receiver *receiver;
    static struct wg_rings *rings;

    if (!receiver) {
        struct wg_io *io = wg_sim_io(wg_fuzz_simulate(&(struct wg_sim_scenario){ 0 }));

        config = wg_config_default();
        WG_FUZZ_REQUIRE(wg_rings_new(&rings) == 0);
        WG_FUZZ_REQUIRE(wg_receiver_new(io, &config, rings, &receiver) == 0);
    }
    return receiver;
}

/* A path, and then the value of ?gpu=. */
static void run_request(struct wg_span input)
{
    WG_CLEANUP(wg_freep) char *path = wg_fuzz_string(wg_fuzz_take(&input));
    WG_CLEANUP(wg_freep) char *gpu = wg_fuzz_string(input);
    struct wg_reply reply = { 0 };

    (void)wg_routes_can_serve_metrics_at(path);
    wg_routes_answer(&(struct wg_http_options){ .telemetry_path = "/metrics" }, idle_receiver(),
                     &(struct wg_request){ .path = path, .gpu = gpu }, &reply);
    WG_FUZZ_REQUIRE(reply.content_type && reply.body.size > 0);
    WG_FUZZ_REQUIRE(reply.status == 200 || reply.status == 404 || reply.status == 503);
    wg_buffer_free(&reply.body);
}

static void run_address(struct wg_span input)
{
    WG_CLEANUP(wg_freep) char *address = wg_fuzz_string(input);

    if (wg_listen_address_is_valid(address))
        WG_FUZZ_REQUIRE(strchr(address, ':'));
}

/* With the durations, shares and limits that options take. */
static void run_command_line(struct wg_span input)
{
    char *words[MOST_WORDS + 1] = { "wavegauge" };
    struct wg_problem problem = { "" };
    struct wg_options options;
    struct wg_span line;
    int count = 1;

    while (count < MOST_WORDS && wg_span_next_line(&input, &line))
        words[count++] = wg_fuzz_string(line);

    if (wg_options_parse(count, words, &options, &problem) < 0) {
        WG_FUZZ_REQUIRE(problem.text[0]);
    } else if (options.command) {
        for (size_t i = 0; i < WG_PERIOD_COUNT; i++)
            WG_FUZZ_REQUIRE(options.service.config.period_ns[i] > 0);
        WG_FUZZ_REQUIRE(options.service.config.budget > 0 && options.service.config.budget <= 1);
    }

    while (count > 1)
        free(words[--count]);
}

static void run_text(struct wg_span input)
{
    WG_CLEANUP(wg_freep) char *text = wg_fuzz_string(input);
    uint64_t number;
    int64_t signed_number;

    (void)wg_parse_u64(input, &number);
    (void)wg_parse_hex(input, &number);
    (void)wg_parse_i64(input, &signed_number);

    wg_text_clean_line(text);
    for (const char *at = text; *at; at++)
        WG_FUZZ_REQUIRE((unsigned char)*at >= ' ' && *at != 0x7f);
}

const struct wg_fuzz_parser wg_fuzz_parsers[] = {
    { "web_config",
      run_web_config,
      { "tls_server_config:\n  cert_file: a.crt\n  key_file: \"a.key\"\n  client_ca_file: ca.crt\n"
        "  client_auth_type: RequireAndVerifyClientCert\n  client_allowed_sans: [one, two]\n"
        "  min_version: TLS12\n  max_version: TLS13\n  prefer_server_cipher_suites: true\n",
        "\xef\xbb\xbf# Users\r\nbasic_auth_users:\r\n  ann: &hash " HASH "\r\n  bob: *hash\r\n",
        "http_server_config:\n  http2: false\n  headers:\n    X-Frame-Options: deny\n"
        "    Strict-Transport-Security: max-age=60\n---\n" } },
    { "headers",
      run_headers,
      { "application/openmetrics-text;version=1.0.0;q=0.75,text/plain;version=0.0.4;q=0.5,*/"
        "*;q=0.1",
        "gzip;q=0.8, identity, *;q=0" } },
    { "request",
      run_request,
      { "/api/v1/gpus/0000:0A:00.0", "/-/ready", "/api/v1/queues" WG_FUZZ_NEXT "0000:05:00.0" } },
    { "address", run_address, { ":10075", "127.0.0.1:0", "[::1]:65535" } },
    { "command_line",
      run_command_line,
      { "--sample.waves=250ms\n--sample.slow\n1h2m3s\n--sample.queues=1s\n--sample.budget=0.5%",
        "dump\n--format=json\n--demo\n--collector.disable-defaults\n--collector.ras\n--registers="
        "off",
        "serve\n--web.listen-address=127.0.0.1:0\n--web.telemetry-path=/m\n--no-collector.drm\n"
        "--collector.process.limit=8\n--log.level=debug",
        "capture\nhere\n--path.rootfs=there" } },
    { "text",
      run_text,
      { "-9223372036854775808\n", "0xffffffffffffffff", "caf\xc3\xa9 \xf0\x9f\x99\x82 \x1b[2J" } },
    { NULL },
};
