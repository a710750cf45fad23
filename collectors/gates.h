/* Decides when a source may be read. These are pure functions, and docs/safety.md gives their
 * reasons. */
#pragma once

#include "collectors/view.h"
#include "wavegauge/config.h"
#include "wavegauge/status.h"

enum wg_source {
    WG_SOURCE_DRIVER_MEMORY,  /* names, versions, mem_info_*, ptl/, fdinfo, Gaudi's control node */
    WG_SOURCE_PARTITION_MODE, /* current_*_partition and unique_id */
    WG_SOURCE_SENSORS,        /* gpu_metrics, hwmon, the busy files, pp_dpm_*, *_link_* */
    WG_SOURCE_DRM,            /* open, ask, close */
    WG_SOURCE_UNGUARDED,      /* ras/, pcie_replay_count, xcp_metrics, amdgpu_fence_info */
    WG_SOURCE_SDMA,
    WG_SOURCE_OCCUPANCY,
    WG_SOURCE_QUEUE_REGISTERS,
    WG_SOURCE_WAVE_REGISTERS,
    WG_SOURCE_HQDS,
    WG_SOURCE_RLS,
    WG_SOURCE_MQDS,
    WG_SOURCE_COUNT,
};

enum wg_check {
    WG_CHECK_PASSED,
    WG_CHECK_FAILED,
    WG_CHECK_IMPOSSIBLE,
};

/* These checks are made just before a read. A file that spans all GPUs gets the worst GPU's. */
struct wg_checks {
    uint64_t now_ns;
    enum wg_check awake;
    enum wg_check steady;
    enum wg_check addresses;
    enum wg_check no_occupancy_file;
    bool last_engines_clear; /* rls has just shown that no node's last SDMA engine has a queue */
    bool outdated;           /* a second look at the processes contradicts the view */
    bool resting;            /* an idle GPU is being left alone, so that it can suspend */
};

/* Returns WG_CAUSE_NONE if the source may be read, or else why not. `gpu` is NULL for a source that
 * spans all GPUs. */
enum wg_cause wg_gate(enum wg_source source, const struct wg_config *config,
                      const struct wg_view *view, const struct wg_view_gpu *gpu,
                      const struct wg_checks *checks);

/* Returns whether the options and the chip allow register reads, as wg_gate does. */
enum wg_cause wg_gate_registers(const struct wg_config *config, const struct wg_device *device);

/* Returns why discovery found the GPU's amdgpu_regs2 unusable, or WG_CAUSE_NONE. */
enum wg_cause wg_gate_own_register_file(const struct wg_device *device);

/* Returns why a GPU has no KFD node. */
enum wg_cause wg_gate_no_node(const struct wg_device *device);

/* Returns whether the driver keeps a runlist for this GPU, as far as is known. */
bool wg_device_has_runlist(const struct wg_device *device);
