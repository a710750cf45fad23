/* Finds a process's workload in the text of proc/PID/cgroup. Spans that it returns point into its
 * input. */
#pragma once

#include "wavegauge/records.h"
#include "wavegauge/span.h"

/* The longest id is a unit's name. */
#define WG_WORKLOAD_ID_SIZE 256
#define WG_TASK_NAME_SIZE 16
#define WG_CONTAINER_ID_LENGTH 64

struct wg_cgroup_workload {
    enum wg_workload_kind kind;
    char id[WG_WORKLOAD_ID_SIZE]; /* empty if the kind is unknown */

    /* Each is empty where the path does not give it. */
    char step[WG_TASK_NAME_SIZE], task[WG_TASK_NAME_SIZE]; /* of a Slurm job */
    char container_id[WG_CONTAINER_ID_LENGTH + 1];         /* in a pod */

    uint32_t manager_uid; /* of the user@N.service that it lies below, or WG_NO_UID */
    bool partly_hidden;   /* the path climbs out of our cgroup namespace, whose top we cannot see */
};

/* Chooses the best kind that any line names. Text that names no workload gives the kind unknown. */
void wg_cgroup_classify(struct wg_span text, struct wg_cgroup_workload *ret);

struct wg_pod_directory {
    struct wg_span namespace;
    struct wg_span name;
    struct wg_span uid;
};

/* The kubelet names each pod's directory in var/log/pods NAMESPACE_NAME_UID. */
bool wg_pod_directory_parse(struct wg_span name, struct wg_pod_directory *ret);

/* The kubelet names each container's link in var/log/containers POD_NAMESPACE_CONTAINER-ID.log.
 * Returns false unless the link is that of the container with this id. */
bool wg_container_link_parse(struct wg_span name, const char *id, struct wg_span *ret_container);
