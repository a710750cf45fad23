/* The log: the journal, with fields, when standard error leads there; otherwise standard error.
 * Messages are cleaned, so outside text may be passed as it is. Any thread may log. */
#pragma once

#include "wavegauge/base.h"

enum wg_log_level {
    WG_LOG_ERROR,
    WG_LOG_WARN,
    WG_LOG_INFO,
    WG_LOG_DEBUG,
};

/* Call before any thread starts. Until then, messages up to WG_LOG_INFO go to standard error. */
void wg_log_setup(enum wg_log_level level);

/* From now on a thread writes the log, so that a reader who stalls blocks no caller. Up to 2 MiB of
 * lines wait for it; further lines are dropped and counted. Call it once, after any fork, and
 * before another thread logs. */
int wg_log_start_writer(void);

/* Waits up to 2 s for the writer thread to catch up. Call it before the process exits. */
void wg_log_flush(void);

void wg_log(enum wg_log_level level, const char *format, ...) WG_PRINTF(2, 3);

/* Adds the journal fields WAVEGAUGE_GPU and WAVEGAUGE_COLLECTOR. Either may be NULL. */
void wg_log_about(enum wg_log_level level, const char *gpu, const char *collector,
                  const char *format, ...) WG_PRINTF(4, 5);

/* A field of the journal. One whose value is NULL or empty is left out. */
struct wg_log_field {
    const char *name, *value;
};

/* Adds up to eight fields, whose values must be clean. The last has no name. */
void wg_log_with(enum wg_log_level level, const struct wg_log_field *fields, const char *format,
                 ...) WG_PRINTF(3, 4);
