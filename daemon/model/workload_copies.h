/* Copies of a workload's names. Events, findings and reports outlive their workloads, so they keep
 * copies. A copy is one block for free(), and its `allocation` is NULL. */
#pragma once

#include "daemon/model/entities/workload.h"

/* The name marks a workload that belongs to whoever holds it, and not to the model. */
typedef struct wg_workload wg_workload_copy;

/* Orders workloads by kind and id. A copy equals its original. */
int wg_workload_compare(const void *first, const void *second);

/* Makes `*copy`, which may be NULL, a current copy. If memory runs out, it stays as it was. */
void wg_workload_update_copy(wg_workload_copy **copy, const struct wg_workload *workload);

bool wg_workloads_have(const struct wg_list *workloads, const struct wg_workload *workload);

/* These two are for lists that own their copies, and keep at most `most` of them. */
void wg_workload_copies_append(struct wg_list *copies, const struct wg_workload *workload,
                               size_t most);
void wg_workload_copies_put_first(struct wg_list *copies, const struct wg_list *workloads,
                                  size_t most);
