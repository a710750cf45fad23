/* Runs one task by itself, on a view that the test makes up, and keeps the records of its run. */
#pragma once

#include "tests/support/fixture.h"

#include "collectors/task.h"

#define WG_SOLO_MOST_GPUS 4
#define WG_SOLO_MOST_KFD_CONTEXTS 8

struct wg_solo {
    const struct wg_task *task;
    void *state;
    struct wg_config config;
    struct wg_context context; /* `now_ns` and `lost_a_run` are the test's to set */

    struct wg_view view;
    struct wg_view_gpu gpus[WG_SOLO_MOST_GPUS];
    struct wg_view_context kfd_contexts[WG_SOLO_MOST_KFD_CONTEXTS];
    struct wg_gpu_access access;
    struct wg_questions questions;

    /* These describe the last run. */
    enum wg_cause cause;
    char detail[sizeof(struct wg_record_detail)];
    struct wg_record *records;
    size_t count;
    size_t capacity;
};

/* Borrows `io`. A task of a GPU's thread runs for the first GPU. */
struct wg_solo *wg_solo_new(const struct wg_task *task, struct wg_io *io);

/* Accepts NULL. */
void wg_solo_free(struct wg_solo *solo);

struct wg_view_gpu *wg_solo_add_gpu(struct wg_solo *solo, enum wg_vendor vendor, const char *pci);

/* Adds a context to the GPU that was added last. */
void wg_solo_add_kfd_context(struct wg_solo *solo, uint32_t pid, uint32_t uid, uint8_t partition);

void wg_solo_run(struct wg_solo *solo);

size_t wg_solo_count(const struct wg_solo *solo, enum wg_record_type type);

/* The record at this index among those of its type. The test fails if there is none. */
const struct wg_record *wg_solo_record(const struct wg_solo *solo, enum wg_record_type type,
                                       size_t index);

/* Returns NAN if the run has no such reading. A NULL label matches any. */
double wg_solo_reading(const struct wg_solo *solo, enum wg_reading reading, const char *first,
                       const char *second);
