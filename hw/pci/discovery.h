/* Finds the GPUs that our drivers have taken, by PCI address, from driver memory alone. */
#pragma once

#include "hw/kfd/node.h"
#include "hw/pci/bus.h"

/* The caller frees `devices`. */
struct wg_discovery {
    struct wg_device *devices; /* by address */
    size_t count;
    size_t capacity;
    bool complete;                /* every device and every KFD node was read */
    bool too_many;                /* there are more than WG_MAX_GPUS */
    bool skips_addresses;         /* set by a caller that reads no register, to halve the cost */
    char radeon_gpu[WG_PCI_SIZE]; /* one that the radeon driver has, or empty */
};

/* KFD counts the changes to its topology. The struct starts zeroed. */
struct wg_generation_id {
    struct wg_file file;
    uint64_t value;
};

/* Returns a cheap number that changes with each bind, unbind and change of KFD's topology. */
uint64_t wg_discovery_fingerprint(struct wg_io *io, struct wg_generation_id *generation_id);

/* Replaces what `discovery` holds, and notes the first failure. Returns a negative errno if not
 * even the list of devices could be read. */
int wg_discover(struct wg_io *io, struct wg_discovery *discovery, struct wg_failure *failure);

/* Returns false after a rebind or a repartition. */
bool wg_device_is_unchanged(const struct wg_device *a, const struct wg_device *b);

/* Sets the GC version, and the register bases if they can be trusted. Needs the device's
 * partitions. */
void wg_discover_addresses(struct wg_io *io, struct wg_device *device);
