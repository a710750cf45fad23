/* Drops privileges. Capabilities belong to threads, so call these before any thread starts. */
#pragma once

#include <linux/capability.h>
#include <sys/types.h>

#include "wavegauge/base.h"

#define WG_CAPABILITY(number) (UINT64_C(1) << (number))

/* Changes the user permanently, but keeps the capabilities, which setuid would clear. */
int wg_privileges_change_user(uid_t user);

/* Drops for good every capability that is not in the mask, and bars gaining any through exec. */
int wg_privileges_keep_only(uint64_t capabilities);
