/* Workloads, and what they use of each partition. The model owns both. */
#pragma once

#include "daemon/model/entities.h"

/* An ended pair stays this long, so that a scrape sees its last counts and a next step goes on. */
#define WG_RETENTION_NS (300 * WG_SECOND)

/* Both make what they do not find, and return NULL if memory ran out. */
struct wg_workload *wg_workload_get(struct wg_model *model, enum wg_workload_kind kind,
                                    const char *id, const char *pod_namespace,
                                    const char *pod_name);
struct wg_partition_workload *wg_partition_workload_get(struct wg_model *model,
                                                        struct wg_partition *partition,
                                                        struct wg_workload *workload);

/* A workload without a reference is freed when the model next settles. */
void wg_workload_unref(struct wg_workload *workload);

void wg_workload_free(void *item);
void wg_partition_workload_free(void *item);

/* The model settles in these steps: it clears the sums, adds each process, and serves them. */
void wg_partition_workloads_begin(struct wg_model *model);
void wg_partition_workload_add(const struct wg_partition_process *process);
void wg_partition_workloads_settle(struct wg_model *model);
