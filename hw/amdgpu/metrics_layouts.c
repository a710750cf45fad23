#include "hw/amdgpu/metrics_layouts.h"

/* A row has the field, its offset, its width and its count. */

static const struct wg_layout_field v1_0_to_3[] = {
    { WG_FIELD_AVERAGE_GFXCLK, 40, 2, 1 },
    { WG_FIELD_AVERAGE_SOCCLK, 42, 2, 1 },
    { WG_FIELD_AVERAGE_UCLK, 44, 2, 1 },
    { WG_FIELD_AVERAGE_VCLK, 46, 2, 1 },
    { WG_FIELD_AVERAGE_DCLK, 48, 2, 1 },
    /* The averages above stand in where a current clock is not filled in. */
    { WG_FIELD_CURRENT_GFXCLK, 54, 2, 1 },
    { WG_FIELD_CURRENT_SOCCLK, 56, 2, 1 },
    { WG_FIELD_CURRENT_UCLK, 58, 2, 1 },
    { WG_FIELD_CURRENT_VCLK, 60, 2, 1 },
    { WG_FIELD_CURRENT_DCLK, 62, 2, 1 },
    { WG_FIELD_FAN_SPEED, 72, 2, 1 },
    { WG_FIELD_NONE },
};

static const struct wg_layout_field v1_0[] = {
    { WG_FIELD_TEMPERATURE_EDGE, 16, 2, 1 },
    { WG_FIELD_TEMPERATURE_HOTSPOT, 18, 2, 1 },
    { WG_FIELD_TEMPERATURE_MEM, 20, 2, 1 },
    { WG_FIELD_TEMPERATURE_VRGFX, 22, 2, 1 },
    { WG_FIELD_TEMPERATURE_VRSOC, 24, 2, 1 },
    { WG_FIELD_TEMPERATURE_VRMEM, 26, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY, 28, 2, 1 },
    { WG_FIELD_UMC_ACTIVITY, 30, 2, 1 },
    { WG_FIELD_VCN_ACTIVITY, 32, 2, 1 },
    { WG_FIELD_SOCKET_POWER, 34, 2, 1 },
    { WG_FIELD_ENERGY, 36, 4, 1 },
    { WG_FIELD_PCIE_LINK_WIDTH, 74, 1, 1 },
    { WG_FIELD_PCIE_LINK_SPEED, 75, 1, 1 },
    { WG_FIELD_NONE },
};

static const struct wg_layout_field v1_1_to_3[] = {
    { WG_FIELD_TEMPERATURE_EDGE, 4, 2, 1 },
    { WG_FIELD_TEMPERATURE_HOTSPOT, 6, 2, 1 },
    { WG_FIELD_TEMPERATURE_MEM, 8, 2, 1 },
    { WG_FIELD_TEMPERATURE_VRGFX, 10, 2, 1 },
    { WG_FIELD_TEMPERATURE_VRSOC, 12, 2, 1 },
    { WG_FIELD_TEMPERATURE_VRMEM, 14, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY, 16, 2, 1 },
    { WG_FIELD_UMC_ACTIVITY, 18, 2, 1 },
    { WG_FIELD_VCN_ACTIVITY, 20, 2, 1 },
    { WG_FIELD_SOCKET_POWER, 22, 2, 1 },
    { WG_FIELD_ENERGY, 24, 8, 1 },
    { WG_FIELD_PCIE_LINK_WIDTH, 74, 2, 1 },
    { WG_FIELD_PCIE_LINK_SPEED, 76, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY_ACC, 80, 4, 1 },
    { WG_FIELD_MEM_ACTIVITY_ACC, 84, 4, 1 },
    { WG_FIELD_TEMPERATURE_HBM, 88, 2, 4 },
    { WG_FIELD_FIRMWARE_TIMESTAMP, 96, 8, 1 },
    { WG_FIELD_VOLTAGE_SOC, 104, 2, 1 },
    { WG_FIELD_VOLTAGE_GFX, 106, 2, 1 },
    { WG_FIELD_VOLTAGE_MEM, 108, 2, 1 },
    { WG_FIELD_INDEP_THROTTLE_STATUS, 112, 8, 1 },
    { WG_FIELD_NONE },
};

static const struct wg_layout_field v1_4[] = {
    { WG_FIELD_TEMPERATURE_HOTSPOT, 4, 2, 1 },    { WG_FIELD_TEMPERATURE_MEM, 6, 2, 1 },
    { WG_FIELD_TEMPERATURE_VRSOC, 8, 2, 1 },      { WG_FIELD_SOCKET_POWER, 10, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY, 12, 2, 1 },          { WG_FIELD_UMC_ACTIVITY, 14, 2, 1 },
    { WG_FIELD_VCN_ACTIVITY, 16, 2, 4 },          { WG_FIELD_ENERGY, 24, 8, 1 },
    { WG_FIELD_PCIE_LINK_WIDTH, 48, 2, 1 },       { WG_FIELD_PCIE_LINK_SPEED, 50, 2, 1 },
    { WG_FIELD_XGMI_LINK_WIDTH, 52, 2, 1 },       { WG_FIELD_XGMI_LINK_SPEED, 54, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY_ACC, 56, 4, 1 },      { WG_FIELD_MEM_ACTIVITY_ACC, 60, 4, 1 },
    { WG_FIELD_PCIE_RECOVERIES, 80, 8, 1 },       { WG_FIELD_PCIE_REPLAYS, 88, 8, 1 },
    { WG_FIELD_PCIE_REPLAY_ROLLOVERS, 96, 8, 1 }, { WG_FIELD_XGMI_READ_DATA, 104, 8, 8 },
    { WG_FIELD_XGMI_WRITE_DATA, 168, 8, 8 },      { WG_FIELD_FIRMWARE_TIMESTAMP, 232, 8, 1 },
    { WG_FIELD_CURRENT_GFXCLK, 240, 2, 8 },       { WG_FIELD_CURRENT_SOCCLK, 256, 2, 4 },
    { WG_FIELD_CURRENT_VCLK, 264, 2, 4 },         { WG_FIELD_CURRENT_DCLK, 272, 2, 4 },
    { WG_FIELD_CURRENT_UCLK, 280, 2, 1 },         { WG_FIELD_NONE },
};

static const struct wg_layout_field v1_5[] = {
    { WG_FIELD_TEMPERATURE_HOTSPOT, 4, 2, 1 },
    { WG_FIELD_TEMPERATURE_MEM, 6, 2, 1 },
    { WG_FIELD_TEMPERATURE_VRSOC, 8, 2, 1 },
    { WG_FIELD_SOCKET_POWER, 10, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY, 12, 2, 1 },
    { WG_FIELD_UMC_ACTIVITY, 14, 2, 1 },
    { WG_FIELD_VCN_ACTIVITY, 16, 2, 4 },
    { WG_FIELD_JPEG_ACTIVITY, 24, 2, 32 },
    { WG_FIELD_ENERGY, 88, 8, 1 },
    { WG_FIELD_PCIE_LINK_WIDTH, 112, 2, 1 },
    { WG_FIELD_PCIE_LINK_SPEED, 114, 2, 1 },
    { WG_FIELD_XGMI_LINK_WIDTH, 116, 2, 1 },
    { WG_FIELD_XGMI_LINK_SPEED, 118, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY_ACC, 120, 4, 1 },
    { WG_FIELD_MEM_ACTIVITY_ACC, 124, 4, 1 },
    { WG_FIELD_PCIE_RECOVERIES, 144, 8, 1 },
    { WG_FIELD_PCIE_REPLAYS, 152, 8, 1 },
    { WG_FIELD_PCIE_REPLAY_ROLLOVERS, 160, 8, 1 },
    { WG_FIELD_PCIE_NAKS_SENT, 168, 4, 1 },
    { WG_FIELD_PCIE_NAKS_RECEIVED, 172, 4, 1 },
    { WG_FIELD_XGMI_READ_DATA, 176, 8, 8 },
    { WG_FIELD_XGMI_WRITE_DATA, 240, 8, 8 },
    { WG_FIELD_FIRMWARE_TIMESTAMP, 304, 8, 1 },
    { WG_FIELD_CURRENT_GFXCLK, 312, 2, 8 },
    { WG_FIELD_CURRENT_SOCCLK, 328, 2, 4 },
    { WG_FIELD_CURRENT_VCLK, 336, 2, 4 },
    { WG_FIELD_CURRENT_DCLK, 344, 2, 4 },
    { WG_FIELD_CURRENT_UCLK, 352, 2, 1 },
    { WG_FIELD_NONE },
};

static const struct wg_layout_field v1_6[] = {
    { WG_FIELD_TEMPERATURE_HOTSPOT, 4, 2, 1 },
    { WG_FIELD_TEMPERATURE_MEM, 6, 2, 1 },
    { WG_FIELD_TEMPERATURE_VRSOC, 8, 2, 1 },
    { WG_FIELD_SOCKET_POWER, 10, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY, 12, 2, 1 },
    { WG_FIELD_UMC_ACTIVITY, 14, 2, 1 },
    { WG_FIELD_ENERGY, 16, 8, 1 },
    { WG_FIELD_PROCHOT_RESIDENCY, 36, 4, 1 },
    { WG_FIELD_PPT_RESIDENCY, 40, 4, 1 },
    { WG_FIELD_SOCKET_THM_RESIDENCY, 44, 4, 1 },
    { WG_FIELD_VR_THM_RESIDENCY, 48, 4, 1 },
    { WG_FIELD_HBM_THM_RESIDENCY, 52, 4, 1 },
    { WG_FIELD_PCIE_LINK_WIDTH, 60, 2, 1 },
    { WG_FIELD_PCIE_LINK_SPEED, 62, 2, 1 },
    { WG_FIELD_XGMI_LINK_WIDTH, 64, 2, 1 },
    { WG_FIELD_XGMI_LINK_SPEED, 66, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY_ACC, 68, 4, 1 },
    { WG_FIELD_MEM_ACTIVITY_ACC, 72, 4, 1 },
    { WG_FIELD_PCIE_RECOVERIES, 96, 8, 1 },
    { WG_FIELD_PCIE_REPLAYS, 104, 8, 1 },
    { WG_FIELD_PCIE_REPLAY_ROLLOVERS, 112, 8, 1 },
    { WG_FIELD_PCIE_NAKS_SENT, 120, 4, 1 },
    { WG_FIELD_PCIE_NAKS_RECEIVED, 124, 4, 1 },
    { WG_FIELD_XGMI_READ_DATA, 128, 8, 8 },
    { WG_FIELD_XGMI_WRITE_DATA, 192, 8, 8 },
    { WG_FIELD_FIRMWARE_TIMESTAMP, 256, 8, 1 },
    { WG_FIELD_CURRENT_GFXCLK, 264, 2, 8 },
    { WG_FIELD_CURRENT_SOCCLK, 280, 2, 4 },
    { WG_FIELD_CURRENT_VCLK, 288, 2, 4 },
    { WG_FIELD_CURRENT_DCLK, 296, 2, 4 },
    { WG_FIELD_CURRENT_UCLK, 304, 2, 1 },
    { WG_FIELD_NUM_PARTITION, 306, 2, 1 },
    { WG_FIELD_GFX_BUSY_INST, 312, 4, 8, .per_partition = true },
    { WG_FIELD_JPEG_ACTIVITY, 344, 2, 32, .per_partition = true },
    { WG_FIELD_VCN_ACTIVITY, 408, 2, 4, .per_partition = true },
    { WG_FIELD_GFX_BUSY_ACC, 416, 8, 8, .per_partition = true },
    { WG_FIELD_PCIE_OTHER_END_RECOVERIES, 1656, 4, 1 },
    { WG_FIELD_NONE },
};

static const struct wg_layout_field v1_7_to_8[] = {
    { WG_FIELD_TEMPERATURE_HOTSPOT, 4, 2, 1 },
    { WG_FIELD_TEMPERATURE_MEM, 6, 2, 1 },
    { WG_FIELD_TEMPERATURE_VRSOC, 8, 2, 1 },
    { WG_FIELD_SOCKET_POWER, 10, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY, 12, 2, 1 },
    { WG_FIELD_UMC_ACTIVITY, 14, 2, 1 },
    { WG_FIELD_MEM_MAX_BANDWIDTH, 16, 8, 1 },
    { WG_FIELD_ENERGY, 24, 8, 1 },
    { WG_FIELD_PROCHOT_RESIDENCY, 44, 4, 1 },
    { WG_FIELD_PPT_RESIDENCY, 48, 4, 1 },
    { WG_FIELD_SOCKET_THM_RESIDENCY, 52, 4, 1 },
    { WG_FIELD_VR_THM_RESIDENCY, 56, 4, 1 },
    { WG_FIELD_HBM_THM_RESIDENCY, 60, 4, 1 },
    { WG_FIELD_PCIE_LINK_WIDTH, 68, 2, 1 },
    { WG_FIELD_PCIE_LINK_SPEED, 70, 2, 1 },
    { WG_FIELD_XGMI_LINK_WIDTH, 72, 2, 1 },
    { WG_FIELD_XGMI_LINK_SPEED, 74, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY_ACC, 76, 4, 1 },
    { WG_FIELD_MEM_ACTIVITY_ACC, 80, 4, 1 },
    { WG_FIELD_PCIE_RECOVERIES, 104, 8, 1 },
    { WG_FIELD_PCIE_REPLAYS, 112, 8, 1 },
    { WG_FIELD_PCIE_REPLAY_ROLLOVERS, 120, 8, 1 },
    { WG_FIELD_PCIE_NAKS_SENT, 128, 4, 1 },
    { WG_FIELD_PCIE_NAKS_RECEIVED, 132, 4, 1 },
    { WG_FIELD_XGMI_READ_DATA, 136, 8, 8 },
    { WG_FIELD_XGMI_WRITE_DATA, 200, 8, 8 },
    { WG_FIELD_XGMI_LINK_STATUS, 264, 2, 8 },
    { WG_FIELD_FIRMWARE_TIMESTAMP, 288, 8, 1 },
    { WG_FIELD_CURRENT_GFXCLK, 296, 2, 8 },
    { WG_FIELD_CURRENT_SOCCLK, 312, 2, 4 },
    { WG_FIELD_CURRENT_VCLK, 320, 2, 4 },
    { WG_FIELD_CURRENT_DCLK, 328, 2, 4 },
    { WG_FIELD_CURRENT_UCLK, 336, 2, 1 },
    { WG_FIELD_NUM_PARTITION, 338, 2, 1 },
    { WG_FIELD_GFX_BUSY_INST, 344, 4, 8, .per_partition = true },
    { WG_FIELD_NONE },
};

static const struct wg_layout_field v1_7[] = {
    { WG_FIELD_JPEG_ACTIVITY, 376, 2, 32, .per_partition = true },
    { WG_FIELD_VCN_ACTIVITY, 440, 2, 4, .per_partition = true },
    { WG_FIELD_GFX_BUSY_ACC, 448, 8, 8, .per_partition = true },
    { WG_FIELD_PCIE_OTHER_END_RECOVERIES, 2200, 4, 1 },
    { WG_FIELD_NONE },
};

static const struct wg_layout_field v1_8[] = {
    { WG_FIELD_JPEG_ACTIVITY, 376, 2, 40, .per_partition = true },
    { WG_FIELD_VCN_ACTIVITY, 456, 2, 4, .per_partition = true },
    { WG_FIELD_GFX_BUSY_ACC, 464, 8, 8, .per_partition = true },
    { WG_FIELD_PCIE_OTHER_END_RECOVERIES, 3864, 4, 1 },
    { WG_FIELD_NONE },
};

static const struct wg_layout_field v2_0[] = {
    { WG_FIELD_TEMPERATURE_EDGE, 16, 2, 1 }, { WG_FIELD_TEMPERATURE_SOC, 18, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY, 40, 2, 1 },     { WG_FIELD_VCN_ACTIVITY, 42, 2, 1 },
    { WG_FIELD_SOCKET_POWER, 44, 2, 1 },     { WG_FIELD_AVERAGE_GFXCLK, 68, 2, 1 },
    { WG_FIELD_AVERAGE_SOCCLK, 70, 2, 1 },   { WG_FIELD_AVERAGE_UCLK, 72, 2, 1 },
    { WG_FIELD_AVERAGE_FCLK, 74, 2, 1 },     { WG_FIELD_AVERAGE_VCLK, 76, 2, 1 },
    { WG_FIELD_AVERAGE_DCLK, 78, 2, 1 },     { WG_FIELD_CURRENT_GFXCLK, 80, 2, 1 },
    { WG_FIELD_CURRENT_SOCCLK, 82, 2, 1 },   { WG_FIELD_CURRENT_UCLK, 84, 2, 1 },
    { WG_FIELD_CURRENT_FCLK, 86, 2, 1 },     { WG_FIELD_CURRENT_VCLK, 88, 2, 1 },
    { WG_FIELD_CURRENT_DCLK, 90, 2, 1 },     { WG_FIELD_NONE },
};

static const struct wg_layout_field v2_1_to_4[] = {
    { WG_FIELD_TEMPERATURE_EDGE, 4, 2, 1 },
    { WG_FIELD_TEMPERATURE_SOC, 6, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY, 28, 2, 1 },
    { WG_FIELD_VCN_ACTIVITY, 30, 2, 1 },
    { WG_FIELD_SOCKET_POWER, 40, 2, 1 },
    { WG_FIELD_AVERAGE_GFXCLK, 64, 2, 1 },
    { WG_FIELD_AVERAGE_SOCCLK, 66, 2, 1 },
    { WG_FIELD_AVERAGE_UCLK, 68, 2, 1 },
    { WG_FIELD_AVERAGE_FCLK, 70, 2, 1 },
    { WG_FIELD_AVERAGE_VCLK, 72, 2, 1 },
    { WG_FIELD_AVERAGE_DCLK, 74, 2, 1 },
    { WG_FIELD_CURRENT_GFXCLK, 76, 2, 1 },
    { WG_FIELD_CURRENT_SOCCLK, 78, 2, 1 },
    { WG_FIELD_CURRENT_UCLK, 80, 2, 1 },
    { WG_FIELD_CURRENT_FCLK, 82, 2, 1 },
    { WG_FIELD_CURRENT_VCLK, 84, 2, 1 },
    { WG_FIELD_CURRENT_DCLK, 86, 2, 1 },
    { WG_FIELD_INDEP_THROTTLE_STATUS, 120, 8, 1 },
    { WG_FIELD_VOLTAGE_SOC, 154, 2, 1 },
    { WG_FIELD_VOLTAGE_GFX, 156, 2, 1 },
    { WG_FIELD_NONE },
};

static const struct wg_layout_field v3_0[] = {
    { WG_FIELD_TEMPERATURE_EDGE, 4, 2, 1 },
    { WG_FIELD_TEMPERATURE_SOC, 6, 2, 1 },
    { WG_FIELD_TEMPERATURE_SKIN, 40, 2, 1 },
    { WG_FIELD_GFX_ACTIVITY, 42, 2, 1 },
    { WG_FIELD_VCN_ACTIVITY, 44, 2, 1 },
    { WG_FIELD_SOCKET_POWER, 112, 4, 1 },
    { WG_FIELD_AVERAGE_GFXCLK, 174, 2, 1 },
    { WG_FIELD_AVERAGE_SOCCLK, 176, 2, 1 },
    { WG_FIELD_AVERAGE_FCLK, 182, 2, 1 },
    { WG_FIELD_AVERAGE_VCLK, 184, 2, 1 },
    { WG_FIELD_AVERAGE_UCLK, 186, 2, 1 },
    { WG_FIELD_APU_PROCHOT_RESIDENCY, 228, 4, 1 },
    { WG_FIELD_APU_SPL_RESIDENCY, 232, 4, 1 },
    { WG_FIELD_APU_FPPT_RESIDENCY, 236, 4, 1 },
    { WG_FIELD_APU_SPPT_RESIDENCY, 240, 4, 1 },
    { WG_FIELD_APU_THM_CORE_RESIDENCY, 244, 4, 1 },
    { WG_FIELD_APU_THM_GFX_RESIDENCY, 248, 4, 1 },
    { WG_FIELD_APU_THM_SOC_RESIDENCY, 252, 4, 1 },
    { WG_FIELD_NONE },
};

static const struct wg_layout_field xcp_v1_0[] = {
    { WG_FIELD_CURRENT_GFXCLK, 4, 2, 8 },  { WG_FIELD_CURRENT_SOCCLK, 20, 2, 4 },
    { WG_FIELD_CURRENT_VCLK, 28, 2, 4 },   { WG_FIELD_CURRENT_DCLK, 36, 2, 4 },
    { WG_FIELD_CURRENT_UCLK, 44, 2, 1 },   { WG_FIELD_GFX_BUSY_INST, 48, 4, 8 },
    { WG_FIELD_JPEG_ACTIVITY, 80, 2, 40 }, { WG_FIELD_VCN_ACTIVITY, 160, 2, 4 },
    { WG_FIELD_GFX_BUSY_ACC, 168, 8, 8 },  { WG_FIELD_NONE },
};

static const struct wg_layout layouts[] = {
    { WG_METRICS_GPU, 1, 0, 80, v1_0, v1_0_to_3 },
    { WG_METRICS_GPU, 1, 1, 96, v1_1_to_3, v1_0_to_3 },
    { WG_METRICS_GPU, 1, 2, 104, v1_1_to_3, v1_0_to_3 },
    { WG_METRICS_GPU, 1, 3, 120, v1_1_to_3, v1_0_to_3 },
    { WG_METRICS_GPU, 1, 4, 288, v1_4 },
    { WG_METRICS_GPU, 1, 5, 360, v1_5 },
    { WG_METRICS_GPU, 1, 6, 1664, v1_6, .partition_stride = 168 },
    { WG_METRICS_GPU, 1, 7, 2208, v1_7, v1_7_to_8, .partition_stride = 232 },
    { WG_METRICS_GPU, 1, 8, 3872, v1_8, v1_7_to_8, .partition_stride = 440 },
    { WG_METRICS_GPU, 1, 9 },
    { WG_METRICS_GPU, 2, 0, 120, v2_0 },
    { WG_METRICS_GPU, 2, 1, 120, v2_1_to_4 },
    { WG_METRICS_GPU, 2, 2, 128, v2_1_to_4 },
    { WG_METRICS_GPU, 2, 3, 152, v2_1_to_4 },
    { WG_METRICS_GPU, 2, 4, 168, v2_1_to_4 },
    { WG_METRICS_GPU, 3, 0, 264, v3_0 },
    { WG_METRICS_XCP, 1, 0, 488, xcp_v1_0 },
    { WG_METRICS_XCP, 1, 1 },
};

enum unit {
    UNIT_NONE = 0,
    UNIT_MEGAHERTZ = 1,
    UNIT_CELSIUS = 2,
    UNIT_WATTS = 3,
    UNIT_TEN_NANOSECONDS = 5,
    UNIT_GIGATRANSFERS = 6,
    UNIT_TENTH_GIGATRANSFERS = 7,
    UNIT_GIGABYTES_PER_SECOND = 8,
    UNIT_KILOBYTES = 9,
    UNIT_PERCENT = 10,
};

/* By attribute id. */
static const struct {
    uint8_t field;
    uint8_t unit;
    bool was_percent; /* older drivers tag the same values as percent */
} attributes[] = {
    [0] = { WG_FIELD_TEMPERATURE_HOTSPOT, UNIT_CELSIUS },
    [1] = { WG_FIELD_TEMPERATURE_MEM, UNIT_CELSIUS },
    [2] = { WG_FIELD_TEMPERATURE_VRSOC, UNIT_CELSIUS },
    [3] = { WG_FIELD_SOCKET_POWER, UNIT_WATTS },
    [4] = { WG_FIELD_GFX_ACTIVITY, UNIT_PERCENT },
    [5] = { WG_FIELD_UMC_ACTIVITY, UNIT_PERCENT },
    [6] = { WG_FIELD_MEM_MAX_BANDWIDTH, UNIT_GIGABYTES_PER_SECOND },
    [7] = { WG_FIELD_ENERGY, UNIT_NONE },
    [10] = { WG_FIELD_PROCHOT_RESIDENCY, UNIT_NONE },
    [11] = { WG_FIELD_PPT_RESIDENCY, UNIT_NONE },
    [12] = { WG_FIELD_SOCKET_THM_RESIDENCY, UNIT_NONE },
    [13] = { WG_FIELD_VR_THM_RESIDENCY, UNIT_NONE },
    [14] = { WG_FIELD_HBM_THM_RESIDENCY, UNIT_NONE },
    [16] = { WG_FIELD_PCIE_LINK_WIDTH, UNIT_NONE },
    [17] = { WG_FIELD_PCIE_LINK_SPEED, UNIT_TENTH_GIGATRANSFERS },
    [18] = { WG_FIELD_XGMI_LINK_WIDTH, UNIT_NONE },
    [19] = { WG_FIELD_XGMI_LINK_SPEED, UNIT_GIGATRANSFERS },
    [20] = { WG_FIELD_GFX_ACTIVITY_ACC, UNIT_NONE, true },
    [21] = { WG_FIELD_MEM_ACTIVITY_ACC, UNIT_NONE, true },
    [24] = { WG_FIELD_PCIE_RECOVERIES, UNIT_NONE },
    [25] = { WG_FIELD_PCIE_REPLAYS, UNIT_NONE },
    [26] = { WG_FIELD_PCIE_REPLAY_ROLLOVERS, UNIT_NONE },
    [27] = { WG_FIELD_PCIE_NAKS_SENT, UNIT_NONE },
    [28] = { WG_FIELD_PCIE_NAKS_RECEIVED, UNIT_NONE },
    [29] = { WG_FIELD_XGMI_READ_DATA, UNIT_KILOBYTES },
    [30] = { WG_FIELD_XGMI_WRITE_DATA, UNIT_KILOBYTES },
    [31] = { WG_FIELD_XGMI_LINK_STATUS, UNIT_NONE },
    [32] = { WG_FIELD_FIRMWARE_TIMESTAMP, UNIT_TEN_NANOSECONDS },
    [33] = { WG_FIELD_CURRENT_GFXCLK, UNIT_MEGAHERTZ },
    [34] = { WG_FIELD_CURRENT_SOCCLK, UNIT_MEGAHERTZ },
    [35] = { WG_FIELD_CURRENT_VCLK, UNIT_MEGAHERTZ },
    [36] = { WG_FIELD_CURRENT_DCLK, UNIT_MEGAHERTZ },
    [37] = { WG_FIELD_CURRENT_UCLK, UNIT_MEGAHERTZ },
    [39] = { WG_FIELD_PCIE_OTHER_END_RECOVERIES, UNIT_NONE },
    [40] = { WG_FIELD_GFX_BUSY_INST, UNIT_PERCENT },
    [41] = { WG_FIELD_JPEG_ACTIVITY, UNIT_PERCENT },
    [42] = { WG_FIELD_VCN_ACTIVITY, UNIT_PERCENT },
    [43] = { WG_FIELD_GFX_BUSY_ACC, UNIT_NONE, true },
    [48] = { WG_FIELD_TEMPERATURE_HBM, UNIT_CELSIUS },
};

const struct wg_layout *wg_layout_find(enum wg_metrics_file file, uint8_t format, uint8_t content)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(layouts); i++) {
        const struct wg_layout *layout = &layouts[i];

        if (layout->file == file && layout->format == format && layout->content == content)
            return layout;
    }
    return NULL;
}

enum wg_field wg_layout_attribute(unsigned id, unsigned unit)
{
    if (id >= WG_ARRAY_LEN(attributes))
        return WG_FIELD_NONE;

    bool same = attributes[id].unit == unit || (attributes[id].was_percent && unit == UNIT_PERCENT);
    return same ? attributes[id].field : WG_FIELD_NONE;
}
