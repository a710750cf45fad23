/* The reader's life, and the indexes of the queues that the search has found. */
#include "hw/aql/reader.h"
#include "wavegauge/failure.h"
#include "wavegauge/text.h"

#define LAST_QUEUE_TYPE 2
#define LARGEST_INDEX (UINT64_C(1) << 52)

/* Each thread that waits for room in a full ring has moved the write index already. */
#define MOST_WAITING_PACKETS 65536

int wg_aql_begin(struct wg_aql *aql)
{
    aql->memory.deadline_ns = wg_io_now(aql->memory.io) + aql->patience_ns;
    return wg_memory_open(&aql->memory);
}

int wg_aql_open(struct wg_io *io, uint32_t pid, uint64_t patience_ns, struct wg_aql **ret)
{
    WG_CLEANUP(wg_freep) struct wg_aql *aql = calloc(1, sizeof(*aql));
    if (!aql)
        return -ENOMEM;

    aql->memory = (struct wg_memory){ .io = io, .pid = pid, .mem = -1, .pagemap = -1 };
    aql->patience_ns = patience_ns;
    int r = wg_aql_begin(aql);
    if (r == 0)
        *ret = WG_STEAL(aql);
    return r;
}

void wg_aql_close_files(struct wg_aql *aql)
{
    wg_memory_close(&aql->memory);
}

void wg_aql_free(struct wg_aql *aql)
{
    if (!aql)
        return;
    wg_memory_close(&aql->memory);
    wg_aql_limit_names(aql, 0);
    free(aql->queues);
    free(aql);
}

static int read_bytes(struct wg_aql *aql, const struct wg_aql_queue *queue,
                      struct wg_amd_queue *ret)
{
    struct wg_amd_signal signal;

    if (!queue->in_driver_buffer)
        return wg_memory_read(&aql->memory, queue->address, ret, sizeof(*ret));

    /* The driver pins the page only while it is a queue's, so the runtime must still say so. */
    int r = wg_memory_read(&aql->memory, queue->doorbell_signal, &signal, sizeof(signal));
    if (r < 0)
        return r;
    if (!wg_amd_signal_is_doorbell(&signal) || signal.queue != queue->address)
        return -EBADMSG;
    return wg_memory_read_pinned(&aql->memory, queue->address, ret, sizeof(*ret));
}

static bool is_queue(const struct wg_amd_queue *found)
{
    uint32_t packets = found->ring_packets;

    return found->read_index_offset == WG_AMD_READ_INDEX_OFFSET && found->type <= LAST_QUEUE_TYPE &&
           found->ring != 0 && found->ring % WG_PAGE_BYTES == 0 && packets != 0 &&
           (packets & (packets - 1)) == 0 && found->write_index < LARGEST_INDEX &&
           found->read_index < LARGEST_INDEX;
}

int wg_aql_read_queue(struct wg_aql *aql, const struct wg_aql_queue *queue,
                      struct wg_amd_queue *ret)
{
    /* The write index is copied first, so on a fast queue the read index can overtake it. */
    for (int attempt = 0; attempt < 3; attempt++) {
        int r = read_bytes(aql, queue, ret);
        if (r < 0)
            return r;
        if (!is_queue(ret))
            break;
        if (ret->write_index - ret->read_index <=
            (uint64_t)ret->ring_packets + MOST_WAITING_PACKETS)
            return 0;
    }
    return -EBADMSG;
}

void wg_aql_take_indexes(struct wg_aql_queue *queue, uint64_t read_index, uint64_t write_index,
                         uint64_t now_ns)
{
    if (read_index != queue->read_index || queue->read_index == queue->write_index)
        queue->still_since_ns = now_ns;
    if (read_index != queue->read_index || write_index != queue->write_index)
        queue->changed_ns = now_ns;
    queue->read_index = read_index;
    queue->write_index = write_index;
}

static int update_queue(struct wg_aql *aql, struct wg_aql_queue *queue, uint64_t now_ns)
{
    struct wg_amd_queue found;

    /* After an error the page may hold something else, and only a search can tell. */
    if (queue->error < 0 && queue->in_driver_buffer)
        return queue->error;

    int r = wg_aql_read_queue(aql, queue, &found);
    if (r < 0)
        return r;
    if (found.id != queue->id || found.ring != queue->ring ||
        found.ring_packets != queue->ring_packets || found.read_index < queue->read_index)
        return -EBADMSG;

    wg_aql_take_indexes(queue, found.read_index, found.write_index, now_ns);
    return 0;
}

int wg_aql_update(struct wg_aql *aql)
{
    int final = wg_aql_begin(aql), first = final;
    uint64_t now_ns = wg_io_now(aql->memory.io);

    for (size_t i = 0; i < aql->queue_count; i++) {
        struct wg_aql_queue *queue = &aql->queues[i];

        queue->error = final < 0 ? final : update_queue(aql, queue, now_ns);
        if (wg_memory_error_is_final(queue->error))
            final = queue->error;
        if (first == 0)
            first = queue->error;
    }
    return first;
}

size_t wg_aql_queues(const struct wg_aql *aql, const struct wg_aql_queue **ret)
{
    *ret = aql->queues;
    return aql->queue_count;
}

uint32_t wg_aql_count(const struct wg_aql *aql, uint32_t gpu_id)
{
    uint32_t count = 0;

    for (size_t i = 0; i < aql->queue_count; i++)
        count += aql->queues[i].gpu_id == gpu_id;
    return count;
}

const char *wg_aql_error_text(int error)
{
    switch (error) {
    case -EACCES:
    case -EPERM:
        return "its memory may not be read";
    case -ESRCH:
        return "it has exited";
    case -EFAULT:
        return "the memory is in VRAM, in a driver's buffer or not resident";
    case -EBADMSG:
        return "its memory has an unknown layout";
    case -ENOENT:
        return "no loaded code object has that kernel";
    case -E2BIG:
        return "it has too many queues, mappings, code objects or symbols";
    case -ETIME:
        return "reading its memory takes too long";
    case WG_BLOCKED:
        return "a read of its memory is blocked";
    case -EAGAIN:
        return "it changed during the read";
    case -EOPNOTSUPP:
        return "this machine's pages are not of 4 KiB";
    default:
        return wg_error_text(error);
    }
}
