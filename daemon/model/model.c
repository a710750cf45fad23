#include "daemon/model/model.h"

#include <errno.h>

#include "daemon/model/internal.h"

/* A run is overdue after two periods and this time, because jitter alone can make a gap of two. */
#define GRACE_NS (2 * WG_SECOND)

/* A one-shot command takes as long as its slowest read, and keeps all that it has seen. */
#define ONE_SHOT_FRESH_NS (60 * WG_SECOND)

#define HEARTBEAT_NS (10 * WG_SECOND)

_Atomic uint64_t wg_last_entity_id;

int wg_model_new(const struct wg_config *config, const char *backend, struct wg_model **ret)
{
    struct wg_model *model = calloc(1, sizeof(*model));
    if (!model)
        return -ENOMEM;

    model->config = config;
    model->backend = backend;
    model->build_info = 1;
    model->cpu_seconds = model->resident_bytes = model->open_fds = model->start_seconds = NAN;
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++)
        model->collectors[i].collector = (enum wg_collector)i;

    *ret = model;
    return 0;
}

void wg_model_free(struct wg_model *model)
{
    if (!model)
        return;

    wg_event_log_release(&model->events);
    wg_list_free(&model->gpus_by_address, wg_gpu_free);
    wg_list_free(&model->partition_workloads, wg_partition_workload_free);
    wg_list_free(&model->workloads, wg_workload_free);
    wg_list_free(&model->users, free);
    wg_list_free(&model->logs, free);
    wg_list_free(&model->kfd_pids, free);
    wg_readings_release(&model->readings);
    wg_collector_states_release(model->collector_states);
    for (size_t i = 0; i < WG_ENTITY_KIND_COUNT; i++)
        wg_list_free(&model->served[i], NULL);
    free(model);
}

void wg_model_set_time(struct wg_model *model, uint64_t now_ns, uint64_t wall_ns)
{
    if (model->wall_ns == 0)
        wg_collector_states_init(model->collector_states, NULL, now_ns);
    model->now_ns = now_ns;
    model->wall_ns = wall_ns;
}

struct wg_collector_state *wg_model_apply(struct wg_model *model, struct wg_span run)
{
    /* The other collectors have only records that wg_incoming_next takes care of. */
    static const struct {
        void (*apply)(struct wg_incoming_run *incoming);
        bool per_gpu;
    } joins[WG_COLLECTOR_COUNT] = {
        [WG_COLLECTOR_TOPOLOGY] = { wg_apply_topology },
        [WG_COLLECTOR_PROCESS] = { wg_apply_processes },
        [WG_COLLECTOR_RUNLIST] = { wg_apply_runlist },
        [WG_COLLECTOR_FDINFO] = { wg_apply_clients },
        [WG_COLLECTOR_ALLOCATIONS] = { wg_apply_allocations },
        [WG_COLLECTOR_RINGS] = { wg_apply_aql },
        [WG_COLLECTOR_RANKS] = { wg_apply_ranks },
        [WG_COLLECTOR_EVENTS] = { wg_apply_logs },
        [WG_COLLECTOR_WAVES] = { wg_apply_waves, true },
        [WG_COLLECTOR_HQD] = { wg_apply_slots, true },
        [WG_COLLECTOR_SDMA] = { wg_apply_sdma, true },
    };
    struct wg_incoming_run incoming = { .model = model };
    const struct wg_run_header *header = &incoming.reader.header;
    struct wg_record record;

    if (wg_run_open(run, &incoming.reader) < 0)
        return NULL;

    model->collectors[header->collector].cpu_seconds += wg_seconds(header->cpu_ns);
    if (header->gpu != WG_NO_GPU) {
        incoming.gpu = model->gpus[header->gpu];
        if (!incoming.gpu || !incoming.gpu->present ||
            incoming.gpu->record.incarnation != header->incarnation)
            return NULL;
    }

    incoming.state = &(incoming.gpu ? incoming.gpu->collector_states
                                    : model->collector_states)[header->collector];
    incoming.window = (struct wg_window){ header->start_ns, header->end_ns,
                                          header->end_ns + 2 * header->period_ns +
                                              (model->one_shot ? ONE_SHOT_FRESH_NS : GRACE_NS) };
    wg_collector_state_begin_run(&incoming);
    wg_event_counters_start(&incoming);
    if (incoming.gpu &&
        (header->probe == WG_PROBE_RESETTING || header->cause == WG_CAUSE_RESETTING))
        wg_readings_may_start_anew(&incoming.gpu->readings);

    if (joins[header->collector].apply &&
        joins[header->collector].per_gpu == (incoming.gpu != NULL))
        joins[header->collector].apply(&incoming);
    while (wg_incoming_next(&incoming, &record))
        continue;
    return incoming.state;
}

void wg_model_settle(struct wg_model *model)
{
    for (size_t i = 0; i < WG_ENTITY_KIND_COUNT; i++)
        model->served[i].count = 0;
    wg_serve(model, WG_ENTITY_NODE, model);

    /* If the list could not be read, finding no GPU does not show that there is none. */
    const struct wg_collector_state *topology = &model->collector_states[WG_COLLECTOR_TOPOLOGY];
    bool listed = !topology->failing || model->gpus_by_address.count > 0;
    model->gpus_present = model->gpu_count =
        listed && wg_is_fresh(model, &topology->window) ? 0 : NAN;

    const struct wg_collector_state *scan = &model->collector_states[WG_COLLECTOR_PROCESS];
    model->processes_known =
        model->config->enabled[WG_COLLECTOR_PROCESS] && !scan->failing &&
        (scan->reporting ? wg_is_fresh(model, &scan->window) : scan->cause == WG_CAUSE_NONE);
    wg_collector_states_check_time(model, model->collector_states);

    wg_gpu_logs_settle(model);
    wg_partition_workloads_begin(model);
    WG_EACH(struct wg_gpu *, gpu, &model->gpus_by_address)
        wg_gpu_settle(model, gpu);
    wg_partition_workloads_settle(model);
    wg_ranks_settle(model);
    wg_users_settle(model);
    wg_event_counters_settle(model);
    wg_collector_states_settle(model);
}

struct wg_model_summary wg_model_summarize(const struct wg_model *model)
{
    const struct wg_collector_state *heartbeat = &model->collector_states[WG_COLLECTOR_TOPOLOGY];
    const struct wg_list *served = model->served;
    struct wg_model_summary summary = {
        .healthy = heartbeat->reporting && model->now_ns <= heartbeat->window.end_ns + HEARTBEAT_NS,
        .ready = model->ready,
        .gpus = served[WG_ENTITY_GPU].count,
        .processes = served[WG_ENTITY_PARTITION_PROCESS].count,
    };

    WG_EACH(const struct wg_gpu *, gpu, &served[WG_ENTITY_GPU])
        summary.gpus_down += gpu->up == 0;
    WG_EACH(const struct wg_collector_state *, state, &served[WG_ENTITY_COLLECTOR_STATE])
        summary.collectors_down += state->up == 0;
    return summary;
}
