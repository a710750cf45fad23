/* Says what the model shows of one pair at one moment. These functions borrow their arguments and
 * remember nothing. Any text that they return is constant. */
#pragma once

#include "daemon/model/entities.h"

/* The sum of the counters that grow only when packets, copies or engine time advance. */
double wg_progress_total(const struct wg_partition_workload *pair);

/* Whether the pair has work on the GPU: a backlog, or waves. */
bool wg_has_work(const struct wg_partition_workload *pair);

/* Whether every source that could show work of the pair was read, and shows none. */
bool wg_shows_no_work(const struct wg_model *model, const struct wg_partition_workload *pair);

/* For how long the pair must show no work before it is idle. */
double wg_longest_pause_seconds(const struct wg_model *model,
                                const struct wg_partition_workload *pair);

/* Work that stands still is also what one long kernel looks like. Returns the words for a second
 * sign that tells a hang from that, or NULL. */
const char *wg_find_hang_sign(const struct wg_model *model,
                              const struct wg_partition_workload *pair);

/* Whether the pair has waves and its partition to itself, and the GPU's memory is clearly in use.
 */
bool wg_moves_memory(const struct wg_partition_workload *pair);

/* Whether the pair's progress cannot be read, and its GPU is fully busy as with a kernel that only
 * spins. A stream of tiny kernels can look so too. */
bool wg_is_spinning_unseen(const struct wg_partition_workload *pair);
