/* Implements --user: switches the process to another account. */
#pragma once

#include "daemon/store/store.h"

/* Takes a name or a number, and logs the cause of a failure. The process keeps its capabilities
 * until wg_privileges_keep_only. Call it before any thread starts. If the store has a directory,
 * the user is given that first. */
int wg_account_switch_to(const char *user, struct wg_store_options *store);
