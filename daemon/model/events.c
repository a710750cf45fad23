/* The list of recent events, and their counters. */
#include "daemon/model/events.h"

#include "wavegauge/text.h"

/* An episode that resumes this soon is the same one. */
#define EPISODE_GAP_NS (3 * WG_SECOND)

static struct wg_event *add_event(struct wg_model *model)
{
    struct wg_event **event = &model->events[model->event_count % WG_MOST_EVENTS];

    if (!*event)
        *event = malloc(sizeof(**event));
    model->event_count += *event != NULL;
    return *event;
}

void wg_events_start(struct wg_gpu *gpu)
{
    for (size_t i = 0; i < WG_EVENT_KIND_COUNT; i++)
        if (gpu->record.vendor == WG_VENDOR_AMD || i == WG_EVENT_RESET)
            wg_count(&gpu->events[i], 0);
}

void wg_take_event(struct wg_model *model, const struct wg_record_event *record)
{
    if (record->succeeded)
        return;

    struct wg_gpu *gpu = record->gpu == WG_NO_GPU ? NULL : model->gpus[record->gpu];
    struct wg_event *event = add_event(model);

    if (event)
        *event = (struct wg_event){ .record = *record, .partition = -1 };
    if (gpu) {
        wg_count(&gpu->events[record->kind], 1);
        gpu->last_event_seconds[record->kind] = wg_seconds(record->wall_ns);
    }
}

static struct wg_event *latest_episode(struct wg_model *model, const struct wg_partition *partition)
{
    if (partition->episode == 0 || model->event_count - partition->episode >= WG_MOST_EVENTS)
        return NULL;
    return model->events[(partition->episode - 1) % WG_MOST_EVENTS];
}

void wg_episode_begin(struct wg_model *model, struct wg_partition *partition, uint64_t at_ns)
{
    struct wg_event *event = latest_episode(model, partition);

    if (event && at_ns <= event->end_ns + EPISODE_GAP_NS) {
        event->end_ns = 0;
        return;
    }

    event = add_event(model);
    if (!event)
        return;

    partition->episode = model->event_count;
    *event = (struct wg_event){
        .record.wall_ns = model->wall_ns - (model->now_ns - at_ns),
        .record.gpu = partition->record.gpu,
        .record.kind = WG_EVENT_OVERSUBSCRIPTION,
        .partition = partition->record.partition,
        .ours = true,
        .start_ns = at_ns,
    };
    wg_text_format(event->record.message, sizeof(event->record.message),
                   "%u compute queues for %u slots, in %u process%s",
                   partition->queue_counts[WG_QUEUE_COMPUTE],
                   partition->record.queue_slots[WG_QUEUE_COMPUTE], partition->context_count,
                   partition->context_count == 1 ? "" : "es");
}

void wg_episode_end(struct wg_model *model, const struct wg_partition *partition, uint64_t at_ns)
{
    struct wg_event *event = latest_episode(model, partition);

    if (event)
        event->end_ns = WG_MAX(at_ns, event->start_ns);
}
