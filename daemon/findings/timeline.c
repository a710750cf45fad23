#include "daemon/findings/timeline.h"

#include "daemon/model/events.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

/* What jobs do comes and goes all day, and must not fill the journal with warnings. */
static enum wg_log_level log_level_of(const struct wg_model *model,
                                      const struct wg_finding_row *row)
{
    if (model->one_shot || row->level == WG_LEVEL_INFO ||
        row->flags & (WG_NO_EVENT | WG_LOGGED_ELSEWHERE))
        return WG_LOG_DEBUG;
    if (row->subject == WG_SUBJECT_WORKLOAD)
        return WG_LOG_INFO;
    return row->level == WG_LEVEL_CRITICAL ? WG_LOG_ERROR : WG_LOG_WARN;
}

static const char *address_of(const struct wg_finding *finding)
{
    return finding->place.gpu ? finding->place.gpu->record.pci : NULL;
}

/* A mere estimate of oversubscription may have no episode, and then gets an event of its own. */
static struct wg_event *ongoing_event_of(const struct wg_model *model,
                                         const struct wg_finding *finding)
{
    bool borrows = finding->event == 0 && finding->row->flags & WG_HAS_EPISODE;
    struct wg_event *event =
        wg_event_find(model, borrows ? finding->place.partition->episode : finding->event);

    return event && event->ongoing ? event : NULL;
}

static void add_event(struct wg_model *model, struct wg_finding *finding)
{
    const struct wg_place *place = &finding->place;

    finding->event =
        wg_event_begin(model, "finding", place->gpu, place->partition, finding->since_ns);
    wg_timeline_update(model, finding);
}

void wg_timeline_begin(struct wg_model *model, struct wg_finding *finding)
{
    const struct wg_finding_row *row = finding->row;

    if (!(row->flags & WG_NO_EVENT) && !ongoing_event_of(model, finding))
        add_event(model, finding);
    wg_log_about(log_level_of(model, row), address_of(finding), NULL, "%s (%s, %s): %s. %s",
                 row->name, wg_subject_name(row->subject), wg_level_name(row->level),
                 finding->summary, row->advice);
}

void wg_timeline_update(struct wg_model *model, struct wg_finding *finding)
{
    const struct wg_finding_row *row = finding->row;
    struct wg_event *event = ongoing_event_of(model, finding);

    if (!event)
        return;

    wg_text_copy(event->record.message, sizeof(event->record.message), finding->summary);
    wg_event_name_first(event, &finding->workloads);
    if (finding->raised) {
        event->finding = row->name;
        event->subject = wg_subject_name(row->subject);
        event->level = wg_level_name(row->level);
    }
}

void wg_timeline_end(struct wg_model *model, struct wg_finding *finding, bool out_of_sight)
{
    uint64_t end_ns = out_of_sight ? finding->last_yes_ns : model->now_ns;

    /* Later events may have pushed its own out of the list. */
    if (finding->event != 0 && !wg_event_find(model, finding->event))
        add_event(model, finding);
    wg_event_end(model, finding->event, end_ns);

    wg_log_about(WG_MAX(log_level_of(model, finding->row), WG_LOG_INFO), address_of(finding), NULL,
                 "%s %s after %.0f s: %s", finding->row->name,
                 out_of_sight ? "can no longer be told" : "has ended",
                 wg_seconds(end_ns - finding->since_ns), finding->summary);
}
