#include "daemon/findings/finding.h"

#include <string.h>

static int compare_places(const struct wg_place *a, const struct wg_place *b)
{
    if (a->gpu != b->gpu)
        return a->gpu && b->gpu ? strcmp(a->gpu->record.pci, b->gpu->record.pci) : a->gpu ? 1 : -1;

    /* One row has these at all of its places, or at none. */
    if (a->partition != b->partition)
        return WG_ORDER(a->partition->record.partition, b->partition->record.partition);
    return a->workload != b->workload ? wg_workload_compare(a->workload, b->workload) : 0;
}

struct key {
    const struct wg_finding_row *row;
    const struct wg_place *place;
};

static int compare_key(const void *first, const void *second)
{
    const struct key *key = first;
    const struct wg_finding *finding = second;

    return key->row != finding->row ? WG_ORDER(key->row, finding->row)
                                    : compare_places(key->place, &finding->place);
}

struct wg_finding *wg_finding_at(const struct wg_list *findings, const struct wg_finding_row *row,
                                 const struct wg_place *place, size_t *ret_index)
{
    return wg_list_find(findings, &(struct key){ row, place }, compare_key, ret_index);
}

struct wg_finding *wg_finding_add(struct wg_list *findings, size_t index,
                                  const struct wg_finding_row *row, const struct wg_place *place)
{
    WG_CLEANUP(wg_freep) wg_workload_copy *copy = NULL;

    if (place->workload)
        wg_workload_update_copy(&copy, place->workload);

    struct wg_finding *finding =
        place->workload && !copy ? NULL : wg_list_insert_new(findings, index, sizeof(*finding));
    if (!finding)
        return NULL;

    wg_entity_identify(&finding->entity);
    finding->info = 1;
    finding->row = row;
    finding->place = *place;
    finding->place.workload = finding->place_workload = WG_STEAL(copy);
    return finding;
}

void wg_finding_free(void *item)
{
    struct wg_finding *finding = item;

    free(finding->place_workload);
    wg_list_free(&finding->workloads, free);
    free(finding);
}

int wg_finding_compare_badness(const void *first, const void *second)
{
    const struct wg_finding *a = *(const struct wg_finding *const *)first;
    const struct wg_finding *b = *(const struct wg_finding *const *)second;

    if (a->row->level != b->row->level)
        return WG_ORDER(a->row->level, b->row->level);
    if (a->row->subject != b->row->subject)
        return WG_ORDER(a->row->subject, b->row->subject);
    if (a->row != b->row)
        return WG_ORDER(a->row, b->row);
    return a->badness != b->badness ? WG_ORDER(b->badness, a->badness)
                                    : compare_places(&a->place, &b->place);
}
