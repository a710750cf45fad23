/* Turns the kubelet's lists of pods into allocations. The struct owns its JSON objects, and borrows
 * the rest. */
#pragma once

#include <jansson.h>

#include "cli/clients/kubelet/complaints.h"
#include "pod_resources.pb-c.h"

/* Starts zeroed, except for the first two members. */
struct wg_pods {
    const char *root;
    struct wg_complaints *complaints;

    json_t *known_uids;  /* by NAMESPACE_NAME, the UID of each pod that has an allocation */
    json_t *ended;       /* by UID, until when to ignore a pod that has left the list */
    json_t *without_uid; /* by NAMESPACE_NAME, since when a pod with GPUs has had no UID */
};

/* Returns a new object with the allocation of each pod that has GPUs, by UID, or NULL if memory ran
 * out. A pod that is missing has ended only if the list `is_complete`. */
json_t *wg_pods_allocations(struct wg_pods *pods, const Wg__PodList *list, bool is_complete);

void wg_pods_free(struct wg_pods *pods);
