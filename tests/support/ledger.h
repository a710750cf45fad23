/* Bills each workload and partition from the scrapes, as Prometheus's increase() would, and holds
 * the bill between two figures from the simulator: what was really used, and the part of that which
 * a daemon cannot have missed. That part lies between two moments of one daemon's life at which the
 * process had been in plain sight for a while, whatever went wrong in between. */
#pragma once

#include "tests/support/rig.h"

struct wg_ledger;

/* `workload_ids` has the workload_id of each of the simulator's processes, and is borrowed. */
struct wg_ledger *wg_ledger_new(struct wg_rig *rig, const char *const *workload_ids);
void wg_ledger_free(struct wg_ledger *ledger);

/* Enters the rig's latest scrape, and fails the test if anybody has been billed too much. Call it
 * at most once a second. `calm` says that no source has been spoilt since the last call. */
void wg_ledger_enter(struct wg_ledger *ledger, bool calm);

void wg_ledger_note_restart(struct wg_ledger *ledger);

/* From then on usage may go to the workload "unknown". */
void wg_ledger_note_owners_hidden(struct wg_ledger *ledger);

/* Fails the test if anybody has been billed too little. Returns how many bills had a least amount.
 */
size_t wg_ledger_close(const struct wg_ledger *ledger);
