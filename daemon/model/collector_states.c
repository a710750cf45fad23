/* The collectors' own status. */
#include <string.h>

#include "daemon/model/parts.h"

void wg_feeds_init(struct wg_feed *feeds, struct wg_gpu *gpu, uint64_t now_ns)
{
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++) {
        feeds[i].gpu = gpu;
        feeds[i].collector = (enum wg_collector)i;
        feeds[i].good_ns = now_ns;
    }
}

void wg_feeds_release(struct wg_feed *feeds)
{
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++) {
        free(feeds[i].entity.text);
        free(feeds[i].detail);
    }
}

static enum wg_status status_of(const struct wg_feed *feed)
{
    return wg_cause_describe(feed->cause)->status;
}

static void set_cause(struct wg_feed *feed, enum wg_cause cause)
{
    feed->entity.prepared &= wg_cause_describe(cause)->status == status_of(feed);
    feed->cause = cause;
    free(WG_STEAL(feed->detail));
}

void wg_feed_set_detail(struct wg_feed *feed, const char *text)
{
    free(feed->detail);
    feed->detail = strdup(text);
}

void wg_feed_begin_run(struct wg_arrival *arrival)
{
    const struct wg_run_header *header = &arrival->reader.header;
    struct wg_feed *feed = arrival->feed;

    set_cause(feed, header->cause);
    feed->run_cause = header->cause;
    feed->window = arrival->window;
    feed->period_ns = header->period_ns;
    feed->reporting = true;
    feed->runs++;

    enum wg_status status = status_of(feed);
    feed->failing = (status == WG_STATUS_ERROR || status == WG_STATUS_DENIED) &&
                    header->probe != WG_PROBE_RESETTING;
    feed->error_count += status == WG_STATUS_ERROR;
    if (status == WG_STATUS_OK || status == WG_STATUS_IDLE || status == WG_STATUS_ASLEEP)
        feed->good_ns = header->end_ns;

    if (arrival->gpu && header->probe != WG_PROBE_NOT_MADE)
        arrival->gpu->resetting_until_ns =
            header->probe == WG_PROBE_RESETTING ? arrival->window.expires_ns : 0;
}

struct wg_feed *wg_model_set_stuck(struct wg_model *model, uint8_t slot, enum wg_collector before,
                                   enum wg_collector collector)
{
    struct wg_gpu *gpu = slot == WG_NO_GPU ? NULL : model->gpus[slot];
    struct wg_feed *feeds = gpu ? gpu->feeds : model->feeds;

    if (slot != WG_NO_GPU && !gpu)
        return NULL;
    if (gpu)
        gpu->stuck = collector != WG_COLLECTOR_COUNT;

    if (before != collector && before != WG_COLLECTOR_COUNT &&
        feeds[before].cause == WG_CAUSE_STUCK)
        set_cause(&feeds[before], feeds[before].run_cause);
    if (collector == WG_COLLECTOR_COUNT || feeds[collector].cause == WG_CAUSE_STUCK)
        return NULL;

    set_cause(&feeds[collector], WG_CAUSE_STUCK);
    feeds[collector].error_count++;
    return &feeds[collector];
}

void wg_feeds_check_time(const struct wg_model *model, struct wg_feed *feeds)
{
    for (struct wg_feed *feed = feeds; feed < feeds + WG_COLLECTOR_COUNT; feed++)
        feed->current =
            wg_is_fresh(model, &feed->window) && (!feed->gpu || wg_gpu_answers(feed->gpu));
}

static void settle_feed(struct wg_model *model, struct wg_feed *feed)
{
    struct wg_collector_totals *totals = &model->collectors[feed->collector];
    enum wg_status status = status_of(feed);

    if (!feed->reporting && status != WG_STATUS_STUCK)
        return;

    feed->info = 1;
    feed->up = feed->age_seconds = feed->errors = NAN;
    if (status != WG_STATUS_UNSUPPORTED) {
        uint64_t age_ns = model->now_ns - WG_MIN(feed->good_ns, model->now_ns);

        feed->up = wg_is_fresh(model, &feed->window) && status != WG_STATUS_DENIED &&
                   status != WG_STATUS_ERROR && status != WG_STATUS_STUCK;
        feed->age_seconds = wg_seconds(age_ns - age_ns % WG_MILLISECOND);
        feed->errors = (double)feed->error_count;
        if (feed->reporting)
            totals->period_seconds = fmax(totals->period_seconds, wg_seconds(feed->period_ns));
    }
    wg_serve(model, WG_ENTITY_FEED, feed);
}

void wg_feeds_settle(struct wg_model *model)
{
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++) {
        if (!model->config->enabled[i] && i != WG_COLLECTOR_TOPOLOGY)
            continue;

        model->collectors[i].period_seconds = NAN;
        settle_feed(model, &model->feeds[i]);
        for (size_t j = 0; j < model->gpus_by_address.count; j++) {
            struct wg_gpu *gpu = model->gpus_by_address.items[j];

            if (gpu->present)
                settle_feed(model, &gpu->feeds[i]);
        }
        if (!isnan(model->collectors[i].period_seconds))
            wg_serve(model, WG_ENTITY_COLLECTOR, &model->collectors[i]);
    }
}
