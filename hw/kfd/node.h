/* What discovery finds out about one GPU, from driver memory alone. It is plain data, which each
 * view copies. */
#pragma once

#include "hw/gfx/sdma.h"
#include "wavegauge/records.h"

#define WG_AMDGPU_PARAMETERS "sys/module/amdgpu/parameters"
#define WG_MAX_XCCS 8
#define WG_IP_VERSION(major, minor, revision) ((uint32_t)(major) << 16 | (minor) << 8 | (revision))

struct wg_generation;

enum wg_function {
    WG_FUNCTION_UNKNOWN,
    WG_FUNCTION_PHYSICAL,
    WG_FUNCTION_VIRTUAL,
};

struct wg_device {
    enum wg_vendor vendor;
    char pci[WG_PCI_SIZE];
    char directory[48]; /* sys/bus/pci/devices/ADDRESS */
    char debugfs[48];   /* sys/kernel/debug/dri/N; empty without a card */
    uint64_t inode;     /* of the driver's link to it, which a rebind makes anew */
    uint16_t device_id;
    int32_t card;         /* N of cardN, or -1 */
    int32_t render_minor; /* or -1 */
    enum wg_function function;

    bool can_suspend;
    uint64_t autosuspend_ns;

    /* The rest is AMD's, and 0 where unknown. */
    uint32_t gc_version; /* WG_IP_VERSION, from ip_discovery */
    uint32_t gfx_target; /* KFD's gfx_target_version */
    int32_t index;       /* in KFD's order, or -1 */
    const struct wg_generation *generation;
    bool has_partition_modes;
    bool counts_errors;               /* it has a ras directory, as a server's GPU does */
    bool lacks_kfd_node;              /* it has none, and should have */
    uint64_t repartitioning_until_ns; /* it has lost its nodes, and we expect new ones by then */
    bool global_lock;       /* any KFD process bars its repartition, whichever GPUs it may use */
    bool partial_occupancy; /* cu_occupancy counts its first XCC alone */
    bool gfxoff_disabled;   /* the chip has GFXOFF, but never enters it */
    bool slots_by_pipe;     /* the kernel's own compute queues fill pipe 0 first */

    /* The GC register base of each logical XCC, in dwords. The count is 0 unless all can be
     * trusted. */
    uint32_t gc_bases[WG_MAX_XCCS];
    size_t gc_base_count;
    bool harvest_unknown;    /* more instances look usable than the GPU has XCCs */
    int register_file_error; /* 0 if amdgpu_regs2 is there; -EPERM under lockdown */

    /* The same holds for the base of each copy engine, counted through all partitions. */
    uint32_t sdma_bases[WG_MAX_SDMA_ENGINES];
    size_t sdma_base_count;
    uint32_t sdma_slots; /* KFD's, on each engine */

    struct wg_record_partition partitions[WG_MAX_PARTITIONS];
    size_t partition_count;
};

static inline uint32_t wg_sdma_engines(const struct wg_device *device,
                                       const struct wg_record_partition *partition)
{
    uint32_t slots =
        partition->queue_slots[WG_QUEUE_SDMA] + partition->queue_slots[WG_QUEUE_SDMA_XGMI];

    return device->sdma_slots > 0 ? slots / device->sdma_slots : 0;
}
