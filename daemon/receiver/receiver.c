#include "daemon/receiver/receiver.h"

#include <errno.h>

#include "daemon/receiver/status_log.h"
#include "daemon/reports/reports.h"
#include "daemon/ring/channels.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

/* This ends a poll even if a faulty sampler never stops sending. */
#define MOST_RUNS_IN_A_POLL 100000

struct channel_reader {
    struct wg_ring_end ring;
    uint64_t next_end_ns; /* Its oldest run ended then, or it is UINT64_MAX. */
    enum wg_collector stuck;
};

struct wg_receiver {
    struct wg_io *io;
    struct wg_rings *rings;
    struct wg_model *model;
    struct wg_activities activities;
    struct wg_findings findings;
    struct wg_reports reports;
    struct wg_store *store;
    struct wg_output output;
    struct wg_buffer run;

    uint64_t start_wall_ns;
    struct wg_footprint footprint;
    uint64_t footprint_due_ns;

    struct channel_reader channels[WG_CHANNEL_COUNT];
    struct wg_status_log status_log;
};

int wg_receiver_new(struct wg_io *io, const struct wg_config *config, struct wg_rings *rings,
                    struct wg_receiver **ret)
{
    WG_CLEANUP(wg_freep) struct wg_receiver *receiver = calloc(1, sizeof(*receiver));
    if (!receiver)
        return -ENOMEM;

    int r = wg_model_new(config, io->ops->backend, &receiver->model);
    if (r == 0)
        r = wg_store_new(&receiver->store);
    if (r < 0) {
        wg_receiver_free(WG_STEAL(receiver));
        return r;
    }

    receiver->output = (struct wg_output){ .model = receiver->model,
                                           .activities = &receiver->activities,
                                           .findings = &receiver->findings,
                                           .reports = &receiver->reports };
    receiver->findings.history.store = receiver->reports.store = receiver->store;
    receiver->reports.model = receiver->model;
    receiver->io = io;
    receiver->status_log.in_pod = config->in_pod;
    receiver->rings = rings;
    receiver->start_wall_ns = io->ops->clock_ns(io, WG_CLOCK_WALL);
    for (size_t i = 0; i < WG_CHANNEL_COUNT; i++)
        receiver->channels[i] =
            (struct channel_reader){ wg_rings_end(rings, i), .stuck = WG_COLLECTOR_COUNT };
    wg_model_set_time(receiver->model, wg_io_now(io), receiver->start_wall_ns);

    *ret = WG_STEAL(receiver);
    return 0;
}

static void read_id(struct wg_io *io, const char *directory, const char *name, char *ret,
                    size_t size)
{
    if (wg_read_bare_text(io, directory, name, ret, size) < 0)
        ret[0] = '\0';
    wg_text_clean_line(ret);
}

struct wg_machine wg_receiver_read_machine(struct wg_receiver *receiver)
{
    struct wg_board_history *history = &receiver->findings.history;
    struct wg_io *io = receiver->io;
    struct wg_machine machine;

    read_id(io, "proc/sys/kernel/random", "boot_id", history->boot_id, sizeof(history->boot_id));
    read_id(io, "proc/sys/kernel", "osrelease", history->kernel, sizeof(history->kernel));
    read_id(io, "sys/class/dmi/id", "product_uuid", machine.product_uuid,
            sizeof(machine.product_uuid));
    read_id(io, "etc", "machine-id", machine.machine_id, sizeof(machine.machine_id));
    return machine;
}

struct wg_store *wg_receiver_store(const struct wg_receiver *receiver)
{
    return receiver->store;
}

void wg_receiver_free(struct wg_receiver *receiver)
{
    if (!receiver)
        return;
    wg_output_release(&receiver->output);
    wg_reports_release(&receiver->reports);
    wg_findings_release(&receiver->findings);
    wg_store_free(receiver->store);
    wg_activities_release(&receiver->activities);
    wg_model_free(receiver->model);
    wg_buffer_free(&receiver->run);
    free(receiver);
}

void wg_receiver_finish(struct wg_receiver *receiver)
{
    if (receiver)
        wg_reports_close_all(&receiver->reports);
}

void wg_receiver_set_one_shot(struct wg_receiver *receiver)
{
    receiver->model->one_shot = true;
}

static size_t count_channels(const struct wg_model *model)
{
    size_t gpus = WG_MAX_GPUS;

    while (gpus > 0 && !model->gpus[gpus - 1])
        gpus--;
    return WG_CHANNEL_FIRST_GPU + gpus;
}

static void look_ahead(struct channel_reader *channel, uint64_t now_ns)
{
    struct wg_run_header header;

    channel->next_end_ns = UINT64_MAX;
    if (!wg_ring_peek(&channel->ring, &header, sizeof(header)))
        return;

    /* A run from the far future is corrupt, and must not block those behind it. */
    channel->next_end_ns = header.end_ns > now_ns + WG_STUCK_NS ? 0 : header.end_ns;
}

/* Takes the runs in the order in which they ended, so that each meets the processes that its view
 * had. A run that ends during the poll waits for the next, as an earlier one may yet appear. */
static void take_runs(struct wg_receiver *receiver)
{
    struct wg_model *model = receiver->model;
    size_t channels = 0, known_channels = count_channels(model);

    for (size_t taken = 0; taken < MOST_RUNS_IN_A_POLL; taken++) {
        struct channel_reader *first = receiver->channels;

        for (; channels < known_channels; channels++)
            look_ahead(&receiver->channels[channels], model->now_ns);
        for (size_t i = 1; i < channels; i++)
            if (receiver->channels[i].next_end_ns < first->next_end_ns)
                first = &receiver->channels[i];
        if (first->next_end_ns > model->now_ns || !wg_ring_pop(&first->ring, &receiver->run))
            return;

        const struct wg_collector_state *state =
            wg_model_apply(model, wg_buffer_span(&receiver->run));
        if (state)
            wg_status_log_collector(&receiver->status_log, state, model->now_ns);
        if (first == &receiver->channels[WG_CHANNEL_HOST])
            known_channels = count_channels(model);
        look_ahead(first, model->now_ns);
    }
}

static void watch_channels(struct wg_receiver *receiver)
{
    struct wg_model *model = receiver->model;

    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++)
        model->collectors[i].dropped_runs = 0;

    for (size_t i = 0, count = count_channels(model); i < count; i++) {
        const struct wg_channel *channel = wg_rings_channel(receiver->rings, i);
        uint8_t gpu = i < WG_CHANNEL_FIRST_GPU ? WG_NO_GPU : (uint8_t)(i - WG_CHANNEL_FIRST_GPU);
        enum wg_collector stuck = wg_channel_stuck(channel, model->now_ns);
        const struct wg_collector_state *news =
            wg_model_set_stuck(model, gpu, receiver->channels[i].stuck, stuck);

        receiver->channels[i].stuck = stuck;
        if (news)
            wg_status_log_collector(&receiver->status_log, news, model->now_ns);
        for (size_t collector = 0; collector < WG_COLLECTOR_COUNT; collector++)
            model->collectors[collector].dropped_runs +=
                (double)wg_channel_drops(channel, collector);
    }
}

/* Returns when the last thread had been through its tasks, or UINT64_MAX if one has not. */
static uint64_t first_pass_ns(const struct wg_receiver *receiver)
{
    uint64_t latest_ns = 0;

    for (size_t i = 0, count = count_channels(receiver->model); i < count; i++) {
        uint64_t passed_ns = wg_channel_first_pass_ns(wg_rings_channel(receiver->rings, i));

        if (passed_ns == 0 && receiver->channels[i].stuck == WG_COLLECTOR_COUNT)
            return UINT64_MAX;
        latest_ns = WG_MAX(latest_ns, passed_ns);
    }
    return latest_ns;
}

/* Slots have no owners until a later scan of the processes has confirmed them. */
static bool is_ready(const struct wg_receiver *receiver)
{
    const struct wg_collector_state *collector_states = receiver->model->collector_states;
    const struct wg_collector_state *last =
        &collector_states[collector_states[WG_COLLECTOR_PROCESS].reporting ? WG_COLLECTOR_PROCESS
                                                                           : WG_COLLECTOR_TOPOLOGY];

    return last->reporting && last->window.start_ns >= first_pass_ns(receiver);
}

static double sum_if_known(uint64_t ours, uint64_t samplers)
{
    return ours > 0 && samplers > 0 ? (double)(ours + samplers) : NAN;
}

/* Only a sampler in a process of its own reports, so that `dump` has none of these. */
static void update_footprint(struct wg_receiver *receiver)
{
    struct wg_footprint sampler = wg_rings_footprint(receiver->rings);
    struct wg_model *model = receiver->model;

    if (sampler.cpu_ns == 0)
        return;
    if (model->now_ns >= receiver->footprint_due_ns) {
        receiver->footprint = wg_footprint_measure();
        receiver->footprint_due_ns = model->now_ns + WG_FOOTPRINT_PERIOD_NS;
    }

    model->start_seconds = wg_seconds(receiver->start_wall_ns);
    model->cpu_seconds = sum_if_known(receiver->footprint.cpu_ns, sampler.cpu_ns) / WG_SECOND;
    model->resident_bytes =
        sum_if_known(receiver->footprint.resident_bytes, sampler.resident_bytes);
    model->open_fds = sum_if_known(receiver->footprint.open_fds, sampler.open_fds);
}

const struct wg_output *wg_receiver_poll(struct wg_receiver *receiver)
{
    struct wg_io *io = receiver->io;
    struct wg_model *model = receiver->model;

    wg_model_set_time(model, wg_io_now(io), io->ops->clock_ns(io, WG_CLOCK_WALL));
    take_runs(receiver);
    watch_channels(receiver);
    update_footprint(receiver);
    model->ready = model->ready || is_ready(receiver);

    wg_model_settle(model);
    wg_activities_update(&receiver->activities, model);
    wg_findings_update(&receiver->findings, model, &receiver->activities);
    if (!model->one_shot)
        wg_reports_update(&receiver->reports, &receiver->activities, &receiver->findings);
    wg_output_update(&receiver->output);
    wg_status_log_gpus(&receiver->status_log, model);
    return &receiver->output;
}
