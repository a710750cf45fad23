/* Finds graphics and video clients, and the owner of each Gaudi, in other processes' descriptors.
 */
#include <errno.h>
#include <string.h>

#include <uthash.h>

#include "collectors/task.h"
#include "hw/amdgpu/fdinfo.h"
#include "hw/gaudi/locate.h"
#include "hw/gfx/generation.h"
#include "hw/proc/descriptors.h"
#include "hw/proc/family.h"
#include "wavegauge/text.h"

/* When several processes have a client's descriptor, the first of these owns it. Among equals the
 * oldest does, since the others inherited it. */
enum claim {
    CLAIM_KFD_CONTEXT, /* KFD reports the same memory for this process */
    CLAIM_ORDINARY,
    CLAIM_COPY, /* keeps a display server's descriptors for it */
};

struct candidate {
    const struct wg_watched_process *holder;
    struct wg_record_client client;
    enum claim claim;
    bool id_is_pasid;
    bool outranked;
    uint64_t key[2]; /* the GPU and the client's id */
    UT_hash_handle hh;
};

struct fdinfo_state {
    struct wg_process_watch watch;

    struct candidate *candidates; /* by process */
    size_t candidate_count;
    size_t candidate_capacity;

    /* By GPU index, this has the N of accelN, and one more than the incarnation for which it holds.
     */
    struct {
        uint32_t number;
        uint32_t known_for;
    } gaudis[WG_MAX_GPUS];
};

static bool is_kfd_context(const struct wg_view_gpu *gpu, uint8_t partition, uint32_t pid)
{
    for (size_t i = 0; i < gpu->kfd_context_count; i++) {
        if (gpu->kfd_contexts[i].pid == pid && gpu->kfd_contexts[i].partition == partition)
            return true;
    }
    return false;
}

/* A partition's descriptor names the whole GPU in fdinfo; only its minor tells them apart. */
static bool find_partition(const struct wg_view_gpu *gpu, struct wg_node node, uint8_t *ret)
{
    for (size_t i = 0; i < gpu->device.partition_count && node.kind == WG_NODE_RENDER; i++) {
        if (gpu->device.partitions[i].render_minor == node.number) {
            *ret = gpu->device.partitions[i].partition;
            return true;
        }
    }
    return false;
}

static bool is_kfd_context_of_node(const struct wg_view *view, struct wg_node node, uint32_t pid)
{
    for (size_t i = 0; i < view->gpu_count; i++) {
        uint8_t partition;

        if (view->gpus[i].present && find_partition(&view->gpus[i], node, &partition))
            return is_kfd_context(&view->gpus[i], partition, pid);
    }
    return false;
}

static bool has_run_jobs(const struct wg_record_client *client)
{
    for (size_t i = 0; i < WG_ENGINE_COUNT; i++) {
        if (client->engine_ns[i] != 0)
            return true;
    }
    return false;
}

static bool is_some(uint64_t bytes)
{
    return bytes != 0 && bytes != WG_UNKNOWN;
}

/* The next two functions return 1 for a client to report, 0 for none, or an error. */
static int read_drm_client(struct wg_context *context, struct wg_descriptor *descriptor,
                           struct candidate *candidate)
{
    const struct wg_watched_process *holder = candidate->holder;
    uint32_t pid = holder->identity->pid;
    struct wg_fdinfo info;

    int error = wg_fdinfo_read(context->io, pid, descriptor->fd, &info);
    if (error < 0)
        return error;

    const struct wg_view_gpu *gpu = wg_view_find_gpu(context->view, info.pci);
    if (!gpu)
        return 0;
    candidate->client = info.client;
    candidate->id_is_pasid = info.id_is_pasid;
    candidate->client.gpu = gpu->index;
    find_partition(gpu, descriptor->node, &candidate->client.partition);

    if (is_kfd_context(gpu, candidate->client.partition, pid)) {
        candidate->claim = CLAIM_KFD_CONTEXT;
        return 1;
    }
    if (has_run_jobs(&info.client))
        return 1;

    /* The compute runtime opens every GPU that it can see, which costs each a page table. */
    descriptor->is_skipped = holder->has_kfd;
    return !holder->has_kfd && (is_some(info.client.vram_bytes) || is_some(info.client.gtt_bytes));
}

static int read_gaudi_owner(struct wg_context *context, struct fdinfo_state *state,
                            struct wg_node node, struct candidate *candidate)
{
    for (size_t i = 0; i < context->view->gpu_count; i++) {
        const struct wg_view_gpu *gpu = &context->view->gpus[i];
        struct wg_gaudi_location location;

        if (!gpu->present || gpu->device.vendor != WG_VENDOR_GAUDI)
            continue;
        if (state->gaudis[i].known_for != gpu->incarnation + 1) {
            if (wg_gaudi_locate(context->io, gpu->device.pci, &location) < 0)
                continue;
            state->gaudis[i].number = location.number;
            state->gaudis[i].known_for = gpu->incarnation + 1;
        }
        if (state->gaudis[i].number != node.number)
            continue;

        candidate->client = (struct wg_record_client){
            .vram_bytes = WG_UNKNOWN,
            .gtt_bytes = WG_UNKNOWN,
            .gpu = gpu->index,
            .owns_device = true,
        };
        for (size_t engine = 0; engine < WG_ENGINE_COUNT; engine++)
            candidate->client.engine_ns[engine] = WG_UNKNOWN;
        return 1;
    }
    return 0;
}

static int inspect_descriptor(struct wg_context *context, struct fdinfo_state *state,
                              const struct wg_watched_process *holder,
                              struct wg_descriptor *descriptor)
{
    const struct wg_record_process *process = holder->identity;
    bool keeps_copies = process->pid == 1 || strcmp(process->comm, WG_SEAT_MANAGER_COMM) == 0;
    struct candidate candidate = {
        .holder = holder,
        .claim = keeps_copies ? CLAIM_COPY : CLAIM_ORDINARY,
    };

    if (descriptor->is_skipped &&
        !is_kfd_context_of_node(context->view, descriptor->node, process->pid))
        return 0;

    /* Since the last search, the number may have been closed and used again. */
    int result = wg_node_read(context->io, process->pid, descriptor->fd, &descriptor->node);
    if (result < 0)
        return result;

    if (descriptor->node.kind == WG_NODE_GAUDI)
        result = read_gaudi_owner(context, state, descriptor->node, &candidate);
    else if (descriptor->node.kind == WG_NODE_RENDER || descriptor->node.kind == WG_NODE_CARD)
        result = read_drm_client(context, descriptor, &candidate);
    if (result <= 0)
        return result;

    if (wg_reserve(&state->candidates, &state->candidate_capacity, state->candidate_count + 1,
                   sizeof(candidate)) < 0)
        return -ENOMEM;
    state->candidates[state->candidate_count++] = candidate;
    return 0;
}

static void inspect_process(struct wg_context *context, struct fdinfo_state *state,
                            struct wg_watched_process *process)
{
    char name[40];

    if (process->search_error < 0) {
        wg_text_format(name, sizeof(name), "%u/fd", process->pid);
        wg_run_fail(&context->run, process->search_error, "proc", name);
    }

    for (size_t i = 0; i < process->count; i++) {
        int error = inspect_descriptor(context, state, process, &process->descriptors[i]);

        if (error == -EACCES || error == -EPERM) {
            process->refused = true;
        } else if (error == -ENODEV) {
            process->descriptors[i].is_skipped = true; /* another vendor's */
        } else if (error < 0 && !wg_error_is_gone(error)) {
            wg_text_format(name, sizeof(name), "%u/fdinfo/%u", process->pid,
                           process->descriptors[i].fd);
            wg_run_fail(&context->run, error, "proc", name);
        }
    }
}

static bool outranks(const struct candidate *one, const struct candidate *other)
{
    if (one->claim != other->claim)
        return one->claim < other->claim;
    return one->holder->identity->start_ticks < other->holder->identity->start_ticks;
}

/* Marks all but one candidate of each client as outranked. */
static void choose_owners(struct fdinfo_state *state)
{
    struct candidate *owners = NULL, *rival;

    for (size_t i = 0; i < state->candidate_count; i++) {
        struct candidate *candidate = &state->candidates[i];

        candidate->key[0] = candidate->client.gpu;
        candidate->key[1] = candidate->client.client_id;
        HASH_FIND(hh, owners, candidate->key, sizeof(candidate->key), rival);
        if (rival)
            (outranks(candidate, rival) ? rival : candidate)->outranked = true;
        if (!candidate->outranked)
            HASH_REPLACE(hh, owners, key, sizeof(candidate->key), candidate, rival);
    }
    HASH_CLEAR(hh, owners);
}

/* Returns the new count. */
static size_t add_user(uint32_t users[WG_MOST_CLIENT_USERS], size_t count, uint32_t uid)
{
    for (size_t i = 0; i < count; i++)
        if (users[i] == uid)
            return count;
    if (count < WG_MOST_CLIENT_USERS)
        users[count++] = uid;
    return count;
}

static void add_records(struct wg_context *context, struct fdinfo_state *state)
{
    const struct wg_watched_process *current = NULL;
    uint32_t users[WG_MOST_CLIENT_USERS];
    size_t user_count = 0;

    for (size_t i = 0; i < state->candidate_count; i++) {
        const struct candidate *candidate = &state->candidates[i];

        if (candidate->outranked)
            continue;
        if (!current || candidate->holder != current) {
            struct wg_record_process identity = *candidate->holder->identity;

            current = candidate->holder;
            wg_family_adopt(context->io, context->config->family, &identity);
            user_count = add_user(users, user_count, current->identity->uid);
            wg_run_add(&context->run, WG_RECORD_PROCESS, &identity);
        }

        /* Unlike a client id, a PASID passes to the next client as soon as it is free. */
        struct wg_record_client client = candidate->client;
        if (candidate->id_is_pasid)
            client.client_id +=
                wg_mix(wg_mix(current->identity->start_ticks) + current->identity->pid);
        wg_run_add(&context->run, WG_RECORD_CLIENT, &client);
    }
    if (!context->abandoned && wg_questions_ask_users(context->questions, users, user_count))
        context->wake(context, WG_THREAD_USERS);
}

/* Without a graphics engine, nearly all work goes through KFD, which shows it to anyone. */
static bool has_only_compute_gpus(const struct wg_view *view)
{
    for (size_t i = 0; i < view->gpu_count; i++) {
        const struct wg_generation *generation = view->gpus[i].device.generation;

        if (view->gpus[i].present && !(generation && generation->compute_only))
            return false;
    }
    return true;
}

static void explain_refusals(struct wg_context *context, const struct wg_process_watch *watch)
{
    size_t searchable = 0;
    size_t refused = 0;

    WG_EACH(const struct wg_watched_process *, process, &watch->processes) {
        searchable += !process->ignored;
        refused += !process->ignored && process->refused;
    }
    if (refused == 0)
        return;

    bool matters = wg_refusals_matter(refused, searchable);
    for (size_t i = 0; i < context->view->kfd_context_count && !matters; i++) {
        const struct wg_watched_process *kfd_context =
            wg_process_watch_find(watch, context->view->kfd_contexts[i].pid);

        matters = kfd_context && kfd_context->refused;
    }
    if (!matters)
        return;

    if (has_only_compute_gpus(context->view))
        wg_run_explain(&context->run, WG_CAUSE_NOT_NEEDED,
                       "these GPUs have no graphics engine; to see other users' video clients, "
                       "grant CAP_SYS_PTRACE");
    else
        wg_run_explain(&context->run, WG_CAUSE_DENIED_FDINFO,
                       "%zu of %zu processes cannot be inspected", refused, searchable);
}

static void collect(struct wg_context *context, void *opaque)
{
    struct fdinfo_state *state = opaque;

    int error = wg_process_watch_update(&state->watch, context->io);
    if (error == -ENOENT) {
        wg_run_explain(&context->run, WG_CAUSE_NOT_OFFERED, "the root has no proc directory");
        return;
    }

    state->candidate_count = 0;
    for (size_t i = 0; i < state->watch.processes.count && error >= 0; i++)
        inspect_process(context, state, state->watch.processes.items[i]);
    if (error < 0) {
        wg_run_fail(&context->run, error, "proc", NULL);
        return;
    }

    choose_owners(state);
    add_records(context, state);
    explain_refusals(context, &state->watch);
}

static void release(struct wg_io *io, void *opaque)
{
    struct fdinfo_state *state = opaque;

    (void)io;
    wg_process_watch_release(&state->watch);
    free(state->candidates);
}

const struct wg_task wg_fdinfo_task = {
    .collector = WG_COLLECTOR_FDINFO,
    .thread = WG_THREAD_FDINFO,
    .for_any_vendor = true,
    .fixed_period_ns = 5 * WG_SECOND,
    .state_size = sizeof(struct fdinfo_state),
    .collect = collect,
    .release = release,
};
