/* The command `inspect`: finds the processes that its argument names, and prints their queues. */
#include <string.h>
#include <time.h>

#include "cli/commands.h"
#include "cli/inspection.h"
#include "daemon/model/names.h"
#include "hw/allocations/directory.h"
#include "hw/kfd/process.h"
#include "hw/proc/descriptors.h"
#include "hw/proc/identity.h"
#include "hw/proc/stat.h"
#include "wavegauge/job_names.h"
#include "wavegauge/json_build.h"
#include "wavegauge/json_read.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define SAMPLE_PERIOD_NS (2 * WG_MILLISECOND)

static struct settings {
    uint64_t sample_ns;
    bool json;
} settings;

static const struct wg_flag flags[] = {
    {
        .name = "--sample",
        .help = "watch this long, and rank the kernels by time",
        WG_TAKES_PERIOD,
        .field = offsetof(struct settings, sample_ns),
    },
    WG_FORMAT_FLAG(offsetof(struct settings, json)),
    { 0 },
};

struct selection {
    struct wg_io *io;
    const char *name;
    uint64_t pid; /* the name as a number, or 0 */
    bool kfd_lists_them;
    struct wg_allocation_directory allocations;
    struct wg_buffer pids; /* of uint32_t */
};

static void release_selection(struct selection *selection)
{
    wg_allocation_directory_release(&selection->allocations);
    wg_buffer_free(&selection->pids);
}

static bool is_in_named_job(const struct selection *selection, uint32_t pid)
{
    const char *own[WG_PROCESS_NAME_COUNT];
    struct wg_record_process process;

    wg_identity_read_workload(selection->io, pid, &process);
    wg_strings_unpack(process.workload, sizeof(process.workload), own, WG_ARRAY_LEN(own));
    struct wg_job_names names = {
        .kind = wg_workload_kind_names[process.workload_kind],
        .id = own[WG_PROCESS_WORKLOAD_ID],
        .pod_namespace = own[WG_PROCESS_POD_NAMESPACE],
        .pod_name = own[WG_PROCESS_POD_NAME],
    };

    WG_EACH(const struct wg_allocation_entry *, entry, &selection->allocations.entries) {
        const struct wg_allocation_file *file = &entry->file;

        if (!file->root || file->kind != process.workload_kind ||
            strcmp(file->names[WG_JOB_ID], names.id) != 0)
            continue;
        names.alias = file->names[WG_JOB_ALIAS];
        names.array_id = file->names[WG_JOB_ARRAY_ID];
        names.job_name = file->names[WG_JOB_NAME];
        if (!names.pod_name[0]) {
            names.pod_namespace = file->names[WG_JOB_POD_NAMESPACE];
            names.pod_name = file->names[WG_JOB_POD_NAME];
        }
    }
    return names.id[0] && wg_job_is_called(&names, selection->name);
}

static int consider_process(void *context, const struct wg_io_entry *entry)
{
    struct selection *selection = context;
    uint32_t pid;

    if (wg_parse_numbered_name(entry->name, "", &pid) &&
        (pid == selection->pid || is_in_named_job(selection, pid)) &&
        (selection->kfd_lists_them || wg_process_has_kfd_open(selection->io, pid)))
        wg_buffer_add(&selection->pids, &pid, sizeof(pid));
    return 0;
}

/* A kernel thread has no memory, and would seem to have exited. */
static bool is_process(struct wg_io *io, uint32_t pid)
{
    struct wg_proc_stat stat;

    return wg_proc_stat_read(io, pid, &stat) == 0 && !stat.kernel_thread;
}

static int compare_pids(const void *a, const void *b)
{
    return WG_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* A number that is both a job's id and the pid of a GPU process selects both. */
static size_t select_processes(struct selection *selection)
{
    struct wg_io *io = selection->io;

    if (wg_parse_u64(wg_span_of(selection->name), &selection->pid) < 0 ||
        selection->pid > INT32_MAX)
        selection->pid = 0;

    /* Without the directory, a job is still found by its id. */
    wg_allocation_directory_read(io, &selection->allocations);
    wg_list(io, selection->kfd_lists_them ? WG_KFD_PROC : "proc", NULL, consider_process,
            selection);

    uint32_t pid = (uint32_t)selection->pid;
    if (selection->pids.size == 0 && pid != 0 && is_process(io, pid))
        wg_buffer_add(&selection->pids, &pid, sizeof(pid));

    size_t count = selection->pids.size / sizeof(pid);
    if (count > 0)
        qsort(selection->pids.data, count, sizeof(pid), compare_pids);
    return count;
}

/* It is a failure if no process could be read at all. */
static int print_report(json_t *report)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { .failed = !report };
    bool any_read = false;

    WG_EACH_JSON(process, json_object_get(report, "processes"))
        any_read |= json_is_null(json_object_get(process, "problem")) ||
                    json_integer_value(json_object_get(process, "samples")) > 0;
    if (settings.json) {
        wg_json_write(report, &text);
        wg_buffer_add_text(&text, "\n");
    } else {
        wg_inspection_write_text(report, &text);
        json_decref(report);
    }

    int status = wg_print_text(&text);
    return any_read ? status : EXIT_FAILURE;
}

static int run(const struct wg_invocation *invocation)
{
    WG_CLEANUP(release_selection)
    struct selection selection = {
        .io = invocation->io,
        .name = invocation->argument,
        .allocations.path = wg_allocation_path(invocation->config->allocations_path),
    };
    static struct wg_inspection *inspection;

    int r =
        wg_inspection_new(invocation->io, settings.sample_ns ? SAMPLE_PERIOD_NS : 0, &inspection);
    selection.kfd_lists_them = r == 0 && wg_inspection_sees_kfd(inspection);

    size_t count = select_processes(&selection);
    for (size_t i = 0; r == 0 && i < count; i++)
        r = wg_inspection_add(inspection, ((const uint32_t *)selection.pids.data)[i]);
    if (r < 0) {
        wg_log(WG_LOG_ERROR, "cannot inspect '%s': %s", selection.name, wg_error_text(r));
        return EXIT_FAILURE;
    }
    if (count == 0) {
        wg_log(WG_LOG_ERROR, "'%s' is no process here, and no job with a process on a GPU",
               selection.name);
        return EXIT_FAILURE;
    }

    const struct timespec duration = wg_timespec(settings.sample_ns);
    nanosleep(&duration, NULL);
    return print_report(wg_inspection_report(inspection));
}

const struct wg_command wg_inspect_command = {
    .reach = WG_READS_FILES,
    .flags = flags,
    .settings = &settings,
    .run = run,
};
