/* Captures: what one pass read, saved as a tree that --path.rootfs replays. Every later release
 * must open every version of the format, in docs/development/capture-format.md. */
#pragma once

#include "wavegauge/io.h"
#include "wavegauge/problem.h"

#define WG_CAPTURE_MANIFEST "wavegauge-capture.json"
#define WG_CAPTURE_UNFINISHED "wavegauge-capture.unfinished" /* there while it is written */
#define WG_CAPTURE_FORMAT "wavegauge-capture"
#define WG_CAPTURE_VERSION 1

struct wg_trace;

/* Makes a back end that records all that passes through it. It only borrows `inner`. */
int wg_recorder_new(struct wg_io *inner, struct wg_io **ret);

/* Ends the recording and hands it over. A thread that is stuck may go on using the recorder. */
int wg_recorder_finish(struct wg_io *recorder, struct wg_trace **ret);

/* Makes a copy without identifying names, ids and addresses, and without unrelated processes. The
 * files of --path.allocations, which may be NULL, move to the default directory. */
int wg_trace_scrub(const struct wg_trace *trace, const char *allocations_path,
                   struct wg_trace **ret);

/* Makes the directory if it is missing, and returns a descriptor of it. -ENOTEMPTY if it is not
 * empty. */
int wg_capture_open_directory(const char *path);

/* Writes the tree and, last of all, the manifest. */
int wg_trace_save(const struct wg_trace *trace, int directory_fd, struct wg_problem *ret_problem);

/* Accepts NULL. */
void wg_trace_free(struct wg_trace *trace);

/* `*io` is the live back end on `root`. If there is a manifest, replaces it with a back end that
 * replays the capture and owns the old one. An unfinished capture is refused. On failure `*io`
 * stays as it was. */
int wg_replay_attach(struct wg_io **io, const char *root, struct wg_problem *ret_problem);
