#include "collectors/task.h"

static const struct {
    const char *name;
    const char *summary;
} collectors[WG_COLLECTOR_COUNT] = {
#define COLLECTOR(id, name, summary) { #name, summary },
#include "wavegauge/collectors.def"
};

/* The three that read registers stand together, so that they fit in one GFXOFF window. The sensors
 * come before the DRM queries, whose gate asks whether the GPU is busy. A job can block the SDMA
 * files, so they come after the GPU's own. */
const struct wg_task *const wg_tasks[] = {
    &wg_topology_task,    &wg_process_task,
    &wg_runlist_task,     &wg_hqds_task,
    &wg_waves_task,       &wg_hqd_task,
    &wg_iq_task,          &wg_ptl_task,
    &wg_identity_task,    &wg_memory_task,
    &wg_sensors_task,     &wg_drm_task,
    &wg_ras_task,         &wg_events_task,
    &wg_owners_task,      &wg_users_task,
    &wg_fdinfo_task,      &wg_fences_task,
    &wg_sdma_task,        &wg_gaudi_task,
    &wg_allocations_task, &wg_rings_task,
    &wg_ranks_task,       &wg_settings_task,
    &wg_rdma_task,        NULL,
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
        config.enabled[i] = i != WG_COLLECTOR_RINGS;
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

    if (collector == WG_COLLECTOR_OWNERS && !enabled[collector])
        return false;
    if (collector == WG_COLLECTOR_PROCESS || collector == WG_COLLECTOR_OWNERS)
        return enabled[WG_COLLECTOR_PROCESS] || enabled[WG_COLLECTOR_WAVES] ||
               enabled[WG_COLLECTOR_HQD] || enabled[WG_COLLECTOR_SDMA] ||
               enabled[WG_COLLECTOR_IQ] || enabled[WG_COLLECTOR_RUNLIST] ||
               enabled[WG_COLLECTOR_RINGS];
    return enabled[collector] || collector == WG_COLLECTOR_TOPOLOGY;
}
