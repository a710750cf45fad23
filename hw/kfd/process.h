/* Follows one context of a KFD process: a directory below sys/class/kfd/kfd/proc. What cannot
 * change, such as a queue's type, is read once and remembered by inode. It reads only driver
 * memory. A context owns its arrays and open files until it is released. */
#pragma once

#include "wavegauge/failure.h"
#include "wavegauge/file.h"
#include "wavegauge/io.h"
#include "wavegauge/records.h"

#define WG_KFD_PROC "sys/class/kfd/kfd/proc"
#define WG_KFD_DIRECTORY_SIZE 56
#define WG_KFD_FIRST_CONTEXT (-1)

/* A node of the topology. */
struct wg_kfd_node {
    uint32_t gpu_id;
    uint8_t gpu;
    uint8_t partition;
};

struct wg_kfd_queue {
    uint64_t inode;
    uint32_t id;
    uint32_t gpu_id; /* 0 until its files have been read */
    enum wg_queue_type type;
    bool listed;
};

/* What the context does on a node where it has a queue or memory. */
struct wg_kfd_use {
    struct wg_kfd_node node;
    uint64_t serial;
    uint64_t vram_bytes, evicted_ms, page_faults; /* each may be WG_UNKNOWN */
    uint64_t queues_signature;
    uint64_t queues_changed_ns;
    uint32_t pasid;
    uint16_t queues[WG_QUEUE_TYPE_COUNT];
    bool had_sdma;
    bool pasid_denied;
    bool counts_no_faults;
    struct wg_file vram_file, evicted_file, faults_file;
};

struct wg_kfd_context {
    char directory[WG_KFD_DIRECTORY_SIZE];
    uint64_t inode;
    uint32_t pid;
    int32_t number;
    uint32_t pasid;
    bool pasid_known;
    bool queues_unknown;
    bool visible_unknown;
    bool listed;
    uint8_t visible[WG_MAX_GPUS]; /* by GPU index, a bit for each partition that it has files for */

    struct wg_kfd_queue *queues;
    size_t queue_count, queue_capacity;
    struct wg_kfd_use *uses;
    size_t use_count, use_capacity;
};

/* What all contexts of one pass share. */
struct wg_kfd_scan {
    struct wg_io *io;
    struct wg_failure *failure;
    const struct wg_kfd_node *nodes;
    size_t node_count;
    uint64_t *last_serial;
    bool queues_changed; /* set when a queue has come or gone */
};

void wg_kfd_directory(uint32_t pid, int32_t context, char ret[WG_KFD_DIRECTORY_SIZE]);

/* Returns whether an error from one of a process's files only means that it has exited. */
bool wg_kfd_has_exited(struct wg_io *io, const char *directory, int error);

void wg_kfd_context_init(struct wg_kfd_context *context, uint32_t pid, int32_t number,
                         uint64_t inode);
void wg_kfd_context_release(struct wg_kfd_scan *scan, struct wg_kfd_context *context);

typedef int (*wg_kfd_context_visit)(void *data, int32_t number, uint64_t inode);

/* Finds out which nodes the context may use, and visits any secondary contexts below it. */
int wg_kfd_context_list(struct wg_kfd_scan *scan, struct wg_kfd_context *context,
                        wg_kfd_context_visit visit, void *data);

/* Brings the context's queues and uses up to date. With `thorough` it reads again what it
 * remembers, and looks for memory on nodes where it had none. */
void wg_kfd_context_update(struct wg_kfd_scan *scan, struct wg_kfd_context *context, bool thorough);

/* The last two check a scan's result just before or after a read, and take no lock of the driver's.
 *
 * A process is dead from the moment that its memory is released, which is when the driver stops its
 * queues. KFD's directory outlives that. `was_in_proc` says whether proc has ever shown the
 * process. */
bool wg_kfd_process_lives(struct wg_io *io, uint32_t pid, bool was_in_proc);

/* Returns how many queues a context has on all GPUs, or a negative errno. */
int wg_kfd_count_queues(struct wg_io *io, uint32_t pid, int32_t context);
