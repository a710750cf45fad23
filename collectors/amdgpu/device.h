/* The helpers of the tasks that read an AMD GPU's sensors, memory and errors. They keep no state.
 */
#pragma once

#include "collectors/task.h"
#include "hw/amdgpu/attribute.h"

/* The ras collector serves PCIe replays from this file. If the chip has WG_QUIRK_REPLAYS_IN_TABLE
 * or lacks the file, the sensors serve them from the table. */
#define WG_REPLAY_FILE "pcie_replay_count"

struct wg_poll wg_device_begin(const struct wg_context *context);

/* Gives the run its cause: the poll's failure, or else "not offered" if it has no record. */
void wg_device_end(struct wg_context *context, const struct wg_poll *poll);

/* Adds a reading whose value is a count. WG_UNKNOWN adds nothing. */
void wg_device_add_count(struct wg_context *context, enum wg_reading reading, uint64_t count,
                         const char *first, const char *second);

/* Does the same for a count of errors, but leaves out UINT32_MAX and above. */
void wg_device_add_errors(struct wg_context *context, enum wg_reading reading, uint64_t count,
                          const char *first, const char *second);
