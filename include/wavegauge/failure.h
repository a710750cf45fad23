/* How the readers report an error. One that stops at it returns a negative errno. One that goes on
 * to other files also notes it here, so that its caller can name the file. */
#pragma once

#include "wavegauge/io.h"

/* All zeroes is no failure. */
struct wg_failure {
    int error;
    char path[WG_PATH_SIZE];
};

/* Keeps the first failure. `name` may be NULL. */
void wg_failure_note(struct wg_failure *failure, int error, const char *directory,
                     const char *name);
