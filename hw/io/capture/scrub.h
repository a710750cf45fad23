/* Declares the parts of wg_trace_scrub, which owns the scrubber. */
#pragma once

#include "hw/io/capture/trace.h"
#include "wavegauge/records.h"

#define WG_SCRUBBED_ID_SIZE 72

struct wg_scrubber {
    const struct wg_trace *from;
    struct wg_trace *to;
    json_t *stand_ins; /* by kind, then by the real value */
};

/* Numbers the values of one kind from 1, in the order in which they are met. A hash would not do:
 * names and serials are few enough to try them all. */
unsigned wg_scrubber_number(struct wg_scrubber *scrubber, const char *kind, struct wg_span value);

/* Copies an entry to `path`, without its content. Returns the copy, or NULL if memory ran out. */
struct wg_trace_entry *wg_scrubber_copy(struct wg_scrubber *scrubber,
                                        const struct wg_trace_entry *entry, const char *path);

/* Writes proc and var/log anew, for the processes that use a GPU. */
void wg_scrub_processes(struct wg_scrubber *scrubber);

/* Fills the copies of a process's maps, pagemap and mem. */
void wg_scrub_queues(struct wg_scrubber *scrubber, uint32_t pid);

void wg_scrub_allocations(struct wg_scrubber *scrubber, const char *allocations_path);

/* One workload has one stand-in, in the form that its kind's ids have. */
void wg_scrub_workload_id(struct wg_scrubber *scrubber, enum wg_workload_kind kind, const char *id,
                          char ret[WG_SCRUBBED_ID_SIZE]);

/* Each zeroes, in place, every value of a KFD dump that wavegauge does not decode. Among them are
 * the addresses of a job's rings and buffers. */
void wg_scrub_hqds(struct wg_buffer *text);
void wg_scrub_runlists(struct wg_buffer *text);
void wg_scrub_mqds(struct wg_buffer *text);
