/* Reads which workload was given which devices, from the files that a scheduler leaves for us. */
#include <string.h>
#include <strings.h>

#include "collectors/task.h"
#include "hw/allocations/directory.h"
#include "wavegauge/json_read.h"

#define QUIET_PERIOD_NS (2 * WG_SECOND)

struct state {
    struct wg_allocation_directory directory;
    uint32_t incarnation; /* of the view by which the devices were last looked up */
};

/* The text has the first bad file with its reason, and then the names of the others. */
struct bad_files {
    size_t count, named;
    char text[sizeof(struct wg_record_detail) - sizeof(", and 9999 more")];
};

static const char *directory_of(const struct wg_context *context)
{
    const char *chosen = context->config->allocations_path;

    return chosen ? chosen : "/" WG_ALLOCATION_DIRECTORY;
}

static void note_bad_file(const struct wg_context *context, struct bad_files *bad_files,
                          const char *name, const char *problem)
{
    size_t used = strlen(bad_files->text), left = sizeof(bad_files->text) - used;

    if (bad_files->count++ == 0)
        wg_text_format(bad_files->text, left, "%s/%s: %s", directory_of(context), name, problem);
    else if (!wg_text_format(bad_files->text + used, left, "%s %s",
                             bad_files->named == 1 ? "; also" : ",", name))
        bad_files->text[used] = '\0';
    bad_files->named += bad_files->text[used] != '\0';
}

/* Returns a bit for each partition of the GPU that the name stands for. */
static unsigned partitions_named(const struct wg_device *device, const char *name)
{
    struct wg_span rest = wg_span_of(name);
    bool is_all = strcasecmp(name, device->pci) == 0;
    bool is_amd = device->vendor == WG_VENDOR_AMD;
    uint64_t number = WG_UNKNOWN;
    unsigned found = 0;

    if (!is_all &&
        !(wg_span_skip(&rest, is_amd ? "renderD" : "accel") && wg_parse_u64(rest, &number) == 0))
        return 0;

    /* Without a KFD node, the whole device is partition 0. */
    if (device->partition_count == 0)
        return is_all || (int64_t)number == (is_amd ? device->render_minor : device->card);
    for (size_t i = 0; i < device->partition_count; i++)
        if (is_all || device->partitions[i].render_minor == number)
            found |= 1U << device->partitions[i].partition;
    return found;
}

/* A GPU that has gone or is being repartitioned is no fault of the file's. */
static bool has_missing_gpu(const struct wg_context *context)
{
    const struct wg_view *view = context->view;

    for (size_t i = 0; i < view->gpu_count; i++)
        if (!view->gpus[i].present ||
            context->now_ns < view->gpus[i].device.repartitioning_until_ns)
            return true;
    return false;
}

static bool grant_device(struct wg_context *context, const char *text, const char *container)
{
    const char *name = wg_allocation_device_name(text);

    for (size_t i = 0; name && i < context->view->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &context->view->gpus[i];
        struct wg_record_grant grant = {
            .gpu = gpu->index,
            .partitions = gpu->present ? (uint8_t)partitions_named(&gpu->device, name) : 0,
        };

        if (grant.partitions != 0) {
            wg_text_copy(grant.container, sizeof(grant.container), container);
            wg_run_add(&context->run, WG_RECORD_GRANT, &grant);
            return true;
        }
    }
    wg_run_add(&context->run, WG_RECORD_GRANT, &(struct wg_record_grant){ .gpu = WG_NO_GPU });
    return name && has_missing_gpu(context);
}

static void grant_all(struct wg_context *context, const json_t *devices, const char *container,
                      const char **unknown)
{
    WG_EACH_JSON(device, devices) {
        const char *text = json_string_value(device);

        if (!grant_device(context, text, container) && !*unknown)
            *unknown = text;
    }
}

static void add_entry(struct wg_context *context, const struct wg_allocation_entry *entry,
                      struct bad_files *bad_files)
{
    const struct wg_allocation_file *file = &entry->file;
    struct wg_record_allocation record;
    const char *unknown = NULL;

    if (entry->problem)
        note_bad_file(context, bad_files, entry->name, entry->problem);
    if (!file->root || entry->has_ended)
        return;

    wg_allocation_to_record(file, &record);
    record.refused = entry->problem != NULL;
    record.lease = entry->lease;
    wg_run_add(&context->run, WG_RECORD_ALLOCATION, &record);
    if (record.refused || record.lease == WG_LEASE_EXPIRED)
        return;

    grant_all(context, file->devices, "", &unknown);
    WG_EACH_JSON(container, file->containers) {
        grant_all(context, json_object_get(container, "devices"),
                  json_string_value(json_object_get(container, "name")), &unknown);
    }
    if (unknown) {
        char problem[96];

        wg_text_format(problem, sizeof(problem), "this node has no device \"%.60s\"", unknown);
        note_bad_file(context, bad_files, entry->name, problem);
    }
}

static void add_entries(struct wg_context *context, const struct wg_allocation_directory *directory)
{
    struct bad_files bad_files = { 0 };
    struct wg_run *run = &context->run;

    wg_run_add(run, WG_RECORD_ALLOCATION_LIST,
               &(struct wg_record_allocation_list){ .cut = directory->overfull });
    for (size_t i = 0; i < directory->entries.count; i++)
        add_entry(context, directory->entries.items[i], &bad_files);

    if (directory->overfull)
        wg_run_explain(run, WG_CAUSE_BAD_ALLOCATION, "%s: more than %d files",
                       directory_of(context), WG_MOST_ALLOCATIONS);
    else if (bad_files.count > bad_files.named)
        wg_run_explain(run, WG_CAUSE_BAD_ALLOCATION, "%s, and %zu more", bad_files.text,
                       bad_files.count - bad_files.named);
    else if (bad_files.count > 0)
        wg_run_explain(run, WG_CAUSE_BAD_ALLOCATION, "%s", bad_files.text);
    else if (directory->entries.count == 0)
        wg_run_explain(run, WG_CAUSE_NO_ALLOCATION, NULL);
}

static void collect(struct wg_context *context, void *opaque)
{
    struct state *state = opaque;
    const char *directory = directory_of(context);
    state->directory.path = wg_allocation_path(context->config->allocations_path);
    int r = wg_allocation_directory_read(context->io, &state->directory);

    state->incarnation = context->view->incarnation;
    if (state->directory.entries.count == 0)
        context->period_ns = WG_MAX(context->period_ns, QUIET_PERIOD_NS);

    /* A directory that has gone does not say that its jobs have ended. */
    if (r == 0)
        add_entries(context, &state->directory);
    else if (r == -ENOENT && !context->config->allocations_path)
        wg_run_explain(&context->run, WG_CAUSE_NO_ALLOCATION, NULL);
    else if (r == -ENOENT)
        wg_run_explain(&context->run, WG_CAUSE_NO_ALLOCATION, "%s does not exist", directory);
    else if (r == -EACCES || r == WG_BLOCKED)
        wg_run_fail(&context->run, r, directory + (directory[0] == '/'), NULL);
    else
        wg_run_explain(&context->run, WG_CAUSE_BAD_ALLOCATION, "%s: %s", directory,
                       r == -EPERM ? "others than root and the daemon's user may write to it"
                                   : wg_error_text(r));
}

static bool is_urgent(const struct wg_context *context, const void *opaque)
{
    const struct state *state = opaque;

    return state->directory.entries.count > 0 && state->incarnation != context->view->incarnation;
}

static void release(struct wg_io *io, void *state)
{
    (void)io;
    wg_allocation_directory_release(&((struct state *)state)->directory);
}

const struct wg_task wg_allocations_task = {
    .collector = WG_COLLECTOR_ALLOCATIONS,
    .thread = WG_THREAD_ALLOCATIONS,
    .for_any_vendor = true,
    .period = WG_PERIOD_QUEUES,
    .state_size = sizeof(struct state),
    .collect = collect,
    .release = release,
    .is_urgent = is_urgent,
};
