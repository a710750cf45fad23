/* Watches the AQL queues of some processes, with the caller's own rights and no daemon.
 *
 * A process can make a read block for ever, so each gets a thread that may be lost. The threads
 * block all signals, and fork short-lived children to demangle names. One thread calls all of this.
 * An inspection is never freed, and `io` must last until the program exits. */
#pragma once

#include <jansson.h>

#include "wavegauge/buffer.h"
#include "wavegauge/io.h"

struct wg_inspection;

/* Unless `sample_period_ns` is 0, each process's kernels are sampled that often on average, from
 * the moment at which it is added. Beyond eight processes, the period grows with their number. */
int wg_inspection_new(struct wg_io *io, uint64_t sample_period_ns, struct wg_inspection **ret);

/* Whether KFD's list of processes holds our pids. It does not inside a container. */
bool wg_inspection_sees_kfd(const struct wg_inspection *inspection);

/* Starts to watch a process, unless it is being watched. Its queues may come later. */
int wg_inspection_add(struct wg_inspection *inspection, uint32_t pid);

/* Looks at every process now, and returns within 4 s what `inspect --format=json` prints, or NULL
 * if memory ran out. A process that has exited stays in it, with its kernels. */
json_t *wg_inspection_report(struct wg_inspection *inspection);

/* Takes over `object`, and returns it with `samples`, `unnamed_ratio` and `kernels`, which are the
 * values of `by_name` with the largest share first. */
json_t *wg_inspection_with_kernels(json_t *object, json_t *by_name, double samples,
                                   double unnamed_samples);

/* Appends a report as text. */
void wg_inspection_write_text(const json_t *report, struct wg_buffer *out);

/* Appends only the `kernels` of a process, or of any object with them and their `samples`. */
void wg_inspection_write_kernels(const json_t *process, struct wg_buffer *out);
