/* A process's AQL queues, read from its own memory: their indexes, the packet that each is at, and
 * the names of kernels. It never stops the process, and opens none of the process's files.
 *
 * The process can forge all of it, and can make a read block for ever. So call from a thread that
 * may be lost, one thread for each struct wg_aql, and trust the result for that process alone.
 *
 * Beside the kernel's own, the errors are: -EACCES for another user's process, -EPERM if Yama
 * refuses, -ESRCH once it has exited, -EFAULT for memory that is not in RAM, -EBADMSG for an
 * unknown layout, -E2BIG past a limit, and -ETIME for a call that has used up its time. */
#pragma once

#include "wavegauge/io.h"

#define WG_AQL_MOST_QUEUES 1024
#define WG_AQL_NAME_SIZE 1024

struct wg_aql;

/* What KFD says of the process on one node. */
struct wg_aql_node {
    uint32_t gpu_id;
    uint32_t queues; /* its compute queues there */
    bool mes;        /* the node's scheduler is MES, under which the driver pins a queue in RAM */
};

struct wg_aql_queue {
    uint64_t id; /* the runtime's, which is not KFD's */
    uint64_t read_index, write_index;
    uint64_t found_ns;
    uint64_t still_since_ns; /* when it was last seen to advance, or first with this backlog */
    uint64_t changed_ns;     /* when either index was last seen to move, or `found_ns` */
    uint32_t gpu_id;
    int error; /* of the last update; unless it is 0, the indexes are old */

    /* The rest is the reader's own. */
    uint64_t address, ring, doorbell_signal, doorbell;
    uint32_t ring_packets;
    bool in_driver_buffer;
};

/* Where a queue stands. A kernel or a signal is an address, and 0 means none. */
struct wg_aql_head {
    uint64_t packets; /* the backlog, less the packets that are known to have ended */
    uint64_t kernel;  /* the one that it is in */
    uint64_t workgroups;
    uint64_t signal;      /* the one that a barrier waits for */
    uint64_t next_kernel; /* the first that has not begun */

    /* A chip may mark a packet invalid when it begins or when it ends, and the read index may lag.
     * If `near` is set, `kernel` may have ended, and the queue be at the packet after it. */
    bool near;

    /* The packet may not be written yet. It will count if it stays so for WG_AQL_SETTLE_NS. */
    bool unsettled;
};

#define WG_AQL_SETTLE_NS (50 * WG_MILLISECOND)

struct wg_aql_name {
    char text[WG_AQL_NAME_SIZE]; /* demangled if possible, cleaned, and cut with "..." */
    bool collective;             /* it is a kernel of a library of collectives, such as RCCL */
};

/* Each later call may take `patience_ns`. Under Yama a refusal is logged, so do not try again. */
int wg_aql_open(struct wg_io *io, uint32_t pid, uint64_t patience_ns, struct wg_aql **ret);

/* Accepts NULL. */
void wg_aql_free(struct wg_aql *aql);

/* Gives up its two descriptors until the next call. */
void wg_aql_close_files(struct wg_aql *aql);

/* Searches for the queues. It costs a thousand updates, so call it when KFD's list has changed.
 * `nodes` is NULL where that list cannot be had, as inside a container. Returns 0 even if queues
 * are missing: compare wg_aql_count with KFD's number. */
int wg_aql_search(struct wg_aql *aql, const struct wg_aql_node *nodes, size_t node_count);

/* Reads every queue's indexes. Returns the first of their errors. */
int wg_aql_update(struct wg_aql *aql);

/* The queues by id. They are valid until the next search. */
size_t wg_aql_queues(const struct wg_aql *aql, const struct wg_aql_queue **ret);
uint32_t wg_aql_count(const struct wg_aql *aql, uint32_t gpu_id);

/* Reads the packets at the indexes of the last update. -EAGAIN if they have ended since. */
int wg_aql_read_head(struct wg_aql *aql, const struct wg_aql_queue *queue, struct wg_aql_head *ret);

/* The queue with a waiting packet that completes `signal`. -ENOENT if there is none, so that the
 * host or a copy engine must complete it. */
int wg_aql_find_completer(struct wg_aql *aql, uint64_t signal, const struct wg_aql_queue **ret);

/* -ENOENT if no loaded code object has a kernel there. A name that is new costs a fork. */
int wg_aql_name_kernel(struct wg_aql *aql, uint64_t kernel, struct wg_aql_name *ret);

/* Forgets the known names if there are more than `most`. Each can take 5 KiB. */
void wg_aql_limit_names(struct wg_aql *aql, size_t most);

/* Explains one of the errors above, as the end of a sentence about the process. */
const char *wg_aql_error_text(int error);
