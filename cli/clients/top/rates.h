/* What `top` works out from two snapshots: the load that each process causes on the GPU and on the
 * host. */
#pragma once

#include "cli/clients/top/snapshot.h"

/* Each is NAN if it is not known. */
struct wg_top_load {
    double gpu_ratio;
    bool is_estimate; /* of `gpu_ratio` */
    double video_ratio;
    bool uses_no_video;
    double cpu_ratio; /* of one core */
    double resident_bytes;
};

/* It starts zeroed, and owns its references. */
struct wg_top_rates {
    double engines_read_seconds; /* when the sampler last read the processes' engine time */
    json_t *engines;             /* by pid and partition: the counters and their rates */
    json_t *partitions;          /* by partition: the load on its engines, or null if unknown */
    json_t *hosts;               /* by pid: the CPU time, its rate and the resident memory */
    bool sees_all_clients;
};

/* Call it once for each snapshot. With `reads_host`, it reads /proc/PID/stat of each process. */
void wg_top_rates_update(struct wg_top_rates *rates, const struct wg_top_snapshot *snapshot,
                         bool reads_host);

/* `row` gives the process's GPU and partition. */
struct wg_top_load wg_top_load_of(const struct wg_top_rates *rates, const json_t *process,
                                  const struct wg_row *row);

/* A `partition` of NAN means the whole GPU. */
double wg_top_busy_ratio(const json_t *gpu, double partition);
