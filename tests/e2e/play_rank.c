/* play_rank ROLE STEP_SECONDS RUN_SECONDS HANG_SECONDS prints the scrapes of one node of a large
 * job, in virtual time. Each ends with "# EOF". The job has all eight GPUs from second 30 on. If it
 * hangs or is throttled, that lasts to its end. The odd rank is on the sixth GPU. */
#include <string.h>

#include "daemon/export/exposition.h"
#include "sim/scenarios.h"
#include "tests/support/rig.h"

#define GPUS 8
#define ODD_GPU 5
#define START_MS 30000
#define AFTERWARDS_MS 60000

enum role {
    HEALTHY,
    THROTTLED,
    WAITING,
    STUCK_ON_HOST,
    SPINNING,
    ROLE_COUNT
};

static const char *const role_names[ROLE_COUNT] = { "healthy", "throttled", "waiting",
                                                    "stuck_on_host", "spinning" };

static void plan_rank(enum role role, unsigned index, struct wg_sim_span hang,
                      struct wg_sim_gpu *gpu, struct wg_sim_process *rank)
{
    /* All GPUs touch their power cap, and not for equally long. */
    *gpu = (struct wg_sim_gpu){ WG_SIM_MI300X, .busy = 0.9, .spinning = role >= WAITING,
                                .throttled = { 0, 3000 + 500 * index, 20000 } };
    *rank = (struct wg_sim_process){
        .pid = 7000 + index,
        .uid = 1000,
        .first_rank = index + 1,
        .cgroup = WG_SIM_SLURM_JOB(4242),
        .life = { START_MS, hang.from_ms + hang.for_ms },
        .work = { { WG_SIM_COMPUTE, .gpu = index, .queues = 2, .load = 0.25, .swing = 0.3,
                    .backlog_packets = 12, .packets_per_second = 500,
                    .vram_bytes = 64 * WG_SIM_GIB } },
    };

    if (index == ODD_GPU && role == THROTTLED) {
        gpu->ailment = WG_SIM_HEAT_THROTTLED;
        gpu->ailing = (struct wg_sim_span){ START_MS + hang.from_ms, hang.for_ms };
    } else if (index == ODD_GPU && role > WAITING) {
        rank->work[0].life.for_ms = hang.from_ms;
        rank->host[0] = (struct wg_sim_host_phase){ WG_SIM_HOST_SLEEPS, hang };
        rank->work[1] = (struct wg_sim_work){ WG_SIM_COMPUTE, .gpu = index, .life = hang,
                                              .load = role == SPINNING ? 0.1 : 0 };
    } else if (role >= WAITING) {
        rank->work[0].stall = hang;
    }
}

static int play(enum role role, uint64_t step_ms, uint64_t run_ms, uint64_t hang_ms)
{
    struct wg_sim_process ranks[GPUS];
    const struct wg_sim_allocation files[] = { {
        "4242.json",
        "{\"version\": 1, \"workload_kind\": \"slurm\", \"workload_id\": \"4242\", \"user\": "
        "\"ada\", \"alias\": \"s4242\","
        " \"name\": \"train\", \"array_id\": \"4242_1\", \"devices\": [\"0000:05:00.0\","
        " \"0000:15:00.0\", \"0000:25:00.0\", \"0000:35:00.0\", \"0000:45:00.0\", \"0000:55:00.0\","
        " \"0000:65:00.0\", \"0000:75:00.0\"]}",
        { START_MS, run_ms },
    } };
    struct wg_sim_scenario node = { WG_SIM_PROCESSES(ranks), WG_SIM_ALLOCATIONS(files) };
    struct wg_config config = wg_config_default();
    int status = EXIT_SUCCESS;

    for (unsigned i = 0; i < GPUS; i++)
        plan_rank(role, i, (struct wg_sim_span){ run_ms - hang_ms, hang_ms }, &node.gpus[i],
                  &ranks[i]);
    for (size_t i = 0; i < WG_ARRAY_LEN(config.period_ns); i++)
        config.period_ns[i] = WG_MAX(config.period_ns[i], 5 * WG_SECOND);

    struct wg_rig *rig = wg_rig_new(&node, &config);
    for (uint64_t ms = step_ms; ms <= START_MS + run_ms + AFTERWARDS_MS && status == EXIT_SUCCESS;
         ms += step_ms) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

        wg_rig_run_until(rig, ms);
        if (wg_exposition_write(wg_rig_poll(rig), WG_EXPOSITION_OPENMETRICS, &text) < 0 ||
            fwrite(text.data, 1, text.size, stdout) != text.size)
            status = EXIT_FAILURE;
    }
    wg_rig_free(rig);
    return status;
}

int main(int argc, char **argv)
{
    uint64_t step_s, run_s, hang_s;

    if (argc != 5 || wg_parse_u64(wg_span_of(argv[2]), &step_s) < 0 || step_s == 0 ||
        wg_parse_u64(wg_span_of(argv[3]), &run_s) < 0 ||
        wg_parse_u64(wg_span_of(argv[4]), &hang_s) < 0 || run_s <= hang_s)
        return EXIT_FAILURE;
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (strcmp(argv[1], role_names[role]) == 0)
            return play(role, step_s * 1000, run_s * 1000, hang_s * 1000);
    return EXIT_FAILURE;
}
