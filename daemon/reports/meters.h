/* Follows what each GPU and partition has counted since the last poll, and who was on it. struct
 * wg_reports owns the meters. */
#pragma once

#include "daemon/findings/trends.h"
#include "daemon/model/entities.h"

/* Follows a total. */
struct wg_meter {
    double total;
    double growth; /* It is NAN while the total is absent. */
    bool known;
};

struct wg_gpu_meters {
    struct wg_meter energy, throttle_causes[WG_THROTTLE_CAUSES_WATCHED];
    struct wg_meter oversubscribed[WG_MAX_PARTITIONS];
    double throttled_seconds; /* It may be NAN. */

    const struct wg_workload *tenant; /* This is the first workload that was found on it. */
    unsigned partitions_held;
    bool shared; /* Its energy is that of several workloads. */
};

/* The pairs from the serial `first_new_pair` on have come during these seconds. */
void wg_meters_read(struct wg_gpu_meters meters[WG_MAX_GPUS], const struct wg_model *model,
                    uint64_t first_new_pair, double seconds);
