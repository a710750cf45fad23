/* One pass of every collector in this process, for the commands that print and exit. */
#pragma once

#include "daemon/export/output.h"
#include "wavegauge/io.h"

struct wg_one_shot;

/* A GPU that does not answer is given up on and reported as stuck. Its thread may go on using `io`
 * and `config`, so they must last until the process exits. */
int wg_one_shot_take(struct wg_io *io, const struct wg_config *config, struct wg_one_shot **ret);

const struct wg_output *wg_one_shot_output(const struct wg_one_shot *one_shot);

/* Accepts NULL. */
void wg_one_shot_free(struct wg_one_shot *one_shot);
