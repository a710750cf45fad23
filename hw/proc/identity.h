/* Who a process is and which workload it belongs to. */
#pragma once

#include "wavegauge/io.h"
#include "wavegauge/records.h"

/* Fills in what proc/PID tells: name, start time, user, workload and pod name. What cannot be read
 * stays unknown, so this always gives a usable record. Reads nothing that a GPU can block. */
void wg_identity_read(struct wg_io *io, uint32_t pid, struct wg_record_process *ret);

/* The same without the name and the start time, whose file blocks while the process is in exec. */
void wg_identity_read_workload(struct wg_io *io, uint32_t pid, struct wg_record_process *ret);
