/* The whole way from the kernel's bytes to the replies: every collector, the rings and the model,
 * on a simulated node of which the input replaces some files. */
#include <string.h>

#include "daemon/receiver/receiver.h"
#include "daemon/sampler/sampler.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/replies.h"
#include "wavegauge/file.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define LENGTH_NS (2100 * WG_MILLISECOND)
#define MOST_STEPS 1000
#define MOST_SEEDS 256

static void sample(struct wg_sim *sim, struct wg_io *io)
{
    struct wg_config config = wg_config_default();
    struct wg_sampler *sampler = NULL;
    struct wg_receiver *receiver = NULL;
    struct wg_rings *rings = NULL;

    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    wg_log_setup(WG_LOG_ERROR);
    WG_FUZZ_REQUIRE(wg_rings_new(&rings) == 0);
    WG_FUZZ_REQUIRE(wg_sampler_new(io, &config, rings, &sampler) == 0);
    WG_FUZZ_REQUIRE(wg_receiver_new(io, &config, rings, &receiver) == 0);

    for (int steps = 0; wg_sim_elapsed_ns(sim) < LENGTH_NS; steps++) {
        uint64_t due_ns = wg_sampler_step(sampler);

        WG_FUZZ_REQUIRE(steps < MOST_STEPS);
        wg_receiver_poll(receiver);
        if (due_ns > wg_io_now(io))
            wg_sim_advance(sim, due_ns - wg_io_now(io));
    }
    wg_fuzz_check_replies(wg_receiver_poll(receiver));

    wg_receiver_free(receiver);
    wg_sampler_free(sampler);
    wg_rings_free(rings);
    WG_FUZZ_REQUIRE(wg_sim_open_handles(sim) == 0);
}

static void run_node(enum wg_sim_kernel kernel, struct wg_span input)
{
    struct wg_sim_scenario scenario = wg_fuzz_small_node(kernel);
    struct wg_sim *sim = wg_fuzz_simulate(&scenario);
    struct wg_io *io = wg_fuzz_overlay(input, wg_sim_io(sim));

    sample(sim, io);
    wg_io_free(io);
    wg_io_free(wg_sim_io(sim));
}

/* Makes a seed of each file that is opened, unless one of the same name came before. */
struct seeder {
    struct wg_io_wrapper wrapper;
    char names[MOST_SEEDS][64];
    size_t count;
};

static int open_and_seed(struct wg_io *io, const char *path)
{
    struct seeder *seeder = (struct seeder *)io;
    struct wg_io *inner = seeder->wrapper.inner;
    const char *name = strrchr(path, '/');
    bool is_new = name && seeder->count < MOST_SEEDS;
    struct wg_buffer content = { 0 };
    struct wg_buffer seed = { 0 };

    for (size_t i = 0; is_new && i < seeder->count; i++)
        is_new = strcmp(seeder->names[i], name) != 0;

    int handle = inner->ops->open(inner, path);
    if (is_new && handle >= 0) {
        wg_text_copy(seeder->names[seeder->count++], sizeof(*seeder->names), name);
        wg_buffer_printf(&seed, "%s\n", name);
        if (!strstr(name, "regs2") && wg_read_all(inner, path, NULL, SIZE_MAX / 2, &content) == 0)
            wg_buffer_add(&seed, content.data, content.size);
        wg_fuzz_add_seed(wg_buffer_span(&seed));
    }
    wg_buffer_free(&content);
    wg_buffer_free(&seed);
    return handle;
}

static void seed_node(enum wg_sim_kernel kernel)
{
    struct wg_sim_scenario scenario = wg_fuzz_small_node(kernel);
    struct wg_sim *sim = wg_fuzz_simulate(&scenario);
    struct seeder *seeder = calloc(1, sizeof(*seeder));

    WG_FUZZ_REQUIRE(seeder);
    wg_io_wrapper_init(&seeder->wrapper, wg_sim_io(sim));
    seeder->wrapper.ops.open = open_and_seed;
    sample(sim, &seeder->wrapper.io);
    wg_io_free(&seeder->wrapper.io);
}

static void run_newest(struct wg_span input)
{
    run_node(WG_SIM_LINUX_7_3, input);
}

static void seed_newest(void)
{
    seed_node(WG_SIM_LINUX_7_3);
}

static void run_oldest(struct wg_span input)
{
    run_node(WG_SIM_LINUX_6_1, input);
}

/* clang-format off */
const struct wg_fuzz_parser wg_fuzz_parsers[] = {
    { "newest", run_newest, {
        WG_FUZZ_FILE(WG_FUZZ_JOURNAL, "amdgpu 0000:05:00.0: [gfxhub0] page fault (vmid:8 pasid:1)")
        WG_FUZZ_FILE(WG_FUZZ_JOURNAL, "amdgpu 0000:05:00.0:  Process a pid 100 thread b pid 100"),
        WG_FUZZ_FILE("/ras", "aca_umc\ngfx_err_count\n") WG_FUZZ_FILE("aca_umc", "ue: 1\nce: 2\n"),
        WG_FUZZ_FILE("kfd/proc", "100\n300\n") WG_FUZZ_FILE("/queues", "0\n9\n"),
        WG_FUZZ_FILE("/amdgpu", "0000:05:00.0\n0000:06:00.0\n") WG_FUZZ_FILE("/amdgpu", "") },
      .make_seeds = seed_newest },
    { "oldest", run_oldest, {
        WG_FUZZ_FILE("/pasid", "32769\n"),
        WG_FUZZ_FILE("/power_dpm_state!1", "") WG_FUZZ_FILE("/power_dpm_state", "performance\n"),
        WG_FUZZ_FILE("amdgpu_regs2!2", "") } },
    { NULL },
};
/* clang-format on */
