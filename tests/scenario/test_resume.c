/* Random lives of a node under Slurm's health check: faults, recoveries, restarts and SIGKILLs of
 * the daemon, reloads of the driver, reboots, new boards and `wavegauge clear`. No node may be
 * resumed while one of its GPUs is sick, and no well node may be drained. Half of the nodes have no
 * store.
 *
 * A failure names its seed. WG_SEED=N plays that one alone and tells its story, and WG_SEEDS=N
 * plays so many, from there or from 1. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "daemon/receiver/receiver.h"
#include "tests/support/findings.h"
#include "tests/support/restart.h"
#include "tests/support/slurm_node.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define USUAL_SEEDS 25
#define GPUS 3
#define STORE "store.db"

/* Faults begin with a round, and the health check runs at its end. By then each source has been
 * read, so the daemon could know of every fault. Recoveries come at any moment. */
#define ROUND_MS UINT64_C(20000)
#define PERIOD_NS (15 * WG_SECOND)
#define ROUNDS 10
#define BOOT_MS (ROUNDS * ROUND_MS)
#define NEVER_MS (10 * BOOT_MS)

/* A fault that can pass by itself justifies a drain only once it has lasted. */
#define ROUNDS_TO_LAST 2

/* What counts as a board's fault is the store's to say, so these two only bound the count. */
struct board {
    unsigned number;
    unsigned least_faults; /* the boots in which the daemon has seen its memory fail */
    unsigned most_faults, most_faults_this_boot;
    bool has_failed_this_boot;
};

struct life {
    uint64_t seed, dice;
    struct wg_health_check *check; /* NULL makes the verdict alone decide, as in release 0.2.0 */
    bool tells_story;
    char violation[768];
    unsigned drains, resumes, repeat_failures;

    enum wg_sim_chip chip;
    enum wg_sim_kernel kernel;
    bool first_gpu_sleeps;
    struct board boards[GPUS];
    unsigned boots;

    /* A SIGKILL takes the store back to the daemon's start, which is more than a real one loses. */
    struct wg_fixture *disk; /* NULL without a store */
    struct wg_buffer store_at_start;
    struct board boards_at_start[GPUS];

    struct wg_sim_scenario boot;
    struct wg_sim_process job;
    size_t event_count;
    struct wg_rig *rig;
    struct wg_slurm_node node;

    bool seen[GPUS];            /* this daemon has had the GPU on its bus, and not given away */
    unsigned seen_when_drained; /* how many there were */
    unsigned sick_rounds[GPUS];
    bool deserves_drain[ROUNDS + 1];
};

/* No life cuts the power, so none needs to wait for the real disk. */
int fdatasync(int fildes)
{
    (void)fildes;
    return 0;
}

int fsync(int fd)
{
    return fdatasync(fd);
}

static unsigned below(struct life *life, uint64_t bound)
{
    life->dice = wg_mix(life->dice + 1);
    return (unsigned)(life->dice % bound);
}

static bool one_in(struct life *life, unsigned odds)
{
    return below(life, odds) == 0;
}

static uint64_t any_round_ms(struct life *life)
{
    return below(life, ROUNDS - 2) * ROUND_MS;
}

static void log_at(struct life *life, unsigned gpu, enum wg_sim_message message, uint64_t at_ms)
{
    life->boot.events[life->event_count++] = (struct wg_sim_event){ message, gpu, .at_ms = at_ms };
}

/* The last three make warnings, which must neither drain a node nor keep it drained. */
static void plan_ailment(struct life *life, struct wg_sim_gpu *gpu)
{
    static const enum wg_sim_ailment ailments[] = {
        WG_SIM_UNCORRECTABLE_ERRORS, WG_SIM_FATAL_ERROR,    WG_SIM_FAILED_PAGE,
        WG_SIM_OVERHEATED,           WG_SIM_OVERHEATED,     WG_SIM_WAKE_FAILED,
        WG_SIM_DEFERRED_ERRORS,      WG_SIM_XGMI_LINK_DOWN, WG_SIM_LEAKED_VRAM,
    };

    gpu->ailment = ailments[below(life, WG_ARRAY_LEN(ailments))];
    gpu->ailing = (struct wg_sim_span){ any_round_ms(life), 1 + below(life, BOOT_MS) };
}

static void plan_death_in_the_log(struct life *life, unsigned gpu, uint64_t until_ms)
{
    static const enum wg_sim_message deaths[] = {
        WG_SIM_LOG_RESET_FAILED,   WG_SIM_LOG_LOST,        WG_SIM_LOG_FATAL_ERROR,
        WG_SIM_LOG_RESUME_FAILED,  WG_SIM_LOG_PCIE_FAILED, WG_SIM_LOG_RECOVERY_DISABLED,
        WG_SIM_LOG_BAD_PAGE_LIMIT,
    };
    uint64_t at_ms = any_round_ms(life) + 1, mended_ms = at_ms + 1 + below(life, BOOT_MS);

    if (at_ms < until_ms)
        log_at(life, gpu, deaths[below(life, WG_ARRAY_LEN(deaths))], at_ms);
    if (mended_ms < until_ms)
        log_at(life, gpu, WG_SIM_LOG_RESET_SUCCEEDED, mended_ms);
}

/* The driver lets go at the start of a round, and may take the GPU again, soon or late. */
static struct wg_sim_span any_interrupted_life(struct life *life)
{
    uint64_t for_ms = ROUND_MS + any_round_ms(life);
    uint64_t gap_ms = 2000 + below(life, one_in(life, 2) ? 15000 : BOOT_MS);

    /* It must not leave a second time, in the middle of a round. */
    gap_ms += 2 * for_ms + gap_ms < BOOT_MS ? ROUND_MS - gap_ms % ROUND_MS : 0;
    return (struct wg_sim_span){ 0, for_ms, for_ms + gap_ms };
}

static void plan_absence(struct life *life, struct wg_sim_gpu *gpu)
{
    unsigned where = below(life, 5);

    gpu->hot_plugged = where < 2;
    gpu->passed_through = where == 2;
    if (one_in(life, 3))
        gpu->life.from_ms = one_in(life, 2) ? NEVER_MS : 1 + below(life, BOOT_MS);
    else
        gpu->life = any_interrupted_life(life);
}

static void plan_gpu(struct life *life, unsigned index, struct wg_sim_span reload)
{
    struct wg_sim_gpu *gpu = &life->boot.gpus[index];
    unsigned odds = one_in(life, 3) ? 2 : 12; /* Troubles often meet on one GPU. */

    if (one_in(life, odds))
        plan_ailment(life, gpu);
    if (life->boards[index].least_faults == 1 && one_in(life, 2)) {
        plan_ailment(life, gpu);
        gpu->ailment = WG_SIM_UNCORRECTABLE_ERRORS;
    }

    /* Its job keeps it awake until the fault has been read. It then sleeps through restarts. */
    if (gpu->can_suspend) {
        life->job.life.for_ms = gpu->ailing.from_ms + ROUND_MS;
        if (gpu->ailment == WG_SIM_OVERHEATED)
            life->job.life.for_ms += gpu->ailing.for_ms;
        return;
    }

    gpu->life = reload;
    if (one_in(life, odds + 1))
        plan_absence(life, gpu);
    if (one_in(life, odds + 1) && gpu->life.from_ms == 0)
        plan_death_in_the_log(life, index, gpu->life.for_ms ? gpu->life.for_ms : BOOT_MS);
    else if (one_in(life, 10) && !gpu->life.from_ms && !gpu->life.for_ms)
        gpu->reset = (struct wg_sim_span){ any_round_ms(life), 1000 + below(life, 30000) };
    gpu->no_kfd_node = one_in(life, 40);
}

static void plan_boot(struct life *life, bool is_repaired)
{
    struct wg_sim_span reload = { 0 };

    life->boot = (struct wg_sim_scenario){ .kernel = life->kernel, .processes = &life->job };
    life->boot.process_count = life->first_gpu_sleeps;
    life->job = (struct wg_sim_process){ 4100, .life = { 0, ROUND_MS },
                                         .work = { { WG_SIM_COMPUTE, .load = 0.1 } } };
    life->boot.boot = life->boots++;
    life->event_count = 0;
    if (one_in(life, 5))
        reload = any_interrupted_life(life);

    for (unsigned i = 0; i < GPUS; i++) {
        struct board *board = &life->boards[i];
        size_t events_before = life->event_count;

        if (one_in(life, is_repaired ? 2 : 6))
            *board = (struct board){ board->number + 1 };
        life->boot.gpus[i] = (struct wg_sim_gpu){
            life->chip,
            .board = board->number,
            .can_suspend = i == 0 && life->first_gpu_sleeps,
        };
        if (!is_repaired)
            plan_gpu(life, i, reload);

        /* An ailment that outlasts a reload of the driver counts once more. */
        const struct wg_sim_gpu *gpu = &life->boot.gpus[i];
        board->most_faults_this_boot = (gpu->ailment != WG_SIM_WELL) * (gpu->life.for_ms ? 2 : 1) +
                                       (life->event_count > events_before);
        board->most_faults += board->most_faults_this_boot;
        board->has_failed_this_boot = false;
    }
}

static bool is_bound(const struct life *life, unsigned gpu)
{
    return wg_sim_gpu_truth(life->rig->sim, gpu).bound;
}

static bool is_off_the_bus(const struct life *life, unsigned gpu)
{
    return !is_bound(life, gpu) && life->boot.gpus[gpu].hot_plugged;
}

static bool is_given_away(const struct life *life, unsigned gpu)
{
    return !is_bound(life, gpu) && life->boot.gpus[gpu].passed_through;
}

static unsigned note_what_is_seen(struct life *life)
{
    unsigned count = 0;

    for (unsigned i = 0; i < GPUS; i++) {
        if (!is_off_the_bus(life, i))
            life->seen[i] = !is_given_away(life, i);
        count += life->seen[i];
    }
    return count;
}

/* Nobody can miss a GPU that had left the bus before the daemon started and the node was drained.
 */
static bool bars_resume(const struct life *life, unsigned gpu)
{
    unsigned bound = 0;

    for (unsigned i = 0; i < GPUS; i++)
        bound += is_bound(life, i);
    if (life->disk && life->boards[gpu].least_faults >= 2 && is_bound(life, gpu))
        return true;
    return wg_sim_is_sick(life->rig->sim, gpu) &&
           (!is_off_the_bus(life, gpu) || life->seen[gpu] || bound < life->seen_when_drained);
}

/* A driver can be reloaded, and a hot GPU can cool down. */
static bool may_pass(const struct life *life, unsigned gpu)
{
    const struct wg_sim_gpu *plan = &life->boot.gpus[gpu];

    if (!is_bound(life, gpu))
        return !plan->hot_plugged;
    return plan->ailment == WG_SIM_OVERHEATED && !plan->no_kfd_node &&
           !wg_sim_log_condemns(life->rig->sim, gpu);
}

static void violate(struct life *life, const char *what, const char *reason)
{
    if (!life->violation[0])
        wg_text_format(life->violation, sizeof(life->violation),
                       "seed %" PRIu64 " at %" PRIu64 " ms: %s; the reason: %s", life->seed,
                       wg_rig_now_ms(life->rig), what, reason);
}

static void follow_the_verdict(const json_t *reply, struct wg_slurm_node *node)
{
    const char *verdict = wg_json_string_at(reply, "verdict");

    if (strcmp(verdict, "critical") == 0)
        wg_text_copy(node->reason, sizeof(node->reason), verdict);
    else if (strcmp(verdict, "ok") == 0 || strcmp(verdict, "warning") == 0)
        node->reason[0] = '\0';
}

static void check_health(struct life *life, bool daemon_is_up)
{
    json_auto_t *reply = daemon_is_up ? wg_rig_json(life->rig, WG_API_FINDINGS) : NULL;
    size_t round = wg_rig_now_ms(life->rig) / ROUND_MS;
    struct wg_slurm_node before = life->node;
    unsigned seen = note_what_is_seen(life);

    for (unsigned i = 0; i < GPUS; i++)
        life->deserves_drain[round] |= (wg_sim_is_sick(life->rig->sim, i) && !may_pass(life, i)) ||
                                       (life->disk && life->boards[i].most_faults >= 2);
    if (life->check)
        wg_health_check_run(life->check, reply, &life->node);
    else
        follow_the_verdict(reply, &life->node);
    if (life->tells_story)
        print_message("%7" PRIu64 " ms: %-8s %s\n", wg_rig_now_ms(life->rig),
                      wg_json_string_at(reply, "verdict"), life->node.reason);

    if (!before.reason[0] && life->node.reason[0]) {
        life->drains++;
        life->seen_when_drained = seen;
        if (!life->deserves_drain[round] && (round == 0 || !life->deserves_drain[round - 1]))
            violate(life, "a well node was drained", life->node.reason);
    }
    if (before.reason[0] && !life->node.reason[0]) {
        life->resumes++;
        for (unsigned i = 0; i < GPUS; i++)
            if (bars_resume(life, i))
                violate(life, "a node was resumed with a sick GPU", before.reason);
    }
}

static void begin_round(struct life *life, size_t round)
{
    life->deserves_drain[round] = false;
    for (unsigned i = 0; i < GPUS; i++) {
        bool is_sick = wg_sim_is_sick(life->rig->sim, i);
        bool was_sick = life->sick_rounds[i] > 0;

        life->sick_rounds[i] = is_sick ? life->sick_rounds[i] + 1 : 0;
        life->deserves_drain[round] |=
            is_sick && (!may_pass(life, i) || life->sick_rounds[i] > ROUNDS_TO_LAST ||
                        (was_sick && life->deserves_drain[round - 1]));
    }
    note_what_is_seen(life);
}

static void count_failures(struct life *life)
{
    json_auto_t *reply = wg_rig_json(life->rig, WG_API_FINDINGS);
    const json_t *finding = wg_json_find(reply, "findings", "finding", "ecc_uncorrectable");

    for (unsigned i = 0; i < GPUS; i++) {
        struct board *board = &life->boards[i];
        bool fails =
            strcmp(wg_json_string_at(finding, "gpu"), wg_sim_gpu_truth(life->rig->sim, i).pci) == 0;

        board->least_faults += fails && !board->has_failed_this_boot;
        life->repeat_failures +=
            life->disk && fails && !board->has_failed_this_boot && board->least_faults == 2;
        board->has_failed_this_boot |= fails;
    }
}

static void clear_the_boards(struct life *life)
{
    double now = wg_seconds(wg_rig_poll(life->rig)->model->wall_ns);
    FILE *usual = stderr;

    stderr = life->rig->log_stream;
    for (unsigned i = 0; life->disk && i < GPUS; i++) {
        struct board *board = &life->boards[i];

        if (!is_bound(life, i) || wg_store_clear(wg_receiver_store(life->rig->receiver),
                                                 wg_sim_gpu_truth(life->rig->sim, i).pci, now) < 0)
            continue;
        if (life->tells_story)
            print_message("GPU %u is cleared\n", i);
        board->least_faults = 0;
        board->most_faults = board->most_faults_this_boot;
    }
    stderr = usual;
}

static void open_the_store(struct life *life)
{
    if (!life->disk)
        return;
    wg_buffer_clear(&life->store_at_start);
    (void)wg_read_all(life->disk->io, "", STORE, SIZE_MAX / 2, &life->store_at_start);
    memcpy(life->boards_at_start, life->boards, sizeof(life->boards));
    wg_rig_open_store(life->rig, life->disk->root);
}

static void put_store_back(struct life *life)
{
    wg_fixture_write_bytes(life->disk, STORE, life->store_at_start.data ?: "",
                           life->store_at_start.size);
    if (life->store_at_start.size == 0)
        wg_fixture_remove(life->disk, STORE);
}

static void lose_what_was_not_saved(struct life *life)
{
    if (!life->disk)
        return;
    put_store_back(life);
    memcpy(life->boards, life->boards_at_start, sizeof(life->boards));
}

/* The first seconds of a daemon are when it knows least. */
static void watch_the_start(struct life *life)
{
    static const unsigned steps_ms[] = { 0, 40, 300, 1200 };

    open_the_store(life);
    memset(life->seen, 0, sizeof(life->seen));
    note_what_is_seen(life);
    for (size_t i = 0; i < WG_ARRAY_LEN(steps_ms); i++) {
        if (steps_ms[i] > 0)
            wg_rig_run_until(life->rig, wg_rig_now_ms(life->rig) + steps_ms[i]);
        if (one_in(life, 2))
            check_health(life, true);
    }
}

static void restart_the_daemon(struct life *life)
{
    bool is_killed = one_in(life, 2);

    if (life->tells_story)
        print_message("the daemon is %s\n", is_killed ? "killed" : "restarted");
    wg_rig_run_until(life->rig, wg_rig_now_ms(life->rig) + below(life, 8000));
    check_health(life, false);
    wg_rig_restart(life->rig, below(life, 5000));
    if (is_killed)
        lose_what_was_not_saved(life);
    watch_the_start(life);
}

static void tell_the_plan(const struct life *life)
{
    print_message("a boot\n");
    for (const struct wg_sim_gpu *gpu = life->boot.gpus; gpu < life->boot.gpus + GPUS; gpu++)
        print_message(
            "  board %u, bound %" PRIu64 "+%" PRIu64 "/%" PRIu64 "%s%s%s%s, ailment %d at "
            "%" PRIu64 "+%" PRIu64 "\n",
            gpu->board, gpu->life.from_ms, gpu->life.for_ms, gpu->life.every_ms,
            gpu->hot_plugged ? " or off the bus" : "", gpu->passed_through ? " or given away" : "",
            gpu->no_kfd_node ? ", no KFD node" : "", gpu->can_suspend ? ", sleeps" : "",
            gpu->ailment, gpu->ailing.from_ms, gpu->ailing.for_ms);
    for (size_t i = 0; i < life->event_count; i++)
        print_message("  GPU %u logs message %d at %" PRIu64 "\n", life->boot.events[i].gpu,
                      life->boot.events[i].message, life->boot.events[i].at_ms);
}

static void play_boot(struct life *life, bool is_repaired)
{
    struct wg_config config = wg_config_default();

    for (size_t i = 0; i < WG_PERIOD_COUNT; i++)
        config.period_ns[i] = PERIOD_NS;

    /* Each start opens the render nodes once, and the harm detector allows for few starts. */
    config.enabled[WG_COLLECTOR_DRM] = false;
    plan_boot(life, is_repaired);
    if (life->tells_story)
        tell_the_plan(life);
    life->rig = wg_rig_new(&life->boot, &config);
    memset(life->sick_rounds, 0, sizeof(life->sick_rounds));

    for (size_t round = 0, rounds = is_repaired ? 1 : 4 + below(life, ROUNDS - 3); round < rounds;
         round++) {
        if (round > 0)
            wg_rig_run_until(life->rig, round * ROUND_MS + 1);
        else
            wg_sim_seek(life->rig->sim, WG_MILLISECOND);
        begin_round(life, round);
        if (round == 0)
            watch_the_start(life);
        else if (one_in(life, 5))
            restart_the_daemon(life);
        wg_rig_run_until(life->rig, (round + 1) * ROUND_MS - 1);
        count_failures(life);
        if (is_repaired || one_in(life, 25))
            clear_the_boards(life);
        check_health(life, true);
    }

    if (is_repaired && life->node.reason[0])
        violate(life, "a repaired node stayed drained", life->node.reason);
    wg_rig_free(life->rig);
}

static void play(struct life *life)
{
    life->dice = wg_mix(life->seed);
    life->chip = one_in(life, 2) ? WG_SIM_MI210 : WG_SIM_MI300X;
    life->kernel = one_in(life, 2) ? WG_SIM_LINUX_7_3 : WG_SIM_LINUX_6_12;
    life->first_gpu_sleeps = life->chip == WG_SIM_MI210 && one_in(life, 2);

    if (one_in(life, 2))
        life->disk = NULL;
    if (life->disk)
        put_store_back(life);

    for (unsigned boots = 2 + below(life, 2); boots > 0; boots--)
        play_boot(life, false);
    play_boot(life, true);
    wg_buffer_free(&life->store_at_start);
}

static uint64_t number_from(const char *variable, uint64_t otherwise)
{
    const char *text = getenv(variable);

    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void test_no_sick_node_is_resumed_and_no_well_one_drained(void **state)
{
    struct wg_health_check *check = wg_health_check_new(*state);
    uint64_t first = number_from("WG_SEED", 1);
    uint64_t count = number_from("WG_SEEDS", getenv("WG_SEED") ? 1 : USUAL_SEEDS);
    unsigned drains = 0, resumes = 0, repeat_failures = 0, failures = 0;

    for (uint64_t seed = first; seed < first + count; seed++) {
        struct life life = { seed, .check = check, .tells_story = count == 1, .disk = *state };

        play(&life);
        drains += life.drains;
        resumes += life.resumes;
        repeat_failures += life.repeat_failures;
        failures += life.violation[0] != '\0';
        if (life.violation[0])
            print_error("%s\n", life.violation);
    }
    print_message("%u of %" PRIu64 " seeds failed; %u drains, %u resumes, %u boards that failed "
                  "again, %zu runs of the script\n",
                  failures, count, drains, resumes, repeat_failures, wg_health_check_runs(check));
    wg_health_check_free(check);
    assert_int_equal(failures, 0);
    assert_true(drains >= count / 2);
}

static void test_the_verdict_alone_would_resume_a_sick_node(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct life life = { seed };

        play(&life);
        if (strstr(life.violation, "resumed with a sick GPU"))
            return;
    }
    fail_msg("the lives are too easy to show anything");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WG_FIXTURE_TEST(test_no_sick_node_is_resumed_and_no_well_one_drained),
        cmocka_unit_test(test_the_verdict_alone_would_resume_a_sick_node),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
