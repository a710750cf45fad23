/* Reads each process's time on the copy engines. A read waits for a work item and takes the queue
 * manager's lock, so it runs on the GPU's thread and not on the host's. */
#include <errno.h>

#include "collectors/admit.h"
#include "collectors/kfd/context_files.h"
#include "collectors/kfd/registers.h"
#include "hw/gfx/generation.h"

#define LONGEST_US (UINT64_C(1) << 52) /* over a century */

/* A queue can come and go between two scans, so every fifth run also reads the processes that
 * showed none. */
#define RUNS_PER_FULL_READ 5

struct sdma {
    struct wg_context_files files;
    uint64_t newest_serial; /* of the KFD contexts that have been read */
    unsigned runs_until_full_read;
    bool counts;          /* a time above 0 has been seen on this GPU */
    bool withheld_a_zero; /* in this run */
};

/* These chips keep the count in a register, which only new drivers and firmware read. No file says
 * whether we have both, but a count above 0 proves it. */
static bool may_not_count(struct sdma *sdma, const struct wg_generation *generation,
                          uint64_t busy_us)
{
    sdma->counts |= busy_us > 0;
    return !sdma->counts && generation && generation->sdma_time_in_registers;
}

/* Returns the KFD context after those of the same process on the same partition. */
static const struct wg_view_context *end_of_process(const struct wg_view_gpu *gpu,
                                                    const struct wg_view_context *first)
{
    const struct wg_view_context *end = first;

    while (end < gpu->kfd_contexts + gpu->kfd_context_count && end->pid == first->pid &&
           end->partition == first->partition)
        end++;
    return end;
}

static bool is_due(const struct sdma *sdma, const struct wg_view_context *first,
                   const struct wg_view_context *end)
{
    for (const struct wg_view_context *each = first; each < end; each++)
        if (sdma->runs_until_full_read == 0 || each->had_sdma || each->serial > sdma->newest_serial)
            return true;
    return false;
}

static void add_process(struct wg_context *context, struct sdma *sdma,
                        const struct wg_view_context *kfd_context,
                        const struct wg_view_context *end)
{
    struct wg_context_files *files = &sdma->files;
    struct wg_record_sdma record = { .pid = kfd_context->pid, .partition = kfd_context->partition };

    for (; kfd_context < end; kfd_context++) {
        uint64_t busy_us = 0;

        /* The driver reads the job's memory to answer, and a fault there can wait for ever. */
        context->reads_outside_gpu = true;
        int r = wg_context_files_read(files, context, kfd_context, &busy_us);
        context->reads_outside_gpu = false;

        if (r == 0 && busy_us > LONGEST_US)
            r = -ERANGE;

        /* An old capture holds the file only for processes that showed an SDMA queue. */
        if (r == -ESRCH || (r == -ENOENT && !kfd_context->had_sdma))
            return;
        if (r == WG_BLOCKED)
            wg_run_explain(&context->run, WG_CAUSE_NONE, "the SDMA time of pid %u does not come",
                           kfd_context->pid);
        else if (r < 0)
            wg_context_files_fail(files, context, kfd_context, r);
        if (r == 0 && may_not_count(sdma, context->gpu->device.generation, busy_us) &&
            kfd_context->had_sdma) {
            sdma->withheld_a_zero = true;
            record.busy_us = WG_UNKNOWN;
        }
        record.busy_us =
            r < 0 || record.busy_us == WG_UNKNOWN ? WG_UNKNOWN : record.busy_us + busy_us;
    }
    wg_run_add(&context->run, WG_RECORD_SDMA, &record);
}

static void collect(struct wg_context *context, void *state)
{
    const struct wg_view_gpu *gpu = context->gpu;
    struct sdma *sdma = state;
    bool in_use = false;

    if (gpu->device.partition_count == 0) {
        wg_refuse(context, wg_gate_no_node(&gpu->device));
        return;
    }
    if (wg_context_files_update(&sdma->files, context, "sdma_", "") < 0) {
        wg_run_fail(&context->run, -ENOMEM, WG_KFD_PROC, NULL);
        return;
    }

    const struct wg_view_context *first = gpu->kfd_contexts;
    const struct wg_view_context *last = first ? first + gpu->kfd_context_count : NULL;
    bool needs_reading = is_due(sdma, first, last);
    if (needs_reading && !wg_admit(context, WG_SOURCE_SDMA))
        return;

    context->period_ns = wg_register_load_sdma_period(context, context->period_ns);
    sdma->withheld_a_zero = false;
    for (const struct wg_view_context *each = first, *end; each < last; each = end) {
        end = end_of_process(gpu, each);
        if (is_due(sdma, each, end))
            add_process(context, sdma, each, end);
    }
    for (const struct wg_view_context *each = first; each < last; each++) {
        in_use |= each->had_sdma;
        sdma->newest_serial = WG_MAX(sdma->newest_serial, each->serial);
    }

    /* After a failure all are read again, so that the status holds for as long as the fault. */
    if (needs_reading)
        wg_confirm_steady(context);
    sdma->runs_until_full_read =
        context->run.header.cause != WG_CAUSE_NONE
            ? 0
            : (sdma->runs_until_full_read + RUNS_PER_FULL_READ - 1) % RUNS_PER_FULL_READ;

    if (sdma->withheld_a_zero && !sdma->counts)
        wg_run_explain(&context->run, WG_CAUSE_SDMA_NOT_COUNTED, NULL);
    if (!in_use)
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
