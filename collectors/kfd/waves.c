/* Collects the waves in flight from each process's cu_occupancy. Where a GPU has no such file, it
 * counts them exactly from registers. */
#include <errno.h>
#include <math.h>

#include "collectors/admit.h"
#include "collectors/kfd/context_files.h"
#include "collectors/kfd/registers.h"
#include "hw/gfx/gfxoff.h"
#include "wavegauge/text.h"

struct waves {
    struct wg_context_files files;
    bool file_seen;
    bool file_missing;
};

/* A process that is starting or exiting lacks its files too. So cu_occupancy counts as missing only
 * if evicted_ms is there both before and after. */
static void look_for_file(struct wg_context *context, struct waves *waves)
{
    for (size_t i = 0; i < waves->files.count && !waves->file_seen; i++) {
        const struct wg_context_file *file = &waves->files.files[i];
        struct wg_span name = wg_span_of(file->name), stats;
        char neighbour[sizeof(file->name)];

        wg_span_next_field(&name, '/', &stats);
        wg_text_format(neighbour, sizeof(neighbour), "%.*s/evicted_ms", (int)stats.size,
                       stats.data);

        bool alive = wg_exists(context->io, file->directory, neighbour) == 0;
        int r = wg_exists(context->io, file->directory, file->name);
        waves->file_seen = r == 0;
        waves->file_missing =
            r == -ENOENT && alive && wg_exists(context->io, file->directory, neighbour) == 0;
        if (waves->file_missing)
            return;
    }
}

static bool has_compute_queue(const struct wg_view_gpu *gpu)
{
    for (size_t i = 0; i < gpu->kfd_context_count; i++)
        if (gpu->kfd_contexts[i].queues[WG_QUEUE_COMPUTE] > 0)
            return true;
    return false;
}

/* Returns whether the partition's queues are known, and so whether it is to be read. */
static bool add_scan(struct wg_context *context, const struct wg_record_partition *partition,
                     bool by_queue)
{
    struct wg_record_scan scan = {
        .wave_resolution = by_queue ? 1 : partition->waves_per_unit,
        .gpu = partition->gpu,
        .partition = partition->partition,
        .waves_by_queue = by_queue,
    };

    if (scan.wave_resolution == 0 ||
        !wg_view_knows_queues(context->view, context->gpu, partition->partition))
        return false;
    wg_run_add(&context->run, WG_RECORD_SCAN, &scan);
    return true;
}

/* A process that has exited has no waves. A failed read gives WG_UNKNOWN, and marks the run. */
static uint64_t read_waves(struct wg_context *context, struct waves *waves,
                           const struct wg_record_partition *partition,
                           const struct wg_view_context *kfd_context)
{
    uint64_t units = 0;
    int r = wg_context_files_read(&waves->files, context, kfd_context, &units);

    if (r == -ESRCH)
        return 0;
    if (r == 0 && units <= partition->compute_units)
        return units * partition->waves_per_unit;
    wg_context_files_fail(&waves->files, context, kfd_context, r < 0 ? r : -ERANGE);
    return WG_UNKNOWN;
}

/* Returns false if the deadline came first. */
static bool add_partitions(struct wg_context *context, struct waves *waves, bool has_load,
                           uint64_t deadline_ns)
{
    const struct wg_device *device = &context->gpu->device;

    for (size_t i = 0; i < device->partition_count; i++) {
        const struct wg_record_partition *partition = &device->partitions[i];
        const struct wg_view_context *kfd_contexts;
        size_t count = wg_view_contexts_of(context->gpu, partition->partition, &kfd_contexts);

        if (!add_scan(context, partition, false))
            continue;
        for (size_t j = 0; j < count; j++) {
            if (kfd_contexts[j].queues[WG_QUEUE_COMPUTE] == 0)
                continue;
            if (deadline_ns != 0 && wg_io_now(context->io) > deadline_ns)
                return false;

            struct wg_record_waves record = {
                .pid = kfd_contexts[j].pid,
                .waves = has_load ? read_waves(context, waves, partition, &kfd_contexts[j]) : 0,
            };
            wg_run_add(&context->run, WG_RECORD_WAVES, &record);
        }
    }
    return true;
}

/* The driver answers cu_occupancy from graphics registers, and does not hold GFXOFF off for that.
 * A GPU without load has no wave in flight, so it needs neither the read nor the hold. */
static void read_files(struct wg_context *context, struct waves *waves)
{
    uint64_t deadline_ns = 0;

    if (!wg_admit(context, WG_SOURCE_OCCUPANCY))
        return;

    double load = wg_gfxoff_is_possible(&context->gpu->device) ? wg_gfxoff_read_load(context) : 1;
    if (isnan(load))
        wg_refuse(context, WG_CAUSE_LOAD_UNKNOWN);
    else if ((load == 0 || wg_gfxoff_window_open(context, &deadline_ns)) &&
             !add_partitions(context, waves, load > 0, deadline_ns))
        wg_gfxoff_window_missed(context);
    wg_confirm_steady(context);
}

static void add_queue_waves(void *run, const struct wg_record_queue_waves *waves)
{
    wg_run_add(run, WG_RECORD_QUEUE_WAVES, waves);
}

static void read_registers(struct wg_context *context)
{
    const struct wg_device *device = &context->gpu->device;
    struct wg_regs2 regs;
    int r = 0;

    if (!wg_register_session_begin(context, WG_SOURCE_WAVE_REGISTERS, &regs))
        return;

    for (size_t i = 0; i < device->partition_count && r == 0; i++) {
        const struct wg_record_partition *partition = &device->partitions[i];

        if (add_scan(context, partition, true) &&
            wg_view_computes_on(context->gpu, partition->partition))
            r = wg_regs2_read_waves(&regs, partition, add_queue_waves, &context->run);
    }
    wg_register_session_end(context, &regs, r);
}

static enum wg_cause best_case_cause(const struct wg_context *context, bool by_queue)
{
    const struct wg_device *device = &context->gpu->device;

    if (device->partition_count == 0)
        return wg_gate_no_node(device);
    if (device->partial_occupancy)
        return WG_CAUSE_PARTIAL_OCCUPANCY;
    if (!by_queue)
        return wg_admit_best_case(context, WG_SOURCE_OCCUPANCY, NULL);
    if (device->generation && device->generation->occupancy_file == WG_OCCUPANCY_ALWAYS)
        return WG_CAUSE_NOT_OFFERED;
    if (context->config->registers != WG_REGISTERS_ALL)
        return WG_CAUSE_NO_OCCUPANCY_FILE;
    return wg_register_session_best_case(context, WG_SOURCE_WAVE_REGISTERS);
}

static void collect(struct wg_context *context, void *state)
{
    struct waves *waves = state;
    const struct wg_device *device = &context->gpu->device;
    const struct wg_generation *generation = device->generation;
    uint64_t slow_period_ns = WG_MAX(context->period_ns, WG_SECOND);

    if (wg_context_files_update(&waves->files, context, "stats_", "/cu_occupancy") < 0) {
        wg_run_fail(&context->run, -ENOMEM, WG_KFD_PROC, NULL);
        return;
    }
    look_for_file(context, waves);
    context->access->lacks_occupancy_file =
        !waves->file_seen && (waves->file_missing || context->access->lacks_occupancy_file);

    bool by_queue =
        !waves->file_seen &&
        (waves->file_missing || (generation && generation->occupancy_file == WG_OCCUPANCY_NEVER));
    enum wg_cause cause = best_case_cause(context, by_queue);
    if (cause == WG_CAUSE_NONE && !has_compute_queue(context->gpu))
        cause = WG_CAUSE_NOT_IN_USE;

    if (cause != WG_CAUSE_NONE) {
        for (size_t i = 0; cause == WG_CAUSE_NOT_IN_USE && i < device->partition_count; i++)
            add_scan(context, &device->partitions[i], by_queue);
        context->period_ns = slow_period_ns;
        wg_refuse(context, cause);
    } else if (by_queue) {
        context->period_ns = wg_register_load_waves_period(context, slow_period_ns, true);
        read_registers(context);
    } else {
        /* Windows come once a second, on the grid. A guest's register reads go through firmware. */
        bool needs_window = wg_gfxoff_is_possible(device);
        bool is_physical = device->function == WG_FUNCTION_PHYSICAL || device->gfxoff_disabled;

        context->period_ns = wg_register_load_waves_period(
            context, needs_window || !is_physical ? slow_period_ns : context->period_ns, false);
        context->jittered = !needs_window;
        read_files(context, waves);
    }
}

static void release(struct wg_io *io, void *state)
{
    wg_context_files_release(&((struct waves *)state)->files, io);
}

const struct wg_task wg_waves_task = {
    .collector = WG_COLLECTOR_WAVES,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_WAVES,
    .state_size = sizeof(struct waves),
    .collect = collect,
    .release = release,
};
