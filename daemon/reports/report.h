/* What a workload did on this node, summed up for writing. */
#pragma once

#include "daemon/findings/table.h"
#include "wavegauge/records.h"

enum wg_report_name {
    WG_NAME_ID,
    WG_NAME_USER,
    WG_NAME_JOB,
    WG_NAME_ARRAY_ID,
    WG_NAME_POD_NAMESPACE,
    WG_NAME_POD,
    WG_REPORT_NAMES,
};

enum wg_figure {
    WG_FIGURE_ALLOCATED,
    WG_FIGURE_IDLE,
    WG_FIGURE_OCCUPANCY,
    WG_FIGURE_VRAM_PEAK,
    WG_FIGURE_QUEUES_PEAK,
    WG_FIGURE_ENERGY,
    WG_FIGURE_OVERSUBSCRIBED,
    WG_FIGURE_EVICTED,
    WG_FIGURE_STALLED,
    WG_FIGURE_THROTTLED,
    WG_FIGURE_COUNT,
};

struct wg_report_heading {
    enum wg_workload_kind kind;
    bool complete, has_allocation, had_too_many_queues;
    uint64_t start_wall_ns, end_wall_ns; /* the end is 0 while it runs */
    double seconds;                      /* from the start to the end, or to now */
};

struct wg_report_partition {
    uint8_t gpu, partition;          /* the GPU's index in the model, which keeps its address */
    double figures[WG_FIGURE_COUNT]; /* NAN if unknown */
};

struct wg_report_finding {
    double seconds; /* NAN if it never held */
    uint64_t gpus;  /* a bit for each index */
};

/* It is large, and meant for one report at a time. */
struct wg_report_content {
    struct wg_report_heading heading;
    const char *names[WG_REPORT_NAMES]; /* empty if unknown */
    char uid_text[16];                  /* It stands in for the name of a user who has none. */
    struct wg_report_finding findings[WG_FINDING_COUNT];
    size_t partition_count;
    struct wg_report_partition partitions[WG_MAX_GPUS * WG_MAX_PARTITIONS];
};

/* The JSON key of a figure. */
const char *wg_figure_key(enum wg_figure figure);

/* Rounds each figure to the precision that it has, and makes one that makes no sense unknown. */
void wg_report_round(struct wg_report_content *content);
