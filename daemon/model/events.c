#include "daemon/model/events.h"

#include <stdarg.h>
#include <stdio.h>

#include "daemon/model/names.h"
#include "daemon/model/workload_lists.h"

/* What resumes this soon is the same event. */
#define GAP_NS (3 * WG_SECOND)

struct wg_event *wg_event_find(const struct wg_model *model, uint64_t number)
{
    if (number == 0 || model->event_count - number >= WG_MOST_EVENTS)
        return NULL;
    return model->events[(number - 1) % WG_MOST_EVENTS];
}

uint64_t wg_event_begin(struct wg_model *model, const char *kind, const struct wg_gpu *gpu,
                        const struct wg_partition *partition, uint64_t at_ns)
{
    struct wg_event **event = &model->events[model->event_count % WG_MOST_EVENTS];

    if (!*event)
        *event = calloc(1, sizeof(**event));
    if (!*event)
        return 0;

    wg_workloads_let_go(&(*event)->workloads);
    **event = (struct wg_event){
        .record.wall_ns = model->wall_ns - (model->now_ns - at_ns),
        .record.gpu = gpu ? gpu->record.gpu : WG_NO_GPU,
        .kind = kind,
        .partition = partition ? partition->record.partition : -1,
        .ours = true,
        .ongoing = true,
        .start_ns = at_ns,
    };
    return ++model->event_count;
}

void wg_event_end(struct wg_model *model, uint64_t number, uint64_t at_ns)
{
    struct wg_event *event = wg_event_find(model, number);

    if (event) {
        event->ongoing = false;
        event->end_ns = at_ns > event->start_ns ? at_ns : 0;
    }
}

void wg_event_describe(struct wg_model *model, uint64_t number, const char *format, ...)
{
    struct wg_event *event = wg_event_find(model, number);
    va_list arguments;

    va_start(arguments, format);
    if (event)
        (void)vsnprintf(event->record.message, sizeof(event->record.message), format, arguments);
    va_end(arguments);
}

bool wg_event_resume(struct wg_model *model, uint64_t number, uint64_t at_ns)
{
    struct wg_event *event = wg_event_find(model, number);

    if (event && at_ns <= WG_MAX(event->start_ns, event->end_ns) + GAP_NS) {
        event->ongoing = true;
        event->end_ns = 0;
    }
    return event && event->ongoing;
}

void wg_event_name_first(struct wg_event *event, const struct wg_list *workloads)
{
    struct wg_list before = event->workloads;

    event->workloads = (struct wg_list){ 0 };
    wg_workloads_hold(&event->workloads, workloads, WG_MOST_EVENT_WORKLOADS);
    for (size_t i = 0; i < before.count; i++)
        wg_workloads_hold_one(&event->workloads, before.items[i], WG_MOST_EVENT_WORKLOADS);
    wg_workloads_let_go(&before);
}

/* The finding `oversubscribed` gives it its cause and its workloads, unless it is over by then. */
void wg_episode_begin(struct wg_model *model, struct wg_partition *partition, uint64_t at_ns)
{
    if (wg_event_resume(model, partition->episode, at_ns))
        return;

    partition->episode = wg_event_begin(model, wg_event_kind_names[WG_EVENT_OVERSUBSCRIPTION],
                                        partition->gpu, partition, at_ns);
    wg_event_describe(model, partition->episode, "queues took turns for a moment");
}

void wg_episode_end(struct wg_model *model, const struct wg_partition *partition, uint64_t at_ns)
{
    wg_event_end(model, partition->episode, at_ns);
}

void wg_events_release(struct wg_model *model)
{
    for (size_t i = 0; i < WG_MOST_EVENTS; i++) {
        if (model->events[i])
            wg_workloads_let_go(&model->events[i]->workloads);
        free(model->events[i]);
    }
}
