/* Lists that hold their workloads, so that they can be named after they have ended. */
#pragma once

#include "daemon/model/entities.h"

/* Adds it, unless it is there or the list has `most`. */
void wg_workloads_hold_one(struct wg_list *held, struct wg_workload *workload, size_t most);

/* Replaces what is held. */
void wg_workloads_hold(struct wg_list *held, const struct wg_list *workloads, size_t most);
void wg_workloads_let_go(struct wg_list *held);

bool wg_workloads_have(const struct wg_list *workloads, const struct wg_workload *workload);
