#pragma once

#include "daemon/model/entities.h"

/* A process or client that is named again within this time carries on with its counters. */
#define WG_REMEMBER_NS (60 * WG_SECOND)

/* Only one that has joined its workload. */
struct wg_partition_process *wg_partition_process_find(const struct wg_partition *partition,
                                                       uint32_t pid);
struct wg_partition_process *wg_partition_process_get(struct wg_model *model,
                                                      struct wg_partition *partition,
                                                      const struct wg_record_process *identity,
                                                      bool from_kfd);
void wg_partition_process_set_pasid(struct wg_partition_process *process, uint32_t pasid);
void wg_partition_process_join(struct wg_model *model, struct wg_partition_process *process);
void wg_partition_process_leave(struct wg_model *model, struct wg_partition_process *process);

/* Frees it. The caller takes it off its partition's list. */
void wg_partition_process_forget(struct wg_model *model, struct wg_partition_process *process);
void wg_partition_process_free(void *process);
void wg_partition_processes_clear(struct wg_model *model, struct wg_partition *partition);
bool wg_partition_process_holds_kfd(const struct wg_partition_process *process);
bool wg_partition_process_has_queue(const struct wg_partition_process *process);

/* Adds to a counter of a process that has joined, and to its workload's. */
#define WG_CREDIT(process, counter, amount)                                                        \
    do {                                                                                           \
        wg_count(&(process)->usage.counter, amount);                                               \
        wg_count(&(process)->partition_workload->usage.counter, amount);                           \
    } while (0)
