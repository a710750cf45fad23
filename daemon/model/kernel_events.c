#include "daemon/model/kernel_events.h"

#include "daemon/model/events.h"
#include "daemon/model/gpu_life.h"
#include "daemon/model/names.h"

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
    uint64_t number = lasts ? wg_gpu_life_begin_reset(model, gpu, at_ns)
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
            wg_gpu_name_workloads(each, gpu && hurts_all, event);
}

void wg_take_event(struct wg_model *model, const struct wg_record_event *record)
{
    struct wg_gpu *gpu = record->gpu == WG_NO_GPU ? NULL : model->gpus[record->gpu];
    uint64_t at_ns = to_monotonic_ns(model, record->wall_ns);

    if (gpu && (record->succeeded || record->kind == WG_EVENT_RESET_FAILED))
        wg_gpu_life_end_reset(model, gpu, at_ns, record->succeeded);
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
