/* Keeps what a finding leaves behind: an event, and lines in the log. */
#include "daemon/findings/findings.h"

#include "daemon/model/events.h"
#include "daemon/model/workload_copies.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

/* Workload findings come and go all day, and must not fill the journal with warnings. */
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

/* Returns the model's ongoing episode of oversubscription that the finding is about, or NULL. A
 * mere estimate may have none. */
static const struct wg_event *episode_of(const struct wg_model *model,
                                         const struct wg_finding *finding)
{
    const struct wg_event *episode =
        finding->row->flags & WG_HAS_EPISODE
            ? wg_event_find(&model->events, finding->place.partition->episode)
            : NULL;

    return episode && episode->ongoing ? episode : NULL;
}

/* Returns the number of our event that stands for this one of the model, or 0. */
static uint64_t find_describing(const struct wg_findings *findings, uint64_t described)
{
    const struct wg_event *event;

    for (uint64_t number = findings->events.count;
         (event = wg_event_find(&findings->events, number)); number--)
        if (event->describes == described)
            return number;
    return 0;
}

static void add_event(struct wg_findings *findings, struct wg_finding *finding)
{
    const struct wg_place *place = &finding->place;
    const struct wg_event *episode = episode_of(findings->model, finding);

    finding->event = episode ? find_describing(findings, place->partition->episode) : 0;
    if (finding->event == 0)
        finding->event =
            wg_event_add(&findings->events, findings->model, episode ? episode->kind : "finding",
                         place->gpu, place->partition, finding->since_ns);

    struct wg_event *event = wg_event_find(&findings->events, finding->event);
    if (event)
        event->describes = episode ? place->partition->episode : 0;
}

void wg_timeline_begin(struct wg_findings *findings, struct wg_finding *finding)
{
    const struct wg_finding_row *row = finding->row;

    if (!(row->flags & WG_NO_EVENT) && !wg_event_find(&findings->events, finding->event))
        add_event(findings, finding);
    wg_log_about(log_level_of(findings->model, row), address_of(finding), NULL,
                 "%s (%s, %s): %s. %s", row->name, wg_subject_names[row->subject],
                 wg_level_names[row->level], finding->summary, row->advice);
}

void wg_timeline_update(struct wg_findings *findings, struct wg_finding *finding)
{
    const struct wg_finding_row *row = finding->row;
    struct wg_event *event = wg_event_find(&findings->events, finding->event);

    /* Even an episode that is too short for a finding gets its cause and its workloads. */
    if (episode_of(findings->model, finding) &&
        (!event ||
         (event->describes != 0 && event->describes != finding->place.partition->episode))) {
        add_event(findings, finding);
        event = wg_event_find(&findings->events, finding->event);
    }
    if (!event)
        return;

    wg_text_copy(event->record.message, sizeof(event->record.message), finding->summary);
    wg_workload_copies_put_first(&event->workloads, &finding->workloads, WG_MOST_EVENT_WORKLOADS);
    if (finding->raised) {
        event->finding = row->name;
        event->subject = wg_subject_names[row->subject];
        event->level = wg_level_names[row->level];
        event->ongoing = true;
        event->end_ns = 0;
    }
}

void wg_timeline_end(struct wg_findings *findings, struct wg_finding *finding, bool is_unobservable)
{
    uint64_t end_ns = is_unobservable ? finding->last_held_ns : findings->model->now_ns;

    /* Later events may have pushed the finding's own out of the list. */
    if (finding->event != 0 && !wg_event_find(&findings->events, finding->event)) {
        add_event(findings, finding);
        wg_timeline_update(findings, finding);
    }
    wg_event_end(&findings->events, finding->event, end_ns);

    wg_log_about(WG_MAX(log_level_of(findings->model, finding->row), WG_LOG_INFO),
                 address_of(finding), NULL, "%s %s after %.0f s: %s", finding->row->name,
                 is_unobservable ? "can no longer be told" : "has ended",
                 wg_seconds(end_ns - finding->since_ns), finding->summary);
}

/* The kernel's lines can arrive a second or two after an episode that began later. */
static int newest_first(const void *first, const void *second)
{
    const struct wg_event *a = first, *b = second;

    return WG_ORDER(b->record.wall_ns, a->record.wall_ns);
}

size_t wg_timeline_list(const struct wg_findings *findings, struct wg_event ret[WG_TIMELINE_ROOM])
{
    const struct wg_event_log *models = &findings->model->events;
    const struct wg_event *event;
    size_t count = 0;

    for (uint64_t number = findings->events.count;
         (event = wg_event_find(&findings->events, number)); number--)
        if (event->describes == 0)
            ret[count++] = *event;

    for (uint64_t number = models->count; (event = wg_event_find(models, number)); number--) {
        const struct wg_event *ours =
            wg_event_find(&findings->events, find_describing(findings, number));
        struct wg_event *listed = &ret[count++];

        /* The model knows an episode's times better than any poll. */
        *listed = ours ? *ours : *event;
        listed->record.wall_ns = event->record.wall_ns;
        listed->start_ns = event->start_ns;
        listed->end_ns = event->end_ns;
        listed->ongoing = event->ongoing;
    }
    qsort(ret, count, sizeof(*ret), newest_first);
    return WG_MIN(count, WG_MOST_EVENTS);
}
