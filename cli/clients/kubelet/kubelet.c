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
#include "cli/clients/kubelet/bridge.h"
#include "cli/clients/verdict.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define KUBELET_SOCKET "var/lib/kubelet/pod-resources/kubelet.sock"
#define ALLOCATIONS "run/wavegauge/allocations"
#define HEALTH_SOCKET "/var/lib/amd-metrics-exporter/amdgpu_device_metrics_exporter_grpc.socket"

/* The plugin waits 5 s, and an answer takes two requests to the daemon. */
#define HEALTH_REQUEST_TIMEOUT_NS (2 * WG_SECOND)

static struct wg_bridge settings = { .root = "/", .interval_ns = 5 * WG_SECOND };

static const struct wg_flag flags[] = {
    {
        .name = "--path.rootfs",
        .help = "where the host's /sys, /var and /run are (/)",
        WG_TAKES_DIRECTORY,
        .field = offsetof(struct wg_bridge, root),
    },
    {
        .name = "--path.allocations",
        .help = "where to write (/" ALLOCATIONS ")",
        WG_TAKES_DIRECTORY,
        .field = offsetof(struct wg_bridge, directory),
    },
    {
        .name = "--kubelet-socket",
        .value = "SOCKET",
        .help = "the kubelet's PodResources socket",
        .expected = "a path",
        .set = wg_flag_set_text,
        .field = offsetof(struct wg_bridge, kubelet_socket),
    },
    {
        .name = "--interval",
        .help = "how often to ask the kubelet (5s)",
        WG_TAKES_PERIOD,
        .field = offsetof(struct wg_bridge, interval_ns),
    },
    {
        .name = "--health-socket",
        .value = "SOCKET",
        .help = "report sick GPUs to AMD's device plugin (off)",
        .expected = "a path",
        .set = wg_flag_set_text,
        .field = offsetof(struct wg_bridge, health_socket),
        .implied = HEALTH_SOCKET,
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

static int run_bridge(struct wg_client *daemon, int stop_fd)
{
    char root[PATH_MAX], kubelet_socket[PATH_MAX], directory[PATH_MAX];
    pthread_t thread;

    wg_text_copy(root, sizeof(root), settings.root);
    for (size_t end = strlen(root); end > 0 && root[end - 1] == '/'; end--)
        root[end - 1] = '\0';
    wg_text_format(kubelet_socket, sizeof(kubelet_socket), "%s/" KUBELET_SOCKET, root);
    wg_text_format(directory, sizeof(directory), "%s/" ALLOCATIONS, root);

    const struct wg_bridge bridge = {
        .root = root,
        .directory = settings.directory ? settings.directory : directory,
        .kubelet_socket = settings.kubelet_socket ? settings.kubelet_socket : kubelet_socket,
        .health_socket = settings.health_socket,
        .daemon = daemon,
        .interval_ns = settings.interval_ns,
        .stop_fd = stop_fd,
    };
    int r = daemon ? -pthread_create(&thread, NULL, serve_health, (void *)&bridge) : 0;
    if (r < 0)
        return r;

    wg_watch_kubelet(&bridge);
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

    options.timeout_ns = HEALTH_REQUEST_TIMEOUT_NS;
    if (settings.health_socket && wg_client_new(&options, &client, &problem) < 0) {
        wg_log(WG_LOG_ERROR, "%s", problem.text);
        return EXIT_FAILURE;
    }

    /* The daemon must be able to read the files, and refuses any that others may write to. */
    umask(S_IWGRP | S_IWOTH);
    json_object_seed(0); /* before there are threads */

    int stop_fd = open_stop_fd();
    int r = stop_fd < 0 ? stop_fd : run_bridge(client, stop_fd);
    if (r < 0)
        wg_log(WG_LOG_ERROR, "cannot start: %s", wg_error_text(r));
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct wg_client_command wg_kubelet_command = { flags, &settings, run };
