#include "daemon/model/workload_lists.h"

bool wg_workloads_have(const struct wg_list *workloads, const struct wg_workload *workload)
{
    for (size_t i = 0; i < workloads->count; i++)
        if (workloads->items[i] == workload)
            return true;
    return false;
}

void wg_workloads_hold_one(struct wg_list *held, struct wg_workload *workload, size_t most)
{
    if (held->count < most && !wg_workloads_have(held, workload) && wg_list_append(held, workload))
        workload->references++;
}

/* A workload without a reference is freed only when the model next settles. */
static void empty(struct wg_list *held)
{
    for (size_t i = 0; i < held->count; i++)
        ((struct wg_workload *)held->items[i])->references--;
    held->count = 0;
}

void wg_workloads_hold(struct wg_list *held, const struct wg_list *workloads, size_t most)
{
    empty(held);
    for (size_t i = 0; i < workloads->count; i++)
        wg_workloads_hold_one(held, workloads->items[i], most);
}

void wg_workloads_let_go(struct wg_list *held)
{
    empty(held);
    wg_list_free(held, NULL);
}
