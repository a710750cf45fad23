/* The bridge to Kubernetes. Allocations and health have a thread each, so that a slow kubelet
 * delays no answer about health, and a slow daemon delays no allocation. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/clients/commands.h"
#include "cli/clients/kubelet/health.h"
#include "cli/clients/kubelet/watch.h"
#include "cli/clients/verdict.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define KUBELET_SOCKET "var/lib/kubelet/pod-resources/kubelet.sock"
#define ALLOCATIONS "run/wavegauge/allocations"

static struct settings {
    const char *root;
    const char *directory;
    const char *kubelet_socket;
    const char *health_socket; /* NULL while it is off */
    uint64_t interval_ns;
} settings = { .root = "/", .interval_ns = 5 * WG_SECOND };

static const struct wg_flag flags[] = {
    {
        .name = "--path.rootfs",
        .value = "DIR",
        .help = "where the host's /sys, /var and /run are (/)",
        .expected = "a directory",
        .set = wg_flag_set_text,
        .field = offsetof(struct settings, root),
    },
    {
        .name = "--path.allocations",
        .value = "DIR",
        .help = "where to write (" ALLOCATIONS " there)",
        .expected = "a directory",
        .set = wg_flag_set_text,
        .field = offsetof(struct settings, directory),
    },
    {
        .name = "--kubelet-socket",
        .value = "SOCKET",
        .help = "PodResources (" KUBELET_SOCKET " there)",
        .expected = "a path",
        .set = wg_flag_set_text,
        .field = offsetof(struct settings, kubelet_socket),
    },
    {
        .name = "--interval",
        .value = "DURATION",
        .help = "how often to ask the kubelet (5s)",
        .expected = WG_A_PERIOD,
        .set = wg_flag_set_period,
        .field = offsetof(struct settings, interval_ns),
    },
    {
        .name = "--health-socket",
        .value = "SOCKET",
        .help = "let AMD's device plugin take sick GPUs out of service (off)",
        .expected = "a path",
        .set = wg_flag_set_text,
        .field = offsetof(struct settings, health_socket),
        .implied = WG_HEALTH_SOCKET,
    },
    { 0 },
};

/* Nobody reads the descriptor, so it stays readable for both threads. */
static int open_stop_fd(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    int fd = signalfd(-1, &signals, SFD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static void *serve_health(void *options)
{
    wg_health_serve(options);
    return NULL;
}

/* `daemon` is NULL without a health socket. */
static int bridge(struct wg_client *daemon, int stop_fd)
{
    char root[PATH_MAX], kubelet_socket[PATH_MAX], directory[PATH_MAX];
    pthread_t thread;

    wg_text_copy(root, sizeof(root), settings.root);
    for (size_t end = strlen(root); end > 0 && root[end - 1] == '/'; end--)
        root[end - 1] = '\0';
    wg_text_format(kubelet_socket, sizeof(kubelet_socket), "%s/" KUBELET_SOCKET, root);
    wg_text_format(directory, sizeof(directory), "%s/" ALLOCATIONS, root);

    struct wg_health_options health = { settings.health_socket, root, daemon, stop_fd };
    int r = daemon ? -pthread_create(&thread, NULL, serve_health, &health) : 0;
    if (r < 0)
        return r;

    wg_watch_kubelet(&(struct wg_watch_options){
        .root = root,
        .kubelet_socket = settings.kubelet_socket ? settings.kubelet_socket : kubelet_socket,
        .directory = settings.directory ? settings.directory : directory,
        .interval_ns = settings.interval_ns,
        .stop_fd = stop_fd,
    });
    if (daemon)
        pthread_join(thread, NULL);
    return 0;
}

static int run(const struct wg_client_options *daemon, const char *argument)
{
    WG_CLEANUP(wg_client_freep) struct wg_client *client = NULL;
    struct wg_client_options options = settings.health_socket ? wg_socket_only(daemon) : *daemon;
    struct wg_problem problem;

    (void)argument;
    if (access(settings.root, X_OK) < 0) {
        wg_log(WG_LOG_ERROR, "cannot use --path.rootfs %s: %s", settings.root,
               wg_error_text(-errno));
        return EXIT_FAILURE;
    }

    options.timeout_ns = WG_HEALTH_REQUEST_TIMEOUT_NS;
    if (settings.health_socket && wg_client_new(&options, &client, &problem) < 0) {
        wg_log(WG_LOG_ERROR, "%s", problem.text);
        return EXIT_FAILURE;
    }

    /* The daemon must be able to read the files, and refuses any that others may write to. */
    umask(S_IWGRP | S_IWOTH);
    json_object_seed(0); /* before there are threads */

    int stop_fd = open_stop_fd();
    int r = stop_fd < 0 ? stop_fd : bridge(client, stop_fd);
    if (r < 0)
        wg_log(WG_LOG_ERROR, "cannot start: %s", wg_error_text(r));
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct wg_client_command wg_kubelet_command = { flags, &settings, run };
