/* What AMD's runtime keeps in a process's memory. The offsets were seen with ROCr 6.3 and 6.4. */
#pragma once

#include "wavegauge/base.h"

/* The head of amd_queue_t, which has a page of its own. */
struct wg_amd_queue {
    uint32_t type, features;
    uint64_t ring;
    uint64_t doorbell_signal;
    uint32_t ring_packets, unused1;
    uint64_t id;
    uint64_t unused2[2];
    uint64_t write_index;
    uint64_t unused3[8];
    uint64_t read_index;
    uint32_t read_index_offset, unused4;
};

#define WG_AMD_READ_INDEX_OFFSET 0x80
_Static_assert(offsetof(struct wg_amd_queue, write_index) == 0x38, "amd_queue_t");
_Static_assert(offsetof(struct wg_amd_queue, read_index) == WG_AMD_READ_INDEX_OFFSET, "");

/* amd_signal_t, with the runtime's private part after it. */
struct wg_amd_signal {
    int64_t kind;
    uint64_t value; /* in a doorbell signal, the doorbell's address */
    uint64_t unused1[4];
    uint64_t queue; /* only in a doorbell signal */
    uint64_t unused2[3];
    uint64_t mark; /* WG_AMD_SIGNAL_MARK, which stays when the signal is freed */
    uint64_t unused3[5];
};

#define WG_AMD_DOORBELL_SIGNAL (-1)
#define WG_AMD_LEGACY_DOORBELL_SIGNAL (-2)
#define WG_AMD_SIGNAL_MARK UINT64_C(0x71fcca6a3d5d5276)
_Static_assert(sizeof(struct wg_amd_signal) == 128, "SharedSignal");

/* The offset of a mapping of /dev/kfd holds its kind and its node. No file is that large. */
#define WG_KFD_DOORBELL_MAPPING 3
#define WG_KFD_MAPPING_KIND_SHIFT 62
#define WG_KFD_MAPPING_GPU_ID_SHIFT 46

enum wg_aql_packet_type {
    WG_AQL_VENDOR = 0,
    WG_AQL_INVALID = 1,
    WG_AQL_DISPATCH = 2,
    WG_AQL_BARRIER_AND = 3,
    WG_AQL_BARRIER_OR = 5,
};

#define WG_AQL_BARRIER_VALUE_FORMAT 2

struct wg_aql_packet {
    uint8_t type, flags;
    uint8_t vendor_format, unused;
    uint16_t workgroup_x, workgroup_y; /* both 0 in a barrier */
    union {
        struct {
            uint16_t workgroup_z, unused;
            uint32_t grid[3];
            uint32_t segment_bytes[2];
            uint64_t kernel;
            uint64_t arguments; /* never followed */
        } dispatch;
        struct {
            uint64_t signal;
            int64_t value, mask;
            uint32_t condition; /* equal, unequal, less, or not less */
        } barrier_value;
        uint64_t dependencies[5];
    };
    uint64_t reserved;
    uint64_t completion_signal;
};

_Static_assert(sizeof(struct wg_aql_packet) == 64, "an AQL packet");
