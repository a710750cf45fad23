/* Reads the environment with which a process was started. That is the process's own memory, so it
 * takes the right to trace it, and can block. */
#pragma once

#include "wavegauge/buffer.h"
#include "wavegauge/io.h"

/* Fills an empty buffer with variables that each end with a zero byte. It stays empty if the
 * environment cannot be read whole. The caller must pass it to wg_environment_free. */
void wg_environment_read(struct wg_io *io, uint32_t pid, struct wg_buffer *ret);

/* Overwrites the bytes first, because an environment holds secrets. */
void wg_environment_free(struct wg_buffer *environment);

/* Returns whether a variable has exactly this name, and then points `ret` at its value. */
bool wg_environment_find(struct wg_span environment, const char *name, struct wg_span *ret);
