/* Shows a directory of this machine at some place in a back end's tree, like a bind mount. */
#pragma once

#include "wavegauge/io.h"

/* Replaces `*io` with a back end that owns the old one. Borrows both strings. The directory is
 * looked up anew at each use, so it may come and go. */
int wg_io_graft(struct wg_io **io, const char *place, const char *directory);
