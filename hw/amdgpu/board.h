/* What a board says of itself. */
#pragma once

#include "hw/amdgpu/attribute.h"
#include "hw/kfd/node.h"

#define WG_FIRMWARE_COUNT 26

/* What the GPU does not tell is empty or 0. */
struct wg_board {
    struct wg_record_identity identity;
    char part_number[48];
    char xgmi_hive[24];
    char xgmi_position[8];
    uint32_t firmware[WG_FIRMWARE_COUNT];
};

const char *wg_firmware_component(size_t index);

/* Names and versions, all from driver memory. A failure goes to `poll`, and keeps the old value. */
void wg_board_read(struct wg_board *board, struct wg_poll *poll, const struct wg_device *device);

/* Neither may be read during a reset. The second returns whether the GPU has partition modes. */
void wg_board_read_unique_id(struct wg_board *board, struct wg_poll *poll, const char *directory);
bool wg_board_read_modes(struct wg_board *board, struct wg_poll *poll, const char *directory);

/* How many partitions a compute mode makes of `xccs`. 0 if unknown. */
unsigned wg_partitions_of_mode(const char *mode, unsigned xccs);
