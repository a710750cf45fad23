/* Joins DRM clients to processes. Engine time is followed for each client, because a client can
 * pass from one process to another. */
#include "daemon/model/internal.h"

/* The driver takes a few MiB of GTT for anyone who opens a render node. */
#define MOST_OVERHEAD_GTT_BYTES (UINT64_C(8) << 20)

struct client {
    uint64_t id;
    struct wg_counter engines[WG_ENGINE_COUNT];
    uint64_t mentioned_ns;
};

static int compare_id(const void *id, const void *client)
{
    return WG_ORDER(*(const uint64_t *)id, ((const struct client *)client)->id);
}

static void count_engines(struct wg_model *model, struct wg_partition_process *process,
                          const struct wg_record_client *record)
{
    struct client *client =
        wg_list_get(&process->partition->clients, &record->client_id, compare_id, sizeof(*client));

    /* The driver numbers its clients as they come. */
    bool started_after_daemon =
        model->one_shot || (model->clients_run > 0 && record->client_id > model->newest_client_id);

    if (!client)
        return;
    client->id = record->client_id;
    client->mentioned_ns = model->now_ns;

    /* The driver names an engine only once it has been used. The count can dip for a while. */
    for (size_t i = 0; i < WG_ENGINE_COUNT; i++) {
        if (record->engine_ns[i] == 0)
            wg_counter_follow(&client->engines[i], 0, WG_FALL_NEVER, model->now_ns);
        else if (record->engine_ns[i] != WG_UNKNOWN)
            wg_usage_follow_part(process, WG_USAGE_ENGINE_SECONDS + i, &client->engines[i],
                                 wg_seconds(record->engine_ns[i]), started_after_daemon,
                                 model->now_ns);
    }
}

/* A compute process keeps its node open after it has given up its queues and memory there. */
static bool uses_nothing(const struct wg_record_client *record)
{
    bool has_gtt = record->gtt_bytes != WG_UNKNOWN && record->gtt_bytes > MOST_OVERHEAD_GTT_BYTES;
    uint64_t any = record->vram_bytes;

    for (size_t i = 0; i < WG_ENGINE_COUNT; i++)
        any |= record->engine_ns[i];
    return any == 0 && !has_gtt && !record->owns_device;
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
        process->client_vram_bytes = process->client_gtt_bytes = 0;
        process->owns_device = false;
    }
    process->client_vram_bytes +=
        record->vram_bytes == WG_UNKNOWN ? NAN : (double)record->vram_bytes;
    process->client_gtt_bytes += record->gtt_bytes == WG_UNKNOWN ? NAN : (double)record->gtt_bytes;
    process->owns_device |= record->owns_device != 0;
    if (process->pasid == 0 && !process->in_kfd)
        wg_partition_process_set_pasid(process, record->pasid);

    wg_partition_process_join(incoming->model, process);
    if (process->partition_workload)
        count_engines(incoming->model, process, record);
}

void wg_apply_clients(struct wg_incoming_run *incoming)
{
    struct wg_model *model = incoming->model;
    struct wg_record_process identity = { .uid = WG_NO_UID };
    enum wg_status status = wg_status_of(incoming->state);
    bool can_tell =
        status != WG_STATUS_ERROR && status != WG_STATUS_STUCK && status != WG_STATUS_UNSAFE;
    uint64_t newest_id = model->newest_client_id;
    struct wg_record record;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type == WG_RECORD_PROCESS)
            identity = record.process;
        if (record.type != WG_RECORD_CLIENT)
            continue;

        can_tell = true;
        newest_id = WG_MAX(newest_id, record.client.client_id);
        if (!uses_nothing(&record.client))
            take_client(incoming, &identity, &record.client);
    }

    if (can_tell) {
        model->clients_run = incoming->state->runs;
        model->clients_ns = model->now_ns;
        model->newest_client_id = newest_id;
    }
}

void wg_clients_forget_old(const struct wg_model *model, struct wg_partition *partition)
{
    WG_EACH(const struct client *, client, &partition->clients) {
        if (model->clients_ns > client->mentioned_ns + WG_REMEMBER_NS)
            free(WG_TAKE(client, &partition->clients));
    }
    wg_list_compact(&partition->clients);
}
