/* Graphics and video clients, and the owner of each Gaudi, from other processes' descriptors. */
#include <errno.h>
#include <string.h>

#include "collectors/task.h"
#include "hw/amdgpu/fdinfo.h"
#include "hw/gaudi/locate.h"
#include "hw/gfx/generation.h"
#include "hw/proc/descriptors.h"
#include "wavegauge/text.h"

/* Whose a client is when several processes have its descriptor, best first. Among equals it is the
 * oldest's, from which the others inherited it. */
enum claim {
    CLAIM_KFD_CONTEXT, /* KFD reports the same memory for this process */
    CLAIM_ORDINARY,
    CLAIM_CUSTODIAN, /* keeps a display server's descriptors for it */
};

struct sighting {
    const struct wg_holder *holder;
    struct wg_record_client client;
    enum claim claim;
    bool id_is_pasid;
    bool outranked;
};

struct fdinfo_state {
    struct wg_process_watch watch;

    struct sighting *sightings; /* by process */
    size_t sighting_count;
    size_t sighting_capacity;

    uint32_t *table; /* open addressing by client: a sighting's index plus one */
    size_t table_capacity;

    /* By GPU index: N of its compute node, and the incarnation plus one for which that holds. */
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

/* Each of these two returns 1 for a client to report, 0 for none, or an error. */
static int sight_drm_client(struct wg_context *context, struct wg_descriptor *descriptor,
                            struct sighting *sighting)
{
    const struct wg_holder *holder = sighting->holder;
    uint32_t pid = holder->identity.pid;
    struct wg_fdinfo info;

    int error = wg_fdinfo_read(context->io, pid, descriptor->fd, &info);
    if (error < 0)
        return error;

    const struct wg_view_gpu *gpu = wg_view_find_gpu(context->view, info.pci);
    if (!gpu)
        return 0;
    sighting->client = info.client;
    sighting->id_is_pasid = info.id_is_pasid;
    sighting->client.gpu = gpu->index;
    find_partition(gpu, descriptor->node, &sighting->client.partition);

    if (is_kfd_context(gpu, sighting->client.partition, pid)) {
        sighting->claim = CLAIM_KFD_CONTEXT;
        return 1;
    }
    if (has_run_jobs(&info.client))
        return 1;

    /* The compute runtime opens every GPU that it can see, which costs each a page table. */
    descriptor->dormant = holder->has_kfd;
    return !holder->has_kfd && info.client.vram_bytes != 0 && info.client.vram_bytes != WG_UNKNOWN;
}

static int sight_gaudi_owner(struct wg_context *context, struct fdinfo_state *state,
                             struct wg_node node, struct sighting *sighting)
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

        sighting->client = (struct wg_record_client){
            .vram_bytes = WG_UNKNOWN,
            .gtt_bytes = WG_UNKNOWN,
            .gpu = gpu->index,
            .owns_device = true,
        };
        for (size_t engine = 0; engine < WG_ENGINE_COUNT; engine++)
            sighting->client.engine_ns[engine] = WG_UNKNOWN;
        return 1;
    }
    return 0;
}

static int inspect_descriptor(struct wg_context *context, struct fdinfo_state *state,
                              const struct wg_holder *holder, struct wg_descriptor *descriptor)
{
    const struct wg_record_process *process = &holder->identity;
    bool custodian = process->pid == 1 || strcmp(process->comm, WG_SEAT_MANAGER_COMM) == 0;
    struct sighting sighting = {
        .holder = holder,
        .claim = custodian ? CLAIM_CUSTODIAN : CLAIM_ORDINARY,
    };

    if (descriptor->dormant &&
        !is_kfd_context_of_node(context->view, descriptor->node, process->pid))
        return 0;

    /* Since the last search, the number may have been closed and used again. */
    int result = wg_node_read(context->io, process->pid, descriptor->fd, &descriptor->node);
    if (result < 0)
        return result;

    if (descriptor->node.kind == WG_NODE_GAUDI)
        result = sight_gaudi_owner(context, state, descriptor->node, &sighting);
    else if (descriptor->node.kind == WG_NODE_RENDER || descriptor->node.kind == WG_NODE_CARD)
        result = sight_drm_client(context, descriptor, &sighting);
    if (result <= 0)
        return result;

    if (wg_reserve(&state->sightings, &state->sighting_capacity, state->sighting_count + 1,
                   sizeof(sighting)) < 0)
        return -ENOMEM;
    state->sightings[state->sighting_count++] = sighting;
    return 0;
}

static void inspect_process(struct wg_context *context, struct fdinfo_state *state,
                            struct wg_watched_process *process)
{
    struct wg_holder *holder = process->holder;
    char name[40];

    if (process->search_error < 0) {
        wg_text_format(name, sizeof(name), "%u/fd", process->pid);
        wg_run_fail(&context->run, process->search_error, "proc", name);
    }

    for (size_t i = 0; holder && i < holder->count; i++) {
        int error = inspect_descriptor(context, state, holder, &holder->descriptors[i]);

        if (error == -EACCES || error == -EPERM) {
            process->refused = true;
        } else if (error == -ENODEV) {
            holder->descriptors[i].dormant = true; /* another vendor's */
        } else if (error < 0 && !wg_error_is_gone(error)) {
            wg_text_format(name, sizeof(name), "%u/fdinfo/%u", process->pid,
                           holder->descriptors[i].fd);
            wg_run_fail(&context->run, error, "proc", name);
        }
    }
}

static bool outranks(const struct sighting *one, const struct sighting *other)
{
    if (one->claim != other->claim)
        return one->claim < other->claim;
    return one->holder->identity.start_ticks < other->holder->identity.start_ticks;
}

/* Leaves one sighting of each client. */
static int settle_claims(struct fdinfo_state *state)
{
    size_t size = 2 * state->sighting_count + 1;

    if (wg_reserve(&state->table, &state->table_capacity, size, sizeof(*state->table)) < 0)
        return -ENOMEM;
    memset(state->table, 0, size * sizeof(*state->table));

    for (size_t i = 0; i < state->sighting_count; i++) {
        struct sighting *sighting = &state->sightings[i];
        size_t at = wg_mix(sighting->client.client_id * WG_MAX_GPUS + sighting->client.gpu) % size;

        for (; state->table[at] != 0; at = (at + 1) % size) {
            struct sighting *rival = &state->sightings[state->table[at] - 1];

            if (rival->client.client_id == sighting->client.client_id &&
                rival->client.gpu == sighting->client.gpu) {
                (outranks(sighting, rival) ? rival : sighting)->outranked = true;
                break;
            }
        }
        if (!sighting->outranked)
            state->table[at] = (uint32_t)i + 1;
    }
    return 0;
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
    const struct wg_holder *current = NULL;
    uint32_t users[WG_MOST_CLIENT_USERS];
    size_t user_count = 0;

    for (size_t i = 0; i < state->sighting_count; i++) {
        const struct sighting *sighting = &state->sightings[i];

        if (sighting->outranked)
            continue;
        if (!current || sighting->holder != current) {
            current = sighting->holder;
            user_count = add_user(users, user_count, current->identity.uid);
            wg_run_add(&context->run, WG_RECORD_PROCESS, &current->identity);
        }

        /* Unlike a client id, a PASID passes to the next client as soon as it is free. */
        struct wg_record_client client = sighting->client;
        if (sighting->id_is_pasid)
            client.client_id +=
                wg_mix(wg_mix(current->identity.start_ticks) + current->identity.pid);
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
    size_t candidates = 0;
    size_t refused = 0;

    for (size_t i = 0; i < watch->count; i++) {
        candidates += !watch->processes[i].ignored;
        refused += !watch->processes[i].ignored && watch->processes[i].refused;
    }
    if (refused == 0)
        return;

    bool matters = wg_refusals_matter(refused, candidates);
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
                       "%zu of %zu processes cannot be inspected", refused, candidates);
}

static void collect(struct wg_context *context, void *opaque)
{
    struct fdinfo_state *state = opaque;

    int error = wg_process_watch_update(&state->watch, context->io);
    if (error == -ENOENT) {
        wg_run_explain(&context->run, WG_CAUSE_NOT_OFFERED, "the root has no proc directory");
        return;
    }

    state->sighting_count = 0;
    for (size_t i = 0; i < state->watch.count && error >= 0; i++)
        inspect_process(context, state, &state->watch.processes[i]);
    if (error >= 0)
        error = settle_claims(state);
    if (error < 0) {
        wg_run_fail(&context->run, error, "proc", NULL);
        return;
    }

    add_records(context, state);
    explain_refusals(context, &state->watch);
}

static void release(struct wg_io *io, void *opaque)
{
    struct fdinfo_state *state = opaque;

    (void)io;
    wg_process_watch_release(&state->watch);
    free(state->sightings);
    free(state->table);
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
