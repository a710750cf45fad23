/* Keeps the view's list of GPUs, and tells the server about them every second. The server takes
 * these runs as the sampler's heartbeat. */
#include <errno.h>
#include <string.h>

#include "collectors/task.h"
#include "hw/gfx/generation.h"
#include "hw/kfd/topology.h"
#include "hw/pci/discovery.h"
#include "wavegauge/text.h"

#define TOPOLOGY_PERIOD_NS WG_SECOND
#define LONGEST_REPARTITION_NS (20 * WG_SECOND)

struct topology {
    struct wg_discovery discovery;
    struct wg_bus bus;
    struct wg_generation_id generation_id;
    uint64_t fingerprint;
    uint64_t rescan_ns;
    uint64_t retry_gap_ns;
    bool failed;
    uint64_t whole_fingerprint; /* of the last scan that read everything; 0 if it has changed */
    char kernel[65];
    char versions[WG_VENDOR_COUNT][65];

    /* Every run repeats the last scan's outcome. */
    enum wg_cause cause;
    struct wg_record_detail detail;
    struct wg_record_reading drivers[WG_VENDOR_COUNT];

    struct wg_file power_control[WG_MAX_GPUS];
    struct wg_file power_status[WG_MAX_GPUS];
};

/* An index belongs to one address until the daemon ends. Returns NULL when none is left. */
static struct wg_view_gpu *slot_for(struct wg_view *draft, const char *pci)
{
    for (size_t i = 0; i < draft->gpu_count; i++)
        if (strcmp(draft->gpus[i].device.pci, pci) == 0)
            return &draft->gpus[i];
    if (draft->gpu_count == WG_MAX_GPUS)
        return NULL;

    struct wg_view_gpu *gpu = &draft->gpus[draft->gpu_count];
    *gpu = (struct wg_view_gpu){ .index = (uint8_t)draft->gpu_count++ };
    return gpu;
}

/* After a rebind or a repartition, nothing that was known of the GPU's processes holds. */
static void begin_incarnation(struct wg_view *draft, struct wg_view_gpu *gpu)
{
    gpu->incarnation = ++draft->incarnation;
    gpu->in_use = gpu->held = false;
    gpu->kfd_context_count = 0;
}

/* A GPU has no KFD node in the middle of a repartition. It has a fault only if that lasts. */
static uint64_t expect_nodes_until(const struct wg_view_gpu *was, const struct wg_device *device,
                                   uint64_t now_ns)
{
    if (device->partition_count > 0 || !device->has_partition_modes || !was->present ||
        was->device.inode != device->inode)
        return 0;
    if (was->device.partition_count > 0)
        return now_ns + LONGEST_REPARTITION_NS;
    return now_ns < was->device.repartitioning_until_ns ? was->device.repartitioning_until_ns : 0;
}

static void adopt_devices(struct wg_context *context, const struct wg_discovery *discovery)
{
    struct wg_view *draft = context->draft;
    bool found[WG_MAX_GPUS] = { false };

    for (size_t i = 0; i < discovery->count; i++) {
        const struct wg_device *device = &discovery->devices[i];
        struct wg_view_gpu *gpu = slot_for(draft, device->pci);

        if (!gpu) {
            wg_run_explain(&context->run, WG_CAUSE_READ_FAILED, "no slot is left for %s",
                           device->pci);
            draft->topology_complete = false;
            continue;
        }
        if (!gpu->present || !wg_device_is_unchanged(&gpu->device, device))
            begin_incarnation(draft, gpu);

        uint64_t until_ns = expect_nodes_until(gpu, device, context->now_ns);
        gpu->device = *device;
        gpu->device.repartitioning_until_ns = until_ns;
        gpu->present = found[gpu->index] = true;
        for (size_t j = 0; j < device->partition_count; j++)
            gpu->device.partitions[j].gpu = gpu->index;
    }

    for (size_t i = 0; i < draft->gpu_count; i++) {
        if (draft->gpus[i].present && !found[i]) {
            draft->gpus[i].present = false;
            begin_incarnation(draft, &draft->gpus[i]);
        }
    }
}

static void pass_over(struct wg_run *run, const char *pci, const char *driver,
                      enum wg_vendor vendor)
{
    wg_run_explain(run, WG_CAUSE_NONE,
                   "passing over %s: its driver is %s, and only %s offers what we read", pci,
                   driver, wg_vendor_driver(vendor));
}

/* A GPU whose probe has failed never shows in its driver's list. */
static void adopt_unbound_gpus(struct wg_context *context, const struct wg_bus *bus)
{
    for (const struct wg_bus_gpu *each = bus->gpus; each < bus->gpus + bus->count; each++) {
        if (wg_view_find_gpu(context->draft, each->pci))
            continue;

        char driver[WG_DRIVER_NAME_SIZE];
        enum wg_binding binding = wg_bus_binding(context->io, each->pci, each->vendor, driver);
        struct wg_view_gpu *gpu =
            binding == WG_BINDING_NONE ? slot_for(context->draft, each->pci) : NULL;

        if (binding == WG_BINDING_OTHER)
            pass_over(&context->run, each->pci, driver, each->vendor);
        if (gpu && !gpu->device.pci[0]) {
            gpu->device = (struct wg_device){ .vendor = each->vendor, .card = -1, .index = -1 };
            memcpy(gpu->device.pci, each->pci, sizeof(gpu->device.pci));
        }
    }
}

static void describe_drivers(struct wg_io *io, struct topology *topology)
{
    memset(topology->drivers, 0, sizeof(topology->drivers));
    if (!topology->kernel[0])
        (void)wg_read_text(io, NULL, "proc/sys/kernel", "osrelease", topology->kernel,
                           sizeof(topology->kernel));

    for (size_t i = 0; i < topology->discovery.count; i++) {
        enum wg_vendor vendor = topology->discovery.devices[i].vendor;
        struct wg_record_reading *driver = &topology->drivers[vendor];
        char module[48], *version = topology->versions[vendor];

        if (driver->labels[0])
            continue;

        /* A driver that came with the kernel has no version of its own. */
        wg_text_format(module, sizeof(module), "sys/module/%s", wg_vendor_driver(vendor));
        if (wg_read_text(io, NULL, module, "version", version, sizeof(*topology->versions)) ==
            -ENOENT)
            version[0] = '\0';

        const char *const labels[] = { wg_vendor_driver(vendor), version, topology->kernel };
        *driver = (struct wg_record_reading){ 1, WG_READING_DRIVER_INFO, WG_NO_GPU };
        wg_strings_pack(labels, WG_ARRAY_LEN(labels), driver->labels, sizeof(driver->labels));
    }
}

static int discover(struct wg_context *context, struct topology *topology)
{
    struct wg_discovery *discovery = &topology->discovery;
    struct wg_run *run = &context->run;
    struct wg_failure failure = { 0 };
    int r = wg_discover(context->io, discovery, &failure);

    (void)wg_bus_scan(context->io, &topology->bus, &failure);
    if (discovery->too_many)
        wg_run_explain(run, WG_CAUSE_READ_FAILED, "more than %d GPUs", WG_MAX_GPUS);
    if (discovery->radeon_gpu[0])
        pass_over(run, discovery->radeon_gpu, "radeon", WG_VENDOR_AMD);

    /* KFD gives EPERM when the device cgroup refuses the render node. */
    if (failure.error == -EPERM && strstr(failure.path, WG_KFD_TOPOLOGY))
        wg_run_explain(run, WG_CAUSE_DENIED_TOPOLOGY, "/%s", failure.path);
    wg_run_report(run, &failure);
    return r;
}

static void rescan(struct wg_context *context, struct topology *topology, uint64_t fingerprint)
{
    uint64_t slow_ns = context->config->period_ns[WG_PERIOD_SLOW];
    int r = discover(context, topology);
    bool changed_meanwhile =
        wg_discovery_fingerprint(context->io, &topology->generation_id) != fingerprint;

    /* Files vanish while the driver rebuilds the tree, and that is no error. */
    if (changed_meanwhile) {
        wg_run_begin(&context->run, &context->run.header);
        context->run.header.cause = WG_CAUSE_NONE;
    }

    /* A tree that is half rebuilt would make GPUs that have not changed look new. */
    bool usable = r == 0 && (!changed_meanwhile || context->draft->gpu_count == 0);
    context->draft->topology_complete =
        usable && topology->discovery.complete && !changed_meanwhile;

    /* A file that fails in an unchanged tree would do the same, so the last whole scan stands. */
    bool whole = context->draft->topology_complete && context->run.header.cause == WG_CAUSE_NONE;
    if (usable && (whole || fingerprint == 0 || fingerprint != topology->whole_fingerprint)) {
        topology->whole_fingerprint = whole ? fingerprint : 0;
        adopt_devices(context, &topology->discovery);
        adopt_unbound_gpus(context, &topology->bus);
        describe_drivers(context->io, topology);
    }

    topology->cause = context->run.header.cause;
    topology->detail = context->run.detail;
    if (context->draft->topology_complete && topology->cause == WG_CAUSE_NONE)
        topology->retry_gap_ns = slow_ns;
    else if (fingerprint != topology->fingerprint || !topology->failed)
        topology->retry_gap_ns = TOPOLOGY_PERIOD_NS;
    else
        topology->retry_gap_ns = WG_MIN(topology->retry_gap_ns * 2, slow_ns);

    topology->failed = !context->draft->topology_complete || topology->cause != WG_CAUSE_NONE;
    topology->fingerprint = fingerprint;
    topology->rescan_ns = context->now_ns + topology->retry_gap_ns - TOPOLOGY_PERIOD_NS / 2;
}

static void update_power(struct wg_io *io, struct topology *topology, struct wg_view_gpu *gpu,
                         bool rescanned)
{
    struct wg_file *control = &topology->power_control[gpu->index];
    struct wg_file *status = &topology->power_status[gpu->index];

    if (!gpu->present || gpu->device.vendor != WG_VENDOR_AMD) {
        wg_file_close(io, control);
        wg_file_close(io, status);
        return;
    }

    /* Setting power/control to "on" does not revive a GPU that has failed to wake. */
    bool may_sleep = wg_device_can_suspend(io, &gpu->device, control);
    int awake = may_sleep || gpu->wake_failed || rescanned
                    ? wg_device_is_awake(io, &gpu->device, status)
                    : 1;

    gpu->wake_failed = awake == WG_WAKE_FAILED;
    gpu->suspended = may_sleep && awake == 0;
    gpu->device.can_suspend = may_sleep || gpu->wake_failed;
    if (!gpu->device.can_suspend)
        wg_file_close(io, status);
}

static void add_gpu(struct wg_run *run, const struct wg_view_gpu *gpu)
{
    const struct wg_device *device = &gpu->device;
    struct wg_record_gpu record = {
        .incarnation = gpu->incarnation,
        .card = device->card,
        .index = device->index,
        .gpu = gpu->index,
        .vendor = device->vendor,
        .suspended = gpu->suspended,
        .wake_failed = gpu->wake_failed,
        .counts_errors = device->counts_errors,
        .lacks_kfd_node = device->lacks_kfd_node,
    };

    memcpy(record.pci, device->pci, sizeof(record.pci));
    wg_architecture_name(device->gfx_target, record.architecture, sizeof(record.architecture));
    wg_run_add(run, WG_RECORD_GPU, &record);

    for (size_t i = 0; i < device->partition_count; i++)
        wg_run_add(run, WG_RECORD_PARTITION, &device->partitions[i]);
}

static void add_absent_gpu(struct wg_context *context, const struct wg_view_gpu *gpu)
{
    const struct wg_device *device = &gpu->device;
    char driver[WG_DRIVER_NAME_SIZE];
    enum wg_binding binding = wg_bus_binding(context->io, device->pci, device->vendor, driver);
    struct wg_record_gpu record = {
        .card = -1,
        .index = -1,
        .gpu = gpu->index,
        .vendor = device->vendor,

        /* The driver is taking it just now, and the next scan will find it. */
        .binding = binding == WG_BINDING_OURS ? WG_BINDING_NONE : binding,
    };

    memcpy(record.pci, device->pci, sizeof(record.pci));
    wg_run_add(&context->run, WG_RECORD_GPU, &record);
}

static void collect(struct wg_context *context, void *state)
{
    struct topology *topology = state;
    struct wg_view *draft = context->draft;
    uint64_t fingerprint = wg_discovery_fingerprint(context->io, &topology->generation_id);
    bool is_due = fingerprint != topology->fingerprint || context->now_ns >= topology->rescan_ns;

    if (is_due)
        rescan(context, topology, fingerprint);
    context->run.header.cause = topology->cause;
    context->run.header.incarnation = draft->incarnation;
    context->run.detail = topology->detail;

    for (size_t i = 0; i < draft->gpu_count; i++) {
        update_power(context->io, topology, &draft->gpus[i], is_due);
        if (draft->gpus[i].present)
            add_gpu(&context->run, &draft->gpus[i]);
        else
            add_absent_gpu(context, &draft->gpus[i]);
    }
    for (size_t i = 0; i < WG_VENDOR_COUNT; i++)
        if (topology->drivers[i].labels[0])
            wg_run_add(&context->run, WG_RECORD_READING, &topology->drivers[i]);
}

static void release(struct wg_io *io, void *state)
{
    struct topology *topology = state;

    free(topology->discovery.devices);
    wg_file_close(io, &topology->generation_id.file);
    for (size_t i = 0; i < WG_MAX_GPUS; i++) {
        wg_file_close(io, &topology->power_control[i]);
        wg_file_close(io, &topology->power_status[i]);
    }
}

const struct wg_task wg_topology_task = {
    .collector = WG_COLLECTOR_TOPOLOGY,
    .thread = WG_THREAD_HOST,
    .for_any_vendor = true,
    .fixed_period_ns = TOPOLOGY_PERIOD_NS,
    .state_size = sizeof(struct topology),
    .collect = collect,
    .release = release,
};
