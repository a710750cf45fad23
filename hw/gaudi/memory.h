/* Reads the state of a Gaudi's memory manager from debugfs. The driver prints every physical page
 * while it holds the lock that allocation needs, so read it only at a person's request, never on a
 * timer. The caller releases the result. */
#pragma once

#include "hw/gaudi/locate.h"
#include "wavegauge/span.h"

enum wg_gaudi_region_kind {
    WG_GAUDI_ALLOCATION,
    WG_GAUDI_DEVICE_MAPPING,
    WG_GAUDI_HOST_MAPPING,
    WG_GAUDI_BLOCK_MAPPING,
    WG_GAUDI_REGION_KINDS,
};

struct wg_gaudi_region {
    enum wg_gaudi_region_kind kind;
    uint64_t context; /* its ASID; 0 is the driver's own */
    uint64_t bytes;
    uint64_t id;         /* an allocation's handle, or a block's id; unused for host memory */
    uint64_t address;    /* virtual; unused for an allocation */
    uint64_t page_bytes; /* of an allocation */
};

/* Starts zeroed. */
struct wg_gaudi_memory {
    struct wg_gaudi_region *regions;
    size_t count;
    size_t capacity;
};

/* Reads the file once. Returns -EDEADLK without reading on a driver that sleeps under a spinlock
 * while it prints. Other errors are the kernel's or the parser's. */
int wg_gaudi_memory_read(struct wg_io *io, const struct wg_gaudi_location *location,
                         struct wg_gaudi_memory *memory);

/* Adds the regions that the text lists. Returns 0, -EBADMSG or -ENOMEM. */
int wg_gaudi_memory_parse(struct wg_span text, struct wg_gaudi_memory *memory);

void wg_gaudi_memory_release(struct wg_gaudi_memory *memory);
