/* From the text of proc/PID/cgroup to a workload. */
#pragma once

#include "wavegauge/records.h"
#include "wavegauge/span.h"

/* The longest id is a unit's name. */
#define WG_WORKLOAD_ID_SIZE 256

struct wg_cgroup_workload {
    enum wg_workload_kind kind;
    char id[WG_WORKLOAD_ID_SIZE]; /* empty if the kind is unknown */
};

/* The best kind over all lines. Text that names no workload gives the kind unknown. */
void wg_cgroup_classify(struct wg_span text, struct wg_cgroup_workload *ret);

struct wg_pod_directory {
    struct wg_span namespace;
    struct wg_span name;
    struct wg_span uid;
};

/* The kubelet names each pod's directory in var/log/pods NAMESPACE_NAME_UID. */
bool wg_pod_directory_parse(struct wg_span name, struct wg_pod_directory *ret);
