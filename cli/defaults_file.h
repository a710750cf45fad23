/* /etc/default/wavegauge looks like a shell script, and people write it like one. But systemd skips
 * a line that starts with `export`, and takes a comment after the value for a part of it. */
#pragma once

#include "wavegauge/buffer.h"

#define WG_DEFAULTS_FLAG "--defaults-file="

/* The words of the last WAVEGAUGE_OPTIONS in `text`, appended to `ret` and each terminated. Returns
 * false, and appends nothing, unless systemd would have misread that line. */
bool wg_defaults_file_reread(struct wg_span text, struct wg_buffer *ret);

/* The words after WG_DEFAULTS_FLAG are systemd's reading of that file. Removes the flag, and
 * replaces them if they are wrong. What it allocates lasts until the process exits. */
int wg_defaults_file_apply(int *argc, char ***argv);
