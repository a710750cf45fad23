/* What the two processes take from each other: the bytes of a ring, and the runs in it. */
#include <string.h>

#include "daemon/export/output.h"
#include "daemon/model/model.h"
#include "daemon/ring/channels.h"
#include "daemon/sampler/sampler.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/replies.h"
#include "wavegauge/records.h"

#define RING_BYTES 256
#define LONGEST_STEP_NS (600 * WG_SECOND)
#define SEED_LENGTH_NS (2100 * WG_MILLISECOND)

/* The server has a clock of its own, which only goes forward. It follows the runs where it can. */
static uint64_t follow(uint64_t now_ns, struct wg_span run)
{
    struct wg_run_header header = { 0 };

    memcpy(&header, run.data, WG_MIN(run.size, sizeof(header)));
    return now_ns == 0 ? WG_MIN(header.end_ns, UINT64_MAX / 16) + 1
                       : WG_MIN(WG_MAX(now_ns, header.end_ns), now_ns + LONGEST_STEP_NS);
}

static void poll_stages(struct wg_model *model, struct wg_activities *activities,
                        struct wg_findings *findings, struct wg_output *output)
{
    wg_model_settle(model);
    wg_activities_update(activities, model);
    wg_findings_update(findings, model, activities);
    wg_output_update(output);
}

static void run_model(struct wg_span input)
{
    struct wg_config config = wg_config_default();
    struct wg_model *model = NULL;
    uint64_t now_ns = 0;

    /* Low enough for a short input to pass them. */
    config.process_limit = config.workload_limit = 2;
    WG_FUZZ_REQUIRE(wg_model_new(&config, "simulated", &model) == 0);
    struct wg_activities activities = { 0 };
    struct wg_findings findings = { 0 };
    struct wg_output output = { .model = model, .activities = &activities, .findings = &findings };
    WG_FUZZ_REQUIRE(wg_store_new(&findings.history.store) == 0);
    do {
        struct wg_span run = wg_fuzz_take(&input);

        now_ns = follow(now_ns, run);
        wg_model_set_time(model, now_ns, now_ns);
        wg_model_apply(model, run);
        poll_stages(model, &activities, &findings, &output);
    } while (input.size > 0);
    wg_fuzz_check_replies(&output);

    /* Whatever has expired must go cleanly too. */
    wg_model_set_time(model, now_ns + LONGEST_STEP_NS, now_ns + LONGEST_STEP_NS);
    poll_stages(model, &activities, &findings, &output);
    (void)wg_model_summarize(model);
    wg_output_release(&output);
    wg_store_free(findings.history.store);
    wg_findings_release(&findings);
    wg_activities_release(&activities);
    wg_model_free(model);
}

/* The runs of the two collectors that all others build on, and of one more. */
static void seed_runs_of(enum wg_sim_kernel kernel, enum wg_collector collector)
{
    struct wg_sim_scenario scenario = wg_fuzz_small_node(kernel);
    struct wg_config config = wg_config_default();
    struct wg_ring_end ends[WG_CHANNEL_FIRST_GPU + 2];
    struct wg_buffer seed = { 0 }, run = { 0 };
    struct wg_sampler *sampler = NULL;
    struct wg_rings *rings = NULL;

    scenario.events[0] = (struct wg_sim_event){ WG_SIM_LOG_VM_FAULT, .pid = 100, .at_ms = 500 };
    struct wg_sim *sim = wg_fuzz_simulate(&scenario);
    for (enum wg_collector other = WG_COLLECTOR_PROCESS + 1; other < WG_COLLECTOR_COUNT; other++)
        config.enabled[other] =
            other == collector || (other == WG_COLLECTOR_RUNLIST && collector == WG_COLLECTOR_HQD);
    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND / 2;
    WG_FUZZ_REQUIRE(wg_rings_new(&rings) == 0);
    WG_FUZZ_REQUIRE(wg_sampler_new(wg_sim_io(sim), &config, rings, &sampler) == 0);
    for (size_t i = 0; i < WG_ARRAY_LEN(ends); i++)
        ends[i] = wg_rings_end(rings, i);

    while (wg_sim_elapsed_ns(sim) < SEED_LENGTH_NS) {
        uint64_t due_ns = wg_sampler_step(sampler);

        for (size_t i = 0; i < WG_ARRAY_LEN(ends); i++) {
            while (wg_ring_pop(&ends[i], &run)) {
                wg_buffer_add(&seed, run.data, run.size);
                wg_buffer_add_text(&seed, WG_FUZZ_NEXT);
            }
        }
        wg_sim_advance(sim, due_ns - WG_MIN(due_ns, wg_io_now(wg_sim_io(sim))));
    }
    wg_fuzz_add_seed(wg_buffer_span(&seed));

    wg_buffer_free(&seed);
    wg_buffer_free(&run);
    wg_sampler_free(sampler);
    wg_rings_free(rings);
    wg_io_free(wg_sim_io(sim));
}

static void seed_model(void)
{
    for (enum wg_collector collector = 0; collector < WG_COLLECTOR_COUNT; collector++)
        seed_runs_of(collector % 2 ? WG_SIM_LINUX_7_3 : WG_SIM_LINUX_6_12, collector);
}

static uint64_t take_number(struct wg_span *rest)
{
    size_t size = WG_MIN(rest->size, sizeof(uint64_t));
    uint64_t number = 0;

    memcpy(&number, rest->data, size);
    *rest = (struct wg_span){ rest->data + size, rest->size - size };
    return number;
}

/* Each piece overwrites all that is shared, before both ends take a turn. */
static void run_ring(struct wg_span input)
{
    char *bytes = calloc(1, RING_BYTES);
    struct wg_ring ring = { 0 };
    struct wg_ring_end producer = { &ring, bytes, RING_BYTES }, consumer = producer;
    struct wg_buffer message = { 0 };
    struct wg_run_header header;

    WG_FUZZ_REQUIRE(bytes);
    while (input.size > 0) {
        struct wg_span piece = wg_fuzz_take(&input);

        ring.head += take_number(&piece);
        ring.skip_from += take_number(&piece);
        ring.tail += take_number(&piece);
        memcpy(bytes, piece.data, WG_MIN(piece.size, RING_BYTES));

        wg_ring_peek(&consumer, &header, sizeof(header));
        if (wg_ring_pop(&consumer, &message))
            WG_FUZZ_REQUIRE(message.size <= RING_BYTES);
        wg_ring_push(&producer, piece);
    }
    wg_buffer_free(&message);
    free(bytes);
}

static void seed_ring(void)
{
    static const char turns[] =
        "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0a message" WG_FUZZ_NEXT "\0";

    wg_fuzz_add_seed((struct wg_span){ turns, sizeof(turns) });
}

const struct wg_fuzz_parser wg_fuzz_parsers[] = {
    { "model", run_model, .make_seeds = seed_model },
    { "ring", run_ring, .make_seeds = seed_ring },
    { NULL },
};
