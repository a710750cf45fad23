/* Helpers for the commands that print and exit. Each function logs the cause of its failure. */
#pragma once

#include "cli/commands.h"
#include "cli/one_shot.h"
#include "wavegauge/buffer.h"

/* NULL on failure. */
struct wg_one_shot *wg_command_one_shot(struct wg_io *io, const struct wg_config *config);

/* Writes to standard output, and returns the exit status. */
int wg_command_print(const struct wg_buffer *text);
