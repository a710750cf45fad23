#include <errno.h>

#include "daemon/model/parts.h"

/* A run is overdue after two periods and this: jitter alone can make a gap of two. */
#define GRACE_NS (2 * WG_SECOND)
#define HEARTBEAT_NS (10 * WG_SECOND)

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

    wg_list_free(&model->gpus_by_address, wg_gpu_free);
    wg_list_free(&model->shares, wg_entity_free);
    wg_list_free(&model->workloads, wg_entity_free);
    wg_list_free(&model->users, free);
    wg_readings_release(&model->readings);
    wg_feeds_release(model->feeds);
    for (size_t i = 0; i < WG_ENTITY_KIND_COUNT; i++)
        wg_list_free(&model->served[i], NULL);
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++)
        free(model->collectors[i].entity.text);
    for (size_t i = 0; i < WG_MOST_EVENTS; i++)
        free(model->events[i]);
    wg_entity_free(model);
}

void wg_model_set_time(struct wg_model *model, uint64_t now_ns, uint64_t wall_ns)
{
    if (model->wall_ns == 0)
        wg_feeds_init(model->feeds, NULL, now_ns);
    model->now_ns = now_ns;
    model->wall_ns = wall_ns;
}

bool wg_arrival_next(struct wg_arrival *arrival, struct wg_record *ret)
{
    while (wg_run_next(&arrival->reader, ret)) {
        if (ret->type == WG_RECORD_READING)
            wg_take_reading(arrival, &ret->reading);
        else if (ret->type == WG_RECORD_DETAIL)
            wg_feed_set_detail(arrival->feed, ret->detail.text);
        else if (ret->type == WG_RECORD_EVENT)
            wg_take_event(arrival->model, &ret->event);
        else if (ret->type == WG_RECORD_USER)
            wg_take_user(arrival->model, &ret->user);
        else if (ret->type == WG_RECORD_IDENTITY && arrival->gpu)
            wg_gpu_take_identity(arrival->gpu, &ret->identity);
        else
            return true;
    }
    return false;
}

/* Event counters start at 0 as soon as something would count them. */
static void start_event_counters(const struct wg_arrival *arrival)
{
    const struct wg_list *gpus = &arrival->model->gpus_by_address;

    if (arrival->feed->cause != WG_CAUSE_NONE)
        return;
    if (arrival->gpu && arrival->feed->collector == WG_COLLECTOR_GAUDI)
        wg_events_start(arrival->gpu);

    for (size_t i = 0; arrival->feed->collector == WG_COLLECTOR_EVENTS && i < gpus->count; i++) {
        struct wg_gpu *gpu = gpus->items[i];

        if (gpu->record.vendor == WG_VENDOR_AMD)
            wg_events_start(gpu);
    }
}

struct wg_feed *wg_model_apply(struct wg_model *model, struct wg_span run)
{
    /* The other collectors have only records that wg_arrival_next takes care of. */
    static const struct {
        void (*apply)(struct wg_arrival *arrival);
        bool per_gpu;
    } joins[WG_COLLECTOR_COUNT] = {
        [WG_COLLECTOR_TOPOLOGY] = { wg_apply_topology },
        [WG_COLLECTOR_PROCESS] = { wg_apply_processes },
        [WG_COLLECTOR_RUNLIST] = { wg_apply_runlist },
        [WG_COLLECTOR_FDINFO] = { wg_apply_clients },
        [WG_COLLECTOR_WAVES] = { wg_apply_waves, true },
        [WG_COLLECTOR_HQD] = { wg_apply_slots, true },
        [WG_COLLECTOR_SDMA] = { wg_apply_sdma, true },
    };
    struct wg_arrival arrival = { .model = model };
    const struct wg_run_header *header = &arrival.reader.header;
    struct wg_record record;

    if (wg_run_open(run, &arrival.reader) < 0)
        return NULL;

    model->collectors[header->collector].cpu_seconds += wg_seconds(header->cpu_ns);
    if (header->gpu != WG_NO_GPU) {
        arrival.gpu = model->gpus[header->gpu];
        if (!arrival.gpu || !arrival.gpu->present ||
            arrival.gpu->record.incarnation != header->incarnation)
            return NULL;
    }

    arrival.feed = &(arrival.gpu ? arrival.gpu->feeds : model->feeds)[header->collector];
    arrival.window = (struct wg_window){ header->start_ns, header->end_ns,
                                         header->end_ns + 2 * header->period_ns + GRACE_NS };
    wg_feed_begin_run(&arrival);
    start_event_counters(&arrival);

    if (joins[header->collector].apply && joins[header->collector].per_gpu == (arrival.gpu != NULL))
        joins[header->collector].apply(&arrival);
    while (wg_arrival_next(&arrival, &record))
        continue;
    return arrival.feed;
}

void wg_serve(struct wg_model *model, enum wg_entity_kind kind, void *entity)
{
    if (wg_entity_prepare(kind, entity))
        wg_list_append(&model->served[kind], entity);
}

void wg_model_settle(struct wg_model *model)
{
    for (size_t i = 0; i < WG_ENTITY_KIND_COUNT; i++)
        model->served[i].count = 0;
    wg_serve(model, WG_ENTITY_NODE, model);

    /* To find no GPU in a list that could not be read is not to know that there is none. */
    const struct wg_feed *topology = &model->feeds[WG_COLLECTOR_TOPOLOGY];
    bool listed = !topology->failing || model->gpus_by_address.count > 0;
    model->gpu_count = listed && wg_is_fresh(model, &topology->window) ? 0 : NAN;
    model->omitted_processes = model->config->enabled[WG_COLLECTOR_PROCESS] ? 0 : NAN;
    wg_feeds_check_time(model, model->feeds);

    wg_shares_begin(model);
    for (size_t i = 0; i < model->gpus_by_address.count; i++)
        wg_gpu_settle(model, model->gpus_by_address.items[i]);
    wg_shares_settle(model);
    wg_users_settle(model);
    wg_feeds_settle(model);
}

struct wg_model_summary wg_model_summarize(const struct wg_model *model)
{
    const struct wg_feed *heartbeat = &model->feeds[WG_COLLECTOR_TOPOLOGY];
    const struct wg_list *served = model->served;
    struct wg_model_summary summary = {
        .healthy = heartbeat->reporting && model->now_ns <= heartbeat->window.end_ns + HEARTBEAT_NS,
        .ready = model->ready,
        .gpus = served[WG_ENTITY_GPU].count,
        .processes = served[WG_ENTITY_TENANCY].count +
                     (model->omitted_processes > 0 ? (size_t)model->omitted_processes : 0),
    };

    for (size_t i = 0; i < served[WG_ENTITY_GPU].count; i++)
        summary.gpus_down += ((const struct wg_gpu *)served[WG_ENTITY_GPU].items[i])->up == 0;
    for (size_t i = 0; i < served[WG_ENTITY_FEED].count; i++)
        summary.collectors_down +=
            ((const struct wg_feed *)served[WG_ENTITY_FEED].items[i])->up == 0;
    return summary;
}
