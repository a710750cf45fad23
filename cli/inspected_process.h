/* One process of an inspection: its queues, its samples, and their description in JSON. Only the
 * process's own thread calls this, and any call may block. */
#pragma once

#include <jansson.h>

#include "hw/aql/aql.h"
#include "hw/pci/discovery.h"

/* What the processes of an inspection share. It never changes. */
struct wg_inspected_node {
    struct wg_io *io;
    struct wg_discovery gpus;
    bool sees_kfd;
    uint64_t ptrace_scope; /* Yama's, or 0 */
};

/* Starts zeroed, but for `node` and `pid`. */
struct wg_inspected_process {
    const struct wg_inspected_node *node;
    uint32_t pid;
    struct wg_record_process identity;

    struct wg_aql *aql;
    int error; /* of the opening, or else of the last search or update */

    uint64_t listed_ns;     /* when KFD's list of its queues was last read, or 0 */
    uint64_t queues_hash;   /* of that list at the last search */
    uint64_t listed_queues; /* its compute queues there, or WG_UNKNOWN */
    uint64_t queues_changed_ns;

    json_t *kernels; /* by name, or NULL unless it is sampled */
    uint64_t samples, unnamed_samples;
};

void wg_inspected_process_sample(struct wg_inspected_process *process);
json_t *wg_inspected_process_describe(struct wg_inspected_process *process);

/* Describes a process of which nothing could be read. `identity` may hold no more than the pid. */
json_t *wg_inspected_process_describe_failure(const struct wg_inspected_node *node,
                                              const struct wg_record_process *identity, int error);
