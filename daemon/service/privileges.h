/* Giving up privileges. Capabilities belong to threads, so call before any thread starts. */
#pragma once

#include <linux/capability.h>
#include <sys/types.h>

#include "wavegauge/base.h"

#define WG_CAPABILITY(number) (UINT64_C(1) << (number))

/* Changes the user for good, and keeps the capabilities, which that would otherwise cost. */
int wg_privileges_carry_to(uid_t user);

/* Drops for good every capability that is not in the mask, and bars gaining any through exec. */
int wg_privileges_keep_only(uint64_t capabilities);
