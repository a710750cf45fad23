/* The two tables of `top`. A row's `subject` is its GPU, and its `part` is the partition, or NAN
 * for a whole GPU. */
#pragma once

#include "cli/clients/top/rates.h"

extern const struct wg_column wg_top_gpu_columns[];
extern const struct wg_column wg_top_process_columns[];

/* Each replaces the table's rows with those that match `filter`. The rows borrow from the snapshot.
 * Each returns 0 or -ENOMEM. */
int wg_top_list_gpus(const struct wg_top_snapshot *snapshot, bool by_partition, const char *filter,
                     struct wg_table *table);
int wg_top_list_processes(const struct wg_top_snapshot *snapshot, const struct wg_top_rates *rates,
                          const char *filter, struct wg_table *table);

/* Returns the column of the pool that holds most of the processes' memory. */
size_t wg_top_memory_column(const struct wg_top_snapshot *snapshot);

/* Returns 0 if the row has no valid pid. */
uint32_t wg_top_pid_of(const struct wg_row *process_row);
