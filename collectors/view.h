/* What the host thread knows of the node. It fills in a draft, and hands copies to the other
 * threads. A copy never changes, and the last thread to drop its reference frees it. */
#pragma once

#include <stdatomic.h>

#include "hw/kfd/node.h"
#include "wavegauge/io.h"

/* One KFD context of a process on one partition. */
struct wg_view_context {
    uint64_t serial; /* unlike a pid, this is never used again */
    uint64_t queues_changed_ns;
    uint32_t pid;
    uint32_t uid;    /* or WG_NO_UID */
    uint32_t pasid;  /* 0 if unknown */
    int32_t context; /* -1 for the process's first */
    uint16_t queues[WG_QUEUE_TYPE_COUNT];
    uint8_t gpu;
    uint8_t partition;
    bool had_sdma;
};

struct wg_view_gpu {
    struct wg_device device;
    uint32_t incarnation; /* rises with a rebind or a repartition */
    uint8_t index;
    bool present;
    bool suspended;
    bool wake_failed;
    bool in_use;            /* a KFD process has a queue on it */
    bool held;              /* a KFD process bars its repartition */
    bool holder_in_proc;    /* proc shows that process */
    uint32_t holder_pid;    /* one such process, or 0 */
    uint8_t queues_unknown; /* a bit for each partition that may have queues which we missed */

    const struct wg_view_context *kfd_contexts; /* by partition, then pid, then context */
    size_t kfd_context_count;
};

struct wg_view {
    atomic_uint references;
    uint64_t valid_until_ns; /* after this its scan permits nothing */
    uint64_t scanned_ns;     /* when the scan of KFD's processes began */
    uint64_t scan_period_ns; /* as the budget has stretched it */
    uint64_t last_context_serial;
    uint32_t incarnation;    /* rises with that of any GPU */
    uint64_t queues_serial;  /* rises when a queue comes or goes */
    double budget_lent;      /* the part of its need beyond its share that a thread may take */
    double budget_for_waves; /* of each GPU, in cores */
    bool topology_complete;  /* every KFD node was read */
    bool processes_known;    /* KFD's list of processes was read */

    struct wg_view_gpu *gpus; /* by GPU index, those that have gone included */
    size_t gpu_count;
    struct wg_view_context *kfd_contexts; /* by GPU */
    size_t kfd_context_count;
};

/* Makes a draft with one reference, and room for every GPU. It has the GPUs and the serial numbers
 * of `last`, which may be NULL, but no KFD context. */
int wg_view_new_draft(const struct wg_view *last, struct wg_view **ret);

/* Copies a draft, with one reference. */
int wg_view_copy(const struct wg_view *draft, struct wg_view **ret);
struct wg_view *wg_view_ref(struct wg_view *view);

/* Accepts NULL. */
void wg_view_unref(struct wg_view *view);

/* Returns whether the scan is recent enough for a read that only a running job makes safe. */
bool wg_view_permits_hazards(const struct wg_view *view, uint64_t now_ns);

/* Returns how many KFD contexts a partition has, and points `ret` at the first. */
size_t wg_view_contexts_of(const struct wg_view_gpu *gpu, uint8_t partition,
                           const struct wg_view_context **ret);

unsigned wg_view_count_queues(const struct wg_view_gpu *gpu, uint8_t partition,
                              enum wg_queue_type type);
bool wg_view_has_queue(const struct wg_view_context *kfd_context);

/* Returns whether a partition has a compute queue. */
bool wg_view_computes_on(const struct wg_view_gpu *gpu, uint8_t partition);

/* Returns whether the view has all of a partition's queues, so that a count of 0 can be believed.
 */
bool wg_view_knows_queues(const struct wg_view *view, const struct wg_view_gpu *gpu,
                          uint8_t partition);

/* Returns the present GPU at this address, or NULL. */
const struct wg_view_gpu *wg_view_find_gpu(const struct wg_view *view, const char *pci);

/* Checks again what the view says of processes, just before a read or a claim that depends on it.
 * It keeps no state. */

/* Returns whether a live process still bars the repartition of every GPU that has partition modes.
 */
bool wg_recheck_holders(struct wg_io *io, const struct wg_view *view);

/* Returns whether no process has made a queue since the scan, where that could make mqds overrun.
 */
bool wg_recheck_no_new_queues(struct wg_io *io, const struct wg_view *view);

/* Returns whether the process lives, and has as many queues as the scan found. */
bool wg_recheck_context(struct wg_io *io, const struct wg_view *view,
                        const struct wg_view_context *kfd_context);
