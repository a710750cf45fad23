/* Finds the GPUs, by PCI address, from driver memory alone. */
#pragma once

#include "hw/kfd/node.h"
#include "wavegauge/file.h"
#include "wavegauge/run.h"

struct wg_discovery {
    struct wg_device *devices; /* by address */
    size_t count;
    size_t capacity;
    bool complete; /* every device and every KFD node was read */
};

const char *wg_vendor_driver(enum wg_vendor vendor);

/* KFD's count of changes to its topology. All zeroes has not been read. */
struct wg_generation_id {
    struct wg_file file;
    uint64_t value;
};

/* A cheap number that changes when a device is bound or unbound, or KFD's topology changes. */
uint64_t wg_discovery_fingerprint(struct wg_io *io, struct wg_generation_id *generation_id);

/* Replaces what `discovery` holds, and explains failures on `run`. Returns a negative errno if not
 * even the list of devices could be read. */
int wg_discover(struct wg_io *io, struct wg_discovery *discovery, struct wg_run *run);

/* False after a rebind or a repartition. */
bool wg_device_is_unchanged(const struct wg_device *a, const struct wg_device *b);

/* Sets the IP versions, and the GC bases if they can be trusted. Needs the device's partitions. */
void wg_discover_addresses(struct wg_io *io, struct wg_device *device);
