/* Every function in hw/ that can fail returns a negative errno. A reader that goes on to other
 * files after an error also notes the file here, so that its caller can name it. The caller owns
 * the struct. */
#pragma once

#include <errno.h>

#include "wavegauge/io.h"

/* The error of a file in which an earlier read is still waiting. */
#define WG_BLOCKED (-EINPROGRESS)

/* All zeroes is no failure. */
struct wg_failure {
    int error;
    char path[WG_PATH_SIZE];
};

/* Keeps the first failure, and logs the others for debugging. `name` may be NULL. */
void wg_failure_note(struct wg_failure *failure, int error, const char *directory,
                     const char *name);
