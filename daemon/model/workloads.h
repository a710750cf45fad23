#pragma once

#include "daemon/model/entities.h"

/* So that a scrape sees the last of a workload's counters, and its next step carries them on. */
#define WG_AFTERLIFE_NS (300 * WG_SECOND)

int wg_workload_compare(const void *first, const void *second);

/* Both make what they do not find, and give NULL if memory ran out. */
struct wg_workload *wg_workload_get(struct wg_model *model, enum wg_workload_kind kind,
                                    const char *id, const char *pod_namespace,
                                    const char *pod_name);
struct wg_partition_workload *wg_partition_workload_get(struct wg_model *model,
                                                        struct wg_partition *partition,
                                                        struct wg_workload *workload);

void wg_workload_free(void *item);
void wg_partition_workload_free(void *item);

/* Sums the gauges of parts, each of which stands for so many processes. */
void wg_sum_begin(struct wg_partition_workload *partition_workload);
void wg_sum_add(struct wg_partition_workload *partition_workload, const struct wg_usage *part,
                double processes, bool waves_failed);
void wg_sum_finish(struct wg_partition_workload *partition_workload);

void wg_partition_workloads_begin(struct wg_model *model);
void wg_partition_workload_add(struct wg_partition_workload *partition_workload,
                               const struct wg_partition_process *process, bool waves_failed);
void wg_partition_workloads_settle(struct wg_model *model);
