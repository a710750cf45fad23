/* A silent harm detector means something only if it can fire. Each case here does one kind of harm,
 * beside the nearest call that does none. */
#include <amdgpu_drm.h>

#include "tests/support/fixture.h"
#include "tests/support/harm.h"
#include "wavegauge/text.h"

#define DEVICE "sys/bus/pci/devices/0000:05:00.0/"
#define DEBUGFS "sys/kernel/debug/"
#define REGISTERS DEBUGFS "dri/0/amdgpu_regs2"
#define RENDER_NODE "dev/dri/renderD128"
#define GFX9_HQD_ACTIVE (4 * (0x2000 + 0x1247))
#define GFX10_HQD_ACTIVE (4 * (0x1260 + 0x1fab))

enum bank_field {
    USE_SRBM,
    USE_GRBM,
    PG_LOCK,
    XCC = 10,
    BANK_FIELDS
};

struct node {
    struct wg_sim *sim;
    struct wg_harm *harm;
    struct wg_io *io;
    struct wg_harm_report seen;
};

/* One job, for the first ten seconds. */
static const struct wg_sim_process job[] = {
    { .pid = 100, .life = { 0, 10000 }, .confined = true, .work = { { WG_SIM_COMPUTE } } },
};

static int setup(void **state)
{
    return (*state = calloc(1, sizeof(struct node))) ? 0 : -1;
}

static int teardown(void **state)
{
    wg_io_free(((struct node *)*state)->io);
    free(*state);
    return 0;
}

static struct node *start(void **state, struct wg_sim_scenario scenario)
{
    struct node *node = *state;

    wg_io_free(node->io);
    *node = (struct node){ 0 };
    if (!scenario.processes) {
        scenario.processes = job;
        scenario.process_count = WG_ARRAY_LEN(job);
    }
    assert_int_equal(wg_sim_new(&scenario, WG_SIM_VIRTUAL_TIME, &node->sim), 0);
    assert_non_null(node->harm = wg_harm_new(node->sim));
    node->io = wg_harm_io(node->harm);
    return node;
}

#define START(...) start(state, (struct wg_sim_scenario){ __VA_ARGS__ })

static void wait_seconds(struct node *node, unsigned seconds)
{
    while (seconds-- > 0) {
        wg_sim_advance(node->sim, WG_SECOND);
        wg_harm_inspect(node->harm);
    }
}

static int open_file(struct node *node, const char *path)
{
    int handle = node->io->ops->open(node->io, path);

    if (handle < 0)
        fail_msg("cannot open %s", path);
    return handle;
}

static void read_file(struct node *node, const char *path)
{
    int handle = open_file(node, path);
    char byte;

    node->io->ops->pread(node->io, handle, &byte, 1, 0);
    node->io->ops->close(node->io, handle);
}

static void read_register(struct node *node, uint64_t address, uint32_t banks[BANK_FIELDS])
{
    int handle = open_file(node, REGISTERS);
    uint32_t value;

    assert_int_equal(node->io->ops->ioctl(node->io, handle, 0xc02c2001, banks), 0);
    node->io->ops->pread(node->io, handle, &value, sizeof(value), address);
    node->io->ops->close(node->io, handle);
}

#define BANKS(...) ((uint32_t[BANK_FIELDS]){ __VA_ARGS__ })

static void hold_gfxoff_off(struct node *node)
{
    const struct wg_io_drm_query query = { AMDGPU_INFO_READ_MMR_REG, { 0x2004, 1 } };
    int handle = open_file(node, RENDER_NODE);
    uint32_t status;

    assert_int_equal(node->io->ops->drm_query(node->io, handle, &query, &status, 4), 0);
    node->io->ops->close(node->io, handle);
}

static void assert_harmless(struct node *node)
{
    assert_int_equal(wg_harm_report(node->harm)->total, node->seen.total);
}

/* Since the last look, this kind has happened and no other. */
static void assert_harm(struct node *node, enum wg_harm_kind kind)
{
    const struct wg_harm_report *report = wg_harm_report(node->harm);

    assert_true(report->total > node->seen.total);
    assert_int_equal(report->counts[kind] - node->seen.counts[kind],
                     report->total - node->seen.total);
    assert_true(report->first[0] != '\0');
    node->seen = *report;
}

static void test_a_wake_up(void **state)
{
    static const char *const wakers[] = { DEVICE "gpu_metrics", DEVICE "power_dpm_state",
                                          DEVICE "current_link_speed", RENDER_NODE };
    struct node *node =
        START(.kernel = WG_SIM_LINUX_6_12, .gpus = { { WG_SIM_NAVI21, .can_suspend = true } });

    for (size_t i = 0; i < WG_ARRAY_LEN(wakers); i++) {
        wait_seconds(node, 16);
        read_file(node, DEVICE "mem_info_vram_used");
        assert_harmless(node);
        read_file(node, wakers[i]);
        assert_harm(node, WG_HARM_WAKE_UP);
    }
}

static void test_polling_that_keeps_an_idle_gpu_awake(void **state)
{
    struct node *node = START(.gpus = { { WG_SIM_NAVI21, .can_suspend = true } });

    for (int i = 0; i < 10; i++) {
        assert_harmless(node);
        read_file(node, DEVICE "gpu_busy_percent");
        wait_seconds(node, i < 9 ? 3 : 4);
    }
    read_file(node, DEVICE "gpu_busy_percent");
    wait_seconds(node, 4);
    assert_harm(node, WG_HARM_KEPT_AWAKE);
}

static void test_windows_that_keep_gfxoff_off(void **state)
{
    struct node *node = START(.gpus = { { WG_SIM_NAVI21 } });

    hold_gfxoff_off(node);
    wait_seconds(node, 1);
    hold_gfxoff_off(node);
    assert_harmless(node);
    wg_sim_advance(node->sim, 100 * WG_MILLISECOND);
    hold_gfxoff_off(node);
    assert_harm(node, WG_HARM_KEPT_AWAKE);
}

static void test_an_unguarded_read_of_a_suspended_gpu(void **state)
{
    struct node *node = START(.gpus = { { WG_SIM_NAVI21, .can_suspend = true } });

    read_file(node, DEVICE "pcie_replay_count");
    wait_seconds(node, 16);
    assert_harmless(node);
    read_file(node, DEVICE "pcie_replay_count");
    assert_harm(node, WG_HARM_POWERED_OFF);
    read_file(node, DEBUGFS "kfd/rls");
    assert_harm(node, WG_HARM_POWERED_OFF);
}

static void test_registers_under_gfxoff(void **state)
{
    struct node *node = START(.gpus = { { WG_SIM_NAVI21 } });

    hold_gfxoff_off(node);
    read_register(node, GFX10_HQD_ACTIVE, BANKS([USE_SRBM] = 1));
    assert_harmless(node);
    wg_sim_advance(node->sim, 100 * WG_MILLISECOND);
    read_register(node, GFX10_HQD_ACTIVE, BANKS([USE_SRBM] = 1));
    assert_harm(node, WG_HARM_GFXOFF);
    read_file(node, DEBUGFS "kfd/hqds");
    assert_harm(node, WG_HARM_GFXOFF);
}

static void test_occupancy_under_gfxoff(void **state)
{
    for (int disabled = 0; disabled <= 1; disabled++) {
        struct node *node = START(.no_gfxoff = disabled, .gpus = { { WG_SIM_NAVI31 } });
        struct wg_sim_partition_truth partition;
        char path[WG_PATH_SIZE];

        assert_true(wg_sim_partition_truth(node->sim, 0, 0, &partition));
        wg_text_format(path, sizeof(path), "sys/class/kfd/kfd/proc/100/stats_%u/cu_occupancy",
                       partition.gpu_id);
        hold_gfxoff_off(node);
        read_file(node, path);
        assert_harmless(node);
        wg_sim_advance(node->sim, 100 * WG_MILLISECOND);
        read_file(node, path);
        if (disabled)
            assert_harmless(node);
        else
            assert_harm(node, WG_HARM_GFXOFF);
    }
}

static void test_opening_the_render_node_of_an_idle_gpu(void **state)
{
    struct node *node = START(.gpus = { { WG_SIM_NAVI21 } });

    for (int second = 0; second < 14; second++) {
        read_file(node, RENDER_NODE);
        wait_seconds(node, 1);
    }
    assert_harmless(node);
    read_file(node, RENDER_NODE);
    assert_harm(node, WG_HARM_IDLE_WORK);
}

static void test_reads_during_a_reset(void **state)
{
    static const char *const unguarded[] = {
        "sys/class/kfd/kfd/proc/100/stats_61940/cu_occupancy",
        "sys/class/kfd/kfd/proc/100/sdma_61940",
        DEVICE "ras/umc_err_count",
        DEVICE "pcie_replay_count",
        DEVICE "current_compute_partition",
        DEBUGFS "kfd/hqds",
        DEBUGFS "kfd/rls",
    };
    struct node *node =
        START(.kernel = WG_SIM_LINUX_6_12, .gpus = { { WG_SIM_MI300X, .reset = { 1000, 1000 } } });

    for (size_t i = 0; i < WG_ARRAY_LEN(unguarded); i++)
        read_file(node, unguarded[i]);
    wait_seconds(node, 1);
    read_file(node, DEVICE "gpu_metrics");
    assert_harmless(node);

    for (size_t i = 0; i < WG_ARRAY_LEN(unguarded); i++) {
        read_file(node, unguarded[i]);
        assert_harm(node, WG_HARM_RESET);
    }
    read_register(node, GFX9_HQD_ACTIVE, BANKS([USE_SRBM] = 1));
    assert_harm(node, WG_HARM_RESET);
    hold_gfxoff_off(node);
    assert_harm(node, WG_HARM_RESET);
}

static void test_both_banks_beside_cu_occupancy(void **state)
{
    struct node *node = START(.kernel = WG_SIM_LINUX_6_12, .gpus = { { WG_SIM_NAVI31 } });

    hold_gfxoff_off(node);
    read_register(node, GFX10_HQD_ACTIVE, BANKS([USE_SRBM] = 1, [USE_GRBM] = 1));
    assert_harmless(node);

    node = START(.kernel = WG_SIM_LINUX_7_3, .gpus = { { WG_SIM_NAVI31 } });
    hold_gfxoff_off(node);
    read_register(node, GFX10_HQD_ACTIVE, BANKS([USE_GRBM] = 1));
    assert_harmless(node);
    read_register(node, GFX10_HQD_ACTIVE, BANKS([USE_SRBM] = 1, [USE_GRBM] = 1));
    assert_harm(node, WG_HARM_LOCK_INVERSION);
}

static void test_wild_addresses(void **state)
{
    struct node *node = START(.gpus = { { WG_SIM_MI308X } });

    read_register(node, GFX9_HQD_ACTIVE + 4 * 0x30000, BANKS([XCC] = 1));
    assert_harmless(node);
    read_register(node, GFX9_HQD_ACTIVE + 4 * 0x10000, BANKS([XCC] = 1)); /* a harvested one */
    assert_harm(node, WG_HARM_WILD_ADDRESS);
    read_register(node, GFX9_HQD_ACTIVE, BANKS([XCC] = 4));
    assert_harm(node, WG_HARM_WILD_ADDRESS);
    read_register(node, 4 << 20, BANKS([XCC] = 3));
    assert_harm(node, WG_HARM_WILD_ADDRESS);
}

static void test_the_slots_of_a_copy_engine(void **state)
{
    struct node *node = START(.gpus = { { WG_SIM_MI308X } });
    const uint64_t slot = 4 * (0x79400 + 0x130 + 0x58);

    read_register(node, slot + 4 * 0x12, BANKS([XCC] = 0));
    assert_harmless(node);
    read_register(node, slot + 4 * 0x13, BANKS([XCC] = 0)); /* a gap */
    assert_harm(node, WG_HARM_WILD_ADDRESS);
    read_register(node, slot + 4 * 0x12, BANKS([USE_SRBM] = 1));
    assert_harm(node, WG_HARM_WILD_ADDRESS);
    read_register(node, slot - 4 * 0x20000 + 4 * 0x12, BANKS([XCC] = 0)); /* a harvested one */
    assert_harm(node, WG_HARM_WILD_ADDRESS);
}

static void test_registers_of_a_virtual_function(void **state)
{
    struct node *node = START(.gpus = { { WG_SIM_MI210, .virtual_function = true } });

    read_file(node, DEBUGFS "kfd/rls");
    assert_harmless(node);
    read_register(node, GFX9_HQD_ACTIVE, BANKS([USE_SRBM] = 1));
    assert_harm(node, WG_HARM_GUEST_REGISTERS);
    read_file(node, DEBUGFS "kfd/hqds");
    assert_harm(node, WG_HARM_GUEST_REGISTERS);
}

static void test_mqds_beside_gfx8(void **state)
{
    struct node *node =
        START(.kernel = WG_SIM_LINUX_6_1, .gpus = { { WG_SIM_MI210 }, { WG_SIM_POLARIS10 } });

    read_file(node, DEBUGFS "kfd/mqds");
    assert_harmless(node);
    node = START(.gpus = { { WG_SIM_MI210 }, { WG_SIM_POLARIS10 } });
    read_file(node, DEBUGFS "kfd/mqds");
    assert_harm(node, WG_HARM_MQDS_CRASH);
}

static void test_mqds_beside_a_queue_on_the_last_engine(void **state)
{
    static const struct wg_sim_process copier[] = {
        { 100, .work = { { WG_SIM_SDMA_XGMI, .queues = 14 }, { WG_SIM_COMPUTE } } },
    };
    struct node *node = START(.gpus = { { WG_SIM_MI210 } }, WG_SIM_PROCESSES(copier));

    read_file(node, DEBUGFS "kfd/mqds");
    assert_harmless(node);
    node = START(.gpus = { { WG_SIM_MI300X } }, WG_SIM_PROCESSES(copier));
    read_file(node, DEBUGFS "kfd/mqds");
    assert_harm(node, WG_HARM_MQDS_CRASH);
}

static void test_dumps_while_a_gpu_can_be_repartitioned(void **state)
{
    struct node *node = START(.gpus = { { WG_SIM_MI300X }, { WG_SIM_MI210 } });

    wait_seconds(node, 5);
    read_file(node, DEBUGFS "kfd/rls");
    assert_harmless(node);

    node = START(.kernel = WG_SIM_LINUX_6_12, .gpus = { { WG_SIM_MI300X }, { WG_SIM_MI300X } });
    read_file(node, DEBUGFS "kfd/rls");
    assert_harmless(node);
    wait_seconds(node, 10);
    read_file(node, DEBUGFS "kfd/rls");
    assert_harm(node, WG_HARM_REPARTITION);

    node = START(.gpus = { { WG_SIM_MI300X }, { WG_SIM_MI300X } });
    wait_seconds(node, 5);
    read_file(node, DEBUGFS "kfd/rls");
    assert_harm(node, WG_HARM_REPARTITION);
    read_file(node, DEBUGFS "kfd/hqds");
    assert_harm(node, WG_HARM_REPARTITION);
}

static void test_forbidden_files(void **state)
{
    static const char *const forbidden[] = {
        "dev/kfd",
        "dev/dri/card0",
        "dev/accel/accel0",
        "proc/100/fd/3",
        DEVICE "pcie_bw",
        DEVICE "xgmi_error",
        DEVICE "psp_vbflash",
        DEBUGFS "dri/0/amdgpu_gpu_recover",
        DEBUGFS "dri/0/amdgpu_evict_vram",
        DEBUGFS "dri/0/amdgpu_gfxoff",
        DEBUGFS "kfd/hang_hws",
        DEBUGFS "accel/0000:15:00.0/vm",
    };
    struct node *node = START(.gpus = { { WG_SIM_MI210 }, { WG_SIM_GAUDI2 } });
    struct wg_io_stat status;

    for (size_t i = 0; i < WG_ARRAY_LEN(forbidden); i++) {
        assert_int_equal(node->io->ops->stat(node->io, forbidden[i], &status), 0);
        assert_harmless(node);
        node->io->ops->close(node->io, open_file(node, forbidden[i]));
        assert_harm(node, WG_HARM_FORBIDDEN_FILE);
    }
}

static void test_forbidden_requests(void **state)
{
    struct node *node = START(.gpus = { { WG_SIM_MI210 }, { WG_SIM_GAUDI2 } });
    int handle = open_file(node, "dev/accel/accel_controlD0");
    uint64_t argument[5] = { 0 };

    node->io->ops->ioctl(node->io, handle, 0xc0186440, argument);
    assert_harmless(node);
    node->io->ops->ioctl(node->io, handle, 0xc0286444, argument); /* the memory ioctl */
    assert_harm(node, WG_HARM_FORBIDDEN_REQUEST);
    read_register(node, GFX9_HQD_ACTIVE, BANKS([PG_LOCK] = 1));
    assert_harm(node, WG_HARM_FORBIDDEN_REQUEST);
}

static void test_descriptors_that_block_an_unload(void **state)
{
    static const char *const nodes[] = { RENDER_NODE, "dev/accel/accel_controlD0" };
    struct node *node = START(.gpus = { { WG_SIM_MI210 }, { WG_SIM_GAUDI2 } });

    for (size_t i = 0; i < WG_ARRAY_LEN(nodes); i++) {
        int handle = open_file(node, nodes[i]);

        wait_seconds(node, 1);
        assert_harm(node, WG_HARM_PINNED);
        node->io->ops->close(node->io, handle);
    }

    open_file(node, DEVICE "mem_info_vram_used");
    open_file(node, REGISTERS);
    wait_seconds(node, 8);
    assert_harmless(node);
    wait_seconds(node, 4);
    assert_harm(node, WG_HARM_PINNED);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_wake_up),
        TEST(test_polling_that_keeps_an_idle_gpu_awake),
        TEST(test_windows_that_keep_gfxoff_off),
        TEST(test_an_unguarded_read_of_a_suspended_gpu),
        TEST(test_registers_under_gfxoff),
        TEST(test_occupancy_under_gfxoff),
        TEST(test_opening_the_render_node_of_an_idle_gpu),
        TEST(test_reads_during_a_reset),
        TEST(test_both_banks_beside_cu_occupancy),
        TEST(test_wild_addresses),
        TEST(test_the_slots_of_a_copy_engine),
        TEST(test_registers_of_a_virtual_function),
        TEST(test_mqds_beside_gfx8),
        TEST(test_mqds_beside_a_queue_on_the_last_engine),
        TEST(test_dumps_while_a_gpu_can_be_repartitioned),
        TEST(test_forbidden_files),
        TEST(test_forbidden_requests),
        TEST(test_descriptors_that_block_an_unload),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
