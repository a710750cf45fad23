/* A back end on which every kind of source fails again and again, and recovers in between.
 *
 * Faults happen only while the working directory has a file called "faults".
 * A kind is a file's name without its numbers, or a call that takes no file. Each fault is logged
 * as "fault: KIND". Each handle holds a real descriptor named after its path, so that a leak shows
 * in /proc. */
#pragma once

#include "wavegauge/io.h"

/* Takes over `inner` on success. */
int wg_ailing_io_new(struct wg_io *inner, struct wg_io **ret);
