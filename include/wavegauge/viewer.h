/* The user for whom a reply is written. Such a reply names only that user's own processes and jobs.
 * Wherever a function takes a viewer, NULL stands for a client who may see everything. */
#pragma once

#include "wavegauge/records.h"

struct wg_viewer {
    uint32_t uid; /* WG_NO_UID for an anonymous client, who owns nothing */
};

static inline bool wg_viewer_sees(const struct wg_viewer *viewer, uint32_t owner)
{
    return !viewer || (owner != WG_NO_UID && owner == viewer->uid);
}
