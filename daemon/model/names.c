#include "daemon/model/names.h"

const char *const wg_gpu_state_names[] = {
    "active", "suspended", "resetting", "unresponsive", "lost", NULL,
};
const char *const wg_queue_type_names[] = { "compute", "sdma", "sdma_xgmi", NULL };
const char *const wg_oversubscription_names[] = { "queues", "processes", "gws",
                                                  "xnack",  "unknown",   NULL };
const char *const wg_engine_names[] = {
    "gfx", "compute", "dma", "decode", "encode", "jpeg", "vpe", NULL,
};
const char *const wg_event_kind_names[] = {
    "reset",
    "vm_fault",
    "ring_timeout",
    "preemption_failure",
    "oversubscription",
    "sdma_exhausted",
    "lost",
    "reset_failed",
    "fatal_error",
    "iommu_fault",
    NULL,
};
const char *const wg_workload_kind_names[] = {
    "unknown", "user", "unit",  "container", "pod",   "spur",
    "flux",    "pbs",  "slurm", "run",       "other", NULL,
};

#define NAMES_ALL(names, count) _Static_assert(WG_ARRAY_LEN(names) == (count) + 1, #names)
NAMES_ALL(wg_gpu_state_names, WG_GPU_STATE_COUNT);
NAMES_ALL(wg_queue_type_names, WG_QUEUE_TYPE_COUNT);
NAMES_ALL(wg_oversubscription_names, WG_OVER_COUNT);
NAMES_ALL(wg_engine_names, WG_ENGINE_COUNT);
NAMES_ALL(wg_event_kind_names, WG_EVENT_KIND_COUNT);
NAMES_ALL(wg_workload_kind_names, WG_WORKLOAD_KIND_COUNT);

struct wg_job_names wg_workload_names(const struct wg_workload *workload)
{
    return (struct wg_job_names){
        wg_workload_kind_names[workload->kind],
        workload->id,
        workload->array_id,
        workload->job_name,
        workload->pod_namespace,
        workload->pod_name,
        workload->alias,
    };
}

bool wg_workload_is_called(const struct wg_workload *workload, const char *name)
{
    const struct wg_job_names names = wg_workload_names(workload);

    return wg_job_is_called(&names, name);
}
