/* Lists are written one item at a time, so that a thousand processes never exist as one tree. */
#include "daemon/export/api.h"

#include <errno.h>
#include <string.h>

#include "daemon/export/entity_json.h"
#include "daemon/export/findings_json.h"
#include "daemon/findings/findings.h"
#include "daemon/model/names.h"
#include "daemon/model/slots.h"

struct writer {
    const struct wg_output *output;
    const struct wg_model *model;
    const struct wg_gpu *only; /* For each of these three, NULL means all. */
    const char *workload_id;
    const char *keys;
    struct wg_buffer *out;
};

static void add_item(struct writer *writer, json_t *value)
{
    wg_json_add_separator(writer->out);
    wg_json_write(value, writer->out);
}

static void add_member(struct writer *writer, const char *key, json_t *value)
{
    wg_json_add_key(key, writer->out);
    wg_json_write(value, writer->out);
}

static void open_list(struct writer *writer, const char *key)
{
    wg_json_add_key(key, writer->out);
    wg_buffer_add_text(writer->out, "[");
}

static void open_item(struct writer *writer, const struct wg_json_layout *layout,
                      const void *entity)
{
    wg_json_add_separator(writer->out);
    wg_json_open_entity(layout, entity, writer->out);
}

static void add_list(struct writer *writer, const char *key, void (*add_items)(struct writer *))
{
    open_list(writer, key);
    add_items(writer);
    wg_buffer_add_text(writer->out, "]");
}

static bool is_wanted(const struct writer *writer, const struct wg_gpu *gpu)
{
    return !writer->only || writer->only == gpu;
}

/* `workload` may be NULL. */
static bool is_wanted_workload(const struct writer *writer, const struct wg_workload *workload)
{
    return !writer->workload_id ||
           (workload && wg_output_shows(writer->output, WG_ENTITY_WORKLOAD, workload) &&
            wg_workload_is_called(workload, writer->workload_id));
}

static bool has_wanted_workload(const struct writer *writer, const struct wg_list *workloads)
{
    WG_EACH(const struct wg_workload *, workload, workloads)
        if (is_wanted_workload(writer, workload))
            return true;
    return !writer->workload_id;
}

/* `partition` is NULL for any of the GPU's. */
static bool hosts_wanted_workload(const struct writer *writer, const struct wg_gpu *gpu,
                                  const struct wg_partition *partition)
{
    if (!writer->workload_id)
        return true;
    WG_EACH(const struct wg_partition_workload *, pair,
            &writer->model->served[WG_ENTITY_PARTITION_WORKLOAD])
        if (pair->partition->gpu == gpu && (!partition || pair->partition == partition) &&
            is_wanted_workload(writer, pair->workload))
            return true;
    return false;
}

static const struct wg_partition *next_partition(const struct writer *writer, size_t *cursor)
{
    const struct wg_list *partitions = &writer->model->served[WG_ENTITY_PARTITION];

    while (*cursor < partitions->count) {
        const struct wg_partition *partition = partitions->items[(*cursor)++];

        if (is_wanted(writer, partition->gpu))
            return partition;
    }
    return NULL;
}

/* A detail may name another user's process or allocation file. */
static void add_collectors(struct writer *writer, const struct wg_gpu *gpu)
{
    const struct wg_model *model = writer->model;
    struct wg_json_layout layout;

    wg_json_layout_init(&layout, WG_ENTITY_COLLECTOR_STATE, NULL);
    open_list(writer, "collectors");
    WG_EACH(const struct wg_collector_state *, state, &model->served[WG_ENTITY_COLLECTOR_STATE]) {
        if (state->gpu != gpu)
            continue;
        open_item(writer, &layout, state);
        add_member(writer, "reason", wg_json_new_text(wg_cause_describe(state->cause)->reason));
        add_member(writer, "detail",
                   wg_json_new_text(writer->output->viewer ? NULL : state->detail));
        add_member(writer, "remedy",
                   wg_json_new_text(wg_cause_remedy(state->cause, model->config->in_pod)));
        wg_buffer_add_text(writer->out, "}");
    }
    wg_buffer_add_text(writer->out, "]");
}

static void add_gpu(struct writer *writer, const struct wg_gpu *gpu)
{
    struct wg_json_layout layout;

    wg_json_layout_init(&layout, WG_ENTITY_GPU, NULL);
    wg_json_open_entity(&layout, gpu, writer->out);
    add_member(writer, "healthy",
               wg_json_new_number(writer->output->findings->health[gpu->record.gpu].healthy));

    wg_json_layout_init(&layout, WG_ENTITY_PARTITION, NULL);
    open_list(writer, "partitions");
    for (size_t i = 0; i < WG_MAX_PARTITIONS; i++) {
        const struct wg_partition *partition = gpu->partitions[i];

        if (partition && partition->exists && partition->record.gpu_id != 0) {
            open_item(writer, &layout, partition);
            wg_buffer_add_text(writer->out, "}");
        }
    }
    wg_buffer_add_text(writer->out, "]");

    add_collectors(writer, gpu);
    wg_buffer_add_text(writer->out, "}");
}

static void add_gpus(struct writer *writer)
{
    WG_EACH(const struct wg_gpu *, gpu, &writer->model->served[WG_ENTITY_GPU]) {
        if (is_wanted(writer, gpu) && hosts_wanted_workload(writer, gpu, NULL)) {
            wg_json_add_separator(writer->out);
            add_gpu(writer, gpu);
        }
    }
}

/* This lists all processes, because the series limit is only for Prometheus's sake. */
static void add_processes(struct writer *writer)
{
    const struct wg_partition *partition;
    struct wg_json_layout layout;

    wg_json_layout_init(&layout, WG_ENTITY_PARTITION_PROCESS, writer->keys);
    for (size_t cursor = 0; (partition = next_partition(writer, &cursor));) {
        WG_EACH(const struct wg_partition_process *, process, &partition->process_list) {
            if (process->listed && is_wanted_workload(writer, process->workload) &&
                wg_output_shows(writer->output, WG_ENTITY_PARTITION_PROCESS, process)) {
                open_item(writer, &layout, process);
                wg_buffer_add_text(writer->out, "}");
            }
        }
    }
}

static void add_containers(struct writer *writer, const struct wg_partition_workload *pair)
{
    open_list(writer, "containers");
    WG_EACH(const struct wg_container *, container, &pair->containers)
        add_item(writer, wg_json_new_text(container->name));
    wg_buffer_add_text(writer->out, "]");
}

static void add_workloads(struct writer *writer)
{
    bool with_containers = wg_json_key_is_listed(writer->keys, "containers");
    struct wg_json_layout layout;

    wg_json_layout_init(&layout, WG_ENTITY_PARTITION_WORKLOAD, writer->keys);
    WG_EACH(const struct wg_activity *, activity, &writer->output->activities->all) {
        if (!is_wanted(writer, activity->partition->gpu) ||
            !is_wanted_workload(writer, activity->workload) ||
            !wg_output_shows(writer->output, WG_ENTITY_PARTITION_WORKLOAD, activity))
            continue;
        open_item(writer, &layout, activity);
        if (with_containers)
            add_containers(writer, activity->pair);
        wg_buffer_add_text(writer->out, "}");
    }
}

static json_t *place_json(const struct wg_partition *partition)
{
    return json_pack("{s:o,s:i}", "gpu", wg_json_new_text(partition->gpu->record.pci),
                     "gpu_partition", partition->record.partition);
}

static json_t *number_if(bool known, double value)
{
    return wg_json_new_number(known ? value : NAN);
}

static json_t *slot_json(const struct wg_output *output, const struct wg_partition *partition,
                         const struct wg_record_slot *slot)
{
    double no_progress_seconds;
    const struct wg_partition_process *owner =
        wg_slot_owner(output->model, partition, slot, &no_progress_seconds);

    if (owner && !wg_output_shows(output, WG_ENTITY_PARTITION_PROCESS, owner))
        owner = NULL;

    const struct wg_workload *workload = owner ? owner->workload : NULL;
    bool whole = !slot->torn;
    const struct wg_json_member members[] = {
        { "pipe", json_integer(slot->pipe) },
        { "queue", json_integer(slot->queue) },
        { "vmid", number_if(whole, slot->vmid) },
        { "doorbell", number_if(whole, slot->doorbell) },
        { "format", wg_json_new_text(!whole      ? NULL
                                     : slot->aql ? "aql"
                                                 : "pm4") },
        { "ring_bytes", number_if(whole, (double)slot->ring_dwords * sizeof(uint32_t)) },
        { "backlog_bytes", number_if(whole, (double)slot->backlog_dwords * sizeof(uint32_t)) },
        { "backlog_packets", number_if(whole && slot->aql, wg_slot_backlog_packets(slot)) },
        { "waiting", number_if(whole, slot->waiting != 0) },
        { "no_progress_seconds", wg_json_new_number(no_progress_seconds) },
        { "pid", owner ? json_integer(owner->pid) : json_null() },
        { "pasid", owner ? number_if(owner->pasid != 0, owner->pasid) : json_null() },
        { "comm", wg_json_new_text(owner ? owner->comm : NULL) },
        { "workload_kind",
          wg_json_new_text(workload ? wg_workload_kind_names[workload->kind] : NULL) },
        { "workload_id", wg_json_new_text(workload ? workload->id : NULL) },
    };

    return wg_json_with_all(place_json(partition), members, WG_ARRAY_LEN(members));
}

static void add_queues(struct writer *writer)
{
    const struct wg_partition *partition;

    for (size_t cursor = 0; (partition = next_partition(writer, &cursor));) {
        const struct wg_record_slot *slots;
        size_t count = wg_partition_slots(writer->model, partition, &slots);

        for (size_t i = 0; i < count; i++) {
            const struct wg_partition_process *owner =
                wg_slot_owner(writer->model, partition, &slots[i], &(double){ 0 });

            if (is_wanted_workload(writer, owner ? owner->workload : NULL))
                add_item(writer, slot_json(writer->output, partition, &slots[i]));
        }
    }
}

static json_t *history_json(const struct wg_model *model, const struct wg_partition *partition)
{
    static const char *const keys[WG_TRACK_COUNT][2] = {
        [WG_TRACK_WAVES] = { "waves_mean", "waves_max" },
        [WG_TRACK_QUEUES] = { "queues_mean", "queues_max" },
    };
    uint64_t end = model->now_ns / WG_SECOND;
    uint64_t end_wall_ms = (model->wall_ns - model->now_ns % WG_SECOND) / WG_MILLISECOND;
    json_t *object = place_json(partition);

    object = wg_json_with(object, "end_timestamp_seconds",
                          wg_json_new_number((double)end_wall_ms / 1000));
    object = wg_json_with(object, "step_seconds", json_integer(1));
    for (size_t track = 0; track < WG_TRACK_COUNT; track++) {
        json_t *means = json_array(), *maxima = json_array();

        for (uint64_t age = WG_HISTORY_SECONDS; age > 0; age--) {
            double mean = NAN, maximum = NAN;

            if (age <= end)
                wg_history_get(&partition->history, track, end - age, &mean, &maximum);
            means = wg_json_plus(means, wg_json_new_number(mean));
            maxima = wg_json_plus(maxima, wg_json_new_number(maximum));
        }
        object = wg_json_with(wg_json_with(object, keys[track][0], means), keys[track][1], maxima);
    }
    return object;
}

static void add_history(struct writer *writer)
{
    const struct wg_partition *partition;

    for (size_t cursor = 0; (partition = next_partition(writer, &cursor));)
        if (partition->record.gpu_id != 0 &&
            hosts_wanted_workload(writer, partition->gpu, partition))
            add_item(writer, history_json(writer->model, partition));
}

static void add_events(struct writer *writer)
{
    const struct wg_model *model = writer->model;
    WG_CLEANUP(wg_freep) struct wg_event *events = calloc(WG_TIMELINE_ROOM, sizeof(*events));
    size_t count = events ? wg_timeline_list(writer->output->findings, events) : 0;

    writer->out->failed |= !events;
    for (const struct wg_event *event = events; count > 0; event++, count--) {
        const struct wg_gpu *gpu =
            event->record.gpu == WG_NO_GPU ? NULL : model->gpus[event->record.gpu];

        if (is_wanted(writer, gpu) && has_wanted_workload(writer, &event->workloads))
            add_item(writer, wg_json_event(event, gpu, writer->output->viewer));
    }
}

/* No filter hides a monitoring finding, because a short list would then pass for good news. */
static void add_findings(struct writer *writer)
{
    WG_EACH(const struct wg_finding *, finding, &writer->output->findings->raised)
        if ((!finding->place.gpu || is_wanted(writer, finding->place.gpu)) &&
            (finding->row->subject == WG_SUBJECT_MONITORING ||
             has_wanted_workload(writer, &finding->workloads)))
            add_item(writer, wg_json_finding(finding, writer->output->viewer));
}

static void add_addresses(struct writer *writer, const char *key, bool judged)
{
    open_list(writer, key);
    WG_EACH(const struct wg_gpu *, gpu, &writer->model->served[WG_ENTITY_GPU])
        if (writer->output->findings->health[gpu->record.gpu].is_judged == judged)
            add_item(writer, json_string(gpu->record.pci));
    wg_buffer_add_text(writer->out, "]");
}

static void add_verdict(struct writer *writer)
{
    add_member(writer, "verdict", json_string(writer->output->findings->verdict));
    add_member(writer, "gpus_present", wg_json_new_number(writer->model->gpus_present));
}

static void add_snapshot_heading(struct writer *writer)
{
    const struct wg_model *model = writer->model;

    add_member(writer, "version", json_string(WG_VERSION));
    add_member(writer, "backend", json_string(model->backend));
    add_member(writer, "own_jobs_only", json_boolean(writer->output->viewer));
    add_member(writer, "timestamp_seconds", wg_json_new_number(wg_seconds(model->wall_ns)));
    add_member(writer, "driver_info",
               wg_json_reading(&wg_reading_metrics[WG_READING_DRIVER_INFO], model));
    add_collectors(writer, NULL);
}

static void add_document(struct writer *writer, enum wg_api_document document)
{
    static const struct {
        enum wg_api_document document;
        const char *key;
        void (*add_items)(struct writer *);
        bool in_snapshot;
    } lists[] = {
        { WG_API_FINDINGS, "findings", add_findings, true },
        { WG_API_GPUS, "gpus", add_gpus, true },
        { WG_API_PROCESSES, "processes", add_processes, true },
        { WG_API_WORKLOADS, "workloads", add_workloads, true },
        { WG_API_QUEUES, "queues", add_queues, true },
        { WG_API_HISTORY, "history", add_history },
        { WG_API_EVENTS, "events", add_events },
    };

    wg_buffer_add_text(writer->out, "{");
    if (document == WG_API_SNAPSHOT)
        add_snapshot_heading(writer);
    if (document == WG_API_SNAPSHOT || document == WG_API_FINDINGS)
        add_verdict(writer);
    if (document == WG_API_FINDINGS) {
        add_addresses(writer, "judged_gpus", true);
        add_addresses(writer, "unjudged_gpus", false);
    }
    for (size_t i = 0; i < WG_ARRAY_LEN(lists); i++)
        if (lists[i].document == document || (document == WG_API_SNAPSHOT && lists[i].in_snapshot))
            add_list(writer, lists[i].key, lists[i].add_items);
    wg_buffer_add_text(writer->out, "}");
}

int wg_api_write(const struct wg_output *output, enum wg_api_document document,
                 const struct wg_api_filter *filter, struct wg_buffer *ret)
{
    const struct wg_list *gpus = &output->model->served[WG_ENTITY_GPU];
    const char *gpu = filter ? filter->gpu : NULL;
    struct writer writer = { .output = output,
                             .model = output->model,
                             .workload_id = filter ? filter->workload_id : NULL,
                             .keys = filter ? filter->keys : NULL,
                             .out = ret };

    for (size_t i = 0; gpu && i < gpus->count; i++)
        if (strcmp(((const struct wg_gpu *)gpus->items[i])->record.pci, gpu) == 0)
            writer.only = gpus->items[i];
    if ((gpu || document == WG_API_GPU) && !writer.only)
        return -ENOENT;

    if (document == WG_API_GPU)
        add_gpu(&writer, writer.only);
    else
        add_document(&writer, document);
    wg_buffer_add_text(ret, "\n");
    return ret->failed ? -ENOMEM : 0;
}

int wg_boards_write(struct wg_store *store, const char *name, struct wg_buffer *ret)
{
    if (wg_store_is_loading(store))
        return -EAGAIN;

    json_auto_t *boards = wg_boards_json(wg_store_boards(store), name);
    if (boards && name && json_array_size(boards) == 0)
        return -ENOENT;

    const char *problem =
        wg_store_has_disk(store) ? wg_store_problem(store) : "the daemon has no --path.state";
    wg_json_write(json_pack("{so so}", "boards", WG_STEAL(boards), "store_problem",
                            wg_json_new_text(problem)),
                  ret);
    wg_buffer_add_text(ret, "\n");
    return ret->failed ? -ENOMEM : 0;
}
