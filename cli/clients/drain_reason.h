/* The line with which a scheduler drained a node. The scheduler keeps it through restarts and
 * reboots, so it is the record of which GPUs the node had. Any text may be read as one. */
#pragma once

#include "wavegauge/buffer.h"
#include "wavegauge/span.h"

/* Ends the line with the number of GPUs that the node should have. */
void wg_drain_reason_add_count(struct wg_buffer *line, size_t gpus);

/* Returns that number, or 0 if the line has none. */
size_t wg_drain_reason_count(const char *reason);

/* Takes the next PCI address with which a finding's summary begins. False when none is left. */
bool wg_drain_reason_next_gpu(struct wg_span *rest, char ret[WG_PCI_SIZE]);
