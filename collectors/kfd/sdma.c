/* Each process's time on the copy engines. A read waits for a work item and takes the queue
 * manager's lock, which is why it is not the host thread's. */
#include <errno.h>

#include "collectors/admit.h"
#include "collectors/kfd/context_files.h"
#include "collectors/task.h"
#include "hw/gfx/generation.h"

#define LONGEST_US (UINT64_C(1) << 52) /* over a century */

struct sdma {
    struct wg_context_files files;
    bool counts;         /* a time above 0 has been seen on this GPU */
    bool doubted_a_zero; /* in this run */
};

/* These chips keep the count in a register, which takes a new driver and new firmware to read. No
 * file says whether we have both, but a count that has moved does. */
static bool is_doubtful(struct sdma *sdma, const struct wg_generation *generation, uint64_t busy_us)
{
    sdma->counts |= busy_us > 0;
    return !sdma->counts && generation && generation->sdma_time_in_registers;
}

/* Adds up one process's contexts on one partition. Returns the KFD context after them. */
static const struct wg_view_context *add_process(struct wg_context *context, struct sdma *sdma,
                                                 const struct wg_view_context *kfd_context)
{
    struct wg_context_files *files = &sdma->files;
    const struct wg_view_context *end =
        context->gpu->kfd_contexts + context->gpu->kfd_context_count;
    struct wg_record_sdma record = { .pid = kfd_context->pid, .partition = kfd_context->partition };

    for (; kfd_context < end && kfd_context->pid == record.pid &&
           kfd_context->partition == record.partition;
         kfd_context++) {
        uint64_t busy_us = 0;
        int r = kfd_context->had_sdma ? wg_context_files_read(files, context, kfd_context, &busy_us)
                                      : 0;

        if (r == 0 && busy_us > LONGEST_US)
            r = -ERANGE;
        if (r < 0 && r != -ESRCH)
            wg_context_files_fail(files, context, kfd_context, r);
        if (r == 0 && kfd_context->had_sdma &&
            is_doubtful(sdma, context->gpu->device.generation, busy_us)) {
            sdma->doubted_a_zero = true;
            record.busy_us = WG_UNKNOWN;
        }
        record.busy_us =
            r < 0 || record.busy_us == WG_UNKNOWN ? WG_UNKNOWN : record.busy_us + busy_us;
    }
    wg_run_add(&context->run, WG_RECORD_SDMA, &record);
    return kfd_context;
}

static void collect(struct wg_context *context, void *state)
{
    const struct wg_view_gpu *gpu = context->gpu;
    struct sdma *sdma = state;
    bool needs_reading = false;

    if (gpu->device.partition_count == 0) {
        wg_refuse(context, wg_gate_no_node(&gpu->device));
        return;
    }
    if (wg_context_files_update(&sdma->files, context, "sdma_", "") < 0) {
        wg_run_fail(&context->run, -ENOMEM, WG_KFD_PROC, NULL);
        return;
    }

    for (size_t i = 0; i < gpu->kfd_context_count; i++)
        needs_reading |= gpu->kfd_contexts[i].had_sdma;
    if (needs_reading && !wg_admit(context, WG_SOURCE_SDMA))
        return;

    sdma->doubted_a_zero = false;
    for (size_t i = 0; i < gpu->kfd_context_count;)
        i = (size_t)(add_process(context, sdma, &gpu->kfd_contexts[i]) - gpu->kfd_contexts);

    if (sdma->doubted_a_zero && !sdma->counts)
        wg_run_explain(&context->run, WG_CAUSE_SDMA_NOT_COUNTED, NULL);
    if (needs_reading)
        wg_confirm_steady(context);
    else
        wg_run_explain(&context->run, WG_CAUSE_NOT_IN_USE, NULL);
}

static void release(struct wg_io *io, void *state)
{
    wg_context_files_release(&((struct sdma *)state)->files, io);
}

const struct wg_task wg_sdma_task = {
    .collector = WG_COLLECTOR_SDMA,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_QUEUES,
    .state_size = sizeof(struct sdma),
    .collect = collect,
    .release = release,
};
