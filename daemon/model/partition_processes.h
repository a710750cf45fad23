#pragma once

#include "daemon/model/entities.h"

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

/* It is out of sight, but keeps its counters in case it is still alive. */
void wg_partition_process_lose(struct wg_model *model, struct wg_partition_process *process);
void wg_partition_processes_forget_dead(struct wg_model *model, struct wg_partition *partition);
void wg_partition_process_free(void *process);
bool wg_partition_process_holds_kfd(const struct wg_partition_process *process);
bool wg_partition_process_has_queue(const struct wg_partition_process *process);

/* These count for a process that has joined, and for its workload. */

/* Adds an amount that we have measured ourselves. */
void wg_usage_add(struct wg_partition_process *process, enum wg_usage_index used, double amount,
                  uint64_t now_ns);

/* Takes in the driver's count for the whole process, or NAN. Returns what the workload got. */
double wg_usage_follow(struct wg_partition_process *process, enum wg_usage_index used, double raw,
                       enum wg_fall fall, uint64_t now_ns);

/* The same for one of its parts, such as a queue or a client, whose highest count stands. What the
 * part had at its first read goes to the workload only if it was born while we watched. */
void wg_usage_follow_part(struct wg_partition_process *process, enum wg_usage_index used,
                          struct wg_counter *part, double raw, bool started_after_daemon,
                          uint64_t now_ns);
