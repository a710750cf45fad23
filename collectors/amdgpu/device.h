/* The tasks that read an AMD GPU's everyday telemetry, and what they share. */
#pragma once

#include "collectors/task.h"
#include "hw/amdgpu/attribute.h"

/* `ras` serves PCIe replays from this file, unless the chip has WG_QUIRK_REPLAYS_IN_TABLE.
 * `sensors` serves them from the table if it has, or if the file does not exist. */
#define WG_REPLAY_FILE "pcie_replay_count"

struct wg_poll wg_device_begin(const struct wg_context *context);

/* Gives the run its cause: the poll's failure, or else "not offered" if it has no record. */
void wg_device_end(struct wg_context *context, const struct wg_poll *poll);

/* A reading whose value is a count. WG_UNKNOWN adds nothing. */
void wg_device_add_count(struct wg_context *context, enum wg_reading reading, uint64_t count,
                         const char *first, const char *second);

/* The same for a count of errors, which is left out from 32 bits of ones upwards. */
void wg_device_add_errors(struct wg_context *context, enum wg_reading reading, uint64_t count,
                          const char *first, const char *second);
