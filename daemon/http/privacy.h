/* Finds out whether the site hides one user's jobs from the others, so that we can do the same. */
#pragma once

#include "wavegauge/base.h"

/* Returns the reason why jobs are private, or NULL if ps and squeue show them to every user.
 * `root` and `allocations` are the values of --path.rootfs and --path.allocations, or NULL. */
const char *wg_privacy_reason(const char *root, const char *allocations);
