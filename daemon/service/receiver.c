#include "daemon/service/receiver.h"

#include <errno.h>

#include "daemon/ring/channels.h"
#include "daemon/service/reporter.h"

/* So that not even a sampler gone mad can keep one poll going. */
#define MOST_RUNS_IN_A_POLL 100000

struct lane_reader {
    struct wg_ring_end ring;
    uint64_t next_end_ns; /* of its oldest run, or UINT64_MAX */
    enum wg_collector stuck;
};

struct wg_station {
    struct wg_io *io;
    struct wg_rings *rings;
    struct wg_model *model;
    struct wg_buffer run;

    uint64_t start_wall_ns;
    struct wg_footprint footprint;
    uint64_t footprint_due_ns;

    struct lane_reader lanes[WG_LANE_COUNT];
    struct wg_reporter reporter;
};

int wg_station_new(struct wg_io *io, const struct wg_config *config, struct wg_rings *rings,
                   struct wg_station **ret)
{
    WG_CLEANUP(wg_freep) struct wg_station *station = calloc(1, sizeof(*station));
    if (!station)
        return -ENOMEM;

    int r = wg_model_new(config, io->ops->backend, &station->model);
    if (r < 0)
        return r;

    station->io = io;
    station->rings = rings;
    station->start_wall_ns = io->ops->clock_ns(io, WG_CLOCK_WALL);
    for (size_t i = 0; i < WG_LANE_COUNT; i++)
        station->lanes[i] =
            (struct lane_reader){ wg_rings_end(rings, i), .stuck = WG_COLLECTOR_COUNT };
    wg_model_set_time(station->model, wg_io_now(io), station->start_wall_ns);

    *ret = WG_STEAL(station);
    return 0;
}

void wg_station_free(struct wg_station *station)
{
    if (!station)
        return;
    wg_model_free(station->model);
    wg_buffer_free(&station->run);
    free(station);
}

static size_t count_lanes(const struct wg_model *model)
{
    size_t gpus = WG_MAX_GPUS;

    while (gpus > 0 && !model->gpus[gpus - 1])
        gpus--;
    return WG_LANE_FIRST_GPU + gpus;
}

static void look_ahead(struct lane_reader *lane, uint64_t now_ns)
{
    struct wg_run_header header;

    lane->next_end_ns = UINT64_MAX;
    if (!wg_ring_peek(&lane->ring, &header, sizeof(header)))
        return;

    /* One from the far future is corrupt, and must not block those behind it. */
    lane->next_end_ns = header.end_ns > now_ns + WG_STUCK_NS ? 0 : header.end_ns;
}

/* In the order in which they ended, so that a run meets the processes that its view had. What
 * ends during the poll waits for the next, as an earlier run may be about to appear. */
static void take_runs(struct wg_station *station)
{
    struct wg_model *model = station->model;
    size_t lanes = 0, known_lanes = count_lanes(model);

    for (size_t taken = 0; taken < MOST_RUNS_IN_A_POLL; taken++) {
        struct lane_reader *first = station->lanes;

        for (; lanes < known_lanes; lanes++)
            look_ahead(&station->lanes[lanes], model->now_ns);
        for (size_t i = 1; i < lanes; i++)
            if (station->lanes[i].next_end_ns < first->next_end_ns)
                first = &station->lanes[i];
        if (first->next_end_ns > model->now_ns || !wg_ring_pop(&first->ring, &station->run))
            return;

        const struct wg_feed *feed = wg_model_apply(model, wg_buffer_span(&station->run));
        if (feed)
            wg_report_feed(&station->reporter, feed, model->now_ns);
        if (first == &station->lanes[WG_LANE_HOST])
            known_lanes = count_lanes(model);
        look_ahead(first, model->now_ns);
    }
}

static void watch_lanes(struct wg_station *station)
{
    struct wg_model *model = station->model;

    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++)
        model->collectors[i].dropped_runs = 0;

    for (size_t i = 0, count = count_lanes(model); i < count; i++) {
        const struct wg_lane *lane = wg_rings_lane(station->rings, i);
        uint8_t gpu = i < WG_LANE_FIRST_GPU ? WG_NO_GPU : (uint8_t)(i - WG_LANE_FIRST_GPU);
        enum wg_collector stuck = wg_lane_stuck(lane, model->now_ns);
        const struct wg_feed *news = wg_model_set_stuck(model, gpu, station->lanes[i].stuck, stuck);

        station->lanes[i].stuck = stuck;
        if (news)
            wg_report_feed(&station->reporter, news, model->now_ns);
        for (size_t collector = 0; collector < WG_COLLECTOR_COUNT; collector++)
            model->collectors[collector].dropped_runs += (double)wg_lane_drops(lane, collector);
    }
}

/* When the last thread had been through its tasks, or UINT64_MAX if one has not. */
static uint64_t first_pass_ns(const struct wg_station *station)
{
    uint64_t latest_ns = 0;

    for (size_t i = 0, count = count_lanes(station->model); i < count; i++) {
        uint64_t passed_ns = wg_lane_first_pass_ns(wg_rings_lane(station->rings, i));

        if (passed_ns == 0 && station->lanes[i].stuck == WG_COLLECTOR_COUNT)
            return UINT64_MAX;
        latest_ns = WG_MAX(latest_ns, passed_ns);
    }
    return latest_ns;
}

/* Slots have no owners until a later scan of the processes has confirmed them. */
static bool is_ready(const struct wg_station *station)
{
    const struct wg_feed *feeds = station->model->feeds;
    const struct wg_feed *last =
        &feeds[feeds[WG_COLLECTOR_PROCESS].reporting ? WG_COLLECTOR_PROCESS
                                                     : WG_COLLECTOR_TOPOLOGY];

    return last->reporting && last->window.start_ns >= first_pass_ns(station);
}

static double sum_if_known(uint64_t ours, uint64_t samplers)
{
    return ours > 0 && samplers > 0 ? (double)(ours + samplers) : NAN;
}

/* Only a sampler in a process of its own reports, so that `dump` has none of these. */
static void update_footprint(struct wg_station *station)
{
    struct wg_footprint sampler = wg_rings_footprint(station->rings);
    struct wg_model *model = station->model;

    if (sampler.cpu_ns == 0)
        return;
    if (model->now_ns >= station->footprint_due_ns) {
        station->footprint = wg_footprint_measure();
        station->footprint_due_ns = model->now_ns + WG_FOOTPRINT_PERIOD_NS;
    }

    model->start_seconds = wg_seconds(station->start_wall_ns);
    model->cpu_seconds = sum_if_known(station->footprint.cpu_ns, sampler.cpu_ns) / WG_SECOND;
    model->resident_bytes = sum_if_known(station->footprint.resident_bytes, sampler.resident_bytes);
    model->open_fds = sum_if_known(station->footprint.open_fds, sampler.open_fds);
}

const struct wg_model *wg_station_poll(struct wg_station *station)
{
    struct wg_io *io = station->io;
    struct wg_model *model = station->model;

    wg_model_set_time(model, wg_io_now(io), io->ops->clock_ns(io, WG_CLOCK_WALL));
    take_runs(station);
    watch_lanes(station);
    update_footprint(station);
    model->ready = model->ready || is_ready(station);

    wg_model_settle(model);
    wg_report_gpus(&station->reporter, model);
    return model;
}
