/* The report of a command: the daemon's report of its workload, and its processes' kernels. */
#pragma once

#include "cli/run/watch.h"

/* Call it once the command has ended. It takes over `hang`, which is the inspection at the moment
 * of a hang, or NULL. Returns NULL if memory ran out. */
json_t *wg_watch_report(struct wg_watch *watch, const char *program, json_t *hang);

/* Appends it as text, without the hang. */
void wg_watch_report_write_text(const json_t *report, struct wg_buffer *out);

/* Returns what `inspect` would say of the command's processes now. */
json_t *wg_watch_inspect(struct wg_watch *watch);
