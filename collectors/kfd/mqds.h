/* Which process each doorbell belongs to, from kfd/mqds. A doorbell stays with its queue, so one
 * read holds until the queues change. */
#pragma once

#include "collectors/task.h"

struct wg_mqd {
    uint32_t gpu_id;
    struct wg_record_doorbell record;
};

/* All zeroes has not been read. */
struct wg_mqds {
    struct wg_buffer found; /* of struct wg_mqd */
    uint64_t serial;        /* plus one, of the queues that it names */
    uint64_t read_ns;

    /* Why the last attempt gave nothing. */
    enum wg_cause cause;
    struct wg_record_detail detail;
};

/* Reads the file unless what is known still holds. Returns false if it is too soon to read again.
 * It leaves the context's run alone, so that a failure costs nothing that rls has given. */
bool wg_mqds_refresh(struct wg_mqds *mqds, const struct wg_context *context,
                     bool last_engines_clear);

/* Whether it names the view's queues. */
bool wg_mqds_are_current(const struct wg_mqds *mqds, const struct wg_view *view);

/* The owner of a doorbell, or 0. */
uint32_t wg_mqds_find_pid(const struct wg_mqds *mqds, uint32_t gpu_id, uint32_t doorbell);

void wg_mqds_add_doorbells(const struct wg_mqds *mqds, uint32_t gpu_id, struct wg_run *run);
void wg_mqds_release(struct wg_mqds *mqds);

/* Reads one of KFD's debugfs files whole, or says on the run why it could not. */
bool wg_read_kfd_dump(struct wg_context *context, const char *name, size_t limit,
                      struct wg_buffer *ret);
