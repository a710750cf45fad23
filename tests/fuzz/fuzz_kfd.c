/* What the scheduler's readers take in: PCI discovery, KFD's topology, processes and dumps, and
 * the registers of a queue slot. */
#include <string.h>

#include "hw/gfx/slot.h"
#include "hw/kfd/dumps.h"
#include "hw/kfd/process.h"
#include "hw/kfd/topology.h"
#include "hw/pci/discovery.h"
#include "hw/pci/power.h"
#include "tests/fuzz/fuzz.h"

#define MOST_SEEDED_SLOTS 2

static void require_possible(const struct wg_record_slot *slot)
{
    WG_FUZZ_REQUIRE(slot->torn || slot->backlog_dwords <= slot->ring_dwords);
}

/* The part of a dump that belongs to its first node, or all of it. */
static struct wg_span first_node(struct wg_span dump)
{
    struct wg_span rest = dump;
    uint64_t gpu_id = 0;

    if (wg_span_skip_past(&rest, "gpu_id "))
        (void)wg_span_take_hex(&rest, &gpu_id);
    wg_dump_find_node(dump, (uint32_t)gpu_id, &dump);
    return dump;
}

static void run_hqds(struct wg_span input)
{
    struct wg_span node = first_node(input);
    const struct wg_register_layout *last = NULL;
    uint32_t slot_count = 0;

    for (struct wg_span rest = node; wg_span_skip_past(&rest, "CP Pipe ");)
        slot_count++;

    for (const struct wg_generation *chip = wg_generations; chip->name; last = chip++->layout) {
        struct wg_record_slot slots[WG_MAX_SLOTS];
        int count =
            chip->layout == last ? 0 : wg_hqds_parse_node(node, chip->layout, slot_count, slots);

        WG_FUZZ_REQUIRE(count <= (int)slot_count);
        for (int i = 0; i < count; i++)
            require_possible(&slots[i]);
    }
}

/* A whole dump has dozens of slots, which would only slow the search down. */
static void seed_hqds(void)
{
    struct wg_sim_scenario scenario = wg_fuzz_small_node(WG_SIM_LINUX_6_12);
    static const enum wg_sim_chip chips[] = { WG_SIM_KAVERI, WG_SIM_POLARIS10, WG_SIM_MI210,
                                              WG_SIM_NAVI21 };
    struct wg_buffer text = { 0 };

    for (size_t i = 0; i < WG_ARRAY_LEN(chips); i++) {
        scenario.gpus[0].chip = chips[i];
        struct wg_io *io = wg_sim_io(wg_fuzz_simulate(&scenario));
        WG_FUZZ_REQUIRE(wg_read_all(io, WG_KFD_DEBUGFS, "hqds", SIZE_MAX / 2, &text) == 0);
        wg_io_free(io);

        struct wg_span rest = wg_buffer_span(&text);
        for (int slot = 0; slot <= MOST_SEEDED_SLOTS; slot++)
            WG_FUZZ_REQUIRE(wg_span_skip_past(&rest, "CP Pipe"));
        wg_fuzz_add_seed((struct wg_span){ text.data, text.size - rest.size });
    }
    wg_buffer_free(&text);
}

static void count_queue(void *context, uint32_t pasid, uint32_t doorbell)
{
    (void)pasid, (void)doorbell;
    ((struct wg_runlist *)context)->compute_queues++;
}

static void count_sdma_queue(void *context, uint32_t pasid, uint32_t doorbell)
{
    (void)pasid, (void)doorbell;
    ((struct wg_runlist *)context)->sdma_queues[0]++;
}

static void count_process(void *context, uint32_t pasid, uint32_t mapped_queues)
{
    (void)pasid, (void)mapped_queues;
    ((struct wg_runlist *)context)->processes++;
}

static void run_runlist(struct wg_span input)
{
    struct wg_runlist visited = { 0 };
    struct wg_runlist_visitor visitor = { &visited, count_queue, count_process, count_sdma_queue };
    struct wg_runlist list;

    if (wg_runlist_parse_node(first_node(input), wg_generations[0].layout, &visitor, &list) < 0)
        return;
    for (size_t engine = 1; engine < WG_RUNLIST_ENGINES; engine++)
        list.sdma_queues[0] += list.sdma_queues[engine];
    WG_FUZZ_REQUIRE(list.processes == visited.processes &&
                    list.compute_queues == visited.compute_queues &&
                    list.sdma_queues[0] == visited.sdma_queues[0]);
}

static void require_owner(void *context, uint32_t pid, uint32_t gpu_id, uint32_t doorbell)
{
    (void)context, (void)gpu_id, (void)doorbell;
    WG_FUZZ_REQUIRE(pid != 0);
}

static void require_sdma_owner(void *context, uint32_t pid, uint32_t gpu_id,
                               const uint32_t head[WG_SDMA_MQD_HEAD])
{
    require_owner(context, pid, gpu_id, head[WG_SDMA_MQD_HEAD - 1]);
}

static void run_mqds(struct wg_span input)
{
    (void)wg_mqds_parse(input, require_owner, require_sdma_owner, NULL);
}

static void run_slot(struct wg_span input)
{
    struct wg_hqd hqd = { 0 };

    memcpy(&hqd, input.data, WG_MIN(input.size, sizeof(hqd)));
    (void)wg_hqd_is_hiq(&hqd);
    for (const struct wg_generation *chip = wg_generations; chip->name; chip++) {
        struct wg_record_slot slot = { 0 };

        if (wg_hqd_decode(chip->layout, &hqd, &slot) == 0)
            require_possible(&slot);
    }
}

static void run_properties(struct wg_span input)
{
    struct wg_kfd_properties properties;

    WG_FUZZ_REQUIRE(wg_kfd_parse_vram_size(input) != WG_UNKNOWN);
    if (wg_kfd_parse_properties(input, &properties) == 0)
        WG_FUZZ_REQUIRE(properties.simd_count != WG_UNKNOWN);
}

static void check_device(struct wg_io *io, const struct wg_device *device)
{
    struct wg_reset_probe probe = { 0 };

    WG_FUZZ_REQUIRE(device->partition_count <= WG_MAX_PARTITIONS);
    WG_FUZZ_REQUIRE(device->gc_base_count <= WG_MAX_XCCS);
    for (size_t i = 1; i < device->partition_count; i++)
        WG_FUZZ_REQUIRE(device->partitions[i - 1].partition < device->partitions[i].partition);

    (void)wg_device_can_suspend(io, device, NULL);
    (void)wg_device_is_awake(io, device, NULL);
    (void)wg_device_is_steady(io, device, &probe);
    wg_file_close(io, &probe.file);
}

static void run_discovery(struct wg_span input)
{
    struct wg_io *io = wg_fuzz_io(input);
    struct wg_discovery discovery = { 0 };
    struct wg_generation_id generation_id = { 0 };
    struct wg_failure failure = { 0 };

    (void)wg_discovery_fingerprint(io, &generation_id);
    wg_file_close(io, &generation_id.file);
    if (wg_discover(io, &discovery, &failure) == 0) {
        for (size_t i = 0; i < discovery.count; i++)
            check_device(io, &discovery.devices[i]);
    }
    free(discovery.devices);
    wg_io_free(io);
}

static int accept_context(void *data, int32_t number, uint64_t inode)
{
    (void)data, (void)inode;
    WG_FUZZ_REQUIRE(number >= 0);
    return 0;
}

static void run_process(struct wg_span input)
{
    static const struct wg_kfd_node nodes[] = { { 11, 0, 0 }, { 12, WG_MAX_GPUS - 1, 7 } };
    struct wg_failure failure = { 0 };
    uint64_t serial = 0;
    struct wg_kfd_scan scan = { wg_fuzz_io(input), &failure, nodes, WG_ARRAY_LEN(nodes), &serial };
    struct wg_kfd_context context;

    wg_kfd_context_init(&context, 100, WG_KFD_FIRST_CONTEXT, 1);
    for (int pass = 0; pass < 3; pass++) {
        (void)wg_kfd_context_list(&scan, &context, accept_context, NULL);
        wg_kfd_context_update(&scan, &context, pass != 1);
        WG_FUZZ_REQUIRE(context.use_count <= WG_ARRAY_LEN(nodes));
    }
    wg_kfd_context_release(&scan, &context);
    wg_io_free(scan.io);
}

/* clang-format off */
#define PROPERTIES(location, minor)                                                                \
    "simd_count 608\nsimd_per_cu 4\nmax_waves_per_simd 8\narray_count 4\nnum_xcc 1\n"              \
    "simd_arrays_per_engine 1\ngfx_target_version 90402\ndomain 0\nlocation_id " location "\n"     \
    "drm_render_minor " minor "\nnum_cp_queues 24\nnum_sdma_engines 2\n"                           \
    "num_sdma_queues_per_engine 8\n"

static const char node_files[] =
    WG_FUZZ_FILE("drivers/amdgpu", "0000:05:00.0\nbind\n")
    WG_FUZZ_FILE("radeon", "0000:06:00.0\n")
    WG_FUZZ_FILE("habanalabs", "0000:07:00.0\n")
    WG_FUZZ_FILE("/device", "0x74a1\n")
    WG_FUZZ_FILE("drm", "card0\nrenderD128\n")
    WG_FUZZ_FILE("delay_ms", "5000\n")
    WG_FUZZ_FILE("control", "auto\n")
    WG_FUZZ_FILE("runtime_status", "active\n")
    WG_FUZZ_FILE("nodes", "0\n1\n")
    WG_FUZZ_FILE("0/properties", PROPERTIES("1280", "128"))
    WG_FUZZ_FILE("1/properties", PROPERTIES("1281", "129"))
    WG_FUZZ_FILE("_id", "11\n")
    WG_FUZZ_FILE("name", "polaris11\n")
    WG_FUZZ_FILE("sched_policy", "0\n")
    WG_FUZZ_FILE("conc_proc", "-1\n")
    WG_FUZZ_FILE("enforce_isolation", "0 1\n")
    WG_FUZZ_FILE("0/11", "0\n1\n")
    WG_FUZZ_FILE("or", "9\n")
    WG_FUZZ_FILE("revision", "3\n")
    WG_FUZZ_FILE("harvest", "0x0\n")
    WG_FUZZ_FILE("base_addr", "0x00002000\n0x0000A000\n")
    WG_FUZZ_FILE("resource", "\n\n\n\n\n0xf0000000 0xf01fffff 0x40200\n");

static const char process_files[] =
    WG_FUZZ_FILE("/100", "vram_11\nvram_12\ncontext_0\nqueues\n")
    WG_FUZZ_FILE("pasid", "0\n")
    WG_FUZZ_FILE("pasid_11", "32769\n")
    WG_FUZZ_FILE("queues", "0\n1\n")
    WG_FUZZ_FILE("queues", "1\n2\n3\n")
    WG_FUZZ_FILE("type", "0\n")
    WG_FUZZ_FILE("type", "1\n")
    WG_FUZZ_FILE("gpuid", "11\n")
    WG_FUZZ_FILE("vram_11", "4096\n")
    WG_FUZZ_FILE("vram_12", "4096\n")
    WG_FUZZ_FILE("evicted_ms", "5\n")
    WG_FUZZ_FILE("faults!2", "");
/* clang-format on */

const struct wg_fuzz_parser wg_fuzz_parsers[] = {
    { "hqds", run_hqds, { "Node 1, gpu_id 1a:\n Device is stopped\n" }, .make_seeds = seed_hqds },
    { "rls", run_runlist, { "  No active runlist\n" }, WG_KFD_DEBUGFS "/rls" },
    { "mqds", run_mqds, .simulated = WG_KFD_DEBUGFS "/mqds" },
    { "slot", run_slot, { "thirty-two bytes make up a slot." } },
    { "properties",
      run_properties,
      { "simd_count 0\n", "heap_type 1\nsize_in_bytes 4096\n", PROPERTIES("1280", "128") } },
    { "discovery", run_discovery, { node_files } },
    { "process", run_process, { process_files } },
    { NULL },
};
