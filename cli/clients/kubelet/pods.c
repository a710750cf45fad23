#include "cli/clients/kubelet/pods.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/clients/kubelet/device_ids.h"
#include "wavegauge/json_read.h"
#include "wavegauge/span.h"
#include "wavegauge/text.h"

/* The kubelet clears away an ended pod's logs once a minute. */
#define ENDED_SECONDS 180

/* A pod has its devices before its directory of logs, which comes once its volumes are mounted. */
#define NO_UID_SECONDS 120

#define POD_LOGS "var/log/pods"
#define LONGEST_UID 64
#define MOST_CDI_DEVICES ((size_t)WG_MAX_PARTITIONS + 1)

/* The state while one list of pods is turned into allocations. */
struct round {
    struct wg_pods *pods;
    double now;
    json_t *uids; /* by NAMESPACE_NAME */
    json_t *listed;
    json_t *without_uid;
    json_t *allocations;
};

/* A UID that passes is safe in a file's name. */
static bool is_uid(const char *text)
{
    size_t length = strspn(text, "0123456789abcdefABCDEF-");

    return length > 0 && length <= LONGEST_UID && text[length] == '\0';
}

/* Prefers the time of birth, because clearing an old pod's logs modifies its directory. */
static double creation_time(DIR *parent, const char *name)
{
    struct statx status;

    if (statx(dirfd(parent), name, AT_SYMLINK_NOFOLLOW, STATX_BTIME | STATX_MTIME, &status) < 0)
        return 0;

    struct statx_timestamp when =
        status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime;
    return (double)when.tv_sec + wg_seconds(when.tv_nsec);
}

/* PodResources gives no UIDs, but the kubelet's log directories are named NAMESPACE_NAME_UID. A pod
 * that is recreated under its name has two for a while, or at first only the old one. So this takes
 * the newest UID for each NAMESPACE_NAME, except for the keys of `ended`. */
static int read_uids(const char *root, const json_t *ended, json_t **ret)
{
    char path[PATH_MAX];

    wg_text_format(path, sizeof(path), "%s/" POD_LOGS, root);
    DIR *directory = opendir(path);
    if (!directory)
        return -errno;

    json_auto_t *times = json_object();
    json_t *uids = json_object();
    for (const struct dirent *entry; (entry = readdir(directory));) {
        const char *separator = strrchr(entry->d_name, '_');
        char pod[NAME_MAX + 1];

        if (!separator || !is_uid(separator + 1) || json_object_get(ended, separator + 1))
            continue;
        wg_span_copy((struct wg_span){ entry->d_name, (size_t)(separator - entry->d_name) }, pod,
                     sizeof(pod));

        double made = creation_time(directory, entry->d_name);
        if (made >= json_real_value(json_object_get(times, pod))) {
            json_object_set_new(times, pod, json_real(made));
            json_object_set_new(uids, pod, json_string(separator + 1));
        }
    }
    closedir(directory);

    *ret = uids;
    return 0;
}

static void add_once(json_t *devices, const char *name)
{
    if (!wg_json_lists(devices, name))
        json_array_append_new(devices, json_string(name));
}

/* No node has more devices, and the limit keeps a wrong list from costing much. */
static bool is_full(const json_t *devices)
{
    return json_array_size(devices) >= (size_t)WG_MAX_GPUS * WG_MAX_PARTITIONS;
}

static void add_from_plugin(const struct wg_pods *pods, const Wg__PluginDevices *given,
                            json_t *devices)
{
    struct wg_render_node node;

    if (!wg_is_gpu_resource(given->resource))
        return;
    for (size_t i = 0; i < given->n_ids; i++) {
        if (wg_render_node_of_plugin_id(pods->root, given->ids[i], &node))
            add_once(devices, node.name);
        else
            wg_complain(pods->complaints,
                        "unknown device '%s' of %s: %s/sys has no render node for it",
                        given->ids[i], given->resource, pods->root);
    }
}

/* Returns whether it is known. Beside its own CDI device, it has one that all claims share. */
static bool add_claimed(const char *root, const Wg__ClaimedDevice *device, json_t *devices)
{
    struct wg_render_node node;
    bool is_known = false;

    if (wg_render_node_of_dra_name(device->name, &node) ||
        wg_render_node_of_dra_share(root, device->name, "", &node)) {
        add_once(devices, node.name);
        return true;
    }
    for (size_t i = 0; i < WG_MIN(device->n_cdi_devices, MOST_CDI_DEVICES); i++) {
        if (wg_render_node_of_dra_share(root, device->name, device->cdi_devices[i]->name, &node)) {
            add_once(devices, node.name);
            is_known = true;
        }
    }
    return is_known;
}

static void add_from_claim(const struct wg_pods *pods, const Wg__Claim *claim, json_t *devices)
{
    for (size_t i = 0; i < claim->n_devices && !is_full(devices); i++) {
        const Wg__ClaimedDevice *device = claim->devices[i];

        if (strcmp(device->driver, WG_DRA_DRIVER) == 0 && !add_claimed(pods->root, device, devices))
            wg_complain(pods->complaints,
                        "unknown device '%s' of " WG_DRA_DRIVER ": it leads to no render node",
                        device->name);
    }
}

static void add_container(const struct wg_pods *pods, const Wg__Container *container,
                          json_t *containers, json_t *pod_devices)
{
    json_auto_t *devices = json_array();

    for (size_t i = 0; i < container->n_from_plugins; i++)
        add_from_plugin(pods, container->from_plugins[i], devices);
    for (size_t i = 0; i < container->n_claims; i++)
        add_from_claim(pods, container->claims[i], devices);
    if (json_array_size(devices) == 0)
        return;

    for (size_t i = 0; i < json_array_size(devices) && !is_full(pod_devices); i++)
        add_once(pod_devices, json_string_value(json_array_get(devices, i)));
    json_array_append_new(containers,
                          json_pack("{ss sO}", "name", container->name, "devices", devices));
}

static void note_missing_uid(const struct round *round, const Wg__Pod *pod, const char *key)
{
    const json_t *before = json_object_get(round->pods->without_uid, key);
    double since = before ? json_real_value(before) : round->now;

    json_object_set_new(round->without_uid, key, json_real(since));
    if (round->now - since > NO_UID_SECONDS)
        wg_complain(round->pods->complaints,
                    "pod %s/%s has GPUs, but no directory in %s/" POD_LOGS " gives its UID",
                    pod->pod_namespace, pod->name, round->pods->root);
}

static void add_pod(const struct round *round, const Wg__Pod *pod)
{
    json_auto_t *containers = json_array();
    json_auto_t *devices = json_array();
    char key[NAME_MAX + 1];

    wg_text_format(key, sizeof(key), "%s_%s", pod->pod_namespace, pod->name);
    json_object_set_new(round->listed, key, json_true());
    for (size_t i = 0; i < pod->n_containers; i++)
        add_container(round->pods, pod->containers[i], containers, devices);
    if (json_array_size(devices) == 0)
        return;

    json_t *uid = json_object_get(round->uids, key);
    if (!uid) {
        note_missing_uid(round, pod, key);
        return;
    }
    json_object_set(round->pods->known_uids, key, uid);
    json_object_set_new(round->allocations, json_string_value(uid),
                        json_pack("{si ss sO sO ss ss sO}", "version", 1, "workload_kind", "pod",
                                  "workload_id", uid, "devices", devices, "pod_namespace",
                                  pod->pod_namespace, "pod_name", pod->name, "containers",
                                  containers));
}

static void note_ended(const struct round *round)
{
    struct wg_pods *pods = round->pods;
    const char *key;
    json_t *value;
    void *next;

    json_object_foreach_safe(pods->known_uids, next, key, value) {
        if (json_object_get(round->listed, key))
            continue;
        json_object_set_new(pods->ended, json_string_value(value),
                            json_real(round->now + ENDED_SECONDS));
        json_object_del(pods->known_uids, key);
    }
    json_object_foreach_safe(pods->ended, next, key, value) {
        if (json_real_value(value) < round->now)
            json_object_del(pods->ended, key);
    }
}

json_t *wg_pods_allocations(struct wg_pods *pods, const Wg__PodList *list, bool is_complete)
{
    struct round round = {
        .pods = pods,
        .now = wg_seconds(wg_clock_ns(CLOCK_MONOTONIC)),
        .listed = json_object(),
        .without_uid = json_object(),
        .allocations = json_object(),
    };

    if (!pods->known_uids)
        pods->known_uids = json_object();
    if (!pods->ended)
        pods->ended = json_object();

    int r = read_uids(pods->root, pods->ended, &round.uids);
    if (r < 0)
        wg_complain(pods->complaints,
                    "cannot list %s/" POD_LOGS ", which gives the pods' UIDs: %s; mount it",
                    pods->root, wg_error_text(r));

    for (size_t i = 0; i < list->n_pods; i++)
        add_pod(&round, list->pods[i]);
    if (is_complete)
        note_ended(&round);

    json_decref(pods->without_uid);
    pods->without_uid = round.without_uid;
    json_decref(round.listed);
    json_decref(round.uids);
    return round.allocations;
}

void wg_pods_free(struct wg_pods *pods)
{
    json_decref(WG_STEAL(pods->known_uids));
    json_decref(WG_STEAL(pods->ended));
    json_decref(WG_STEAL(pods->without_uid));
}
