/* User records for a run, from a cache: a look-up can mean a call to a directory service. */
#pragma once

#include "collectors/task.h"

/* Starts zeroed. */
struct wg_user_names {
    struct wg_cached_user *users;
    size_t count;
    size_t capacity;
};

/* Adds the user's record to the run, unless the run has it already or the user has no name.
 * Returns 0, or the error of a look-up that has left the name unknown. */
int wg_user_names_add(struct wg_user_names *names, struct wg_context *context, uint32_t uid);

/* Ends a run, and forgets the users that it did not need and whose names are old. */
void wg_user_names_finish(struct wg_user_names *names, uint64_t now_ns);

/* Whether the last run was asked for this user. */
bool wg_user_names_covered(const struct wg_user_names *names, uint32_t uid);

void wg_user_names_release(struct wg_user_names *names);
