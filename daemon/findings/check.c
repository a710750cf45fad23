#include "daemon/findings/check.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "daemon/model/names.h"
#include "daemon/model/readings.h"
#include "daemon/model/workload_copies.h"
#include "wavegauge/text.h"

/* Clients join summaries with semicolons, and a name from outside may have been cut anywhere. */
WG_PRINTF(2, 0)
static void add_to_summary(struct wg_check *check, const char *format, va_list arguments)
{
    size_t used = strlen(check->summary);

    (void)vsnprintf(check->summary + used, sizeof(check->summary) - used, format, arguments);
    wg_text_clean_line(check->summary);
    for (char *at = check->summary; (at = strchr(at, ';'));)
        *at = ',';
}

enum wg_answer wg_raise_unprefixed(struct wg_check *check, const char *format, ...)
{
    va_list arguments;

    check->summary[0] = '\0';
    va_start(arguments, format);
    add_to_summary(check, format, arguments);
    va_end(arguments);
    return WG_YES;
}

/* Gives the GPU's address, and the partition's number if it has several. */
static void name_location(const struct wg_place *place, char ret[WG_NAME_SIZE])
{
    const struct wg_gpu *gpu = place->gpu;

    if (!gpu)
        wg_text_copy(ret, WG_NAME_SIZE, "the node");
    else if (place->partition && wg_gpu_count_nodes(gpu) > 1)
        wg_text_format(ret, WG_NAME_SIZE, "%s partition %u", gpu->record.pci,
                       place->partition->record.partition);
    else
        wg_text_copy(ret, WG_NAME_SIZE, gpu->record.pci);
}

enum wg_answer wg_raise(struct wg_check *check, const char *format, ...)
{
    char location[WG_NAME_SIZE], workload[WG_NAME_SIZE];
    va_list arguments;

    name_location(&check->place, location);
    if (check->place.workload) {
        wg_name_workload(check->place.workload, workload);
        wg_text_format(check->summary, sizeof(check->summary), "%s on %s ", workload, location);
    } else {
        wg_text_format(check->summary, sizeof(check->summary), "%s ", location);
    }
    va_start(arguments, format);
    add_to_summary(check, format, arguments);
    va_end(arguments);
    return WG_YES;
}

enum wg_answer wg_has_been_in_state(struct wg_check *check, enum wg_state state, double seconds)
{
    const struct wg_activity *activity = check->activity;

    if (activity->state == WG_STATE_UNKNOWN)
        return WG_CANNOT_TELL;
    if (activity->state != state || activity->held_seconds < seconds)
        return WG_NO;
    check->badness = check->age_seconds = activity->held_seconds;
    return WG_YES;
}

void wg_name_workload(const struct wg_workload *workload, char ret[WG_NAME_SIZE])
{
    const char *kind = wg_workload_kind_names[workload->kind];

    if (workload->kind == WG_WORKLOAD_UNKNOWN)
        wg_text_copy(ret, WG_NAME_SIZE, "an unknown workload");
    else if (workload->kind == WG_WORKLOAD_SLURM)
        wg_text_format(ret, WG_NAME_SIZE, "Slurm job %.60s", workload->id);
    else if (workload->kind == WG_WORKLOAD_CONTAINER)
        wg_text_format(ret, WG_NAME_SIZE, "container %.12s", workload->id);
    else if (workload->kind == WG_WORKLOAD_USER && workload->user)
        wg_text_format(ret, WG_NAME_SIZE, "user %.60s", workload->user);
    else if (workload->pod_name[0])
        wg_text_format(ret, WG_NAME_SIZE, "pod %.24s/%.44s", workload->pod_namespace,
                       workload->pod_name);
    else
        wg_text_format(ret, WG_NAME_SIZE, "%s %.60s", kind, workload->id);
}

void wg_add_word(char *list, size_t size, const char *word)
{
    size_t used = strlen(list);

    wg_text_format(list + used, size - used, "%s%s", used > 0 ? ", " : "", word);
}

static double weigh_alike(const struct wg_partition_workload *pair)
{
    (void)pair;
    return 1;
}

static bool is_at(const struct wg_partition_workload *pair, const struct wg_place *place)
{
    return pair->partition->gpu == place->gpu &&
           (!place->partition || pair->partition == place->partition) &&
           (!place->workload || pair->workload == place->workload) &&
           wg_partition_workload_is_live(pair);
}

void wg_name_in_finding(struct wg_check *check, const struct wg_workload *workload)
{
    if (!wg_workloads_have(check->workloads, workload))
        wg_list_append(check->workloads, (void *)workload);
}

/* It never finds a match, so that a search ends at the partition's first pair. */
static int compare_with_partition(const void *partition, const void *pair)
{
    return wg_partition_compare(partition, ((const struct wg_partition_workload *)pair)->partition)
               ?: -1;
}

void wg_rank_workloads(struct wg_check *check,
                       double (*weigh)(const struct wg_partition_workload *pair), double least)
{
    const struct wg_list *pairs = &check->model->served[WG_ENTITY_PARTITION_WORKLOAD];
    const struct wg_partition *partition = check->place.partition;
    struct wg_list ranked = { 0 };
    size_t first = 0;

    /* The pairs are in the order of their partitions. */
    if (partition)
        wg_list_find(pairs, partition, compare_with_partition, &first);
    if (!weigh)
        weigh = weigh_alike;
    for (size_t i = first; i < pairs->count; i++) {
        const struct wg_partition_workload *pair = pairs->items[i];
        size_t index = ranked.count;

        if (partition && pair->partition != partition)
            break;
        if (!is_at(pair, &check->place) || !(weigh(pair) >= least))
            continue;
        while (index > 0 && weigh(ranked.items[index - 1]) < weigh(pair))
            index--;
        wg_list_insert(&ranked, index, (void *)pair);
    }

    /* A partition has each workload once, which spares a search for duplicates. */
    bool are_new = partition && check->workloads->count == 0;
    WG_EACH(const struct wg_partition_workload *, pair, &ranked) {
        if (are_new)
            wg_list_append(check->workloads, (void *)pair->workload);
        else
            wg_name_in_finding(check, pair->workload);
    }
    wg_list_free(&ranked, NULL);
}
