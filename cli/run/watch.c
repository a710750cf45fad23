#include "cli/run/watch.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/pipeline.h"
#include "hw/kfd/process.h"
#include "hw/proc/descriptors.h"
#include "hw/proc/stat.h"
#include "wavegauge/file.h"

/* Eight ranks then cost a third of a percent of a core. */
#define KERNEL_SAMPLE_PERIOD_NS (100 * WG_MILLISECOND)

/* The io table of the sampler, which would otherwise read the memory of every job that it may. */
struct family_io {
    struct wg_io_wrapper wrapper;
    const struct wg_family *family;
    enum wg_relation least_relation; /* whose queues may be read */
};

static bool may_open(const struct family_io *self, struct wg_span path)
{
    enum wg_relation least = self->least_relation;
    uint64_t pid;

    if (!wg_span_skip(&path, "proc/") || wg_span_take_u64(&path, &pid) < 0)
        return true;
    if (wg_span_equals(path, "/environ"))
        least = WG_RELATION_PEER;
    else if (!wg_span_equals(path, "/mem") && !wg_span_equals(path, "/pagemap"))
        return true;
    return wg_family_relation(self->wrapper.inner, self->family, (uint32_t)pid) >= least;
}

static int open_for_family(struct wg_io *io, const char *path)
{
    const struct family_io *self = (const struct family_io *)io;
    struct wg_io *inner = self->wrapper.inner;

    return may_open(self, wg_span_of(path)) ? inner->ops->open(inner, path) : -EACCES;
}

static struct wg_io *restrict_to_family(const struct wg_watch *watch)
{
    static struct family_io self;
    uint64_t ptrace_scope = 0;

    /* Yama would refuse all but descendants, and log each attempt. */
    wg_read_u64(watch->io, NULL, "proc/sys/kernel/yama", "ptrace_scope", &ptrace_scope);
    self.least_relation =
        ptrace_scope > 0 && geteuid() != 0 ? WG_RELATION_DESCENDANT : WG_RELATION_PEER;
    self.family = watch->family;
    wg_io_wrapper_init(&self.wrapper, watch->io);
    self.wrapper.ops.open = open_for_family;
    return &self.wrapper.io;
}

static const char *start_stages(struct wg_watch *watch)
{
    if (wg_inspection_new(watch->io, KERNEL_SAMPLE_PERIOD_NS, &watch->inspection) < 0)
        return "memory ran out";
    if (!wg_inspection_sees_kfd(watch->inspection))
        return wg_exists(watch->io, WG_KFD_PROC, NULL) < 0
                   ? "this machine shows no AMD GPU with a compute driver (no /" WG_KFD_PROC ")"
                   : "the driver knows processes by the host's pids, which this container does "
                     "not have; start it with --pid=host";

    /* An allocation is another workload, with which the command would seem to share its GPUs. */
    watch->config.enabled[WG_COLLECTOR_ALLOCATIONS] = false;
    watch->config.enabled[WG_COLLECTOR_RINGS] = true;
    watch->config.family = watch->family;
    return wg_pipeline_start(restrict_to_family(watch), &watch->config, &watch->receiver) < 0
               ? "the sampler could not be started"
               : NULL;
}

void wg_watch_start(struct wg_watch *watch)
{
    watch->inspected.item_size = sizeof(uint64_t);
    watch->blindness = start_stages(watch);
}

bool wg_watch_owns(const struct wg_watch *watch, const struct wg_workload *workload)
{
    return workload && workload->kind == WG_WORKLOAD_RUN &&
           strcmp(workload->id, watch->family->id) == 0;
}

static bool is_own(const struct wg_watch *watch, const struct wg_io_entry *entry, uint32_t *ret_pid)
{
    return wg_parse_numbered_name(entry->name, "", ret_pid) &&
           wg_family_relation(watch->io, watch->family, *ret_pid) >= WG_RELATION_TASK;
}

static int inspect_if_on_gpu(void *context, const struct wg_io_entry *entry)
{
    const struct wg_watch *watch = context;
    uint32_t pid;

    if (is_own(watch, entry, &pid) && wg_process_has_kfd_open(watch->io, pid))
        wg_inspection_add(watch->inspection, pid);
    return 0;
}

void wg_watch_poll(struct wg_watch *watch)
{
    if (!watch->receiver) {
        if (watch->inspection && wg_exists(watch->io, "dev", "kfd") == 0)
            wg_list(watch->io, "proc", NULL, inspect_if_on_gpu, watch);
        return;
    }

    watch->output = wg_receiver_poll(watch->receiver);
    const struct wg_list *processes = &watch->output->model->served[WG_ENTITY_PARTITION_PROCESS];
    WG_EACH(const struct wg_partition_process *, process, processes) {
        bool is_rank =
            wg_watch_owns(watch, process->workload) && process->kfd.queues[WG_QUEUE_COMPUTE] > 0;
        uint64_t *added_for = is_rank ? wg_side_get(&watch->inspected, &process->entity) : NULL;

        /* The driver lists a process for a while after its end, when it must not be added anew. */
        if (added_for && *added_for != process->kfd.queues_changed_ns &&
            wg_inspection_add(watch->inspection, process->pid) == 0)
            *added_for = process->kfd.queues_changed_ns;
    }
    wg_side_sweep(&watch->inspected);
}

struct delivery {
    const struct wg_watch *watch;
    int number;
    size_t count;
};

/* A process whose main thread has ended looks like a zombie, so that gets the signal too. */
static int signal_if_own(void *context, const struct wg_io_entry *entry)
{
    struct delivery *delivery = context;
    struct wg_proc_stat stat;
    uint32_t pid;

    if (is_own(delivery->watch, entry, &pid) && kill((pid_t)pid, delivery->number) == 0)
        delivery->count +=
            wg_proc_stat_read(delivery->watch->io, pid, &stat) == 0 && stat.state != 'Z';
    return 0;
}

/* Below another root, the pids need not be this machine's. */
size_t wg_watch_signal(const struct wg_watch *watch, int number)
{
    struct wg_watch here = { .family = watch->family };
    struct delivery delivery = { &here, number };

    if (wg_io_live_new("/", &here.io) == 0)
        wg_list(here.io, "proc", NULL, signal_if_own, &delivery);
    wg_io_free(here.io);
    return delivery.count;
}
