/* Counts the jobs on the kernel's own rings. */
#include <errno.h>

#include "collectors/admit.h"
#include "hw/amdgpu/fences.h"
#include "wavegauge/text.h"

#define FENCE_FILE "amdgpu_fence_info"
#define FENCE_FILE_LIMIT (WG_MAX_KERNEL_RINGS * 512)

static void explain_failure(struct wg_run *run, int error, const char *directory)
{
    if (error == -ENOENT)
        wg_run_explain(run, WG_CAUSE_NO_DEBUGFS, "/%s/" FENCE_FILE " is missing", directory);
    else if (error == -EPERM) /* this comes from debugfs, since the file itself never refuses */
        wg_run_explain(run, WG_CAUSE_DENIED_DEBUGFS, "/%s/" FENCE_FILE ": %s", directory,
                       wg_error_text(error));
    else
        wg_run_fail(run, error, directory, FENCE_FILE);
}

static void collect(struct wg_context *context, void *opaque)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    struct wg_fences *fences = opaque;
    struct wg_run *run = &context->run;
    const char *directory = context->gpu->device.debugfs;

    if (directory[0] == '\0') {
        wg_run_explain(run, WG_CAUSE_NOT_OFFERED, "the GPU has no DRM card");
        return;
    }
    if (!wg_admit(context, WG_SOURCE_UNGUARDED))
        return;

    int error = wg_read_all(context->io, directory, FENCE_FILE, FENCE_FILE_LIMIT, &text);
    if (!wg_confirm_steady(context))
        return;
    if (error >= 0)
        error = wg_fences_update(fences, wg_buffer_span(&text), context->now_ns);
    if (error < 0) {
        explain_failure(run, error, directory);
        return;
    }

    for (enum wg_ring_engine engine = 0; engine < WG_RING_ENGINE_COUNT; engine++) {
        const struct wg_engine_jobs *jobs = &fences->engines[engine];
        const char *name = wg_ring_engine_name(engine);

        if (jobs->rings == 0)
            continue;
        wg_run_add_reading(run, WG_READING_RING_JOBS_COMPLETED, (double)jobs->completed, name,
                           NULL);
        if (jobs->in_flight != WG_UNKNOWN)
            wg_run_add_reading(run, WG_READING_RING_JOBS_IN_FLIGHT, (double)jobs->in_flight, name,
                               NULL);
    }
}

const struct wg_task wg_fences_task = {
    .collector = WG_COLLECTOR_FENCES,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SENSORS,
    .state_size = sizeof(struct wg_fences),
    .collect = collect,
};
