/* The two tables of `top`. A row's `subject` is its GPU, and its `part` is the partition, or NAN
 * for a whole GPU. */
#pragma once

#include "cli/clients/top/rates.h"
#include "cli/clients/top/snapshot.h"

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

/* How `top` writes a value. "?" stands for one that is not known, and "-" for none. */
void wg_top_set_unknown(struct wg_cell *cell);
void wg_top_set_none(struct wg_cell *cell);

/* In these, NULL and NAN are unknown. A `limit` follows the value after a slash, unless it is NAN.
 */
void wg_top_set_text(struct wg_cell *cell, const char *text);
void wg_top_set_number(struct wg_cell *cell, double number, double limit, const char *unit);
void wg_top_set_bytes(struct wg_cell *cell, double bytes, double limit);

/* The row's GPU and partition. */
void wg_top_set_place(struct wg_cell *cell, const struct wg_row *row, size_t gpu_index);

/* The name by which the workload's owner knows it. */
void wg_top_set_job(struct wg_cell *cell, const json_t *workload);

/* The daemon's state of the workload, which may be NULL. Graver states sort first. */
void wg_top_set_state(struct wg_cell *cell, const json_t *workload);

/* The finding's name, which sorts before any state. */
void wg_top_set_finding(struct wg_cell *cell, const json_t *finding);

/* These return whether the filter matches a GPU, a process or a workload, or the words of a row.
 * Case does not matter. */
bool wg_top_names_match(const json_t *object, const char *filter);
bool wg_top_row_matches(const struct wg_table *table, const struct wg_row *row, const char *filter);
