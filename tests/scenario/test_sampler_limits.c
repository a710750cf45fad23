/* The sampler where the machine is crowded or mean with descriptors, or the driver's answers are
 * outsized or wrong for a while. */
#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "tests/support/truth.h"
#include "wavegauge/file.h"

static void test_kept_handles_stay_inside_the_descriptor_limit(void **state)
{
    struct rlimit usual, mean;

    (void)state;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    mean = (struct rlimit){ 256, usual.rlim_max };
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &mean), 0);
    struct wg_rig *rig = wg_rig_named("spx-crowded", NULL);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);

    wg_rig_scrape_at(rig, 2020);
    assert_in_range(wg_sim_open_handles(rig->sim), 64, 128);
    assert_int_equal(wg_scrape_count(&rig->scrape, "waves_in_flight"), 8);
    assert_int_equal(wg_scrape_sum(&rig->scrape, "collector_errors_total"), 0);
    wg_rig_free(rig);
}

static ssize_t read_for_ever(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    (void)io;
    (void)handle;
    (void)offset;
    memset(ret, '9', size);
    return (ssize_t)size;
}

static void test_an_endless_file_is_refused_just_past_its_limit(void **state)
{
    static const struct wg_io_ops ops = { .pread = read_for_ever };
    const size_t limit = 3 << 20;
    struct wg_io io = { &ops };
    struct wg_buffer text = { 0 };

    (void)state;
    assert_int_equal(wg_read_all_from(&io, 0, limit, &text), -EFBIG);
    assert_in_range(text.size, limit, limit + 8192);
    wg_buffer_free(&text);
}

static struct wg_io_ops true_ops;
static bool registers_are_zero;

/* Only registers are read a dword or two at a time. */
static ssize_t read_zeroes(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    ssize_t count = true_ops.pread(io, handle, ret, size, offset);

    if (registers_are_zero && size <= 2 * sizeof(uint32_t))
        memset(ret, 0, size);
    return count;
}

static void test_a_failed_address_check_is_made_again(void **state)
{
    struct wg_rig *rig = wg_rig_named("stall", NULL);
    struct wg_io_ops *ops = &((struct wg_io_wrapper *)wg_faults_io(rig->faults))->ops;

    (void)state;
    true_ops = *ops;
    ops->pread = read_zeroes;
    registers_are_zero = true;
    for (uint64_t ms = 3500; ms < 70000; ms += 1000) {
        wg_rig_scrape_at(rig, ms);
        wg_assert_value(rig, 1, "hqd_slots_occupied gpu=" WG_GPU0); /* from hqds */
        wg_assert_absent(rig, "iq_wait_setting wait=gws gpu=" WG_GPU0);
    }

    registers_are_zero = false;
    wg_rig_scrape_at(rig, 155500);
    wg_assert_between(rig, 0, INFINITY, "iq_wait_setting wait=gws gpu=" WG_GPU0);
    wg_assert_between(rig, 0, 1, "collector_age_seconds collector=hqd gpu=" WG_GPU0);
    wg_rig_free(rig);
}

static void test_wave_registers_wait_for_proof_that_there_is_no_occupancy_file(void **state)
{
    struct wg_config config = wg_config_default();

    (void)state;
    config.registers = WG_REGISTERS_ALL;
    struct wg_sim_scenario scenario = *wg_sim_scenario_find("mes");
    scenario.gpus[0].chip = WG_SIM_NAVI21;
    struct wg_rig *rig = wg_rig_new(&scenario, &config);

    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/cu_occupancy", .error = EIO, .stat_fails = true });
    wg_rig_scrape_at(rig, 3500);
    wg_assert_value(rig, 1, "collector_status collector=waves status=unsafe");

    wg_faults_clear(rig->faults);
    wg_rig_scrape_at(rig, 7500);
    wg_assert_value(rig, 1, "collector_status collector=waves status=ok");
    wg_rig_free(rig);
}

/* Only a thorough look finds memory on a partition where its process has no queue. */
static void test_every_process_of_a_crowd_has_its_turn_at_a_thorough_look(void **state)
{
    enum {
        COPIES = 600,
        ALLOCATED_MS = 10000,
        LONGEST_WAIT_MS = 60000
    };
    static const struct wg_sim_process crowd[] = {
        { .pid = 1000,
          .copies = COPIES,
          .work = { { WG_SIM_MEMORY, .vram_bytes = WG_SIM_MIB, .life = { ALLOCATED_MS } } } },
    };
    struct wg_sim_scenario node = { "crowd", WG_SIM_PROCESSES(crowd) };
    struct wg_config config = wg_config_default();

    (void)state;
    for (size_t i = 0; i < 8; i++)
        node.gpus[i] = (struct wg_sim_gpu){ WG_SIM_MI300X, .partitions = 8 };
    config.process_limit = COPIES;
    struct wg_rig *rig = wg_rig_new(&node, &config);

    wg_rig_scrape_at(rig, ALLOCATED_MS + 5000);
    assert_in_range(wg_scrape_count(&rig->scrape, "process_vram_bytes"), 1, COPIES / 4);
    wg_rig_scrape_at(rig, ALLOCATED_MS + LONGEST_WAIT_MS + 1000);
    assert_int_equal(wg_scrape_count(&rig->scrape, "process_vram_bytes"), COPIES);
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_kept_handles_stay_inside_the_descriptor_limit),
        cmocka_unit_test(test_an_endless_file_is_refused_just_past_its_limit),
        cmocka_unit_test(test_a_failed_address_check_is_made_again),
        cmocka_unit_test(test_wave_registers_wait_for_proof_that_there_is_no_occupancy_file),
        cmocka_unit_test(test_every_process_of_a_crowd_has_its_turn_at_a_thorough_look),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
