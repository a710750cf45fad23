/* Finds where the habanalabs driver has put one device's files. Linux 6.1 has a class of its own
 * for them, and later kernels use the accel class. */
#pragma once

#include "wavegauge/io.h"

struct wg_gaudi_location {
    uint32_t number; /* N of accelN or hlN */
    unsigned long info_request;
    char control_node[48];
    char attributes[64];
    char debugfs[64];
};

/* Returns -ENOENT unless the driver has registered a device at this PCI address. */
int wg_gaudi_locate(struct wg_io *io, const char *pci, struct wg_gaudi_location *ret);
