#include "hw/kfd/process.h"

#include <errno.h>
#include <string.h>

#include "hw/kfd/dumps.h"
#include "wavegauge/text.h"

#define MOST_QUEUES 16384
#define LARGEST_COUNT (UINT64_C(1) << 48) /* beyond any real size, time or count */
#define LARGEST_PASID 0xfffff

void wg_kfd_directory(uint32_t pid, int32_t context, char ret[WG_KFD_DIRECTORY_SIZE])
{
    if (context == WG_KFD_FIRST_CONTEXT)
        wg_text_format(ret, WG_KFD_DIRECTORY_SIZE, WG_KFD_PROC "/%u", pid);
    else
        wg_text_format(ret, WG_KFD_DIRECTORY_SIZE, WG_KFD_PROC "/%u/context_%d", pid, context);
}

bool wg_kfd_has_exited(struct wg_io *io, const char *directory, int error)
{
    /* The driver removes this file first. */
    return wg_error_is_gone(error) && wg_error_is_gone(wg_exists(io, directory, "pasid"));
}

static void fail(struct wg_kfd_scan *scan, const struct wg_kfd_context *context, int error,
                 const char *name)
{
    if (!wg_kfd_has_exited(scan->io, context->directory, error))
        wg_failure_note(scan->failure, error, context->directory, name);
}

void wg_kfd_context_init(struct wg_kfd_context *context, uint32_t pid, int32_t number,
                         uint64_t inode)
{
    *context = (struct wg_kfd_context){ .pid = pid, .number = number, .inode = inode };
    wg_kfd_directory(pid, number, context->directory);
}

static void drop_use(struct wg_kfd_scan *scan, struct wg_kfd_context *context, size_t index)
{
    struct wg_kfd_use *use = &context->uses[index];

    scan->queues_changed |= use->queues_signature != 0;
    wg_file_close(scan->io, &use->vram_file);
    wg_file_close(scan->io, &use->evicted_file);
    wg_file_close(scan->io, &use->faults_file);
    *use = context->uses[--context->use_count];
}

void wg_kfd_context_release(struct wg_kfd_scan *scan, struct wg_kfd_context *context)
{
    while (context->use_count > 0)
        drop_use(scan, context, 0);
    free(context->uses);
    free(context->queues);
}

static const struct wg_kfd_node *find_node(const struct wg_kfd_scan *scan, uint64_t gpu_id)
{
    for (size_t i = 0; i < scan->node_count; i++)
        if (scan->nodes[i].gpu_id == gpu_id)
            return &scan->nodes[i];
    return NULL;
}

struct listing {
    struct wg_kfd_scan *scan;
    struct wg_kfd_context *context;
    wg_kfd_context_visit visit;
    void *data;
    size_t cursor;
};

static int list_entry(void *data, const struct wg_io_entry *entry)
{
    struct listing *listing = data;
    uint32_t number;

    if (wg_parse_numbered_name(entry->name, "vram_", &number)) {
        const struct wg_kfd_node *node = find_node(listing->scan, number);

        if (node)
            listing->context->visible[node->gpu] |= 1U << node->partition;
    } else if (listing->visit && wg_parse_numbered_name(entry->name, "context_", &number) &&
               number <= UINT16_MAX) {
        return listing->visit(listing->data, (int32_t)number, entry->inode);
    }
    return 0;
}

int wg_kfd_context_list(struct wg_kfd_scan *scan, struct wg_kfd_context *context,
                        wg_kfd_context_visit visit, void *data)
{
    struct listing listing = { scan, context, visit, data };

    memset(context->visible, 0, sizeof(context->visible));
    int r = wg_list(scan->io, context->directory, NULL, list_entry, &listing);
    context->visible_unknown = r < 0 && !wg_kfd_has_exited(scan->io, context->directory, r);
    if (context->visible_unknown)
        wg_failure_note(scan->failure, r, context->directory, NULL);
    return r;
}

static int list_queue(void *data, const struct wg_io_entry *entry)
{
    struct listing *listing = data;
    struct wg_kfd_context *context = listing->context;
    uint32_t id;

    if (!wg_parse_numbered_name(entry->name, "", &id))
        return 0;

    /* Listings keep their order, so the queue at the cursor nearly always matches. */
    for (size_t i = 0; i < context->queue_count; i++) {
        struct wg_kfd_queue *queue = &context->queues[listing->cursor++ % context->queue_count];

        if (queue->id == id && queue->inode == entry->inode) {
            queue->listed = true;
            return 0;
        }
    }

    if (context->queue_count == MOST_QUEUES)
        return -EFBIG;
    int r = wg_reserve(&context->queues, &context->queue_capacity, context->queue_count + 1,
                       sizeof(*context->queues));
    if (r == 0)
        context->queues[context->queue_count++] =
            (struct wg_kfd_queue){ .inode = entry->inode, .id = id, .listed = true };
    return r;
}

static int read_queue_number(struct wg_io *io, const char *directory, const char *name,
                             uint64_t *ret)
{
    char text[24];
    int r = wg_read_bare_text(io, directory, name, text, sizeof(text));

    return r < 0 ? r : wg_parse_u64(wg_span_of(text), ret);
}

static int read_queue_files(struct wg_kfd_scan *scan, const struct wg_kfd_context *context,
                            const char *directory, struct wg_kfd_queue *queue,
                            const char **ret_name)
{
    uint64_t gpu_id, type;
    char vram[32];

    int r = read_queue_number(scan->io, directory, *ret_name = "type", &type);
    if (r < 0)
        return r;
    if (type == 2 || type > 4)
        return -ERANGE;

    r = read_queue_number(scan->io, directory, *ret_name = "gpuid", &gpu_id);
    if (r < 0)
        return r;

    /* A GPU that has left the topology still has its files. If both are missing, the id is wrong.
     */
    wg_text_format(vram, sizeof(vram), "vram_%u", (uint32_t)gpu_id);
    if (gpu_id == 0 || gpu_id > UINT32_MAX ||
        (!find_node(scan, gpu_id) && wg_exists(scan->io, context->directory, vram) < 0))
        return -ERANGE;

    /* XGMI is 4 in older kernels and 3 in newer ones. The old 3 never had a directory. */
    queue->type = type == 0 ? WG_QUEUE_COMPUTE : type == 1 ? WG_QUEUE_SDMA : WG_QUEUE_SDMA_XGMI;
    queue->gpu_id = (uint32_t)gpu_id;
    return 0;
}

static void read_queue(struct wg_kfd_scan *scan, struct wg_kfd_context *context,
                       struct wg_kfd_queue *queue)
{
    char directory[WG_KFD_DIRECTORY_SIZE + 24];
    const char *name;
    int r = 0;

    wg_text_format(directory, sizeof(directory), "%s/queues/%u", context->directory, queue->id);
    queue->gpu_id = 0;

    /* The directory is made just before its files and removed just after, so look twice. */
    for (int attempt = 0; attempt < 2; attempt++) {
        r = read_queue_files(scan, context, directory, queue, &name);
        if (!wg_error_is_gone(r))
            break;
        if (wg_error_is_gone(wg_exists(scan->io, directory, NULL)))
            return;
    }
    if (r < 0) {
        wg_failure_note(scan->failure, r, directory, name);
        context->queues_unknown = true;
    }
}

static void update_queues(struct wg_kfd_scan *scan, struct wg_kfd_context *context, bool thorough)
{
    struct listing listing = { scan, context };
    size_t kept = 0;

    for (size_t i = 0; i < context->queue_count; i++)
        context->queues[i].listed = false;

    int r = wg_list(scan->io, context->directory, "queues", list_queue, &listing);
    context->queues_unknown = r < 0 && !wg_kfd_has_exited(scan->io, context->directory, r);
    if (context->queues_unknown)
        wg_failure_note(scan->failure, r, context->directory, "queues");

    for (size_t i = 0; i < context->queue_count; i++) {
        struct wg_kfd_queue queue = context->queues[i];

        if (queue.listed && (queue.gpu_id == 0 || thorough))
            read_queue(scan, context, &queue);
        if (queue.listed)
            context->queues[kept++] = queue;
    }
    context->queue_count = kept;
}

static struct wg_kfd_use *find_use(struct wg_kfd_context *context, uint32_t gpu_id)
{
    for (size_t i = 0; i < context->use_count; i++)
        if (context->uses[i].node.gpu_id == gpu_id)
            return &context->uses[i];
    return NULL;
}

static void add_use(struct wg_kfd_scan *scan, struct wg_kfd_context *context,
                    const struct wg_kfd_node *node)
{
    if (!node)
        return;
    if (wg_reserve(&context->uses, &context->use_capacity, context->use_count + 1,
                   sizeof(*context->uses)) < 0) {
        wg_failure_note(scan->failure, -ENOMEM, context->directory, NULL);
        context->queues_unknown = true;
        return;
    }
    context->uses[context->use_count++] =
        (struct wg_kfd_use){ .node = *node, .serial = ++*scan->last_serial };
}

static int read_count(struct wg_kfd_scan *scan, const struct wg_kfd_context *context,
                      struct wg_file *kept, const char *prefix, uint32_t gpu_id, const char *suffix,
                      uint64_t *ret)
{
    char name[48];

    wg_text_format(name, sizeof(name), "%s%u%s", prefix, gpu_id, suffix);
    int r = wg_read_u64(scan->io, kept, context->directory, name, ret);

    /* On an MI300A, drivers before October 2025 subtract memory that they never added. */
    if (r == 0 && *ret > INT64_MAX && strcmp(prefix, "vram_") == 0)
        *ret = WG_UNKNOWN;
    else if (r == 0 && *ret >= LARGEST_COUNT)
        r = -ERANGE;
    if (r == 0)
        return 0;

    /* Only GPUs with shared virtual memory have counters. */
    if (r != -ENOENT || strcmp(prefix, "counters_") != 0)
        fail(scan, context, r, name);
    *ret = WG_UNKNOWN;
    return r;
}

static void find_memory(struct wg_kfd_scan *scan, struct wg_kfd_context *context)
{
    for (size_t i = 0; i < scan->node_count; i++) {
        const struct wg_kfd_node *node = &scan->nodes[i];
        uint64_t bytes;

        if ((context->visible[node->gpu] >> node->partition & 1) &&
            !find_use(context, node->gpu_id) &&
            read_count(scan, context, NULL, "vram_", node->gpu_id, "", &bytes) == 0 && bytes > 0)
            add_use(scan, context, node);
    }
}

static void count_queues(struct wg_kfd_scan *scan, const struct wg_kfd_context *context,
                         struct wg_kfd_use *use)
{
    uint64_t signature = 0;

    memset(use->queues, 0, sizeof(use->queues));
    for (size_t i = 0; i < context->queue_count; i++) {
        const struct wg_kfd_queue *queue = &context->queues[i];

        if (queue->gpu_id != use->node.gpu_id)
            continue;
        use->queues[queue->type]++;
        use->had_sdma |= queue->type != WG_QUEUE_COMPUTE;
        signature += wg_mix(wg_mix(queue->inode) + (uint64_t)queue->id * 4 + queue->type);
    }

    if (signature != use->queues_signature) {
        use->queues_signature = signature;
        use->queues_changed_ns = wg_io_now(scan->io);
        scan->queues_changed = true;
    }
}

static void read_context_pasid(struct wg_kfd_scan *scan, struct wg_kfd_context *context)
{
    uint64_t pasid = 0;
    int r = wg_read_u64(scan->io, NULL, context->directory, "pasid", &pasid);

    if (r == 0 && pasid > LARGEST_PASID)
        r = -ERANGE;
    if (r < 0)
        fail(scan, context, r, "pasid");
    context->pasid_known = r == 0;
    context->pasid = r == 0 ? (uint32_t)pasid : 0;
}

/* Newer drivers give one PASID for each GPU, in debugfs, and a constant 0 in sysfs. */
static void read_use_pasid(struct wg_kfd_scan *scan, const struct wg_kfd_context *context,
                           struct wg_kfd_use *use)
{
    char name[WG_KFD_DIRECTORY_SIZE];
    uint64_t pasid = 0;

    wg_text_format(name, sizeof(name), "%s/pasid_%u", context->directory + sizeof(WG_KFD_PROC),
                   use->node.gpu_id);
    int r = wg_read_u64(scan->io, NULL, WG_KFD_DEBUGFS "/proc", name, &pasid);
    if (r == 0 && pasid > LARGEST_PASID)
        r = -ERANGE;

    /* Running without debugfs is a choice, and costs only this label. */
    use->pasid_denied = r == -EACCES || r == -EPERM || wg_error_is_gone(r);
    if (r < 0 && !use->pasid_denied)
        wg_failure_note(scan->failure, r, WG_KFD_DEBUGFS "/proc", name);
    use->pasid = r == 0 ? (uint32_t)pasid : 0;
}

static void update_use(struct wg_kfd_scan *scan, const struct wg_kfd_context *context,
                       struct wg_kfd_use *use, bool thorough)
{
    uint32_t gpu_id = use->node.gpu_id;

    count_queues(scan, context, use);
    read_count(scan, context, &use->vram_file, "vram_", gpu_id, "", &use->vram_bytes);
    read_count(scan, context, &use->evicted_file, "stats_", gpu_id, "/evicted_ms",
               &use->evicted_ms);
    if (!use->counts_no_faults || thorough)
        use->counts_no_faults = read_count(scan, context, &use->faults_file, "counters_", gpu_id,
                                           "/faults", &use->page_faults) == -ENOENT;

    if (context->pasid != 0)
        use->pasid = context->pasid;
    else if (context->pasid_known && use->pasid == 0 && (!use->pasid_denied || thorough))
        read_use_pasid(scan, context, use);
}

void wg_kfd_context_update(struct wg_kfd_scan *scan, struct wg_kfd_context *context, bool thorough)
{
    if (!context->pasid_known)
        read_context_pasid(scan, context);

    update_queues(scan, context, thorough);
    for (size_t i = 0; i < context->queue_count; i++)
        if (!find_use(context, context->queues[i].gpu_id))
            add_use(scan, context, find_node(scan, context->queues[i].gpu_id));
    if (thorough)
        find_memory(scan, context);

    for (size_t i = context->use_count; i-- > 0;) {
        struct wg_kfd_use *use = &context->uses[i];
        const struct wg_kfd_node *node = find_node(scan, use->node.gpu_id);

        if (node) {
            use->node = *node;
            update_use(scan, context, use, thorough);
        }
        if (!node || (use->queues_signature == 0 && use->vram_bytes == 0 && !use->had_sdma))
            drop_use(scan, context, i);
    }
}

bool wg_kfd_process_lives(struct wg_io *io, uint32_t pid, bool was_in_proc)
{
    char directory[WG_KFD_DIRECTORY_SIZE], sizes[160];

    wg_kfd_directory(pid, WG_KFD_FIRST_CONTEXT, directory);
    if (wg_error_is_gone(wg_exists(io, directory, NULL)))
        return false;
    if (!was_in_proc)
        return true;

    /* Unlike stat and status, statm waits for no lock of the process's. */
    wg_text_format(directory, sizeof(directory), "proc/%u", pid);
    if (wg_read_text(io, NULL, directory, "statm", sizes, sizeof(sizes)) == 0)
        return sizes[0] != '0';
    return !wg_error_is_gone(wg_exists(io, directory, NULL));
}

static int count_entry(void *count, const struct wg_io_entry *entry)
{
    uint64_t id;

    *(int *)count += wg_parse_u64(wg_span_of(entry->name), &id) == 0;
    return 0;
}

int wg_kfd_count_queues(struct wg_io *io, uint32_t pid, int32_t context)
{
    char directory[WG_KFD_DIRECTORY_SIZE];
    int count = 0;

    wg_kfd_directory(pid, context, directory);
    int r = wg_list(io, directory, "queues", count_entry, &count);
    return r < 0 ? r : count;
}
