/* What the files of the AQL reader share. */
#pragma once

#include "hw/aql/aql.h"
#include "hw/aql/layout.h"
#include "hw/proc/memory.h"

struct wg_aql_range {
    uint64_t start, end;
};

struct wg_aql_known_name;

struct wg_aql {
    struct wg_memory memory;
    uint64_t patience_ns;

    struct wg_aql_queue *queues;
    size_t queue_count;

    /* The last search saw the runtime's library here, and its variables in the second range. */
    struct wg_aql_range runtime, runtime_data;
    uint64_t r_debug; /* the head of the loader's list of code objects, or 0 until it is needed */
    struct wg_aql_known_name *names;
};

/* Opens the memory, and starts the time of one call of aql.h. */
int wg_aql_begin(struct wg_aql *aql);

/* Reads and checks the amd_queue_t at queue->address. */
int wg_aql_read_queue(struct wg_aql *aql, const struct wg_aql_queue *queue,
                      struct wg_amd_queue *ret);

void wg_aql_take_indexes(struct wg_aql_queue *queue, uint64_t read_index, uint64_t write_index,
                         uint64_t now_ns);

static inline bool wg_amd_signal_is_doorbell(const struct wg_amd_signal *signal)
{
    return signal->kind == WG_AMD_DOORBELL_SIGNAL || signal->kind == WG_AMD_LEGACY_DOORBELL_SIGNAL;
}

/* Gives the name that a kernel's author wrote. `symbol` is without its ".kd". One that cannot be
 * demangled stays as it is. */
void wg_aql_demangle(const char *symbol, struct wg_aql_name *ret);
