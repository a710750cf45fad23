#include "daemon/export/labels.h"

#include <string.h>

#include "daemon/findings/findings.h"
#include "daemon/model/names.h"
#include "wavegauge/text.h"

#define PARTITION "gpu", "gpu_partition"
#define WORKLOAD "workload_kind", "workload_id"
#define OWNER "user", "pod_namespace", "pod_name"
#define JOB "job_name", "account", "queue", "array_id", "alias"

const struct wg_label_set wg_label_sets[WG_ENTITY_KIND_COUNT] = {
    [WG_ENTITY_NODE] = { { "version", "backend" }, 0 },
    [WG_ENTITY_GPU] = { { "gpu", "vendor", "model", "architecture", "card", "index", "unique_id",
                          "serial", "vbios", "compute_partition", "memory_partition" },
                        1,
                        1U << 5 },
    [WG_ENTITY_PARTITION] = { { PARTITION, "gpu_id", "render_node", "scheduler", "isolated" },
                              2,
                              1U << 1 | 1U << 2 },
    [WG_ENTITY_PARTITION_PROCESS] = { { PARTITION, WORKLOAD, "pid", "pasid", "comm", "user", "step",
                                        "task", "container_name" },
                                      5,
                                      1U << 1 | 1U << 4 | 1U << 5 },
    [WG_ENTITY_WORKLOAD] = { { WORKLOAD, OWNER, JOB }, 2 },
    [WG_ENTITY_PARTITION_WORKLOAD] = { { PARTITION, WORKLOAD, OWNER, JOB }, 4, 1U << 1 },
    [WG_ENTITY_CONTAINER] = { { PARTITION, WORKLOAD, "pod_namespace", "pod_name",
                                "container_name" },
                              7 },
    [WG_ENTITY_COLLECTOR_STATE] = { { "collector", "gpu", "status" }, 2 },
    [WG_ENTITY_COLLECTOR] = { { "collector" }, 1 },
    [WG_ENTITY_FINDING] = { { "finding", "subject", "level", PARTITION, WORKLOAD }, 7 },
    [WG_ENTITY_GPU_HEALTH] = { { "gpu" }, 1 },
    [WG_ENTITY_INCIDENT_COUNT] = { { "gpu", "finding" }, 2 },
};

struct writer {
    struct wg_label_values *labels;
    size_t count;
};

static void put_even_empty(struct writer *writer, const char *value)
{
    writer->labels->values[writer->count++] = value;
}

static void put(struct writer *writer, const char *value)
{
    put_even_empty(writer, value && value[0] ? value : NULL);
}

static void put_number(struct writer *writer, bool known, const char *prefix, uint32_t number)
{
    char *digits = writer->labels->digits[writer->count];

    if (known)
        wg_text_format(digits, sizeof(writer->labels->digits[0]), "%s%u", prefix, number);
    put_even_empty(writer, known ? digits : NULL);
}

static void put_user(struct writer *writer, const char *name, uint32_t uid)
{
    if (name)
        put(writer, name);
    else
        put_number(writer, uid != WG_NO_UID, "", uid);
}

static void put_place(struct writer *writer, const struct wg_partition *partition)
{
    put_even_empty(writer, partition->gpu->record.pci);
    put_number(writer, true, "", partition->record.partition);
}

static void put_workload(struct writer *writer, const struct wg_workload *workload, bool with_owner)
{
    put(writer, wg_workload_kind_names[workload->kind]);
    put_even_empty(writer, workload->id);
    if (with_owner) {
        put_user(writer, workload->user, workload->uid);
        put(writer, workload->pod_namespace);
        put(writer, workload->pod_name);
        put(writer, workload->job_name);
        put(writer, workload->account);
        put(writer, workload->queue);
        put(writer, workload->array_id);
        put(writer, workload->alias);
    }
}

static void describe_gpu(struct writer *writer, const struct wg_gpu *gpu)
{
    const struct wg_record_gpu *record = &gpu->record;
    const struct wg_record_identity *identity = &gpu->identity;
    bool is_amd = record->vendor == WG_VENDOR_AMD;

    put_even_empty(writer, record->pci);
    put(writer, is_amd ? "amd" : "intel");
    put(writer, identity->model);
    put(writer, record->architecture[0] ? record->architecture : identity->architecture);
    put_number(writer, record->card >= 0, is_amd ? "card" : "accel", (uint32_t)record->card);
    put_number(writer, record->index >= 0, "", (uint32_t)record->index);
    put(writer, identity->unique_id);
    put(writer, identity->serial);
    put(writer, identity->vbios);
    put(writer, identity->compute_partition);
    put(writer, identity->memory_partition);
}

static void describe_partition(struct writer *writer, const struct wg_partition *partition)
{
    static const char *const schedulers[WG_SCHEDULER_COUNT] = {
        [WG_SCHEDULER_HWS] = "hws",
        [WG_SCHEDULER_HWS_NO_OVERSUBSCRIPTION] = "hws_no_oversubscription",
        [WG_SCHEDULER_NO_HWS] = "no_hws",
        [WG_SCHEDULER_MES] = "mes",
    };
    const struct wg_record_partition *record = &partition->record;

    put_place(writer, partition);
    put_number(writer, record->gpu_id != 0, "", record->gpu_id);
    put_number(writer, record->render_minor != 0, "renderD", record->render_minor);
    put(writer, schedulers[record->scheduler]);
    put(writer, record->isolated < 0 ? NULL : record->isolated ? "true" : "false");
}

static void describe_process(struct writer *writer, const struct wg_partition_process *process)
{
    put_place(writer, process->partition);
    put_workload(writer, process->workload, false);
    put_number(writer, true, "", process->pid);
    put_number(writer, process->pasid != 0, "", process->pasid);
    put(writer, process->comm);
    put_user(writer, process->user, process->uid);
    put(writer, process->step);
    put(writer, process->task);
    put(writer, process->container);
}

static void describe_container(struct writer *writer, const struct wg_container *container)
{
    const struct wg_workload *pod = container->pair->workload;

    put_place(writer, container->pair->partition);
    put_workload(writer, pod, false);
    put(writer, pod->pod_namespace);
    put(writer, pod->pod_name);
    put(writer, container->name);
}

static void describe_collector_state(struct writer *writer, const struct wg_collector_state *state)
{
    put(writer, wg_collector_name(state->collector));
    put(writer, state->gpu ? state->gpu->record.pci : NULL);
    put(writer, wg_status_name(wg_status_of(state)));
}

static void describe_finding(struct writer *writer, const struct wg_finding *finding)
{
    const struct wg_place *place = &finding->place;

    put(writer, finding->row->name);
    put(writer, wg_subject_names[finding->row->subject]);
    put(writer, wg_level_names[finding->row->level]);
    put(writer, place->gpu ? place->gpu->record.pci : NULL);
    put_number(writer, place->partition != NULL, "",
               place->partition ? place->partition->record.partition : 0);
    put(writer, place->workload ? wg_workload_kind_names[place->workload->kind] : NULL);
    put_even_empty(writer, place->workload ? place->workload->id : NULL);
}

void wg_entity_describe(enum wg_entity_kind kind, const void *entity, struct wg_label_values *ret)
{
    const struct wg_activity *activity = entity;
    const struct wg_incident_count *incidents = entity;
    struct writer writer = { ret };

    switch (kind) {
    case WG_ENTITY_NODE:
        put(&writer, WG_VERSION);
        put(&writer, ((const struct wg_model *)entity)->backend);
        break;
    case WG_ENTITY_GPU:
        describe_gpu(&writer, entity);
        break;
    case WG_ENTITY_PARTITION:
        describe_partition(&writer, entity);
        break;
    case WG_ENTITY_PARTITION_PROCESS:
        describe_process(&writer, entity);
        break;
    case WG_ENTITY_WORKLOAD:
        put_workload(&writer, entity, true);
        break;
    case WG_ENTITY_PARTITION_WORKLOAD:
        put_place(&writer, activity->partition);
        put_workload(&writer, activity->workload, true);
        break;
    case WG_ENTITY_CONTAINER:
        describe_container(&writer, entity);
        break;
    case WG_ENTITY_COLLECTOR_STATE:
        describe_collector_state(&writer, entity);
        break;
    case WG_ENTITY_COLLECTOR:
        put(&writer, wg_collector_name(((const struct wg_collector_totals *)entity)->collector));
        break;
    case WG_ENTITY_FINDING:
        describe_finding(&writer, entity);
        break;
    case WG_ENTITY_GPU_HEALTH:
        put(&writer, ((const struct wg_gpu_health *)entity)->gpu->record.pci);
        break;
    case WG_ENTITY_INCIDENT_COUNT:
        put(&writer, incidents->gpu->record.pci);
        put(&writer, incidents->row->name);
        break;
    default:
        break;
    }
}
