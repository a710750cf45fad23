/* From the kubelet's lists of pods to allocations. */
#pragma once

#include <jansson.h>

#include "cli/clients/kubelet/complaints.h"
#include "pod_resources.pb-c.h"

/* The rest starts zeroed, once the first two are set. */
struct wg_pods {
    const char *root;
    struct wg_complaints *complaints;

    json_t *holders;  /* by NAMESPACE_NAME, the UID of each pod that has an allocation */
    json_t *ended;    /* by UID, until when that of a pod that has left the list is passed over */
    json_t *nameless; /* by NAMESPACE_NAME, since when a pod with GPUs has had no UID */
};

/* Returns an object with the allocation of each pod that has GPUs, by UID; or NULL if memory ran
 * out. Unless the list `is_whole`, a pod that it lacks is not taken to have ended. */
json_t *wg_pods_allocations(struct wg_pods *pods, const Wg__PodList *list, bool is_whole);

void wg_pods_free(struct wg_pods *pods);
