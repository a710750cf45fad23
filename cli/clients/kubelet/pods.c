#include "cli/clients/kubelet/pods.h"

#include <limits.h>
#include <string.h>

#include "cli/clients/kubelet/clock.h"
#include "cli/clients/kubelet/device_ids.h"
#include "cli/clients/kubelet/pod_uids.h"
#include "wavegauge/text.h"

/* The kubelet clears away an ended pod's logs once a minute. */
#define ENDED_SECONDS 180

/* A pod has its devices before its directory of logs, which comes once its volumes are mounted. */
#define NAMELESS_SECONDS 120

struct pod_key {
    char text[NAME_MAX + 1];
};

/* One list of pods, on its way to allocations. */
struct round {
    struct wg_pods *pods;
    double now;
    json_t *uids; /* by key */
    json_t *listed;
    json_t *nameless;
    json_t *allocations;
};

static void add_once(json_t *devices, const char *name)
{
    for (size_t i = 0; i < json_array_size(devices); i++) {
        if (strcmp(json_string_value(json_array_get(devices, i)), name) == 0)
            return;
    }
    json_array_append_new(devices, json_string(name));
}

/* No node has more, and the limit keeps a wrong list from costing much. */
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

static void add_from_claim(const struct wg_pods *pods, const Wg__Claim *claim, json_t *devices)
{
    struct wg_render_node node;

    for (size_t i = 0; i < claim->n_devices && !is_full(devices); i++) {
        const Wg__ClaimedDevice *device = claim->devices[i];

        if (strcmp(device->driver, WG_DRA_DRIVER) != 0)
            continue;
        if (wg_render_node_of_dra_name(device->name, &node))
            add_once(devices, node.name);
        else
            wg_complain(pods->complaints,
                        "unknown device '%s' of " WG_DRA_DRIVER ": expected gpu-CARD-RENDER",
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

static void note_nameless(const struct round *round, const Wg__Pod *pod, const char *key)
{
    const json_t *before = json_object_get(round->pods->nameless, key);
    double since = before ? json_real_value(before) : round->now;

    json_object_set_new(round->nameless, key, json_real(since));
    if (round->now - since > NAMELESS_SECONDS)
        wg_complain(round->pods->complaints,
                    "pod %s/%s has GPUs, but no directory in %s/" WG_POD_LOGS " gives its UID",
                    pod->pod_namespace, pod->name, round->pods->root);
}

static void add_pod(const struct round *round, const Wg__Pod *pod)
{
    json_auto_t *containers = json_array();
    json_auto_t *devices = json_array();
    struct pod_key key;

    wg_text_format(key.text, sizeof(key.text), "%s_%s", pod->pod_namespace, pod->name);
    json_object_set_new(round->listed, key.text, json_true());
    for (size_t i = 0; i < pod->n_containers; i++)
        add_container(round->pods, pod->containers[i], containers, devices);
    if (json_array_size(devices) == 0)
        return;

    json_t *uid = json_object_get(round->uids, key.text);
    if (!uid) {
        note_nameless(round, pod, key.text);
        return;
    }
    json_object_set(round->pods->holders, key.text, uid);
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

    json_object_foreach_safe(pods->holders, next, key, value) {
        if (json_object_get(round->listed, key))
            continue;
        json_object_set_new(pods->ended, json_string_value(value),
                            json_real(round->now + ENDED_SECONDS));
        json_object_del(pods->holders, key);
    }
    json_object_foreach_safe(pods->ended, next, key, value) {
        if (json_real_value(value) < round->now)
            json_object_del(pods->ended, key);
    }
}

json_t *wg_pods_allocations(struct wg_pods *pods, const Wg__PodList *list, bool is_whole)
{
    struct round round = {
        .pods = pods,
        .now = wg_seconds(wg_monotonic_ns()),
        .listed = json_object(),
        .nameless = json_object(),
        .allocations = json_object(),
    };

    if (!pods->holders)
        pods->holders = json_object();
    if (!pods->ended)
        pods->ended = json_object();

    int r = wg_pod_uids_read(pods->root, pods->ended, &round.uids);
    if (r < 0)
        wg_complain(pods->complaints,
                    "cannot list %s/" WG_POD_LOGS ", which gives the pods' UIDs: %s; mount it",
                    pods->root, wg_error_text(r));

    for (size_t i = 0; i < list->n_pods; i++)
        add_pod(&round, list->pods[i]);
    if (is_whole)
        note_ended(&round);

    json_decref(pods->nameless);
    pods->nameless = round.nameless;
    json_decref(round.listed);
    json_decref(round.uids);
    return round.allocations;
}

void wg_pods_free(struct wg_pods *pods)
{
    json_decref(WG_STEAL(pods->holders));
    json_decref(WG_STEAL(pods->ended));
    json_decref(WG_STEAL(pods->nameless));
}
