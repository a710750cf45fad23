/* Implements --user: switches the process to another account. */
#pragma once

/* Takes a name or a number, and logs the cause of a failure. The process keeps its capabilities
 * until wg_privileges_keep_only. Call it before any thread starts. */
int wg_account_switch_to(const char *user);
