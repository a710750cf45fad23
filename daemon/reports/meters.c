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

/* Causes overlap, so this takes the longest. Older chips tell only whether they throttle now. */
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
static void share_with_first_dies(struct wg_gpu_meters *meters, const struct wg_model *model,
                                  const struct wg_gpu *second)
{
    const struct wg_gpu_meters *theirs = &meters[second->record.gpu];

    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address) {
        struct wg_gpu_meters *ours = &meters[gpu->record.gpu];

        if (ours->energy.known && (theirs->shared || theirs->tenant != ours->tenant) &&
            strcmp(gpu->record.architecture, second->record.architecture) == 0)
            ours->shared = true;
    }
}

void wg_meters_read(struct wg_gpu_meters meters[WG_MAX_GPUS], const struct wg_model *model,
                    uint64_t first_new_pair, double seconds)
{
    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address)
        read_gpu(&meters[gpu->record.gpu], gpu, seconds);

    WG_EACH(const struct wg_partition_workload *, pair,
            &model->served[WG_ENTITY_PARTITION_WORKLOAD])
        if (wg_partition_workload_is_live(pair) || pair->serial >= first_new_pair)
            add_tenant(&meters[pair->partition->gpu->record.gpu], pair->workload);

    WG_EACH(const struct wg_gpu *, gpu, &model->gpus_by_address)
        if (meters[gpu->record.gpu].tenant && wg_has_had(gpu, WG_READING_BUSY) &&
            !meters[gpu->record.gpu].energy.known)
            share_with_first_dies(meters, model, gpu);
}
