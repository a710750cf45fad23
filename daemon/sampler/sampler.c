#include "daemon/sampler/sampler.h"

#include <errno.h>
#include <sys/resource.h>

#include "daemon/sampler/threads.h"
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
        int watching = wg_threads_supervise(sampler);
        if (watching < 0)
            return watching;

        uint64_t now_ns = wg_io_now(sampler->io);
        if (now_ns >= footprint_due_ns) {
            struct wg_footprint footprint = wg_footprint_measure();

            wg_rings_set_footprint(sampler->rings, &footprint);
            footprint_due_ns = now_ns + WG_FOOTPRINT_PERIOD_NS;
        }
        wg_threads_wait(
            sampler, watching ? now_ns + WG_LOOK_GAP_NS
                              : wg_schedule_next_on_grid(sampler->origin_ns + SUPERVISOR_PHASE_NS,
                                                         now_ns, WG_SECOND));
    }
}
