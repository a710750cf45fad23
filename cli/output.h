/* Prints the result of a command that prints and exits. */
#pragma once

#include "cli/commands.h"
#include "cli/one_shot.h"
#include "wavegauge/buffer.h"

/* Writes to standard output, and returns the exit status. */
int wg_command_print(const struct wg_buffer *text);
