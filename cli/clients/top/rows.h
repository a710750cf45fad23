/* The snapshot as the two tables of `top`. "?" is a value that the daemon does not have, and "-" is
 * none. A row's `subject` is its GPU, and its `part` the partition, or NAN for the whole GPU. */
#pragma once

#include "cli/clients/table.h"
#include "wavegauge/json_read.h"

extern const struct wg_column wg_top_gpu_columns[];
extern const struct wg_column wg_top_process_columns[];

/* Each replaces the table's rows with those that hold `filter`, in any case. The rows borrow from
 * the snapshot. Each returns 0 or -ENOMEM. */
int wg_top_list_gpus(const json_t *snapshot, bool by_partition, const char *filter,
                     struct wg_table *table);
int wg_top_list_processes(const json_t *snapshot, const char *filter, struct wg_table *table);

/* How many rows there are by partition, with no filter. */
size_t wg_top_count_places(const json_t *snapshot);

/* Why the list of processes may not be whole, or NULL. */
const char *wg_top_doubt_processes(const json_t *snapshot);

/* The sum over one partition, or over all if `part` is NAN. `label` may be NULL. */
double wg_top_sum(const json_t *gpu, double part, const char *key, const char *label);

enum wg_style wg_top_style_of(const json_t *finding);
