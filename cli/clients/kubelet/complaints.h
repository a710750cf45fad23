/* Logs warnings about what is retried. Each is logged once, and again only after ten minutes
 * without it. The struct starts zeroed, and belongs to one thread. */
#pragma once

#include "wavegauge/base.h"

struct wg_complaints {
    struct {
        uint64_t hash;
        uint64_t until_ns;
    } recent[128]; /* while it is full, nothing new is logged */
};

/* Returns true if the warning was logged. */
bool wg_complain(struct wg_complaints *complaints, const char *format, ...) WG_PRINTF(2, 3);
