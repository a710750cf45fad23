/* Says what is wrong with a file or an option, in words for the operator. It accompanies a negative
 * errno, and the caller owns it. */
#pragma once

#include "wavegauge/base.h"

struct wg_problem {
    char text[1024];
};

/* Returns -EINVAL, so that a caller can describe and fail in one statement. */
int wg_problem_set(struct wg_problem *problem, const char *format, ...) WG_PRINTF(2, 3);
