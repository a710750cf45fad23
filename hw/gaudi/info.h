/* Makes the INFO requests on a Gaudi's control node, into plain data. The compute node is never
 * opened: that would lock a job out, and closing it would reset a Gaudi2. */
#pragma once

#include "hw/gaudi/locate.h"
#include "wavegauge/failure.h"

#define WG_GAUDI_INFO_MISC 0xc0184801UL  /* Linux 6.1 */
#define WG_GAUDI_INFO_ACCEL 0xc0186440UL /* 6.12 and 7.3 */

struct wg_gaudi_request {
    uint64_t return_pointer;
    uint32_t return_size;
    uint32_t op;
    uint32_t parameter;
    uint32_t padding;
};

#define WG_GAUDI_DROP_CAUSES 6
#define WG_GAUDI_THROTTLE_CAUSES 2

enum wg_gaudi_ecc_block {
    WG_GAUDI_ECC_CONTROLLER,
    WG_GAUDI_ECC_HBM,
    WG_GAUDI_ECC_BLOCKS,
};

/* Every number may be WG_UNKNOWN. */
struct wg_gaudi_info {
    uint64_t memory_bytes;
    uint64_t memory_used_bytes;
    uint64_t page_bytes;
    uint64_t power_mw;
    uint64_t energy_mj;
    uint64_t clock_mhz;
    uint64_t clock_max_mhz;
    uint64_t idle;
    uint64_t engines_busy;
    uint64_t hard_resets;
    uint64_t soft_resets;
    uint64_t dropped[WG_GAUDI_DROP_CAUSES];
    struct {
        uint64_t correctable;
        uint64_t uncorrectable;
    } ecc[WG_GAUDI_ECC_BLOCKS];
    struct wg_gaudi_throttle {
        uint64_t active;
        uint64_t start_us; /* of the latest episode */
        uint64_t duration_ns;
    } throttles[WG_GAUDI_THROTTLE_CAUSES];

    char card_name[17];    /* or empty */
    bool firmware_answers; /* it was asked, and no message failed */
};

/* Returns "goya", "gaudi" or "gaudi2" for a PCI id, and an empty name for any other. */
const char *wg_gaudi_architecture(uint16_t device_id);

/* Opens the control node, asks, and closes it, because the driver kills whoever holds the node when
 * the device is removed. Asks firmware and registers only if the device is `operational`.
 * `refused_ops` starts as 0 and remembers what the driver does not know. Fails only if the node
 * cannot be opened; a failed query goes to `failure`. */
int wg_gaudi_info_read(struct wg_io *io, const struct wg_gaudi_location *location,
                       uint16_t device_id, bool operational, uint32_t *refused_ops,
                       struct wg_failure *failure, struct wg_gaudi_info *ret);
