/* Checks again what the view says of processes, just before a read or a claim that depends on it.
 * It keeps no state. */
#pragma once

#include "collectors/view.h"
#include "wavegauge/io.h"

/* Returns whether a live process still bars the repartition of every GPU that has partition modes.
 */
bool wg_recheck_holders(struct wg_io *io, const struct wg_view *view);

/* Returns whether no process has made a queue since the scan, where that could make mqds overrun.
 */
bool wg_recheck_no_new_queues(struct wg_io *io, const struct wg_view *view);

/* Returns whether the process lives, and has as many queues as the scan found. */
bool wg_recheck_context(struct wg_io *io, const struct wg_view *view,
                        const struct wg_view_context *kfd_context);
