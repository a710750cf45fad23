/* Applies the options in /etc/default/wavegauge. The file looks like a shell script, and people
 * write it like one. But systemd skips a line that starts with `export`, and takes a comment after
 * the value for a part of the value. */
#pragma once

#include "wavegauge/buffer.h"
#include "wavegauge/problem.h"

/* Appends the words of the last WAVEGAUGE_OPTIONS in `text` to `ret`, each with a terminator.
 * Returns whether systemd would have misread that line. */
bool wg_defaults_file_parse(struct wg_span text, struct wg_buffer *ret);

/* Replaces --defaults-file=FILE with the options in FILE. Under systemd, the words of
 * $WAVEGAUGE_OPTIONS follow the flag: they stay if systemd read the file well, and go otherwise.
 * All other arguments stay. The new arguments last until the next call. */
int wg_defaults_file_apply(int *argc, char ***argv, struct wg_problem *ret_problem);
