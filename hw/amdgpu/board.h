/* Reads a board's names, serial number, firmware versions and partition modes. */
#pragma once

#include "hw/amdgpu/attribute.h"
#include "hw/kfd/node.h"

#define WG_FIRMWARE_COUNT 26

/* A field that the driver does not offer is empty or 0. */
struct wg_board {
    struct wg_record_identity identity;
    char part_number[48];
    char xgmi_hive[24];
    char xgmi_position[8];
    uint32_t firmware[WG_FIRMWARE_COUNT];
};

const char *wg_firmware_component(size_t index);

/* Reads the names and versions, and touches no hardware. A failure is noted in `poll`, and the
 * field keeps its old value. */
void wg_board_read(struct wg_board *board, struct wg_poll *poll, const struct wg_device *device);

/* Call neither during a reset. wg_board_read_modes returns whether the GPU has partition modes. */
void wg_board_read_unique_id(struct wg_board *board, struct wg_poll *poll, const char *directory);
bool wg_board_read_modes(struct wg_board *board, struct wg_poll *poll, const char *directory);

/* Returns how many partitions a compute mode makes of `xccs`, or 0 if that is unknown. */
unsigned wg_partitions_of_mode(const char *mode, unsigned xccs);
