/* Turns what the drivers report into events and counts, and so too a GPU's resets, repartitions,
 * arrivals and departures. */
#include "daemon/model/internal.h"

#include "daemon/model/names.h"
#include "daemon/model/workload_copies.h"

/* The driver logs a reset that the probe has seen within this time of its end. */
#define LOG_DELAY_NS (15 * WG_SECOND)

/* A reset that the probe never saw, and that logged no outcome, was called off. */
#define LONGEST_RESET_NS (600 * WG_SECOND)

/* Names the workloads of the GPU's processes in an event: all that use it, or the one with the
 * event's pid or PASID. */
static void name_workloads(const struct wg_gpu *gpu, bool all, struct wg_event *event)
{
    const struct wg_record_event *record = &event->record;

    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++) {
        if (!gpu->partitions[i])
            continue;
        WG_EACH(const struct wg_partition_process *, process, &gpu->partitions[i]->process_list) {
            bool is_named = record->pid != 0
                                ? process->pid == record->pid
                                : record->pasid != 0 && process->pasid == record->pasid &&
                                      process->partition_workload;

            if (all ? process->partition_workload != NULL : is_named)
                wg_workload_copies_append(&event->workloads, process->workload,
                                          WG_MOST_EVENT_WORKLOADS);
        }
    }
}

static void add_reset(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns)
{
    gpu->lifecycle.reset_ns = at_ns;
    gpu->lifecycle.reset_event =
        wg_event_add(&model->events, model, wg_event_kind_names[WG_EVENT_RESET], gpu, NULL, at_ns);

    struct wg_event *event = wg_event_find(&model->events, gpu->lifecycle.reset_event);
    if (event)
        name_workloads(gpu, true, event);
}

static void end_if_ongoing(struct wg_model *model, uint64_t number, uint64_t at_ns)
{
    const struct wg_event *event = wg_event_find(&model->events, number);

    if (event && event->ongoing)
        wg_event_end(&model->events, number, at_ns);
}

/* The driver says that it resets the GPU. Returns the number of that reset's event. */
static uint64_t begin_reset(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns)
{
    struct wg_event *seen = wg_event_find(&model->events, gpu->lifecycle.reset_event);

    /* One reset may end and the next begin between two probes. */
    if (model->now_ns < gpu->lifecycle.overruled_until_ns)
        gpu->resetting_until_ns =
            WG_MAX(gpu->resetting_until_ns, gpu->lifecycle.overruled_until_ns);

    if (seen && seen->ours &&
        (seen->ongoing || at_ns <= WG_MAX(seen->start_ns, seen->end_ns) + LOG_DELAY_NS)) {
        seen->start_ns = WG_MIN(seen->start_ns, at_ns);
        return gpu->lifecycle.reset_event;
    }

    end_if_ongoing(model, gpu->lifecycle.reset_event, at_ns);
    add_reset(model, gpu, at_ns);

    /* A Gaudi's resets are learnt from a count, once they are over. */
    if (gpu->record.vendor != WG_VENDOR_AMD && !gpu->lifecycle.was_resetting &&
        model->now_ns >= gpu->resetting_until_ns)
        wg_event_end(&model->events, gpu->lifecycle.reset_event, at_ns);
    return gpu->lifecycle.reset_event;
}

static void end_reset(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns, bool succeeded)
{
    wg_event_end(&model->events, gpu->lifecycle.reset_event, at_ns);
    if (succeeded) {
        gpu->lifecycle.overruled_until_ns = gpu->resetting_until_ns;
        gpu->resetting_until_ns = 0;
    }
}

void wg_gpu_follow_probe(struct wg_model *model, struct wg_gpu *gpu)
{
    struct wg_gpu_lifecycle *lifecycle = &gpu->lifecycle;
    const struct wg_event *event = wg_event_find(&model->events, lifecycle->reset_event);
    bool resetting = model->now_ns < gpu->resetting_until_ns;
    bool ongoing = event && event->ongoing;

    /* A probe that has expired has not said that the reset is over. */
    if (!resetting && gpu->resetting_until_ns != 0)
        return;

    if (resetting && !lifecycle->was_resetting && !wg_gpu_is_dead(gpu) &&
        !wg_event_resume(&model->events, lifecycle->reset_event, model->now_ns)) {
        add_reset(model, gpu, model->now_ns);
        wg_event_describe(&model->events, lifecycle->reset_event,
                          "the driver refuses reads, as it does during a reset");
    } else if (!resetting && ongoing && lifecycle->was_resetting) {
        wg_event_end(&model->events, lifecycle->reset_event, model->now_ns);
    } else if (!resetting && ongoing && model->now_ns > event->start_ns + LONGEST_RESET_NS) {
        wg_event_end(&model->events, lifecycle->reset_event, event->start_ns);
    }
    lifecycle->was_resetting = resetting;
}

static void note_arrival(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns,
                         const char *message)
{
    uint64_t event = wg_event_add(&model->events, model, "gpu_added", gpu, NULL, at_ns);

    wg_event_describe(&model->events, event, "%s", message);
    wg_event_end(&model->events, event, at_ns);
    wg_event_end(&model->events, gpu->lifecycle.absence_event, at_ns);
    gpu->lifecycle = (struct wg_gpu_lifecycle){ .reset_ns = gpu->lifecycle.reset_ns };
}

static void note_departure(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns)
{
    end_if_ongoing(model, gpu->lifecycle.reset_event, at_ns);
    end_if_ongoing(model, gpu->lifecycle.repartition_event, at_ns);
    gpu->lifecycle.absence_event =
        wg_event_add(&model->events, model, "gpu_removed", gpu, NULL, at_ns);
    wg_event_describe(&model->events, gpu->lifecycle.absence_event, "the driver no longer has it");
}

/* A GPU has no KFD node in the middle of a repartition. A scan may or may not fall there. */
static void note_repartition(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns,
                             unsigned nodes)
{
    struct wg_gpu_lifecycle *lifecycle = &gpu->lifecycle;

    if (!wg_event_resume(&model->events, lifecycle->repartition_event, at_ns)) {
        if (lifecycle->nodes == 0)
            return;
        lifecycle->nodes_before = lifecycle->nodes;
        lifecycle->repartition_event =
            wg_event_add(&model->events, model, "repartition", gpu, NULL, at_ns);
    }

    if (nodes == 0) {
        wg_event_describe(&model->events, lifecycle->repartition_event, "its partitions have gone");
        return;
    }
    wg_event_describe(&model->events, lifecycle->repartition_event, "from %u to %u partition%s",
                      lifecycle->nodes_before, nodes, nodes == 1 ? "" : "s");
    wg_event_end(&model->events, lifecycle->repartition_event, at_ns);
}

void wg_gpu_follow_topology(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns)
{
    struct wg_gpu_lifecycle *lifecycle = &gpu->lifecycle;
    unsigned nodes = wg_gpu_count_nodes(gpu);
    bool changed =
        gpu->present && lifecycle->was_present && lifecycle->incarnation != gpu->record.incarnation;

    if (gpu->present && !lifecycle->was_present && model->gpus_listed)
        note_arrival(model, gpu, at_ns, "the driver has taken it");
    else if (!gpu->present && lifecycle->was_present)
        note_departure(model, gpu, at_ns);
    else if (changed && nodes == lifecycle->nodes)
        note_arrival(model, gpu, at_ns, "the driver has taken it anew");
    else if (changed)
        note_repartition(model, gpu, at_ns, nodes);

    lifecycle->was_present = gpu->present;
    lifecycle->incarnation = gpu->record.incarnation;
    lifecycle->nodes = nodes;
}

static void start_all(struct wg_counter counters[WG_EVENT_KIND_COUNT], uint64_t now_ns)
{
    for (size_t i = 0; i < WG_EVENT_KIND_COUNT; i++)
        wg_counter_add(&counters[i], 0, now_ns);
}

void wg_event_counters_start(const struct wg_incoming_run *incoming)
{
    uint64_t now_ns = incoming->model->now_ns;

    if (incoming->state->cause != WG_CAUSE_NONE)
        return;
    if (incoming->gpu && incoming->state->collector == WG_COLLECTOR_GAUDI)
        wg_counter_add(&incoming->gpu->event_counters[WG_EVENT_RESET], 0, now_ns);
    if (incoming->state->collector != WG_COLLECTOR_EVENTS)
        return;

    start_all(incoming->model->event_counters, now_ns);
    WG_EACH(struct wg_gpu *, gpu, &incoming->model->gpus_by_address)
        if (gpu->record.vendor == WG_VENDOR_AMD)
            start_all(gpu->event_counters, now_ns);
}

static uint64_t to_monotonic_ns(const struct wg_model *model, uint64_t wall_ns)
{
    uint64_t age_ns = model->wall_ns - WG_MIN(wall_ns, model->wall_ns);

    return age_ns < model->now_ns ? model->now_ns - age_ns : model->now_ns;
}

static void list_event(struct wg_model *model, struct wg_gpu *gpu,
                       const struct wg_record_event *record, uint64_t at_ns)
{
    bool lasts = gpu && record->kind == WG_EVENT_RESET;
    uint64_t number = lasts ? begin_reset(model, gpu, at_ns)
                            : wg_event_add(&model->events, model, wg_event_kind_names[record->kind],
                                           gpu, NULL, at_ns);
    struct wg_event *event = wg_event_find(&model->events, number);

    if (!event)
        return;

    /* The probe may have seen a reset before the driver told of it. */
    event->record = *record;
    event->record.wall_ns -= at_ns - event->start_ns;
    event->ours = false;
    event->ongoing &= lasts;

    bool hurts_all = record->kind == WG_EVENT_LOST || record->kind == WG_EVENT_RESET_FAILED ||
                     record->kind == WG_EVENT_FATAL_ERROR;
    WG_EACH(const struct wg_gpu *, each, &model->gpus_by_address)
        if (!gpu || gpu == each)
            name_workloads(each, gpu && hurts_all, event);
}

void wg_take_event(struct wg_model *model, const struct wg_record_event *record)
{
    struct wg_gpu *gpu = record->gpu == WG_NO_GPU ? NULL : model->gpus[record->gpu];
    uint64_t at_ns = to_monotonic_ns(model, record->wall_ns);

    if (gpu && (record->succeeded || record->kind == WG_EVENT_RESET_FAILED))
        end_reset(model, gpu, at_ns, record->succeeded);
    if (record->succeeded)
        return;

    list_event(model, gpu, record, at_ns);
    wg_counter_add(&(gpu ? gpu->event_counters : model->event_counters)[record->kind], 1, at_ns);
    if (gpu)
        gpu->last_event_seconds[record->kind] = wg_seconds(record->wall_ns);
}

static void settle(const struct wg_counter *counters, const struct wg_collector_state *source,
                   double ret[WG_EVENT_KIND_COUNT])
{
    for (size_t i = 0; i < WG_EVENT_KIND_COUNT; i++)
        ret[i] = wg_counter_value(&counters[i], source->current && !source->failing);
}

void wg_event_counters_settle(struct wg_model *model)
{
    const struct wg_collector_state *log = &model->collector_states[WG_COLLECTOR_EVENTS];

    settle(model->event_counters, log, model->node_events);
    WG_EACH(struct wg_gpu *, gpu, &model->gpus_by_address) {
        bool is_amd = gpu->record.vendor == WG_VENDOR_AMD;

        settle(gpu->event_counters, is_amd ? log : &gpu->collector_states[WG_COLLECTOR_GAUDI],
               gpu->events);
    }
}
