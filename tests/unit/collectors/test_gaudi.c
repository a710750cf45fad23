/* The Gaudi collector against the simulator. No value here comes from a real device. */
#include "tests/support/solo.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "collectors/task.h"
#include "hw/gaudi/info.h"
#include "sim/simulator.h"

#define PERIOD_NS (5 * WG_SECOND)
#define JOB_PID 4100
#define OP_TOTAL_ENERGY 15
#define OP_POWER 17
#define OPS 32

/* One Gaudi with a job, behind a back end that can spoil its answers. */
static struct bench {
    struct wg_io_wrapper wrapper;
    struct wg_sim *sim;
    struct wg_solo *solo;
    const char *status; /* instead of the simulator's */
    int status_handle;
    int op_errors[OPS];
    size_t op_counts[OPS];
    size_t other_opens; /* of any device node but the control node, or in debugfs */
} bench;

static int watch_open(struct wg_io *io, const char *path)
{
    struct wg_io *inner = bench.wrapper.inner;
    int handle = inner->ops->open(inner, path);

    (void)io;
    bench.other_opens += strstr(path, "kernel/debug") ||
                         (strncmp(path, "dev/", strlen("dev/")) == 0 && !strstr(path, "_controlD"));
    bench.status_handle = strstr(path, "/status") ? handle : -1;
    return handle;
}

static ssize_t spoil_pread(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    struct wg_io *inner = bench.wrapper.inner;

    (void)io;
    if (!bench.status || handle != bench.status_handle)
        return inner->ops->pread(inner, handle, ret, size, offset);
    return stpcpy(ret, bench.status) - (char *)ret;
}

static int spoil_ioctl(struct wg_io *io, int handle, unsigned long request, void *argument)
{
    struct wg_io *inner = bench.wrapper.inner;
    uint32_t op = ((struct wg_gaudi_request *)argument)->op;

    (void)io;
    assert_in_range(op, 0, OPS - 1);
    bench.op_counts[op]++;
    return bench.op_errors[op] ? bench.op_errors[op]
                               : inner->ops->ioctl(inner, handle, request, argument);
}

static int stop(void **state)
{
    (void)state;
    wg_solo_free(bench.solo);
    wg_io_free(bench.wrapper.inner);
    memset(&bench, 0, sizeof(bench));
    return 0;
}

static void start(const struct wg_task *task, enum wg_sim_kernel kernel, enum wg_sim_chip chip)
{
    static const struct wg_sim_process job[] = {
        { JOB_PID, .comm = "train", .first_job = 4242,
          .work = { { WG_SIM_MEMORY, .vram_bytes = 20 * WG_SIM_GIB } } },
    };
    const struct wg_sim_scenario scenario = {
        .kernel = kernel,
        .gpus = { { chip, .busy = 0.7, .busy_swing = 0.2, .error_every_ms = 9000,
                    .throttled = { 4000, 7000, 30000 }, .reset = { 43000, 9000, 60000 } } },
        WG_SIM_PROCESSES(job),
    };

    stop(NULL);
    assert_int_equal(wg_sim_new(&scenario, WG_SIM_VIRTUAL_TIME, &bench.sim), 0);
    wg_io_wrapper_init(&bench.wrapper, wg_sim_io(bench.sim));
    bench.wrapper.ops.open = watch_open;
    bench.wrapper.ops.pread = spoil_pread;
    bench.wrapper.ops.ioctl = spoil_ioctl;

    bench.solo = wg_solo_new(task, &bench.wrapper.io);
    wg_solo_add_gpu(bench.solo, WG_VENDOR_GAUDI, wg_sim_gpu_truth(bench.sim, 0).pci)
        ->device.device_id = chip == WG_SIM_GAUDI ? 0x1000 : 0x1020;
}

/* Whoever holds the control node when the device is removed is killed, and the compute node and
 * debugfs would disturb the job. */
static void step(void)
{
    wg_sim_advance(bench.sim, PERIOD_NS);
    bench.solo->context.now_ns = wg_io_now(&bench.wrapper.io);
    wg_solo_run(bench.solo);
    assert_int_equal(wg_sim_open_handles(bench.sim), 0);
    assert_int_equal(bench.other_opens, 0);
}

static double reading(enum wg_reading which, const char *label)
{
    return wg_solo_reading(bench.solo, which, label, NULL);
}

#define assert_near(value, truth) wg_assert_near(value, (double)(truth), 0.002)

static void check_against_truth(const struct wg_sim_gpu_truth *truth)
{
    const struct wg_solo *solo = bench.solo;

    assert_int_equal(solo->cause, WG_CAUSE_NONE);
    assert_int_equal(solo->context.run.header.probe, WG_PROBE_STEADY);
    assert_near(reading(WG_READING_MEMORY_SIZE, "vram"), truth->vram_bytes);
    assert_near(reading(WG_READING_MEMORY_USED, "vram"), truth->vram_used_bytes);
    assert_near(reading(WG_READING_MEMORY_PAGE_SIZE, NULL), 32 * WG_SIM_MIB);
    assert_near(reading(WG_READING_POWER, NULL), truth->sensors.watts);
    assert_near(reading(WG_READING_CLOCK, "graphics"), truth->sensors.graphics_mhz * 1e6);
    assert_near(reading(WG_READING_TEMPERATURE, "temp2"), truth->sensors.junction_celsius);
    assert_near(reading(WG_READING_THROTTLED, "power"), truth->sensors.throttled);
    assert_near(reading(WG_READING_THROTTLED, "thermal"), 0);
    assert_near(reading(WG_READING_THROTTLED_SECONDS, "power"), truth->totals.throttled_seconds);
    assert_near(reading(WG_READING_IDLE, NULL), 0);
    assert_true(reading(WG_READING_ENGINES_BUSY, NULL) > 0);
    assert_near(reading(WG_READING_RESETS, "hard"), truth->resets);
    assert_near(reading(WG_READING_DROPPED_SUBMISSIONS, "reset"), truth->resets);
    assert_true(isnan(reading(WG_READING_BUSY, NULL)));

    if (truth->resets == 0) {
        assert_near(reading(WG_READING_ENERGY, NULL), truth->totals.joules);
        assert_near(wg_solo_reading(solo, WG_READING_ECC_ERRORS, "hbm_controller", "correctable"),
                    truth->totals.errors);
    }
}

static void check_during_reset(void)
{
    assert_int_equal(bench.solo->cause, WG_CAUSE_RESETTING);
    assert_int_equal(bench.solo->context.run.header.probe, WG_PROBE_RESETTING);
    assert_true(isnan(reading(WG_READING_POWER, NULL)));
    assert_true(isnan(reading(WG_READING_TEMPERATURE, NULL)));
}

static void test_values_equal_the_truth_on_every_kernel_and_chip(void **state)
{
    (void)state;
    for (enum wg_sim_kernel kernel = 0; kernel < WG_SIM_KERNEL_COUNT; kernel++) {
        for (enum wg_sim_chip chip = WG_SIM_GAUDI; chip <= WG_SIM_GAUDI2; chip++) {
            size_t reset_events = 0;

            start(&wg_gaudi_task, kernel, chip);
            while (wg_sim_elapsed_ns(bench.sim) < 120 * WG_SECOND) {
                step();
                struct wg_sim_gpu_truth truth = wg_sim_gpu_truth(bench.sim, 0);

                if (truth.resetting)
                    check_during_reset();
                else
                    check_against_truth(&truth);
                reset_events += wg_solo_count(bench.solo, WG_RECORD_EVENT);
            }

            const struct wg_record *identity = wg_solo_record(bench.solo, WG_RECORD_IDENTITY, 0);
            assert_string_equal(identity->identity.architecture, wg_sim_chip_name(chip));
            assert_string_equal(identity->identity.model, chip == WG_SIM_GAUDI ? "HL205" : "HL225");
            assert_near(reading(WG_READING_POWER_CAP, NULL), chip == WG_SIM_GAUDI ? 350 : 600);
            assert_int_equal(reset_events, 2);
        }
    }
}

static void test_the_holder_of_the_compute_node_owns_the_device(void **state)
{
    (void)state;
    for (enum wg_sim_kernel kernel = 0; kernel < WG_SIM_KERNEL_COUNT; kernel++) {
        start(&wg_fdinfo_task, kernel, WG_SIM_GAUDI2);
        step();

        const struct wg_record *owner = wg_solo_record(bench.solo, WG_RECORD_PROCESS, 0);
        assert_int_equal(owner->process.pid, JOB_PID);
        assert_string_equal(owner->process.workload, "4242");
        assert_true(wg_solo_record(bench.solo, WG_RECORD_CLIENT, 0)->client.owns_device);
    }
}

static void test_a_reset_from_before_the_start_is_no_event(void **state)
{
    (void)state;
    start(&wg_gaudi_task, WG_SIM_LINUX_7_3, WG_SIM_GAUDI2);
    wg_sim_advance(bench.sim, 60 * WG_SECOND);
    step();
    assert_near(reading(WG_READING_RESETS, "hard"), 1);
    assert_int_equal(wg_solo_count(bench.solo, WG_RECORD_EVENT), 0);
}

static void test_an_unknown_operation_is_never_asked_again(void **state)
{
    (void)state;
    start(&wg_gaudi_task, WG_SIM_LINUX_7_3, WG_SIM_GAUDI2);
    bench.op_errors[OP_TOTAL_ENERGY] = -EINVAL;
    step();
    step();
    assert_int_equal(bench.op_counts[OP_TOTAL_ENERGY], 1);
    assert_int_equal(bench.solo->cause, WG_CAUSE_NONE);
    assert_true(isnan(reading(WG_READING_ENERGY, NULL)));
    assert_true(reading(WG_READING_CLOCK, NULL) > 0);
}

static void test_silent_firmware_is_left_alone_until_the_next_run(void **state)
{
    (void)state;
    start(&wg_gaudi_task, WG_SIM_LINUX_7_3, WG_SIM_GAUDI2);
    step();
    bench.op_errors[OP_POWER] = -ETIMEDOUT;
    step();
    assert_int_equal(bench.solo->cause, WG_CAUSE_READ_FAILED);
    assert_int_equal(bench.op_counts[OP_TOTAL_ENERGY], 1);
    assert_true(isnan(reading(WG_READING_TEMPERATURE, NULL)));
    assert_true(reading(WG_READING_MEMORY_USED, NULL) > 0);

    bench.op_errors[OP_POWER] = 0;
    step();
    struct wg_sim_gpu_truth truth = wg_sim_gpu_truth(bench.sim, 0);
    check_against_truth(&truth);
}

static void test_firmware_is_asked_only_while_the_device_is_operational(void **state)
{
    static const struct {
        const char *status;
        enum wg_cause cause;
        enum wg_probe probe;
    } cases[] = {
        { "In reset after device release\n", WG_CAUSE_NONE, WG_PROBE_STEADY },
        { "In device creation\n", WG_CAUSE_RESETTING, WG_PROBE_RESETTING },
        { "Needs reset\n", WG_CAUSE_READ_FAILED, WG_PROBE_RESETTING },
        { "Disabled\n", WG_CAUSE_READ_FAILED, WG_PROBE_RESETTING },
        { "Operat", WG_CAUSE_MALFORMED, WG_PROBE_NOT_MADE },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        start(&wg_gaudi_task, WG_SIM_LINUX_6_12, WG_SIM_GAUDI2);
        bench.status = cases[i].status;
        step();
        assert_int_equal(bench.solo->cause, cases[i].cause);
        assert_int_equal(bench.solo->context.run.header.probe, cases[i].probe);
        assert_int_equal(bench.op_counts[OP_POWER], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_equal_the_truth_on_every_kernel_and_chip),
        cmocka_unit_test(test_the_holder_of_the_compute_node_owns_the_device),
        cmocka_unit_test(test_a_reset_from_before_the_start_is_no_event),
        cmocka_unit_test(test_an_unknown_operation_is_never_asked_again),
        cmocka_unit_test(test_silent_firmware_is_left_alone_until_the_next_run),
        cmocka_unit_test(test_firmware_is_asked_only_while_the_device_is_operational),
    };

    return cmocka_run_group_tests(tests, NULL, stop);
}
