/* Finds the queues. The runtime exports no list of them, but gives each amd_queue_t a mapping of
 * one page, and a doorbell signal that points back at it and into a mapping of /dev/kfd. */
#include <string.h>

#include "hw/aql/reader.h"
#include "wavegauge/buffer.h"
#include "wavegauge/list.h"

/* The runtime cuts its small allocations, the signals among them, from blocks of this size. */
#define BLOCK_BYTES (UINT64_C(2) << 20)

#define MOST_CANDIDATES 262144
#define MOST_DOORBELL_MAPPINGS (WG_MAX_GPUS * WG_MAX_PARTITIONS)

struct doorbells {
    struct wg_aql_range range;
    uint32_t gpu_id;
};

struct search {
    struct wg_aql *aql;
    const struct wg_aql_node *nodes;
    size_t node_count;

    /* Each holds start addresses, in rising order. */
    struct wg_buffer pages, driver_pages, blocks;
    struct wg_buffer doorbells; /* of struct doorbells */
    bool in_runtime;

    struct wg_aql_queue *found;
    size_t count, capacity;
};

static void release_search(struct search *search)
{
    wg_buffer_free(&search->pages);
    wg_buffer_free(&search->driver_pages);
    wg_buffer_free(&search->blocks);
    wg_buffer_free(&search->doorbells);
    free(search->found);
}

static int remember(struct wg_buffer *list, const void *item, size_t size, size_t most)
{
    if (list->size / size == most)
        return -E2BIG;
    wg_buffer_add(list, item, size);
    return list->failed ? -ENOMEM : 0;
}

static bool contains(struct wg_span text, const char *part)
{
    return wg_span_skip_past(&text, part);
}

static void note_runtime(struct search *search, const struct wg_mapping *mapping)
{
    struct wg_aql *aql = search->aql;

    if (contains(mapping->path, "/libhsa-runtime64")) {
        if (mapping->offset == 0 && aql->runtime.start == 0) {
            aql->runtime.start = mapping->start;
            search->in_runtime = true;
        }
        if (search->in_runtime && wg_span_equals(mapping->access, "rw-p"))
            aql->runtime_data = (struct wg_aql_range){ mapping->start, mapping->end };
        if (search->in_runtime)
            aql->runtime.end = mapping->end;
    } else if (search->in_runtime && (mapping->path.size > 0 || aql->runtime_data.end != 0)) {
        /* The variables that start as zeroes go on in anonymous memory. */
        if (mapping->path.size == 0 && mapping->start == aql->runtime_data.end)
            aql->runtime.end = aql->runtime_data.end = mapping->end;
        search->in_runtime = false;
    }
}

static int visit_mapping(void *context, const struct wg_mapping *mapping)
{
    struct search *search = context;
    uint64_t size = mapping->end - mapping->start;
    bool anonymous = mapping->path.size == 0 && wg_span_equals(mapping->access, "rw-p");
    struct wg_buffer *list = NULL;

    note_runtime(search, mapping);
    if (mapping->offset >> WG_KFD_MAPPING_KIND_SHIFT == WG_KFD_DOORBELL_MAPPING) {
        struct doorbells doorbells = { { mapping->start, mapping->end },
                                       (uint16_t)(mapping->offset >> WG_KFD_MAPPING_GPU_ID_SHIFT) };

        return remember(&search->doorbells, &doorbells, sizeof(doorbells), MOST_DOORBELL_MAPPINGS);
    }

    if (anonymous && size == WG_PAGE_BYTES)
        list = &search->pages;
    else if (anonymous && size == BLOCK_BYTES && mapping->start % BLOCK_BYTES == 0)
        list = &search->blocks;
    else if (size == WG_PAGE_BYTES && wg_span_equals(mapping->access, "rw-s") &&
             contains(mapping->path, "/renderD"))
        list = &search->driver_pages;
    return list ? remember(list, &mapping->start, sizeof(mapping->start), MOST_CANDIDATES) : 0;
}

/* 0 if the address is no doorbell. */
static uint32_t gpu_id_of(const struct search *search, uint64_t doorbell)
{
    const struct doorbells *all = (const struct doorbells *)search->doorbells.data;

    for (size_t i = 0; i < search->doorbells.size / sizeof(*all); i++) {
        if (doorbell >= all[i].range.start && doorbell < all[i].range.end)
            return all[i].gpu_id;
    }
    return 0;
}

static const struct wg_aql_node *node_of(const struct search *search, uint32_t gpu_id)
{
    for (size_t i = 0; i < search->node_count; i++) {
        if (search->nodes[i].gpu_id == gpu_id)
            return &search->nodes[i];
    }
    return NULL;
}

static uint32_t count_on(const struct search *search, uint32_t gpu_id)
{
    uint32_t count = 0;

    for (size_t i = 0; i < search->count; i++)
        count += search->found[i].gpu_id == gpu_id;
    return count;
}

static bool lacks_queues(const struct search *search, bool only_mes)
{
    for (size_t i = 0; i < search->node_count; i++) {
        const struct wg_aql_node *node = &search->nodes[i];

        if ((node->mes || !only_mes) && count_on(search, node->gpu_id) < node->queues)
            return true;
    }
    return false;
}

static int add_queue(struct search *search, const struct wg_aql_queue *queue)
{
    if (search->count == WG_AQL_MOST_QUEUES)
        return -E2BIG;

    int r = wg_reserve(&search->found, &search->capacity, search->count + 1, sizeof(*queue));
    if (r == 0)
        search->found[search->count++] = *queue;
    return r;
}

static void take_values(struct search *search, struct wg_aql_queue *queue,
                        const struct wg_amd_queue *values)
{
    queue->id = values->id;
    queue->ring = values->ring;
    queue->ring_packets = values->ring_packets;
    queue->read_index = values->read_index;
    queue->write_index = values->write_index;
    queue->found_ns = queue->changed_ns = queue->still_since_ns = wg_io_now(search->aql->memory.io);
}

static int try_page(struct search *search, uint64_t address)
{
    struct wg_memory *memory = &search->aql->memory;
    struct wg_aql_queue queue = { .address = address };
    struct wg_amd_signal signal;
    struct wg_amd_queue values;
    uint32_t mark;

    /* The page may hold the job's data, so one word decides whether more of it is read. */
    int r = wg_memory_read(memory, address + offsetof(struct wg_amd_queue, read_index_offset),
                           &mark, sizeof(mark));
    if (r < 0 || mark != WG_AMD_READ_INDEX_OFFSET)
        return r;

    r = wg_aql_read_queue(search->aql, &queue, &values);
    if (r == 0)
        r = wg_memory_read(memory, values.doorbell_signal, &signal, sizeof(signal));
    if (r != 0)
        return r;

    queue.doorbell_signal = values.doorbell_signal;
    queue.doorbell = signal.value;
    queue.gpu_id = gpu_id_of(search, signal.value);
    if (!wg_amd_signal_is_doorbell(&signal) || signal.queue != address || queue.gpu_id == 0)
        return 0;
    take_values(search, &queue, &values);
    return add_queue(search, &queue);
}

/* Mappings are placed downwards and queues are made early, so the highest come first. */
static int search_pages(struct search *search)
{
    const uint64_t *pages = (const uint64_t *)search->pages.data;
    size_t checked_count = SIZE_MAX;

    for (size_t i = search->pages.size / sizeof(*pages); i-- > 0;) {
        if (search->nodes && checked_count != search->count && !lacks_queues(search, false))
            break;
        checked_count = search->count;

        int r = try_page(search, pages[i]);
        if (wg_memory_error_is_final(r))
            return r;
    }
    return 0;
}

static int compare_addresses(const void *a, const void *b)
{
    return WG_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Notes the queues that a page of signals names, without reading them yet. */
static int try_signals(struct search *search, uint64_t page)
{
    struct wg_amd_signal signals[WG_PAGE_BYTES / sizeof(struct wg_amd_signal)];
    struct wg_memory *memory = &search->aql->memory;
    uint64_t last = page + WG_PAGE_BYTES - sizeof(*signals), mark;

    /* The runtime hands out a page's last signal first. */
    int r =
        wg_memory_read(memory, last + offsetof(struct wg_amd_signal, mark), &mark, sizeof(mark));
    if (r < 0 || mark != WG_AMD_SIGNAL_MARK)
        return r;

    r = wg_memory_read(memory, page, signals, sizeof(signals));
    for (size_t i = 0; r == 0 && i < WG_ARRAY_LEN(signals); i++) {
        struct wg_aql_queue queue = {
            .address = signals[i].queue,
            .doorbell_signal = page + i * sizeof(*signals),
            .doorbell = signals[i].value,
            .gpu_id = gpu_id_of(search, signals[i].value),
            .in_driver_buffer = true,
        };
        const struct wg_aql_node *node = node_of(search, queue.gpu_id);

        if (wg_amd_signal_is_doorbell(&signals[i]) && node && node->mes &&
            bsearch(&queue.address, search->driver_pages.data,
                    search->driver_pages.size / sizeof(uint64_t), sizeof(uint64_t),
                    compare_addresses))
            r = add_queue(search, &queue);
    }
    return r;
}

/* A freed signal goes on naming its page, which may be VRAM by now. So the signals must account
 * for exactly the queues that KFD lists, with a doorbell and a page for each. */
static bool is_accounted_for(const struct search *search, const struct wg_aql_queue *queue)
{
    for (const struct wg_aql_queue *other = search->found; other < search->found + search->count;
         other++) {
        if (other != queue &&
            (other->doorbell == queue->doorbell || other->address == queue->address))
            return false;
    }
    return count_on(search, queue->gpu_id) == node_of(search, queue->gpu_id)->queues;
}

/* Under MES an amd_queue_t lies in a driver's buffer. pagemap cannot tell that from VRAM, but the
 * driver pins a live queue's page in RAM. So only pages that doorbell signals name are read. */
static int search_driver_pages(struct search *search)
{
    const uint64_t *blocks = (const uint64_t *)search->blocks.data;

    if (search->driver_pages.size == 0)
        return 0;
    for (size_t i = search->blocks.size / sizeof(*blocks); i-- > 0 && lacks_queues(search, true);) {
        for (uint64_t page = blocks[i] + BLOCK_BYTES; page > blocks[i];) {
            size_t before = search->count;

            int r = try_signals(search, page -= WG_PAGE_BYTES);
            if (wg_memory_error_is_final(r))
                return r;
            if (search->count != before && !lacks_queues(search, true))
                break;
        }
    }

    for (size_t i = 0; i < search->count; i++) {
        struct wg_aql_queue *queue = &search->found[i];
        struct wg_amd_queue values;

        queue->error = is_accounted_for(search, queue)
                           ? wg_aql_read_queue(search->aql, queue, &values)
                           : -EBADMSG;
        if (wg_memory_error_is_final(queue->error))
            return queue->error;
        if (queue->error == 0 && values.doorbell_signal != queue->doorbell_signal)
            queue->error = -EBADMSG;
        if (queue->error == 0)
            take_values(search, queue, &values);
    }
    return 0;
}

static int compare_queues(const void *left, const void *right)
{
    const struct wg_aql_queue *a = left, *b = right;

    return a->id != b->id ? WG_ORDER(a->id, b->id) : WG_ORDER(a->address, b->address);
}

/* A queue that was known before keeps its times. */
static void adopt_queues(struct search *search)
{
    struct wg_aql *aql = search->aql;
    size_t kept = 0;

    for (size_t i = 0; i < search->count; i++) {
        const struct wg_aql_queue *found = &search->found[i];
        struct wg_aql_queue queue = *found;
        const struct wg_aql_queue *old =
            aql->queue_count > 0
                ? bsearch(&queue, aql->queues, aql->queue_count, sizeof(queue), compare_queues)
                : NULL;

        if (old && old->error == 0 && queue.error == 0 && old->ring == queue.ring &&
            old->doorbell_signal == queue.doorbell_signal && old->read_index <= queue.read_index) {
            queue = *old;
            wg_aql_take_indexes(&queue, found->read_index, found->write_index, found->found_ns);
        }
        if (queue.error == 0)
            search->found[kept++] = queue;
    }
    if (kept > 0)
        qsort(search->found, kept, sizeof(*search->found), compare_queues);

    free(aql->queues);
    aql->queues = WG_STEAL(search->found);
    aql->queue_count = kept;
}

int wg_aql_search(struct wg_aql *aql, const struct wg_aql_node *nodes, size_t node_count)
{
    WG_CLEANUP(release_search) struct search search = { aql, nodes, node_count };

    /* An exec leaves the open files with the old memory. */
    wg_memory_close(&aql->memory);
    aql->runtime = aql->runtime_data = (struct wg_aql_range){ 0 };
    aql->r_debug = 0;

    int r = wg_aql_begin(aql);
    if (r == 0)
        r = wg_memory_list(&aql->memory, visit_mapping, &search);
    if (r == 0)
        r = search_driver_pages(&search);
    if (r == 0 && search.doorbells.size > 0)
        r = search_pages(&search);
    if (r < 0)
        search.count = 0;
    adopt_queues(&search);
    return r;
}
