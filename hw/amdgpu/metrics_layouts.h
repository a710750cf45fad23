/* The layouts that metrics.c decodes by. Offsets are those of x86-64, from the structs in the
 * driver's kgd_pp_interface.h. */
#pragma once

#include "hw/amdgpu/metrics.h"

struct wg_layout_field {
    enum wg_field field; /* WG_FIELD_NONE ends a list */
    uint16_t offset;
    uint8_t width;
    uint8_t count;
    bool per_partition; /* in xcp_stats[]; the offset is that of partition 0 */
};

struct wg_layout {
    enum wg_metrics_file file;
    uint8_t format;
    uint8_t content;
    uint16_t size;

    /* Versions that only append share a list, and each ends at its own `size`. It is NULL for a
     * table that describes itself. */
    const struct wg_layout_field *fields;
    const struct wg_layout_field *common; /* further fields that a neighbouring version has too */
    uint16_t partition_stride;
};

/* Returns NULL for an unknown version. */
const struct wg_layout *wg_layout_find(enum wg_metrics_file file, uint8_t format, uint8_t content);

/* Returns the field of a self-describing record, or WG_FIELD_NONE if we do not use the attribute or
 * do not know its unit. */
enum wg_field wg_layout_attribute(unsigned id, unsigned unit);
