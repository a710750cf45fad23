/* Adds the readings that only a binary table gives: totals, throttling, XCCs and XGMI links. The
 * sensors task owns the history. */
#pragma once

#include "collectors/task.h"
#include "hw/amdgpu/throttle.h"

#define WG_MAX_XGMI_LINKS 8

/* Starts zeroed. */
struct wg_table_history {
    uint64_t firmware_timestamp;
    struct wg_counter energy;
    struct wg_counter busy;
    struct wg_counter memory_busy;
    struct wg_counter xcc_busy[WG_MAX_XCCS];
    struct wg_counter xgmi[2][WG_MAX_XGMI_LINKS]; /* read, write */
    struct wg_throttle throttle;
};

struct wg_table_sample {
    struct wg_metrics table;
    uint64_t read_ns;
    unsigned quirks;
    bool restarted; /* the firmware has restarted since the last sample */
    bool owns_replays;
};

/* Sets sample->restarted, and adds everything of a gpu_metrics table but the XCCs. */
void wg_table_add_readings(struct wg_context *context, struct wg_table_history *history,
                           struct wg_table_sample *sample, const struct wg_gauges *gauges);

/* Adds the XCCs of a table of either file, whose first is XCC `first` of the GPU, and the
 * partitions that they make up. Returns whether it has any. */
bool wg_table_add_xccs(struct wg_context *context, struct wg_table_history *history,
                       const struct wg_table_sample *sample, size_t first);
