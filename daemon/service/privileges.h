/* Drops privileges. Capabilities belong to threads, so call these before any thread starts. */
#pragma once

#include <linux/capability.h>

#include "daemon/store/store.h"

#define WG_CAPABILITY(number) (UINT64_C(1) << (number))

/* Implements --user, which is a name or a number, and logs the cause of a failure. The process
 * keeps its capabilities. If the store has a directory, the user is given that first. */
int wg_privileges_change_user(const char *user, struct wg_store_options *store);

/* Drops for good every capability that is not in the mask, and bars gaining any through exec. */
int wg_privileges_keep_only(uint64_t capabilities);

/* Narrows CAP_SYS_PTRACE to reading, because a privileged pod has no filter of its own that would.
 * From now on, the calls that attach to a process, write its memory or take its descriptors fail
 * with EPERM. Call it after wg_privileges_keep_only, and before any thread starts. */
int wg_become_read_only_tracer(void);
