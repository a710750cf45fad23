#include "daemon/reports/meters.h"

#include <string.h>

#include "daemon/model/readings.h"

static double follow(struct wg_meter *meter, double total)
{
    meter->growth = isnan(total) ? NAN : meter->known ? fmax(total - meter->total, 0) : 0;
    if (!isnan(total)) {
        meter->total = total;
        meter->known = true;
    }
    return meter->growth;
}

/* Causes overlap, so it is the longest of them. Older chips tell only whether it is so now. */
static double follow_throttling(struct wg_gpu_meters *meters, const struct wg_gpu *gpu,
                                double seconds)
{
    double counted = NAN, sampled = NAN;

    for (size_t i = 0; i < WG_THROTTLE_CAUSES_WATCHED; i++) {
        const char *cause = wg_throttle_causes_watched[i];
        double total = wg_reading_value(gpu, WG_READING_THROTTLED_SECONDS, cause);

        counted = fmax(counted, follow(&meters->throttle_causes[i], total));
        if (isnan(counted))
            sampled = fmax(sampled, seconds * wg_reading_value(gpu, WG_READING_THROTTLED, cause));
    }
    return isnan(counted) ? sampled : counted;
}

static void read_gpu(struct wg_gpu_meters *meters, const struct wg_gpu *gpu, double seconds)
{
    follow(&meters->energy, wg_reading_value(gpu, WG_READING_ENERGY, ""));
    meters->throttled_seconds = follow_throttling(meters, gpu, seconds);
    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++)
        if (gpu->partitions[i])
            follow(&meters->oversubscribed[i], gpu->partitions[i]->oversubscribed_seconds);

    meters->tenant = NULL;
    meters->partitions_held = 0;
    meters->shared = false;
}

static void add_tenant(struct wg_gpu_meters *meters, const struct wg_workload *workload)
{
    if (!meters->tenant)
        meters->tenant = workload;
    meters->partitions_held++;
    meters->shared |= meters->tenant != workload || workload->kind == WG_WORKLOAD_UNKNOWN;
}

/* An MI250's first die counts the energy of both, and nothing says which second die is its own. */
static void share_with_first_dies(struct wg_meters *meters, const struct wg_model *model,
                                  const struct wg_gpu *second)
{
    const struct wg_gpu_meters *theirs = meters->gpus[second->record.gpu];

    for (size_t i = 0; i < WG_MAX_GPUS; i++) {
        struct wg_gpu_meters *ours = meters->gpus[i];

        if (ours && ours->energy.known && (theirs->shared || theirs->tenant != ours->tenant) &&
            strcmp(model->gpus[i]->record.architecture, second->record.architecture) == 0)
            ours->shared = true;
    }
}

void wg_meters_read(struct wg_meters *meters, const struct wg_model *model, uint64_t first_new_pair,
                    double seconds)
{
    const struct wg_list *pairs = &model->served[WG_ENTITY_PARTITION_WORKLOAD];

    for (size_t i = 0; i < WG_MAX_GPUS; i++) {
        if (!model->gpus[i])
            continue;
        if (!meters->gpus[i])
            meters->gpus[i] = calloc(1, sizeof(*meters->gpus[i]));
        if (meters->gpus[i])
            read_gpu(meters->gpus[i], model->gpus[i], seconds);
    }

    WG_EACH(const struct wg_partition_workload *, pair, pairs) {
        struct wg_gpu_meters *of_gpu = meters->gpus[pair->partition->gpu->record.gpu];

        if (of_gpu && (wg_partition_workload_is_live(pair) || pair->serial >= first_new_pair))
            add_tenant(of_gpu, pair->workload);
    }

    for (size_t i = 0; i < WG_MAX_GPUS; i++)
        if (meters->gpus[i] && meters->gpus[i]->tenant &&
            wg_has_had(model->gpus[i], WG_READING_BUSY) && !meters->gpus[i]->energy.known)
            share_with_first_dies(meters, model, model->gpus[i]);
}

void wg_meters_release(struct wg_meters *meters)
{
    for (size_t i = 0; i < WG_MAX_GPUS; i++)
        free(WG_STEAL(meters->gpus[i]));
}
