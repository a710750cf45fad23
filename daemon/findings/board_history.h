/* Ties each GPU to its board in the store, and records what the findings say of it as incidents.
 * The checks of repeat_failure and repeated_resets read the counts that it keeps. */
#pragma once

#include "daemon/findings/finding.h"
#include "daemon/store/store.h"

/* How many incidents of one finding a GPU's board has had within the window. */
struct wg_incident_count {
    struct wg_entity entity;
    double count;
    const struct wg_gpu *gpu;
    const struct wg_finding_row *row;
};

struct wg_gpu_history {
    bool is_identified, has_open_incidents;
    unsigned faults, resets;
    struct wg_incident_count counts[WG_FINDING_COUNT];

    /* The board is looked up again when one of these has changed. */
    uint64_t loads, gpu_version, identity_runs;
    uint64_t revised_ns; /* This is when summaries and counts were last brought up to date. */
};

/* Set the store, which it borrows, and leave the rest all zeroes. */
struct wg_board_history {
    struct wg_store *store;
    char boot_id[40], kernel[72];
    struct wg_gpu_history gpus[WG_MAX_GPUS]; /* They are by GPU index. */
    uint64_t counted_generation, counted_ns;
};

struct wg_findings;

/* Call the first before each round of checks, and the second after its verdict. */
void wg_board_history_prepare(struct wg_board_history *history, const struct wg_model *model);
void wg_board_history_record(struct wg_findings *findings);

/* Whether the store is still being read, or a GPU may yet turn out to be a board that is out. */
bool wg_board_history_is_pending(const struct wg_board_history *history,
                                 const struct wg_model *model);

/* Returns seconds since 1970 in whole milliseconds, which the store's text holds exactly. */
static inline double wg_timestamp(uint64_t wall_ns)
{
    uint64_t wall_ms = wall_ns / WG_MILLISECOND;

    return (double)wall_ms / 1000;
}
