#include "collectors/table.h"

static const struct {
    const char *name;
    const char *summary;
} collectors[WG_COLLECTOR_COUNT] = {
    [WG_COLLECTOR_TOPOLOGY] = { "topology", "GPUs, partitions, budgets and power state" },
    [WG_COLLECTOR_PROCESS] = { "process", "KFD processes: queues, VRAM, eviction, faults, owner" },
    [WG_COLLECTOR_EVENTS] = { "events", "resets, faults and timeouts from the kernel log" },
    [WG_COLLECTOR_RUNLIST] = { "runlist", "the driver's verdict, and who owns each queue" },
    [WG_COLLECTOR_FDINFO] = { "fdinfo", "graphics and video clients" },
    [WG_COLLECTOR_USERS] = { "users", "the names of the processes' users" },
    [WG_COLLECTOR_IDENTITY] = { "identity", "model, serial, firmware and partition modes" },
    [WG_COLLECTOR_WAVES] = { "waves", "waves in flight per process" },
    [WG_COLLECTOR_HQD] = { "hqd", "hardware queue slots: occupancy, backlog, progress" },
    [WG_COLLECTOR_SDMA] = { "sdma", "copy engine time per process" },
    [WG_COLLECTOR_IQ] = { "iq", "the command processor's wait settings" },
    [WG_COLLECTOR_PTL] = { "ptl", "Peak Tops Limiter state and formats" },
    [WG_COLLECTOR_MEMORY] = { "memory", "memory pools" },
    [WG_COLLECTOR_SENSORS] = { "sensors", "load, power, temperatures, clocks and links" },
    [WG_COLLECTOR_DRM] = { "drm", "buffer evictions, moved bytes and lost VRAM" },
    [WG_COLLECTOR_RAS] = { "ras", "ECC errors, bad pages and PCIe replays" },
    [WG_COLLECTOR_FENCES] = { "fences", "jobs on the kernel's rings" },
    [WG_COLLECTOR_GAUDI] = { "gaudi", "Intel Gaudi devices" },
};

/* The three that read registers stand together, so that they fit in one GFXOFF window. The sensors
 * come before the DRM queries, whose gate asks whether the GPU is busy. */
const struct wg_task *const wg_tasks[] = {
    &wg_topology_task, &wg_process_task, &wg_runlist_task, &wg_hqds_task,  &wg_waves_task,
    &wg_hqd_task,      &wg_iq_task,      &wg_sdma_task,    &wg_ptl_task,   &wg_identity_task,
    &wg_memory_task,   &wg_sensors_task, &wg_drm_task,     &wg_ras_task,   &wg_events_task,
    &wg_users_task,    &wg_fdinfo_task,  &wg_fences_task,  &wg_gaudi_task, NULL,
};

struct wg_config wg_config_default(void)
{
    struct wg_config config = {
        .registers = WG_REGISTERS_SAFE,
        .period_ns[WG_PERIOD_WAVES] = 100 * WG_MILLISECOND,
        .period_ns[WG_PERIOD_QUEUES] = WG_SECOND,
        .period_ns[WG_PERIOD_SENSORS] = 2 * WG_SECOND,
        .period_ns[WG_PERIOD_SLOW] = 30 * WG_SECOND,
        .budget = 0.02,
        .process_limit = 64,
        .workload_limit = 128,
    };

    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++)
        config.enabled[i] = true;
    return config;
}

const char *wg_collector_name(enum wg_collector collector)
{
    return collectors[collector].name;
}

const char *wg_collector_summary(enum wg_collector collector)
{
    return collectors[collector].summary;
}

bool wg_config_runs(const struct wg_config *config, enum wg_collector collector)
{
    const bool *enabled = config->enabled;

    if (collector == WG_COLLECTOR_PROCESS)
        return enabled[collector] || enabled[WG_COLLECTOR_WAVES] || enabled[WG_COLLECTOR_HQD] ||
               enabled[WG_COLLECTOR_SDMA] || enabled[WG_COLLECTOR_IQ] ||
               enabled[WG_COLLECTOR_RUNLIST];
    return enabled[collector] || collector == WG_COLLECTOR_TOPOLOGY;
}
