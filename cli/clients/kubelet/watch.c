#include "cli/clients/kubelet/watch.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/clients/kubelet/allocation_files.h"
#include "cli/clients/kubelet/clock.h"
#include "cli/clients/kubelet/grpc/call.h"
#include "cli/clients/kubelet/pods.h"
#include "wavegauge/log.h"
#include "wavegauge/socket_file.h"
#include "wavegauge/text.h"

/* How long the kubelet's word holds: through its restart, but not long after our own death. */
#define LEASE_INTERVALS 12

/* A kubelet that has just started answers before it has learnt of all its pods. */
#define SETTLING_INTERVALS 6

#define SHORTEST_TIMEOUT_NS (2 * WG_SECOND)

struct watch {
    const struct wg_watch_options *options;
    struct wg_complaints complaints;
    struct wg_pods pods;

    bool has_announced;
    struct timespec socket_made; /* zero before the first answer */
    uint64_t settled_ns;
};

static int list_pods(const struct wg_watch_options *options, ProtobufCMessage **ret,
                     struct wg_problem *problem)
{
    const struct wg_grpc_call call = {
        .fd = wg_socket_file_connect(options->kubelet_socket),
        .stop_fd = options->stop_fd,
        .timeout_ns = WG_MAX(options->interval_ns, SHORTEST_TIMEOUT_NS),
        .method = "/v1.PodResourcesLister/List",
        .reply_type = &wg__pod_list__descriptor,
    };

    if (call.fd < 0)
        return wg_problem_set(problem, "%s", wg_error_text(call.fd));

    int r = wg_grpc_call(&call, ret, problem);
    close(call.fd);
    return r;
}

/* Each kubelet makes its socket anew. */
static bool has_settled(struct watch *watch)
{
    const struct timespec known = watch->socket_made;
    struct stat file;

    if (stat(watch->options->kubelet_socket, &file) < 0)
        return false;

    watch->socket_made = file.st_mtim;
    if (known.tv_sec != 0 &&
        (known.tv_sec != file.st_mtim.tv_sec || known.tv_nsec != file.st_mtim.tv_nsec))
        watch->settled_ns = wg_monotonic_ns() + SETTLING_INTERVALS * watch->options->interval_ns;
    return wg_monotonic_ns() >= watch->settled_ns;
}

static void record(struct watch *watch, const Wg__PodList *list)
{
    const struct wg_watch_options *options = watch->options;
    bool is_whole = has_settled(watch);
    json_auto_t *allocations = wg_pods_allocations(&watch->pods, list, is_whole);

    if (!allocations)
        return;
    if (is_whole)
        wg_allocation_files_remove(options->directory, allocations);
    wg_allocation_files_write(options->directory, allocations,
                              LEASE_INTERVALS * options->interval_ns, &watch->complaints);

    if (!watch->has_announced)
        wg_log(WG_LOG_INFO, "the kubelet answers; pods: %zu, with GPUs: %zu", list->n_pods,
               json_object_size(allocations));
    watch->has_announced = true;
}

static void look(struct watch *watch)
{
    ProtobufCMessage *list = NULL;
    struct wg_problem problem;

    int r = list_pods(watch->options, &list, &problem);
    if (list)
        record(watch, (const Wg__PodList *)list);
    else if (r != -ECANCELED && wg_complain(&watch->complaints, "cannot ask the kubelet on %s: %s",
                                            watch->options->kubelet_socket, problem.text))
        watch->has_announced = false;
    wg_grpc_message_free(list);
}

void wg_watch_kubelet(const struct wg_watch_options *options)
{
    struct watch watch = { options, .pods = { options->root, &watch.complaints } };
    struct pollfd stop = { options->stop_fd, POLLIN };

    do
        look(&watch);
    while (poll(&stop, 1, (int)(options->interval_ns / WG_MILLISECOND)) <= 0);

    wg_allocation_files_remove(options->directory, NULL);
    wg_pods_free(&watch.pods);
}
