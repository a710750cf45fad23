#include "daemon/model/workload_copies.h"

#include <string.h>

int wg_workload_compare(const void *first, const void *second)
{
    const struct wg_workload *a = first, *b = second;

    return a->kind != b->kind ? WG_ORDER(a->kind, b->kind) : strcmp(a->id, b->id);
}

void wg_workload_update_copy(wg_workload_copy **copy, const struct wg_workload *workload)
{
    if (*copy && memcmp(&(*copy)->entity, &workload->entity, sizeof(workload->entity)) == 0)
        return;

    struct wg_workload header = *workload;
    const char **names[] = { &header.id,       &header.user,     &header.pod_namespace,
                             &header.pod_name, &header.account,  &header.job_name,
                             &header.queue,    &header.array_id, &header.alias };
    size_t size = sizeof(header);

    for (size_t i = 0; i < WG_ARRAY_LEN(names); i++)
        size += *names[i] ? strlen(*names[i]) + 1 : 0;
    struct wg_workload *block = malloc(size);
    if (!block)
        return;

    char *at = (char *)block + sizeof(header);
    for (size_t i = 0; i < WG_ARRAY_LEN(names); i++) {
        const char *name = *names[i];

        if (name) {
            *names[i] = at;
            at = stpcpy(at, name) + 1;
        }
    }
    header.allocation = NULL;
    *block = header;
    free(*copy);
    *copy = block;
}

static size_t find_from(const struct wg_list *workloads, size_t index,
                        const struct wg_workload *workload)
{
    while (index < workloads->count && wg_workload_compare(workloads->items[index], workload) != 0)
        index++;
    return index;
}

bool wg_workloads_have(const struct wg_list *workloads, const struct wg_workload *workload)
{
    return find_from(workloads, 0, workload) < workloads->count;
}

void wg_workload_copies_append(struct wg_list *copies, const struct wg_workload *workload,
                               size_t most)
{
    struct wg_workload *copy = NULL;

    if (copies->count < most && !wg_workloads_have(copies, workload))
        wg_workload_update_copy(&copy, workload);
    if (copy && !wg_list_append(copies, copy))
        free(copy);
}

void wg_workload_copies_put_first(struct wg_list *copies, const struct wg_list *workloads,
                                  size_t most)
{
    for (size_t i = 0; i < WG_MIN(workloads->count, most); i++) {
        size_t found = find_from(copies, i, workloads->items[i]);

        if (found == copies->count)
            wg_workload_copies_append(copies, workloads->items[i], SIZE_MAX);
        if (found == copies->count)
            break;

        struct wg_workload *copy = copies->items[found];
        wg_workload_update_copy(&copy, workloads->items[i]);
        memmove(&copies->items[i + 1], &copies->items[i], (found - i) * sizeof(*copies->items));
        copies->items[i] = copy;
    }
    while (copies->count > most)
        free(copies->items[--copies->count]);
}
