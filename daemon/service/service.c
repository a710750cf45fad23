#include "daemon/service/service.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-event.h>
#include <unistd.h>

#include "daemon/receiver/receiver.h"
#include "daemon/service/privileges.h"
#include "daemon/service/sampler_process.h"
#include "wavegauge/log.h"
#include "wavegauge/socket_file.h"
#include "wavegauge/text.h"
#include "wavegauge/timer.h"

#define TICK_US UINT64_C(1000000)
#define TICK_ACCURACY_US UINT64_C(50000)
#define IDLE_TICK_US (5 * TICK_US)
#define STATUS_SIZE 160

struct service {
    struct wg_listeners listeners;
    struct wg_rings *rings;
    pid_t sampler; /* 0 unless it runs */
    struct wg_receiver *receiver;
    sd_event *loop;
    struct wg_http *http;

    const char *local_path; /* NULL unless the local socket is open */
    int local_fd;
    struct wg_http_options local_options;
    struct wg_http *local_http;

    uint64_t watchdog_us; /* 0 without a watchdog */
    uint64_t watchdog_due_us;
    bool was_healthy;
    char status[STATUS_SIZE];
};

static const char *plural(size_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

static void publish_status(struct service *service, const struct wg_model_summary *summary)
{
    char status[STATUS_SIZE] = "The sampler is not reporting";

    if (summary->healthy)
        wg_text_format(status, sizeof(status),
                       "%zu GPU%s (%zu down), %zu process%s, %zu collector%s down", summary->gpus,
                       plural(summary->gpus, "s"), summary->gpus_down, summary->processes,
                       plural(summary->processes, "es"), summary->collectors_down,
                       plural(summary->collectors_down, "s"));

    if (strcmp(status, service->status) != 0) {
        wg_text_copy(service->status, sizeof(service->status), status);
        sd_notifyf(false, "STATUS=%s", status);
    }
}

/* If a killed sampler has a thread stuck in the driver, we get no SIGCHLD. So the watchdog is fed
 * only while the sampler reports. */
static void watch_sampler(struct service *service, bool healthy, uint64_t now_us)
{
    if (service->was_healthy && !healthy)
        wg_log(WG_LOG_ERROR, "the sampler has stopped reporting");
    service->was_healthy = healthy;

    if (healthy && service->watchdog_us > 0 && now_us >= service->watchdog_due_us) {
        sd_notify(false, "WATCHDOG=1");
        service->watchdog_due_us = now_us + service->watchdog_us / 4;
    }
}

/* On a node without work, fewer and larger polls cost much less. Replies poll for themselves. */
static uint64_t tick_us(const struct service *service, const struct wg_model_summary *summary)
{
    bool idle = summary->healthy && summary->ready && summary->processes == 0;
    bool watchdog_allows = service->watchdog_us == 0 || service->watchdog_us >= 4 * IDLE_TICK_US;

    return idle && watchdog_allows ? IDLE_TICK_US : TICK_US;
}

static int failed_to(const char *action, int error)
{
    wg_log(WG_LOG_ERROR, "cannot %s: %s", action, wg_error_text(error));
    return error;
}

static int on_tick(sd_event_source *source, uint64_t due_us, void *context)
{
    struct service *service = context;
    struct wg_model_summary summary =
        wg_model_summarize(wg_receiver_poll(service->receiver)->model);

    publish_status(service, &summary);
    watch_sampler(service, summary.healthy, due_us);
    wg_http_tick(service->http);
    if (service->local_http)
        wg_http_tick(service->local_http);

    int fd = wg_listeners_retry(&service->listeners);
    int r = fd < 0 ? 0 : wg_http_listen(service->http, fd);
    if (r < 0)
        failed_to("watch a listening socket", r);

    return wg_timer_start(source, tick_us(service, &summary));
}

static int on_stop(sd_event_source *source, const struct signalfd_siginfo *signal, void *context)
{
    (void)signal;
    (void)context;
    return sd_event_exit(sd_event_source_get_event(source), EXIT_SUCCESS);
}

static int on_reload(sd_event_source *source, const struct signalfd_siginfo *signal, void *context)
{
    struct service *service = context;

    (void)source;
    (void)signal;
    sd_notify(false, "RELOADING=1");
    wg_http_reload(service->http);
    sd_notify(false, "READY=1");
    return 0;
}

static int on_child(sd_event_source *source, const struct signalfd_siginfo *signal, void *context)
{
    struct service *service = context;

    (void)signal;
    if (!wg_sampler_process_reap(service->sampler))
        return 0;

    service->sampler = 0;
    return sd_event_exit(sd_event_source_get_event(source), EXIT_FAILURE);
}

static const struct {
    int number;
    sd_event_signal_handler_t handle;
} signals[] = {
    { SIGTERM, on_stop },
    { SIGINT, on_stop },
    { SIGHUP, on_reload },
    { SIGCHLD, on_child },
};

/* This runs before the fork, so that no signal is lost while the loop is being built. */
static void block_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < WG_ARRAY_LEN(signals); i++)
        sigaddset(&set, signals[i].number);
    sigprocmask(SIG_BLOCK, &set, NULL);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* inherited as ignored, it would hide the sampler's end */
}

static int build_loop(struct service *service)
{
    int r = sd_event_new(&service->loop);

    for (size_t i = 0; r >= 0 && i < WG_ARRAY_LEN(signals); i++)
        r = sd_event_add_signal(service->loop, NULL, signals[i].number, signals[i].handle, service);

    uint64_t now_us;
    if (r >= 0)
        r = sd_event_now(service->loop, CLOCK_MONOTONIC, &now_us);
    if (r < 0)
        return r;
    return sd_event_add_time(service->loop, NULL, CLOCK_MONOTONIC, now_us + TICK_US,
                             TICK_ACCURACY_US, on_tick, service);
}

/* Every user may connect, since the server knows who each client is and shows only that user's
 * jobs. */
static int serve_local_socket(struct service *service, const struct wg_service_options *options)
{
    const char *path = options->local_socket;

    service->local_fd = wg_socket_file_listen(path);
    if (service->local_fd < 0) {
        wg_log(WG_LOG_ERROR, "--web.local-socket: cannot listen on %s: %s", path,
               wg_socket_file_error_text(service->local_fd));
        return service->local_fd;
    }
    service->local_path = path;
    if (chmod(path, DEFFILEMODE) < 0)
        return failed_to("open the local socket to every user", -errno);

    service->local_options = (struct wg_http_options){
        .telemetry_path = options->http.telemetry_path,
        .is_local = true,
    };
    int r = wg_http_new(service->loop, service->receiver, &service->local_options,
                        &service->local_http);
    if (r < 0)
        return r;

    r = wg_http_listen(service->local_http, service->local_fd);
    return r < 0 ? failed_to("watch the local socket", r) : 0;
}

/* The order matters: keys are read after the fork, so that the sampler never has them, and before
 * privileges go, so that they may belong to root. No client is heard until the loop runs. */
static int start(struct service *service, struct wg_io *io,
                 const struct wg_service_options *options)
{
    /* A simulated node's faults must never be held against this machine's boards. */
    struct wg_store_options store = { options->state_path,
                                      options->scenario ? "demo.db" : "store.db" };

    block_signals();

    /* Both processes change their user, or the server could not kill the sampler. */
    int r = options->user ? wg_privileges_change_user(options->user, &store) : 0;

    /* Any user can take the port while we are down, and root's health check needs the socket. */
    service->listeners.may_wait = options->local_socket != NULL;
    if (r == 0)
        r = wg_listeners_open(&options->listen, &service->listeners);
    if (r < 0)
        return r;

    r = wg_rings_new(&service->rings);
    if (r < 0)
        return failed_to("map the rings", r);

    r = wg_sampler_process_start(io, &options->config, service->rings, &service->listeners,
                                 &service->sampler);
    if (r < 0)
        return failed_to("start the sampler", r);

    r = wg_receiver_new(io, &options->config, service->rings, &service->receiver);
    if (r < 0)
        return failed_to("make the model", r);
    store.machine = wg_receiver_read_machine(service->receiver);

    r = build_loop(service);
    if (r < 0)
        return failed_to("make the event loop", r);

    r = wg_http_new(service->loop, service->receiver, &options->http, &service->http);
    if (r == 0 && options->local_socket)
        r = serve_local_socket(service, options);
    if (r < 0)
        return r;

    r = wg_privileges_keep_only(0);
    if (r < 0)
        return failed_to("drop privileges", r);
    r = wg_log_start_writer();
    if (r < 0)
        return failed_to("start the log's thread", r);
    r = store.directory ? wg_store_open(wg_receiver_store(service->receiver), &store) : 0;
    if (r < 0)
        return failed_to("start the store's thread", r);
    wg_http_warn_of_unreadable_files(service->http);

    for (size_t i = 0; r >= 0 && i < service->listeners.count; i++)
        r = wg_http_listen(service->http, service->listeners.fds[i]);
    return r < 0 ? failed_to("watch the listening sockets", r) : 0;
}

static int serve(struct service *service, const struct wg_service_options *options)
{
    if (sd_watchdog_enabled(false, &service->watchdog_us) <= 0)
        service->watchdog_us = 0;

    if (options->scenario)
        wg_log(WG_LOG_INFO, "wavegauge " WG_VERSION " is serving a simulated node (scenario %s)",
               options->scenario);
    else
        wg_log(WG_LOG_INFO, "wavegauge " WG_VERSION " is reading the GPUs under %s",
               options->root ? options->root : "/");
    wg_listeners_announce(&service->listeners);

    sd_notify(false, "READY=1");
    int status = sd_event_loop(service->loop);
    sd_notify(false, "STOPPING=1");

    return status < 0 ? failed_to("run the event loop", status) : status;
}

int wg_service_run(struct wg_io *io, const struct wg_service_options *options)
{
    struct service service = { 0 };

    int status = start(&service, io, options);
    if (status >= 0)
        status = serve(&service, options);

    wg_http_free(service.local_http);
    if (service.local_path) {
        unlink(service.local_path);
        close(service.local_fd);
    }
    wg_http_free(service.http);
    wg_listeners_close(&service.listeners);
    sd_event_unref(service.loop);
    if (service.sampler > 0)
        wg_sampler_process_stop(service.sampler);
    wg_receiver_finish(service.receiver);
    wg_receiver_free(service.receiver);
    wg_rings_free(service.rings);
    wg_log_flush();

    return status < 0 ? EXIT_FAILURE : status;
}
