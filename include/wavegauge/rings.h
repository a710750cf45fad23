/* The memory that the sampler and the server share, with one ring for each sampler thread. Whoever
 * maps it frees it after both have ended. */
#pragma once

#include "wavegauge/base.h"

struct wg_rings;

/* Maps the rings so that they survive a fork. Pages that are never used cost nothing. */
int wg_rings_new(struct wg_rings **ret);

/* Accepts NULL. */
void wg_rings_free(struct wg_rings *rings);
