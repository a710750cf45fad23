/* Checks a scenario and lays it out: defaults, copies, queue ids and doorbells. */
#include "sim/world.h"

#include <errno.h>
#include <string.h>

#include "wavegauge/text.h"

#define MAX_QUEUE_IDS 512
#define MAX_CONTEXTS 4

static void settle_life(struct wg_sim_span *life)
{
    if (life->for_ms == 0)
        life->for_ms = WG_SIM_FOR_EVER;
}

static bool span_is_sound(const struct wg_sim_span *span)
{
    return span->every_ms == 0 || span->for_ms <= span->every_ms;
}

static int build_devices(struct wg_sim *sim)
{
    unsigned cards = sim->plan.first_card;
    unsigned accelerators = 0;

    for (unsigned i = 0; i < WG_SIM_MAX_GPUS && sim->plan.gpus[i].chip; i++) {
        struct wg_sim_device *device = &sim->devices[i];
        struct wg_sim_gpu *plan = &device->plan;

        *plan = sim->plan.gpus[i];
        if (!wg_sim_kernel_drives(sim->plan.kernel, plan->chip))
            return -EINVAL;

        device->chip = wg_sim_chip_facts(plan->chip);
        device->index = i;
        device->xccs = WG_MAX(1, __builtin_popcount(device->chip->xcc_mask));
        wg_text_format(device->pci, sizeof(device->pci), "0000:%02x:00.0",
                       plan->bus ? plan->bus : 0x05 + 0x10 * i);
        if (wg_sim_is_amd(device)) {
            device->card = cards;
            cards += device->chip->xcc_mask ? WG_MAX_PARTITIONS : 1;
        } else {
            device->card = accelerators++;
        }

        struct wg_sim_device *before = i > 0 ? device - 1 : NULL;
        if (device->chip->two_dies && before && before->chip == device->chip &&
            !before->is_second_die) {
            before->second_die = device;
            device->is_second_die = true;
        }

        settle_life(&plan->life);
        plan->partitions = WG_MAX(1, plan->partitions);
        plan->other_partitions = WG_MAX(1, plan->other_partitions);
        if (device->xccs % plan->partitions || device->xccs % plan->other_partitions ||
            !span_is_sound(&plan->life) || !span_is_sound(&plan->reset))
            return -EINVAL;
        if (plan->metrics_revision && (plan->metrics_revision < 3 || plan->metrics_revision > 9))
            return -EINVAL;
        sim->device_count++;
    }
    return 0;
}

static void move_on(const struct wg_sim *sim, struct wg_sim_work *work, unsigned steps)
{
    work->partition += steps;
    while (work->partition >= sim->devices[work->gpu].plan.partitions) {
        work->partition -= sim->devices[work->gpu].plan.partitions;
        work->gpu = (work->gpu + 1) % sim->device_count;
    }
}

static int settle_work(const struct wg_sim *sim, struct wg_sim_task *task, unsigned copy)
{
    for (unsigned i = 0; i < WG_SIM_MAX_WORK && task->plan.work[i].kind; i++) {
        struct wg_sim_work *work = &task->plan.work[i];

        settle_life(&work->life);
        if (work->gpu >= sim->device_count || work->partition >= WG_MAX_PARTITIONS ||
            work->context >= MAX_CONTEXTS || !span_is_sound(&work->life))
            return -EINVAL;
        if (task->plan.spread)
            move_on(sim, work, copy);
        if (sim->plan.kernel != WG_SIM_LINUX_7_3)
            work->context = 0;
        if (work->ring_bytes == 0)
            work->ring_bytes = WG_SIM_MIB;
        work->queues = wg_sim_is_queue(work->kind) ? WG_MAX(1, work->queues) : 0;

        if (wg_sim_is_amd(&sim->devices[work->gpu]) && !wg_sim_is_drm_client(work->kind))
            task->contexts = WG_MAX(task->contexts, work->context + 1);
        task->gpu_mask |= 1U << work->gpu;
        task->queue_count += work->queues;
        task->work_count++;
    }
    if (task->work_count == 0)
        task->contexts = 1;
    return task->queue_count > MAX_QUEUE_IDS ? -EINVAL : 0;
}

/* The lowest id that no earlier queue can hold at the same time, as the driver would give. */
static unsigned first_free_id(const struct wg_sim_task *task, const struct wg_sim_queue *queue)
{
    bool taken[MAX_QUEUE_IDS] = { false };
    unsigned id = 0;

    for (const struct wg_sim_queue *other = task->queues; other < queue; other++)
        if (wg_sim_same_context(other, queue) &&
            wg_sim_spans_may_overlap(&other->work->life, &queue->work->life))
            taken[other->id] = true;
    while (taken[id])
        id++;
    return id;
}

static int add_queue(struct wg_sim *sim, struct wg_sim_queue *queue)
{
    struct wg_sim_queue_list *list =
        &sim->devices[queue->work->gpu].partitions[queue->work->partition];

    int r = wg_reserve(&list->queues, &list->capacity, list->count + 1, sizeof(void *));
    if (r < 0)
        return r;

    queue->id = first_free_id(queue->task, queue);
    list->queues[list->count++] = queue;
    return 0;
}

static int build_queues(struct wg_sim *sim, struct wg_sim_task *task, unsigned *serial)
{
    task->queues = calloc(task->queue_count + 1, sizeof(*task->queues));
    if (!task->queues)
        return -ENOMEM;

    struct wg_sim_queue *queue = task->queues;
    for (unsigned context = 0; context < task->contexts; context++) {
        for (unsigned i = 0; i < task->work_count; i++) {
            const struct wg_sim_work *work = &task->plan.work[i];

            for (unsigned n = 0; work->context == context && n < work->queues; n++) {
                *queue = (struct wg_sim_queue){ .task = task, .work = work, .serial = (*serial)++ };
                int r = add_queue(sim, queue++);
                if (r < 0)
                    return r;
            }
        }
    }
    task->queue_count = queue - task->queues;
    return 0;
}

/* Each context has a page of doorbells on each GPU, which passes on when its process ends. */
static int assign_doorbells(struct wg_sim *sim, unsigned gpu)
{
    size_t pages = sim->task_count * MAX_CONTEXTS * 2 + MAX_CONTEXTS;
    WG_CLEANUP(wg_freep) char *taken = malloc(pages);
    if (!taken)
        return -ENOMEM;

    for (struct wg_sim_task *task = sim->tasks; task < sim->tasks + sim->task_count; task++) {
        if (!(task->gpu_mask >> gpu & 1))
            continue;

        memset(taken, 0, pages);
        for (const struct wg_sim_task *other = sim->tasks; other < task; other++)
            if (other->gpu_mask >> gpu & 1 &&
                wg_sim_spans_may_overlap(&other->plan.life, &task->plan.life))
                memset(taken + other->doorbell_page[gpu], 1, other->contexts);
        while (memchr(taken + task->doorbell_page[gpu], 1, task->contexts))
            task->doorbell_page[gpu]++;
    }
    return 0;
}

static int build_tasks(struct wg_sim *sim)
{
    size_t count = 0;
    unsigned serial = 0;

    for (size_t i = 0; i < sim->plan.process_count; i++)
        count += WG_MAX(1, sim->plan.processes[i].copies);
    sim->tasks = calloc(count + 1, sizeof(*sim->tasks));
    if (!sim->tasks)
        return -ENOMEM;

    for (size_t i = 0; i < sim->plan.process_count; i++) {
        const struct wg_sim_process *plan = &sim->plan.processes[i];

        for (unsigned copy = 0; copy < WG_MAX(1, plan->copies); copy++) {
            struct wg_sim_task *task = &sim->tasks[sim->task_count];

            *task = (struct wg_sim_task){ .plan = *plan, .index = sim->task_count++ };
            task->plan.pid += copy;
            task->plan.first_job += plan->first_job ? copy : 0;
            task->plan.life.from_ms += copy * plan->stagger_ms;
            task->plan.comm = plan->comm ? plan->comm : "python3";
            task->plan.cgroup = plan->cgroup ? plan->cgroup : "/";
            settle_life(&task->plan.life);
            task->plan.first_rank += plan->first_rank ? copy : 0;
            wg_sim_lay_out_cgroup(task);
            if (plan->oom_killed && sim->oom_victim_count == WG_SIM_MAX_EVENTS)
                return -EINVAL;
            if (plan->oom_killed)
                sim->oom_victims[sim->oom_victim_count++] = task;
            if (plan->pid == 0 || !span_is_sound(&task->plan.life))
                return -EINVAL;

            int r = settle_work(sim, task, copy);
            if (r >= 0)
                r = build_queues(sim, task, &serial);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

int wg_sim_world_build(struct wg_sim *sim, const struct wg_sim_scenario *scenario)
{
    sim->plan = *scenario;
    if (sim->plan.slice_ms == 0)
        sim->plan.slice_ms = 10;
    if (scenario->kernel >= WG_SIM_KERNEL_COUNT || scenario->sched_policy > WG_SIM_NO_HWS ||
        (scenario->dkms && scenario->kernel != WG_SIM_LINUX_6_12))
        return -EINVAL;

    int r = build_devices(sim);
    if (r >= 0)
        r = build_tasks(sim);
    for (unsigned gpu = 0; r >= 0 && gpu < sim->device_count; gpu++)
        r = assign_doorbells(sim, gpu);
    for (size_t i = 0; r >= 0 && i < WG_SIM_MAX_EVENTS; i++)
        if (scenario->events[i].message && scenario->events[i].gpu >= sim->device_count)
            r = -EINVAL;

    sim->plan.processes = NULL; /* the caller's; the tasks have all of it */
    sim->plan.process_count = 0;
    return r;
}

void wg_sim_world_release(struct wg_sim *sim)
{
    for (size_t i = 0; i < sim->task_count; i++)
        free(sim->tasks[i].queues);
    free(sim->tasks);

    for (size_t i = 0; i < sim->device_count; i++)
        for (size_t partition = 0; partition < WG_MAX_PARTITIONS; partition++)
            free(sim->devices[i].partitions[partition].queues);
}
