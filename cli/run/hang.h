/* Decides when --kill-on-hang ends a command: one of its ranks is stalled, and no rank that could
 * release it has been seen at work for the given time. It only reads the states. */
#pragma once

#include "cli/run/watch.h"

/* Set `patience_ns`, and leave the rest all zeroes. */
struct wg_hang_timer {
    uint64_t patience_ns;
    uint64_t spared_ns; /* when a rank was last at work, or the command stopped */
    uint64_t blind_ns;  /* since when a rank's progress has been hidden, or 0 */
};

/* Call it after each poll. `is_suspended` says that the user has stopped the command. */
bool wg_hang_timer_has_expired(struct wg_hang_timer *timer, const struct wg_watch *watch,
                               bool is_suspended);
