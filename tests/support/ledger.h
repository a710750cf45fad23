/* Adds up each workload's and partition's usage from the scrapes, as Prometheus's increase() would.
 * The sum, its bill, must lie between two figures from the simulator: what was really used, and
 * what a daemon cannot have missed. The latter is the usage between two moments of one daemon's
 * life at which the process had been readable for a while, whatever failed in between. */
#pragma once

#include "tests/support/rig.h"

struct wg_ledger;

/* `workload_ids` has the workload_id of each of the simulator's processes, and is borrowed. */
struct wg_ledger *wg_ledger_new(struct wg_rig *rig, const char *const *workload_ids);
void wg_ledger_free(struct wg_ledger *ledger);

/* Enters the rig's latest scrape, and fails the test if any bill is too high. Call it at most once
 * a second. `calm` says that no source has had a fault since the last call. */
void wg_ledger_enter(struct wg_ledger *ledger, bool calm);

void wg_ledger_note_restart(struct wg_ledger *ledger);

/* From then on usage may go to the workload "unknown". */
void wg_ledger_note_owners_hidden(struct wg_ledger *ledger);

/* Fails the test if anybody has been billed too little. Returns how many bills had a least amount.
 */
size_t wg_ledger_close(const struct wg_ledger *ledger);
