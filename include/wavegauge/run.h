/* Writes and reads the bytes of a run. A run being written owns its buffer, and a reader borrows
 * its bytes. */
#pragma once

#include "wavegauge/buffer.h"
#include "wavegauge/failure.h"
#include "wavegauge/readings.h"
#include "wavegauge/records.h"
#include "wavegauge/status.h"
#include "wavegauge/text.h"

/* A run being written. Its memory is used again, so steady polling allocates nothing. */
struct wg_run {
    struct wg_run_header header;
    struct wg_record_detail detail;
    struct wg_buffer bytes;
};

void wg_run_begin(struct wg_run *run, const struct wg_run_header *header);
void wg_run_free(struct wg_run *run);

/* `record` is the struct that belongs to `type`. Zeroes at its end take no room. */
void wg_run_add(struct wg_run *run, enum wg_record_type type, const void *record);

/* Adds a reading of the run's GPU, with its label values in order. Those not needed are NULL. A
 * value that is not finite adds nothing, so NAN can stand for absent. */
void wg_run_add_reading(struct wg_run *run, enum wg_reading reading, double value,
                        const char *first, const char *second);

/* Forgets the records added so far. */
void wg_run_discard(struct wg_run *run);

/* Gives the run a cause, unless it has one already. Records added before or after are served all
 * the same. The detail is optional. */
void wg_run_explain(struct wg_run *run, enum wg_cause cause, const char *format, ...)
    WG_PRINTF(3, 4);

/* Explains a failed read: denied, malformed or failed, by its negative errno. */
void wg_run_fail(struct wg_run *run, int error, const char *directory, const char *name);

/* Does the same for the failure that a reader has noted, if any. */
void wg_run_report(struct wg_run *run, const struct wg_failure *failure);

/* Returns the finished bytes, which are valid until the next call, and empty if memory ran out. */
struct wg_span wg_run_finish(struct wg_run *run);

struct wg_record {
    enum wg_record_type type;
    union {
#define RECORD(id, member, type) struct wg_record_##type member;
#include "wavegauge/records.def"
#undef RECORD
    };
};

struct wg_run_reader {
    struct wg_run_header header;
    struct wg_span rest;
};

/* Checks the whole run first: -EBADMSG means that none of it may be used. */
int wg_run_open(struct wg_span bytes, struct wg_run_reader *ret);

/* Gives the next record, with every string terminated and clean. A record is skipped if a number
 * that the model uses as an index is out of range. */
bool wg_run_next(struct wg_run_reader *reader, struct wg_record *ret);
