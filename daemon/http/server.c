#include "daemon/http/server.h"

#include <assert.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/http/exchange.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"
#include "wavegauge/timer.h"

/* Room in the library for connections that we have dropped and it has yet to close. */
#define CLOSING_CONNECTIONS (2 * WG_HTTP_MAX_PASSWORD_CHECKS)

#define EXPIRY_PERIOD_US UINT64_C(1000000)

/* Reading the largest request takes fewer runs of the library than this. */
#define MOST_IDLE_RUNS 64
#define WAITING_LIBRARY_MS 100

/* The library keeps a second copy of the cookies, and the reply's headers, beside the request. */
#define CONNECTION_MEMORY_BYTES (3 * WG_HTTP_MAX_REQUEST_BYTES)

struct wg_http {
    struct wg_site site;
    struct wg_watch watch; /* the files of the last load, whether or not it worked */
    struct MHD_Daemon *daemon;
    sd_event_source *activity; /* the library's epoll descriptor */
    sd_event_source *expiry;
    sd_event_source *listeners[WG_HTTP_MAX_LISTENERS];
    size_t listener_count;
};

/* The service's own calls of wg_http_tick can be seconds apart. */
static void watch_deadlines(struct wg_http *http)
{
    if (!wg_timer_is_running(http->expiry) && wg_peers_have_short_deadline(&http->site.peers))
        wg_timer_start(http->expiry, EXPIRY_PERIOD_US);
}

static int on_expiry(sd_event_source *source, uint64_t due_us, void *context)
{
    struct wg_http *http = context;

    (void)source;
    (void)due_us;
    wg_peers_expire(&http->site.peers, wg_site_now_ns(&http->site));
    watch_deadlines(http);
    return 0;
}

/* While a TLS handshake waits for its client, the library keeps asking to be run at once. */
static bool library_only_waits(struct wg_site *site)
{
    if (site->idle_runs < MOST_IDLE_RUNS) {
        site->idle_runs++;
        return false;
    }
    if (wg_peers_any_writable(&site->peers))
        site->idle_runs = 0;
    return site->idle_runs > 0;
}

static void run_library(struct wg_http *http)
{
    MHD_UNSIGNED_LONG_LONG wait_ms;

    MHD_run(http->daemon);
    watch_deadlines(http);
    if (MHD_get_timeout(http->daemon, &wait_ms) != MHD_YES)
        return;
    if (wait_ms == 0 && library_only_waits(&http->site))
        wait_ms = WAITING_LIBRARY_MS;
    wg_timer_start(http->site.wake_up, wait_ms * 1000);
}

static int on_activity(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)source;
    (void)fd;
    (void)events;
    ((struct wg_http *)context)->site.idle_runs = 0;
    run_library(context);
    return 0;
}

static int on_wake_up(sd_event_source *source, uint64_t due_us, void *context)
{
    (void)source;
    (void)due_us;
    run_library(context);
    return 0;
}

/* We accept connections ourselves, since the library has one socket and stops at its limit. */
static int on_listener(sd_event_source *source, int listener, uint32_t events, void *context)
{
    const int unsent_bytes = WG_HTTP_MAX_UNSENT_BYTES;
    struct wg_http *http = context;
    struct sockaddr_storage address;
    socklen_t size = sizeof(address);

    (void)events;
    int fd = accept4(listener, (struct sockaddr *)&address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno != EMFILE && errno != ENFILE && errno != ENOBUFS && errno != ENOMEM)
            return 0;

        /* It would stay readable and spin the loop. wg_http_tick turns it on again. */
        wg_log(WG_LOG_WARN, "cannot accept a connection: %s", wg_error_text(-errno));
        return sd_event_source_set_enabled(source, SD_EVENT_OFF);
    }

    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent_bytes, sizeof(unsent_bytes));
    MHD_add_connection(http->daemon, fd, (struct sockaddr *)&address, size); /* takes the socket */
    run_library(http);
    return 0;
}

/* The library mostly logs clients' mistakes, and clients must not be able to fill our log. */
WG_PRINTF(2, 0) static void log_for_library(void *context, const char *format, va_list arguments)
{
    char message[256];

    (void)context;
    vsnprintf(message, sizeof(message), format, arguments);
    wg_log(WG_LOG_DEBUG, "libmicrohttpd: %.*s", (int)strcspn(message, "\n"), message);
}

/* The library wants a source of certificates, but each session is given ours before its handshake,
 * which is what lets them change while it runs. */
static int have_no_certificate(void)
{
    return -1;
}

static struct MHD_Daemon *start_library(struct wg_site *site)
{
    bool tls = site->access->config.tls.enabled;
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     MHD_USE_ERROR_LOG | (tls ? MHD_USE_TLS : 0);
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_CONNECTION_LIMIT, WG_HTTP_MAX_CONNECTIONS + CLOSING_CONNECTIONS },
        { MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES },
        { MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)wg_exchange_on_connection, site },
        { MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)wg_exchange_on_completed, site },
        { tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, 0, (void *)have_no_certificate },
        { MHD_OPTION_END },
    };

    return MHD_start_daemon(flags, 0, NULL, NULL, wg_exchange_on_request, site,
                            MHD_OPTION_EXTERNAL_LOGGER, log_for_library, NULL, MHD_OPTION_ARRAY,
                            options, MHD_OPTION_END);
}

static int start(struct wg_http *http)
{
    struct wg_site *site = &http->site;

    site->peers.local = site->options->is_local;
    site->audience.options = site->options;

    int r = wg_passwords_new(site->loop, &site->passwords);
    if (r < 0)
        return r;

    http->daemon = start_library(site);
    if (!http->daemon)
        return -EIO;

    int fd = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    r = sd_event_add_io(site->loop, &http->activity, fd, EPOLLIN, on_activity, http);
    if (r >= 0)
        r = sd_event_add_time(site->loop, &http->expiry, CLOCK_MONOTONIC, 0, 0, on_expiry, http);
    if (r < 0)
        return r;
    return sd_event_add_time(site->loop, &site->wake_up, CLOCK_MONOTONIC, 0, 1, on_wake_up, http);
}

static bool requires_certificates(const struct wg_web_config *config)
{
    return config->tls.client_auth == WG_CLIENT_AUTH_REQUIRE_AND_VERIFY;
}

static void describe_access(const struct wg_site *site, const char *verb)
{
    const struct wg_web_config *config = &site->access->config;

    wg_log(WG_LOG_INFO, "%s %s: TLS %s, verified client certificates %s, users with passwords: %zu",
           verb, site->options->config_file, config->tls.enabled ? "on" : "off",
           requires_certificates(config) ? "required" : "not required", config->user_count);
    if (!config->tls.enabled && config->user_count == 0)
        wg_log(WG_LOG_WARN, "%s protects nothing: it sets neither TLS nor a password",
               site->options->config_file);
}

int wg_http_new(sd_event *loop, struct wg_receiver *receiver, const struct wg_http_options *options,
                struct wg_http **ret)
{
    struct wg_site site = { .options = options, .receiver = receiver, .loop = loop };
    struct wg_watch watch;
    struct wg_problem problem;

    if (wg_access_load(options->config_file, &site.access, &watch, &problem) < 0) {
        wg_log(WG_LOG_ERROR, "--web.config.file %s: %s",
               options->config_file ? options->config_file : "", problem.text);
        return -EINVAL;
    }
    if (options->config_file)
        describe_access(&site, "loaded");

    struct wg_http *http = calloc(1, sizeof(*http));
    if (http)
        *http = (struct wg_http){ .site = site, .watch = watch };
    else
        wg_access_unref(site.access);

    int r = http ? start(http) : -ENOMEM;
    if (r < 0) {
        wg_log(WG_LOG_ERROR, "cannot start the HTTP server: %s", wg_error_text(r));
        wg_http_free(http);
        return r;
    }

    *ret = http;
    return 0;
}

void wg_http_free(struct wg_http *http)
{
    if (!http)
        return;

    for (size_t i = 0; i < http->listener_count; i++)
        sd_event_source_unref(http->listeners[i]);
    sd_event_source_unref(http->activity);
    sd_event_source_unref(http->expiry);

    /* This resumes the connections that wait for a check: the library cannot stop before that. */
    wg_passwords_free(http->site.passwords);
    wg_site_stop_waiting(&http->site);
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    sd_event_source_unref(http->site.wake_up);

    libdeflate_free_compressor(http->site.compressor);
    wg_access_unref(http->site.access);
    free(http);
}

int wg_http_listen(struct wg_http *http, int fd)
{
    assert(http->listener_count < WG_HTTP_MAX_LISTENERS);
    return sd_event_add_io(http->site.loop, &http->listeners[http->listener_count++], fd, EPOLLIN,
                           on_listener, http);
}

static int check_change(const struct wg_web_config *old, const struct wg_web_config *new,
                        struct wg_problem *problem)
{
    if (old->tls.enabled != new->tls.enabled)
        return wg_problem_set(problem, "turning TLS on or off needs a restart");

    /* A half-written file can look like any of these changes, so none is applied on a reload. */
    if (old->user_count > 0 && new->user_count == 0)
        return wg_problem_set(problem, "removing the last user needs a restart");
    if (requires_certificates(old) && !requires_certificates(new))
        return wg_problem_set(problem, "doing without client certificates needs a restart");
    if (old->tls.allowed_san_count > 0 && new->tls.allowed_san_count == 0)
        return wg_problem_set(problem, "removing client_allowed_sans needs a restart");
    return 0;
}

void wg_http_reload(struct wg_http *http)
{
    struct wg_site *site = &http->site;
    struct wg_access *access = NULL;
    struct wg_problem problem;

    if (!site->options->config_file) {
        wg_log(WG_LOG_INFO, "nothing to reload: there is no --web.config.file");
        return;
    }

    int r = wg_access_load(site->options->config_file, &access, &http->watch, &problem);
    if (r == 0)
        r = check_change(&site->access->config, &access->config, &problem);
    if (r < 0) {
        wg_log(WG_LOG_ERROR, "cannot reload %s, so the old settings stay: %s",
               site->options->config_file, problem.text);
        wg_access_unref(access);
        return;
    }

    wg_access_unref(site->access);
    site->access = access;
    describe_access(site, "reloaded");
}

void wg_http_warn_of_unreadable_files(const struct wg_http *http)
{
    const char *path = wg_watch_find_unreadable(&http->watch);

    if (path)
        wg_log(WG_LOG_WARN, "user %u may not read %s, so a renewal will need a restart",
               (unsigned)getuid(), path);
}

void wg_http_tick(struct wg_http *http)
{
    if (wg_watch_has_changed(&http->watch))
        wg_http_reload(http);
    wg_peers_expire(&http->site.peers, wg_site_now_ns(&http->site));

    for (size_t i = 0; i < http->listener_count; i++)
        sd_event_source_set_enabled(http->listeners[i], SD_EVENT_ON);
}
