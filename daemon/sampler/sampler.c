#include "daemon/sampler/sampler.h"

#include <errno.h>
#include <time.h>

#include "daemon/sampler/threads.h"

#define ONE_SHOT_PATIENCE_STEPS 600
#define ONE_SHOT_STEP_NS (100 * WG_MILLISECOND)

struct wg_sampler {
    struct wg_sampler_shared shared;
    struct wg_view draft;
    struct wg_view_gpu gpus[WG_MAX_GPUS];

    struct wg_worker *workers[WG_CHANNEL_COUNT];
    size_t worker_count;

    /* What the dozing workers last saw, and whether that has just changed. */
    bool had_no_kfd_context;
    uint32_t incarnation;
    bool must_wake;

    uint64_t next_step_ns[WG_CHANNEL_COUNT]; /* for wg_sampler_step */
};

int wg_sampler_new(struct wg_io *io, const struct wg_config *config, struct wg_rings *rings,
                   struct wg_sampler **ret)
{
    WG_CLEANUP(wg_freep) struct wg_sampler *sampler = calloc(1, sizeof(*sampler));
    if (!sampler)
        return -ENOMEM;

    sampler->shared.io = io;
    sampler->shared.config = config;
    sampler->shared.rings = rings;
    sampler->shared.origin_ns = wg_io_now(io);
    sampler->draft.gpus = sampler->gpus;

    int r = wg_worker_new(&sampler->shared, WG_CHANNEL_HOST, &sampler->draft, &sampler->workers[0]);
    if (r < 0)
        return r;
    sampler->worker_count = 1;
    *ret = WG_STEAL(sampler);
    return 0;
}

void wg_sampler_free(struct wg_sampler *sampler)
{
    for (size_t i = 0; sampler && i < sampler->worker_count; i++)
        wg_worker_free(sampler->workers[i]);
    free(sampler);
}

/* Without memory the others keep their old view, which soon permits nothing, and a new GPU waits
 * for the next step. */
static void share_view(struct wg_sampler *sampler)
{
    size_t channels = WG_CHANNEL_FIRST_GPU + sampler->draft.gpu_count;
    struct wg_view *view;

    if (wg_view_copy(&sampler->draft, &view) < 0)
        return;
    while (sampler->worker_count < channels &&
           wg_worker_new(&sampler->shared, sampler->worker_count, NULL,
                         &sampler->workers[sampler->worker_count]) == 0)
        sampler->worker_count++;

    for (size_t i = WG_CHANNEL_HOST + 1; i < sampler->worker_count; i++)
        wg_worker_post(sampler->workers[i], view);
    sampler->must_wake |=
        sampler->had_no_kfd_context &&
        (view->kfd_context_count > 0 || view->incarnation != sampler->incarnation);
    sampler->had_no_kfd_context = view->kfd_context_count == 0;
    sampler->incarnation = view->incarnation;
    wg_view_unref(view);
}

static uint64_t step_host(struct wg_sampler *sampler, uint64_t *cpu_mark_ns)
{
    struct wg_due due = wg_worker_step(sampler->workers[WG_CHANNEL_HOST], cpu_mark_ns);

    share_view(sampler);
    return due.regular_ns;
}

uint64_t wg_sampler_step(struct wg_sampler *sampler)
{
    uint64_t cpu_mark_ns = wg_worker_cpu_ns(sampler->workers[WG_CHANNEL_HOST]),
             next_ns = UINT64_MAX;

    for (size_t i = 0; i < sampler->worker_count; i++) {
        uint64_t *step_ns = &sampler->next_step_ns[i];
        bool is_due = sampler->must_wake || wg_io_now(sampler->shared.io) >= *step_ns;

        if (is_due && i == WG_CHANNEL_HOST) {
            *step_ns = step_host(sampler, &cpu_mark_ns);
        } else if (is_due) {
            struct wg_due due = wg_worker_step(sampler->workers[i], &cpu_mark_ns);

            *step_ns = WG_MIN(due.regular_ns, due.jittered_ns);
        }
        next_ns = WG_MIN(next_ns, *step_ns);
    }
    sampler->must_wake = false;
    return next_ns;
}

int wg_sampler_run(struct wg_sampler *sampler)
{
    uint64_t cpu_mark_ns = wg_worker_cpu_ns(sampler->workers[WG_CHANNEL_HOST]),
             footprint_due_ns = 0;
    struct wg_threads *threads = NULL;
    int r = wg_threads_new(sampler->shared.io, &threads);

    for (size_t started = WG_CHANNEL_HOST + 1; r == 0;) {
        uint64_t next_ns = step_host(sampler, &cpu_mark_ns);
        struct timespec next = wg_timespec_of(next_ns);

        if (sampler->must_wake)
            wg_threads_wake_all(threads);
        sampler->must_wake = false;
        for (; started < sampler->worker_count && r == 0; started++)
            r = wg_threads_add(threads, sampler->workers[started]);

        if (next_ns >= footprint_due_ns) {
            struct wg_footprint footprint = wg_footprint_measure();

            wg_rings_set_footprint(sampler->shared.rings, &footprint);
            footprint_due_ns = next_ns + WG_FOOTPRINT_PERIOD_NS;
        }
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
    return r;
}

static void *work_once(void *worker)
{
    uint64_t cpu_mark_ns = wg_worker_cpu_ns(worker);

    wg_worker_step(worker, &cpu_mark_ns);
    return NULL;
}

static int await_thread(const struct wg_sampler *sampler, size_t channel, pthread_t thread)
{
    for (int i = 0; i < ONE_SHOT_PATIENCE_STEPS; i++) {
        struct timespec now;

        clock_gettime(CLOCK_REALTIME, &now);
        struct timespec deadline = wg_timespec_of((uint64_t)now.tv_sec * WG_SECOND +
                                                  (uint64_t)now.tv_nsec + ONE_SHOT_STEP_NS);
        if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
            return 0;
        if (wg_channel_stuck(wg_rings_channel(sampler->shared.rings, channel),
                             wg_io_now(sampler->shared.io)) != WG_COLLECTOR_COUNT)
            break;
    }
    pthread_detach(thread);
    return -ETIMEDOUT;
}

/* Steps the workers from `first` up to `end` side by side. A timeout outranks other errors. */
static int one_shot_channels(struct wg_sampler *sampler, size_t first, size_t end)
{
    pthread_t threads[WG_CHANNEL_COUNT] = { 0 };
    size_t started = first;
    int result = 0;

    for (; started < end; started++) {
        result = wg_thread_start(work_once, sampler->workers[started], &threads[started]);
        if (result < 0)
            break;
    }
    for (size_t i = first; i < started; i++)
        if (await_thread(sampler, i, threads[i]) < 0)
            result = -ETIMEDOUT;
    return result;
}

int wg_sampler_one_shot(struct wg_sampler *sampler, void (*drain)(void *context), void *context)
{
    /* The runlist comes last, as it stands in for the register files that the GPUs found unfit. */
    const size_t rounds[][2] = {
        { WG_CHANNEL_FDINFO, WG_CHANNEL_COUNT },
        { WG_CHANNEL_RUNLIST, WG_CHANNEL_RUNLIST + 1 },
        { 0, 0 },
    };
    int result = 0;

    for (size_t i = 0; i < WG_ARRAY_LEN(rounds); i++) {
        uint64_t cpu_mark_ns = wg_worker_cpu_ns(sampler->workers[WG_CHANNEL_HOST]);

        wg_worker_hurry(sampler->workers[WG_CHANNEL_HOST]);
        step_host(sampler, &cpu_mark_ns);
        drain(context);

        int r =
            one_shot_channels(sampler, rounds[i][0], WG_MIN(rounds[i][1], sampler->worker_count));
        if (r < 0 && result != -ETIMEDOUT)
            result = r;
        drain(context);
    }
    return result;
}
