/* The supervisor keeps a thread in each role, and replaces one that a file has blocked. It reads
 * nothing through the io table, so nothing can block it. */
#include "daemon/sampler/sampler.h"

#include <errno.h>
#include <sys/resource.h>

#include "daemon/sampler/worker.h"

/* The supervisor looks between the workers' wake-ups, when a call that is still under way is worth
 * watching. */
#define SUPERVISOR_PHASE_NS (250 * WG_MILLISECOND)

void wg_sampler_raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* The supervisor looks this often while a call is under way. */
#define LOOK_GAP_NS (250 * WG_MILLISECOND)

/* These count from the start of a single pass. Each leaves the later rounds time for a blocked file
 * of their own. */
#define FIRST_SCAN_ENDS_NS (8 * WG_SECOND)
#define GPUS_END_NS (10 * WG_SECOND)
#define SECOND_SCAN_ENDS_NS (11 * WG_SECOND)
#define RUNLIST_ENDS_NS (17 * WG_SECOND)
#define LAST_SCAN_ENDS_NS (18 * WG_SECOND)

#define SCAN_GAP_NS WG_SECOND
#define STOP_NS (250 * WG_MILLISECOND)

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
static bool watch(struct wg_role *role, bool is_new_look)
{
    uint64_t call = wg_guard_call(&role->worker->guard);

    if (call != role->watched_call)
        role->watched_ns = 0;
    else if (is_new_look)
        role->watched_ns += LOOK_GAP_NS;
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

/* Returns 1 if it has a call to watch, 0 if not, or the error of starting a role's first thread. */
static int supervise(struct wg_sampler *sampler)
{
    uint64_t now_ns = wg_io_now(sampler->io);
    bool is_new_look = now_ns - sampler->looked_ns >= LOOK_GAP_NS, watching = false;

    if (is_new_look)
        sampler->looked_ns = now_ns;

    /* The host comes last, so that the threads that it consults exist. */
    for (size_t i = atomic_load(&sampler->role_count); i-- > 0;) {
        struct wg_role *role = &sampler->roles[i];

        if (role->has_thread && role->traits->patience_ns > 0)
            watching |= watch(role, is_new_look);

        /* Without a replacement the role shows as stuck, and the next look tries again. */
        int r = role->has_thread ? 0 : start_thread(role);
        if (r < 0 && !role->was_replaced)
            return r;
    }
    return watching;
}

/* The supervisor wakes earlier if there may be something to do. */
static void sleep_until(struct wg_sampler *sampler, uint64_t until_ns)
{
    sampler->threading->sleep_until(sampler->threading, &sampler->supervisor_alarm, sampler->io,
                                    until_ns);
}

/* Returns whether all threads had ended by that time. */
static bool stop_threads(struct wg_sampler *sampler, uint64_t until_ns)
{
    atomic_store(&sampler->stopping, true);
    for (size_t i = 0; i < WG_CHANNEL_COUNT; i++)
        if (sampler->roles[i].has_thread)
            wg_alarm_ring(&sampler->roles[i].alarm);

    while (atomic_load(&sampler->thread_count) > 0 && wg_io_now(sampler->io) < until_ns)
        sleep_until(sampler, wg_io_now(sampler->io) + WG_MILLISECOND / 4);
    return atomic_load(&sampler->thread_count) == 0;
}

int wg_sampler_new(struct wg_io *io, const struct wg_config *config, struct wg_rings *rings,
                   struct wg_sampler **ret)
{
    struct wg_sampler *sampler = calloc(1, sizeof(*sampler));
    struct rlimit descriptors;

    if (!sampler)
        return -ENOMEM;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        wg_file_set_descriptor_limit(descriptors.rlim_cur);

    sampler->io = io;
    sampler->config = config;
    sampler->rings = rings;
    sampler->threading = &wg_system_threading;
    sampler->origin_ns = wg_io_now(io);
    wg_roles_init(sampler);
    *ret = sampler;
    return 0;
}

void wg_sampler_free(struct wg_sampler *sampler)
{
    if (!sampler)
        return;

    for (size_t i = 0; i < WG_CHANNEL_COUNT; i++)
        wg_worker_free(sampler->roles[i].worker);
    wg_roles_release(sampler);
    wg_questions_release(&sampler->questions);
    free(sampler);
}

uint64_t wg_sampler_step(struct wg_sampler *sampler)
{
    uint64_t cpu_mark_ns = wg_thread_cpu_ns(sampler->io), next_ns = UINT64_MAX;

    sampler->threading = NULL;
    for (size_t i = 0; i < atomic_load(&sampler->role_count); i++) {
        struct wg_role *role = &sampler->roles[i];

        if (!wg_role_has_answered(role) || wg_io_now(sampler->io) >= role->next_step_ns)
            role->next_step_ns = wg_worker_create(role) == 0
                                     ? wg_worker_step(role->worker, &cpu_mark_ns)
                                     : wg_io_now(sampler->io) + WG_SECOND;
        next_ns = WG_MIN(next_ns, role->next_step_ns);
    }
    return next_ns;
}

void wg_sampler_use_threading(struct wg_sampler *sampler, struct wg_threading *threading)
{
    sampler->threading = threading;
}

int wg_sampler_run(struct wg_sampler *sampler)
{
    uint64_t footprint_due_ns = 0;

    for (;;) {
        int watching = supervise(sampler);
        if (watching < 0)
            return watching;

        uint64_t now_ns = wg_io_now(sampler->io);
        if (now_ns >= footprint_due_ns) {
            struct wg_footprint footprint = wg_footprint_measure();

            wg_rings_set_footprint(sampler->rings, &footprint);
            footprint_due_ns = now_ns + WG_FOOTPRINT_PERIOD_NS;
        }
        sleep_until(sampler,
                    watching ? now_ns + LOOK_GAP_NS
                             : wg_schedule_next_on_grid(sampler->origin_ns + SUPERVISOR_PHASE_NS,
                                                        now_ns, WG_SECOND));
    }
}

struct pass {
    struct wg_sampler *sampler;
    uint64_t began_ns;
    uint64_t scanned_ns; /* The host was last asked to scan then. */
    void (*drain)(void *context);
    void *context;
    int error;
};

static uint64_t elapsed_ns(const struct pass *pass)
{
    return wg_io_now(pass->sampler->io) - pass->began_ns;
}

/* Roles are checked in the order in which they wake each other. */
static bool have_answered(const struct wg_sampler *sampler, size_t first, size_t end)
{
    while (first < end && wg_role_has_answered(&sampler->roles[first]))
        first++;
    return first == end;
}

static void ask_for_scan(struct pass *pass)
{
    pass->scanned_ns = elapsed_ns(pass);
    wg_role_wake(&pass->sampler->roles[WG_THREAD_HOST]);
}

/* The host goes on making views meanwhile, or a slow worker's view would expire. */
static void await(struct pass *pass, size_t first, size_t end, uint64_t ends_ns)
{
    struct wg_sampler *sampler = pass->sampler;

    while (pass->error == 0 && !have_answered(sampler, first, end) && elapsed_ns(pass) < ends_ns) {
        if (first != WG_THREAD_HOST && elapsed_ns(pass) >= pass->scanned_ns + SCAN_GAP_NS)
            ask_for_scan(pass);

        int r = supervise(sampler);
        pass->error = WG_MIN(r, 0);
        sleep_until(sampler, wg_io_now(sampler->io) + LOOK_GAP_NS);
    }
    pass->drain(pass->context);
}

/* A scan that was held up has made a view that is old already, so another follows. */
static void scan(struct pass *pass, uint64_t ends_ns)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        ask_for_scan(pass);
        await(pass, WG_THREAD_HOST, WG_THREAD_HOST + 1, ends_ns);
        if (elapsed_ns(pass) < pass->scanned_ns + SCAN_GAP_NS)
            return;
    }
}

static void run_round(struct pass *pass, size_t first, size_t end, uint64_t ends_ns)
{
    for (size_t i = first; i < end; i++)
        wg_role_wake(&pass->sampler->roles[i]);
    await(pass, first, end, ends_ns);
}

int wg_sampler_one_shot(struct wg_sampler *sampler, void (*drain)(void *context), void *context)
{
    struct pass pass = { sampler, wg_io_now(sampler->io), .drain = drain, .context = context };

    _Static_assert(WG_THREAD_RUNLIST == WG_THREAD_HOST + 1, "the other threads follow these two");
    sampler->single_pass = true;

    /* The runlist comes last, as it stands in for the register files that the GPUs found unfit. */
    scan(&pass, FIRST_SCAN_ENDS_NS);
    run_round(&pass, WG_THREAD_RUNLIST + 1, atomic_load(&sampler->role_count), GPUS_END_NS);
    scan(&pass, SECOND_SCAN_ENDS_NS);
    run_round(&pass, WG_THREAD_RUNLIST, WG_THREAD_RUNLIST + 1, RUNLIST_ENDS_NS);
    scan(&pass, LAST_SCAN_ENDS_NS);

    bool stopped = stop_threads(sampler, wg_io_now(sampler->io) + STOP_NS);
    for (size_t i = 0; i < atomic_load(&sampler->role_count); i++)
        wg_channel_give_up(sampler->roles[i].channel);
    drain(context);
    return stopped ? pass.error : -ETIMEDOUT;
}
