/* Reads KFD's topology into the caller's devices: the partitions of each GPU, their budgets and
 * their scheduler. */
#pragma once

#include "hw/kfd/node.h"
#include "wavegauge/failure.h"
#include "wavegauge/io.h"
#include "wavegauge/records.h"
#include "wavegauge/span.h"

#define WG_KFD_TOPOLOGY "sys/class/kfd/kfd/topology"

/* The properties of a node that we use. Those that a file lacks are WG_UNKNOWN. */
struct wg_kfd_properties {
    uint64_t simd_count, simd_per_cu, max_waves_per_simd;
    uint64_t array_count, simd_arrays_per_engine, num_xcc;
    uint64_t gfx_target_version, domain, location_id, drm_render_minor;
    uint64_t num_cp_queues, num_sdma_engines, num_sdma_xgmi_engines, num_sdma_queues_per_engine;
};

/* Returns -EBADMSG if the text is cut short, or describes a GPU without saying where it is. */
int wg_kfd_parse_properties(struct wg_span text, struct wg_kfd_properties *ret);

/* Parses a memory bank's properties. Returns its size if it is VRAM and well formed, or else 0. */
uint64_t wg_kfd_parse_vram_size(struct wg_span text);

/* Gives each node to its device. Returns 0, -EAGAIN while the driver is still building a node, or
 * the error of a node that could not be read. A machine without KFD has no nodes, which is no
 * error. */
int wg_kfd_read_topology(struct wg_io *io, struct wg_device *devices, size_t device_count,
                         struct wg_failure *failure);

/* Sets the scheduler, VMIDs and isolation of a device's partitions from the driver's settings.
 * `family` is the content of a node's name file. */
void wg_kfd_read_scheduling(struct wg_io *io, struct wg_device *device, const char *family,
                            struct wg_failure *failure);
