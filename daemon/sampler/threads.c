#include "daemon/sampler/threads.h"

#include "daemon/sampler/worker.h"

static void *work(void *argument)
{
    struct wg_worker *worker = argument;
    struct wg_role *role = worker->role;
    struct wg_sampler *sampler = role->sampler;
    uint64_t cpu_mark_ns = wg_thread_cpu_ns(sampler->io), due_ns = 0;

    while (!worker->context.abandoned && !atomic_load(&sampler->stopping)) {
        if (sampler->single_pass)
            due_ns = UINT64_MAX;

        if (wg_role_has_answered(role) && wg_io_now(sampler->io) < due_ns) {
            sampler->threading->sleep_until(sampler->threading, &role->alarm, sampler->io, due_ns);
            continue;
        }
        due_ns = wg_worker_step(worker, &cpu_mark_ns);
        if (sampler->single_pass)
            wg_alarm_ring(&sampler->supervisor_alarm);
    }

    /* An abandoned worker frees itself. Once the count has fallen, the sampler may be freed too. */
    if (worker->context.abandoned)
        wg_worker_free(worker);
    atomic_fetch_sub(&sampler->thread_count, 1);
    return NULL;
}

static int start_thread(struct wg_role *role)
{
    struct wg_sampler *sampler = role->sampler;

    int r = wg_worker_create(role);
    if (r < 0)
        return r;

    atomic_fetch_add(&sampler->thread_count, 1);
    r = sampler->threading->start(sampler->threading, work, role->worker);
    role->has_thread = r == 0;
    if (r < 0)
        atomic_fetch_sub(&sampler->thread_count, 1);
    return r;
}

/* This counts looks rather than time, because no file is to blame when the whole process was
 * stopped. Returns whether a call is under way. */
static bool watch(struct wg_role *role, bool is_a_new_look)
{
    uint64_t call = wg_guard_call(&role->worker->guard);

    if (call != role->watched_call)
        role->watched_ns = 0;
    else if (is_a_new_look)
        role->watched_ns += WG_LOOK_GAP_NS;
    role->watched_call = call;

    if (call != 0 && role->watched_ns >= role->traits->patience_ns &&
        wg_guard_abandon(&role->worker->guard, call)) {
        role->worker = NULL;
        role->has_thread = false;
        role->was_replaced = true;
        role->watched_call = 0;
    }
    return call != 0;
}

int wg_threads_supervise(struct wg_sampler *sampler)
{
    uint64_t now_ns = wg_io_now(sampler->io);
    bool is_a_new_look = now_ns - sampler->looked_ns >= WG_LOOK_GAP_NS, watching = false;

    if (is_a_new_look)
        sampler->looked_ns = now_ns;

    /* The host comes last, so that the threads that it consults exist. */
    for (size_t i = atomic_load(&sampler->role_count); i-- > 0;) {
        struct wg_role *role = &sampler->roles[i];

        if (role->has_thread && role->traits->patience_ns > 0)
            watching |= watch(role, is_a_new_look);

        /* Without a replacement the role shows as stuck, and the next look tries again. */
        int r = role->has_thread ? 0 : start_thread(role);
        if (r < 0 && !role->was_replaced)
            return r;
    }
    return watching;
}

void wg_threads_wait(struct wg_sampler *sampler, uint64_t until_ns)
{
    sampler->threading->sleep_until(sampler->threading, &sampler->supervisor_alarm, sampler->io,
                                    until_ns);
}

bool wg_threads_stop(struct wg_sampler *sampler, uint64_t until_ns)
{
    atomic_store(&sampler->stopping, true);
    for (size_t i = 0; i < WG_CHANNEL_COUNT; i++)
        if (sampler->roles[i].has_thread)
            wg_alarm_ring(&sampler->roles[i].alarm);

    while (atomic_load(&sampler->thread_count) > 0 && wg_io_now(sampler->io) < until_ns)
        wg_threads_wait(sampler, wg_io_now(sampler->io) + WG_MILLISECOND / 4);
    return atomic_load(&sampler->thread_count) == 0;
}
