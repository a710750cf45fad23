/* For an id that is unknown: the known ones that are most like it. */
#pragma once

#include "wavegauge/problem.h"

#define WG_MOST_MATCHES 5

/* Starts as `wanted`, and zeroes. It borrows the ids. */
struct wg_matches {
    const char *wanted;
    const char *ids[WG_MOST_MATCHES];
    size_t distances[WG_MOST_MATCHES];
    size_t count;
};

/* Offers `id` if `name`, by which it is also known, is near enough. Either may be NULL. */
void wg_matches_consider(struct wg_matches *matches, const char *name, const char *id);

/* "no job ID `where`", and the near matches. Returns -EINVAL. */
int wg_matches_refuse(const struct wg_matches *matches, const char *where,
                      struct wg_problem *ret_problem);
