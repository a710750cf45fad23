/* Finds the fields of the binary tables gpu_metrics and xcp_metrics. The callers convert the units.
 */
#pragma once

#include "wavegauge/span.h"

/* The fields that we use. One may have several names in the driver's structs. */
enum wg_field {
    WG_FIELD_NONE,

    WG_FIELD_TEMPERATURE_EDGE,
    WG_FIELD_TEMPERATURE_HOTSPOT,
    WG_FIELD_TEMPERATURE_MEM,
    WG_FIELD_TEMPERATURE_VRGFX,
    WG_FIELD_TEMPERATURE_VRSOC,
    WG_FIELD_TEMPERATURE_VRMEM,
    WG_FIELD_TEMPERATURE_SOC,
    WG_FIELD_TEMPERATURE_SKIN,
    WG_FIELD_TEMPERATURE_HBM,

    WG_FIELD_GFX_ACTIVITY,
    WG_FIELD_UMC_ACTIVITY,
    WG_FIELD_VCN_ACTIVITY,
    WG_FIELD_JPEG_ACTIVITY,
    WG_FIELD_GFX_ACTIVITY_ACC,
    WG_FIELD_MEM_ACTIVITY_ACC,
    WG_FIELD_GFX_BUSY_INST,
    WG_FIELD_GFX_BUSY_ACC,
    WG_FIELD_MEM_MAX_BANDWIDTH,

    WG_FIELD_SOCKET_POWER,
    WG_FIELD_ENERGY,
    WG_FIELD_VOLTAGE_GFX,
    WG_FIELD_VOLTAGE_SOC,
    WG_FIELD_VOLTAGE_MEM,
    WG_FIELD_FAN_SPEED,

    WG_FIELD_CURRENT_GFXCLK,
    WG_FIELD_CURRENT_SOCCLK,
    WG_FIELD_CURRENT_UCLK,
    WG_FIELD_CURRENT_FCLK,
    WG_FIELD_CURRENT_VCLK,
    WG_FIELD_CURRENT_DCLK,
    WG_FIELD_AVERAGE_GFXCLK,
    WG_FIELD_AVERAGE_SOCCLK,
    WG_FIELD_AVERAGE_UCLK,
    WG_FIELD_AVERAGE_FCLK,
    WG_FIELD_AVERAGE_VCLK,
    WG_FIELD_AVERAGE_DCLK,

    WG_FIELD_INDEP_THROTTLE_STATUS,
    WG_FIELD_PROCHOT_RESIDENCY,
    WG_FIELD_PPT_RESIDENCY,
    WG_FIELD_SOCKET_THM_RESIDENCY,
    WG_FIELD_VR_THM_RESIDENCY,
    WG_FIELD_HBM_THM_RESIDENCY,
    WG_FIELD_APU_PROCHOT_RESIDENCY,
    WG_FIELD_APU_SPL_RESIDENCY,
    WG_FIELD_APU_FPPT_RESIDENCY,
    WG_FIELD_APU_SPPT_RESIDENCY,
    WG_FIELD_APU_THM_CORE_RESIDENCY,
    WG_FIELD_APU_THM_GFX_RESIDENCY,
    WG_FIELD_APU_THM_SOC_RESIDENCY,

    WG_FIELD_PCIE_LINK_WIDTH,
    WG_FIELD_PCIE_LINK_SPEED,
    WG_FIELD_PCIE_RECOVERIES,
    WG_FIELD_PCIE_OTHER_END_RECOVERIES,
    WG_FIELD_PCIE_REPLAYS,
    WG_FIELD_PCIE_REPLAY_ROLLOVERS,
    WG_FIELD_PCIE_NAKS_SENT,
    WG_FIELD_PCIE_NAKS_RECEIVED,

    WG_FIELD_XGMI_LINK_WIDTH,
    WG_FIELD_XGMI_LINK_SPEED,
    WG_FIELD_XGMI_LINK_STATUS,
    WG_FIELD_XGMI_READ_DATA,
    WG_FIELD_XGMI_WRITE_DATA,

    WG_FIELD_FIRMWARE_TIMESTAMP,
    WG_FIELD_NUM_PARTITION,
    WG_FIELD_COUNT,
};

/* The two files use the same version numbers for different layouts. */
enum wg_metrics_file {
    WG_METRICS_GPU,
    WG_METRICS_XCP,
};

struct wg_metrics_place {
    uint16_t offset;
    uint16_t count;     /* 0 if the table lacks the field */
    uint16_t per_group; /* values that lie together; the next partition's are a stride further */
    uint8_t width;
    bool is_signed;
};

/* Borrows the bytes that it was opened on. All zeroes is a table without fields. */
struct wg_metrics {
    const char *bytes;
    uint8_t format;
    uint8_t content;
    uint16_t stride;
    struct wg_metrics_place places[WG_FIELD_COUNT];
};

/* Returns 0, -EPROTONOSUPPORT for an unknown version, or -EBADMSG for a table that is short or
 * disagrees with its version. */
int wg_metrics_open(enum wg_metrics_file file, struct wg_span bytes, struct wg_metrics *ret);

/* Says, with the version, why wg_metrics_open gave `error`. */
void wg_metrics_describe_refusal(struct wg_span bytes, int error, char *ret, size_t size);

/* Arrays that a table keeps for each partition count as one, in the partitions' order. */
static inline size_t wg_metrics_count(const struct wg_metrics *table, enum wg_field field)
{
    return table->places[field].count;
}

/* Returns WG_UNKNOWN past the end, and for a value that is negative or all ones at its own width.
 */
uint64_t wg_metrics_get(const struct wg_metrics *table, enum wg_field field, size_t index);
