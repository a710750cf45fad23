#include "cli/clients/kubelet/bridge.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/clients/kubelet/grpc/grpc.h"
#include "cli/clients/kubelet/pods.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define PREFIX "pod-"
#define SUFFIX ".json"
#define TEMPORARY ".pod.tmp"

/* A file holds for this many intervals: through the kubelet's restart, but not for long after the
 * bridge has died. */
#define LEASE_INTERVALS 12

/* A kubelet that has just started answers before it has learnt of all its pods. */
#define SETTLING_INTERVALS 6

#define SHORTEST_TIMEOUT_NS (2 * WG_SECOND)

struct watch {
    const struct wg_bridge *options;
    struct wg_complaints complaints;
    struct wg_pods pods;

    bool logged_success;
    struct timespec socket_made; /* zero before the first answer */
    uint64_t settled_ns;
};

static int write_file(int directory, const char *uid, const json_t *allocation)
{
    char name[NAME_MAX + 1];

    wg_text_format(name, sizeof(name), PREFIX "%s" SUFFIX, uid);
    unlinkat(directory, TEMPORARY, 0);
    int fd = openat(directory, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return -errno;

    WG_CLEANUP(wg_freep) char *text = json_dumps(allocation, JSON_REAL_PRECISION(13));
    int r = !text ? -ENOMEM : dprintf(fd, "%s\n", text) < 0 ? -errno : 0;
    if (close(fd) < 0 && r == 0)
        r = -errno;
    if (r == 0 && renameat(directory, TEMPORARY, directory, name) < 0)
        r = -errno;
    if (r < 0)
        unlinkat(directory, TEMPORARY, 0);
    return r;
}

static int write_files(const char *path, json_t *allocations, uint64_t lease_ns)
{
    double expires = wg_seconds(wg_clock_ns(CLOCK_REALTIME) + lease_ns);
    const char *uid;
    json_t *allocation;
    int error = 0;

    if (mkdir(path, 0755) < 0 && errno != EEXIST)
        return -errno;
    WG_CLEANUP(wg_closep) int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -errno;

    json_object_foreach(allocations, uid, allocation) {
        int r = -ENOMEM;

        if (json_object_set_new(allocation, "expires_timestamp_seconds", json_real(expires)) == 0)
            r = write_file(directory, uid, allocation);
        if (r < 0)
            error = r;
    }
    return error;
}

static bool is_outdated(const char *name, const json_t *kept)
{
    const char *suffix = strrchr(name, '.');
    struct wg_span rest = wg_span_of(name);
    char uid[NAME_MAX + 1];

    if (!wg_span_skip(&rest, PREFIX) || !suffix || strcmp(suffix, SUFFIX) != 0)
        return false;
    rest.size -= strlen(SUFFIX);
    wg_span_copy(rest, uid, sizeof(uid));
    return !json_object_get(kept, uid);
}

/* This also removes the files that an earlier bridge has left. `kept` is by UID. */
static void remove_outdated_files(const char *directory, const json_t *kept)
{
    DIR *listing = opendir(directory);

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (is_outdated(entry->d_name, kept))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

/* A new socket file shows that the kubelet has restarted. */
static bool has_settled(struct watch *watch)
{
    const struct timespec known = watch->socket_made;
    uint64_t now_ns = wg_clock_ns(CLOCK_MONOTONIC);
    struct stat file;

    if (stat(watch->options->kubelet_socket, &file) < 0)
        return false;

    watch->socket_made = file.st_mtim;
    if (known.tv_sec != 0 &&
        (known.tv_sec != file.st_mtim.tv_sec || known.tv_nsec != file.st_mtim.tv_nsec))
        watch->settled_ns = now_ns + SETTLING_INTERVALS * watch->options->interval_ns;
    return now_ns >= watch->settled_ns;
}

static void update_files(struct watch *watch, const Wg__PodList *list)
{
    const struct wg_bridge *options = watch->options;
    bool is_complete = has_settled(watch);
    json_auto_t *allocations = wg_pods_allocations(&watch->pods, list, is_complete);

    if (!allocations)
        return;
    if (is_complete)
        remove_outdated_files(options->directory, allocations);

    int r = write_files(options->directory, allocations, LEASE_INTERVALS * options->interval_ns);
    if (r < 0)
        wg_complain(&watch->complaints, "cannot write allocations to %s: %s", options->directory,
                    wg_error_text(r));

    if (!watch->logged_success)
        wg_log(WG_LOG_INFO, "the kubelet answers; pods: %zu, with GPUs: %zu", list->n_pods,
               json_object_size(allocations));
    watch->logged_success = true;
}

static void ask_kubelet(struct watch *watch)
{
    const struct wg_grpc_call call = {
        .socket = watch->options->kubelet_socket,
        .url = "http://localhost/v1.PodResourcesLister/List",
        .stop_fd = watch->options->stop_fd,
        .timeout_ns = WG_MAX(watch->options->interval_ns, SHORTEST_TIMEOUT_NS),
        .reply_type = &wg__pod_list__descriptor,
    };
    ProtobufCMessage *list = NULL;
    struct wg_problem problem;

    int r = wg_grpc_call(&call, &list, &problem);
    if (list)
        update_files(watch, (const Wg__PodList *)list);
    else if (r != -ECANCELED && wg_complain(&watch->complaints, "cannot ask the kubelet on %s: %s",
                                            call.socket, problem.text))
        watch->logged_success = false;
    wg_grpc_message_free(list);
}

void wg_watch_kubelet(const struct wg_bridge *options)
{
    struct watch watch = { options, .pods = { options->root, &watch.complaints } };
    struct pollfd stop = { options->stop_fd, POLLIN };

    do
        ask_kubelet(&watch);
    while (poll(&stop, 1, (int)(options->interval_ns / WG_MILLISECOND)) <= 0);

    wg_pods_free(&watch.pods);
}
