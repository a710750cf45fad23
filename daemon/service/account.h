/* The user that the daemon turns into. */
#pragma once

/* Takes a name or a number, and logs the cause of a failure. The process keeps its capabilities,
 * for wg_privileges_keep_only to take. Call it before any thread starts. */
int wg_account_become(const char *user);
