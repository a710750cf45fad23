/* What held a job back: the one function from a report's evidence to its ranked causes. The daemon,
 * `run` and `job --prometheus` all call it, on the JSON that docs/jobs.md describes.
 *
 * The evidence is `start_timestamp_seconds`, `duration_seconds`, the rows of `gpus`, and
 * `findings`. A report over several nodes adds `hang` and `odd_ones`. A key that is missing or null
 * means that nobody could see it, and never that nothing happened. */
#pragma once

#include <jansson.h>

/* Sets the report's `causes`, worst first, its `not_watched` and its `summary`.
 * Returns 0 or -ENOMEM. */
int wg_explain(json_t *report);
