/* Warnings about what is retried: each is logged once, and again only after ten minutes without it.
 * All zeroes is a fresh one. It belongs to one thread. */
#pragma once

#include "wavegauge/base.h"

struct wg_complaints {
    struct {
        uint64_t hash;
        uint64_t until_ns;
    } recent[128]; /* while it is full, nothing new is logged */
};

/* True if it was logged. */
bool wg_complain(struct wg_complaints *complaints, const char *format, ...) WG_PRINTF(2, 3);
