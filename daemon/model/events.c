#include "daemon/model/events.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

/* An event that resumes within this time is the same event. */
#define GAP_NS (3 * WG_SECOND)

struct wg_event *wg_event_find(const struct wg_event_log *log, uint64_t number)
{
    assert(number <= log->count);
    if (number == 0 || log->count - number >= WG_MOST_EVENTS)
        return NULL;
    return log->events[(number - 1) % WG_MOST_EVENTS];
}

uint64_t wg_event_add(struct wg_event_log *log, const struct wg_model *model, const char *kind,
                      const struct wg_gpu *gpu, const struct wg_partition *partition,
                      uint64_t at_ns)
{
    struct wg_event **event = &log->events[log->count % WG_MOST_EVENTS];

    if (!*event)
        *event = calloc(1, sizeof(**event));
    if (!*event)
        return 0;

    wg_list_free(&(*event)->workloads, free);
    **event = (struct wg_event){
        .record.wall_ns = model->wall_ns - (model->now_ns - at_ns),
        .record.gpu = gpu ? gpu->record.gpu : WG_NO_GPU,
        .kind = kind,
        .partition = partition ? partition->record.partition : -1,
        .ours = true,
        .ongoing = true,
        .start_ns = at_ns,
    };
    return ++log->count;
}

void wg_event_end(struct wg_event_log *log, uint64_t number, uint64_t at_ns)
{
    struct wg_event *event = wg_event_find(log, number);

    if (event) {
        event->ongoing = false;
        event->end_ns = at_ns > event->start_ns ? at_ns : 0;
    }
}

void wg_event_describe(struct wg_event_log *log, uint64_t number, const char *format, ...)
{
    struct wg_event *event = wg_event_find(log, number);
    va_list arguments;

    va_start(arguments, format);
    if (event)
        (void)vsnprintf(event->record.message, sizeof(event->record.message), format, arguments);
    va_end(arguments);
}

bool wg_event_resume(struct wg_event_log *log, uint64_t number, uint64_t at_ns)
{
    struct wg_event *event = wg_event_find(log, number);

    if (event && at_ns <= WG_MAX(event->start_ns, event->end_ns) + GAP_NS) {
        event->ongoing = true;
        event->end_ns = 0;
    }
    return event && event->ongoing;
}

void wg_event_log_release(struct wg_event_log *log)
{
    for (size_t i = 0; i < WG_MOST_EVENTS; i++) {
        if (log->events[i])
            wg_list_free(&log->events[i]->workloads, free);
        free(log->events[i]);
    }
}
