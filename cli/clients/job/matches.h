/* Finds the known ids that are most like one that is unknown. */
#pragma once

#include "wavegauge/problem.h"

#define WG_MOST_MATCHES 5

/* It starts as `wanted` and zeroes, and borrows the ids. */
struct wg_matches {
    const char *wanted;
    const char *ids[WG_MOST_MATCHES];
    size_t distances[WG_MOST_MATCHES];
    size_t count;
};

/* Offers `id` if `name`, by which it is also known, is near enough. Either may be NULL. */
void wg_matches_consider(struct wg_matches *matches, const char *name, const char *id);

/* Sets the problem to "no job ID `where`" and the near matches. Returns -EINVAL. */
int wg_matches_refuse(const struct wg_matches *matches, const char *where,
                      struct wg_problem *ret_problem);
