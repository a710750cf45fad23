/* Reads from kfd/mqds which process each doorbell belongs to. A doorbell stays with its queue, so
 * one read holds until the queues change. The struct owns its buffer until it is released. */
#pragma once

#include "collectors/task.h"

struct wg_mqd {
    uint32_t gpu_id;
    struct wg_record_doorbell record;
};

/* Starts zeroed. */
struct wg_mqds {
    struct wg_buffer found; /* of struct wg_mqd */
    uint64_t serial;        /* one more than the view's queues_serial at the read */
    uint64_t read_ns;

    /* Why the last attempt gave nothing. */
    enum wg_cause cause;
    struct wg_record_detail detail;
};

/* Reads the file unless what is known still holds. Returns false if it is too soon to read again.
 * It leaves the context's run alone, so that a failure costs nothing that rls has given. */
bool wg_mqds_refresh(struct wg_mqds *mqds, const struct wg_context *context,
                     bool last_engines_clear);

/* Returns whether the last read covers the view's queues. */
bool wg_mqds_are_current(const struct wg_mqds *mqds, const struct wg_view *view);

/* Returns the pid that owns a doorbell, or 0. */
uint32_t wg_mqds_find_pid(const struct wg_mqds *mqds, uint32_t gpu_id, uint32_t doorbell);

void wg_mqds_add_doorbells(const struct wg_mqds *mqds, uint32_t gpu_id, struct wg_run *run);
void wg_mqds_release(struct wg_mqds *mqds);

/* Reads one of KFD's debugfs files whole, or says on the run why it could not. */
bool wg_read_kfd_dump(struct wg_context *context, const char *name, size_t limit,
                      struct wg_buffer *ret);
