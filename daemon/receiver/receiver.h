/* The receiving end of the rings: it feeds the model, and runs the stages after it in order. It
 * owns them all, and is for one thread. */
#pragma once

#include "daemon/export/output.h"
#include "daemon/model/model.h"
#include "wavegauge/config.h"
#include "wavegauge/io.h"
#include "wavegauge/rings.h"

struct wg_receiver;

/* Borrows all three. A poll uses only the clocks of `io`. */
int wg_receiver_new(struct wg_io *io, const struct wg_config *config, struct wg_rings *rings,
                    struct wg_receiver **ret);

/* Reads what tells this boot and this machine from others, which may need a capability. */
struct wg_machine wg_receiver_read_machine(struct wg_receiver *receiver);

/* Returns the store, which has no disk unless the caller opens it before the first poll. */
struct wg_store *wg_receiver_store(const struct wg_receiver *receiver);

/* Accepts NULL. */
void wg_receiver_free(struct wg_receiver *receiver);

/* Takes in the runs that wait and drops what has gone stale. Call it every few seconds, and before
 * each reply. The output is the receiver's, and stays as it is until the next call. */
const struct wg_output *wg_receiver_poll(struct wg_receiver *receiver);

/* Logs the reports that have not been logged yet. Call it when the daemon stops. Accepts NULL. */
void wg_receiver_finish(struct wg_receiver *receiver);

/* Call this for a command that serves once. No earlier sums can have been served, so these include
 * what was used before its start. */
void wg_receiver_set_one_shot(struct wg_receiver *receiver);
