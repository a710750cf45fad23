/* DRM clients. Their counts are followed by client, as one may pass from process to process. */
#include "daemon/model/clients.h"

#include "daemon/model/common_records.h"
#include "daemon/model/incoming.h"
#include "daemon/model/partition_processes.h"

struct client {
    uint64_t id;
    uint64_t engine_ns[WG_ENGINE_COUNT];
    uint64_t mentioned_ns;
};

static int compare_id(const void *id, const void *client)
{
    return WG_ORDER(*(const uint64_t *)id, ((const struct client *)client)->id);
}

static void count_engines(struct wg_model *model, struct wg_partition_process *process,
                          const struct wg_record_client *record)
{
    struct wg_list *clients = &process->partition->clients;
    size_t index;
    struct client *client = wg_list_find(clients, &record->client_id, compare_id, &index);

    if (!client)
        client = wg_list_insert_new(clients, index, sizeof(*client));
    if (!client)
        return;
    client->id = record->client_id;
    client->mentioned_ns = model->now_ns;

    /* The driver names an engine only once it has been used. Its count can dip for a while. */
    for (size_t i = 0; i < WG_ENGINE_COUNT; i++) {
        uint64_t engine_ns = WG_MAX(record->engine_ns[i], client->engine_ns[i]);

        if (engine_ns != 0 && engine_ns != WG_UNKNOWN) {
            WG_CREDIT(process, engine_seconds[i], wg_seconds(engine_ns - client->engine_ns[i]));
            client->engine_ns[i] = engine_ns;
        }
    }
}

/* A compute process keeps its node open after it has given up its queues and memory there. */
static bool uses_nothing(const struct wg_record_client *record)
{
    uint64_t any = record->vram_bytes;

    for (size_t i = 0; i < WG_ENGINE_COUNT; i++)
        any |= record->engine_ns[i];
    return any == 0 && !record->owns_device;
}

static void take_client(struct wg_incoming_run *incoming, const struct wg_record_process *identity,
                        const struct wg_record_client *record)
{
    struct wg_partition *partition =
        wg_incoming_partition(incoming, record->gpu, record->partition);
    struct wg_partition_process *process =
        partition ? wg_partition_process_get(incoming->model, partition, identity, false) : NULL;

    if (!process)
        return;

    if (process->client_run != incoming->state->runs) {
        process->client_run = incoming->state->runs;
        process->client_vram_bytes = 0;
        process->owns_device = false;
    }
    process->client_vram_bytes +=
        record->vram_bytes == WG_UNKNOWN ? NAN : (double)record->vram_bytes;
    process->owns_device |= record->owns_device != 0;
    if (process->pasid == 0 && !process->in_kfd)
        wg_partition_process_set_pasid(process, record->pasid);

    wg_partition_process_join(incoming->model, process);
    if (process->partition_workload)
        count_engines(incoming->model, process, record);
}

void wg_apply_clients(struct wg_incoming_run *incoming)
{
    struct wg_record_process identity = { .uid = WG_NO_UID };
    struct wg_record record;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type == WG_RECORD_PROCESS)
            identity = record.process;
        else if (record.type == WG_RECORD_CLIENT && !uses_nothing(&record.client))
            take_client(incoming, &identity, &record.client);
    }
}

void wg_clients_forget_old(const struct wg_model *model, struct wg_partition *partition)
{
    /* Measured from the collector's last run, which may be long ago when its period is stretched.
     */
    uint64_t last_run_ns = model->collector_states[WG_COLLECTOR_FDINFO].window.end_ns;

    for (size_t i = 0; i < partition->clients.count; i++) {
        const struct client *client = partition->clients.items[i];

        if (last_run_ns > client->mentioned_ns + WG_REMEMBER_NS)
            free(WG_STEAL(partition->clients.items[i]));
    }
    wg_list_compact(&partition->clients);
}
