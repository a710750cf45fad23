#include "daemon/sampler/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <time.h>

#include "daemon/sampler/worker.h"

#define STACK_BYTES ((size_t)256 << 10)
#define SURVEY_PATIENCE_STEPS 600
#define SURVEY_STEP_NS (100 * WG_MILLISECOND)

struct wg_sampler {
    struct wg_crew crew;
    struct wg_view draft;
    struct wg_view_gpu gpus[WG_MAX_GPUS];

    struct wg_worker *workers[WG_LANE_COUNT];
    size_t worker_count;
    uint64_t next_step_ns[WG_LANE_COUNT]; /* for wg_sampler_step */
};

int wg_sampler_new(struct wg_io *io, const struct wg_config *config, struct wg_rings *rings,
                   struct wg_sampler **ret)
{
    WG_CLEANUP(wg_freep) struct wg_sampler *sampler = calloc(1, sizeof(*sampler));
    if (!sampler)
        return -ENOMEM;

    sampler->crew.io = io;
    sampler->crew.config = config;
    sampler->crew.rings = rings;
    sampler->crew.origin_ns = wg_io_now(io);
    sampler->draft.gpus = sampler->gpus;

    int r = wg_worker_new(&sampler->crew, WG_LANE_HOST, &sampler->draft, &sampler->workers[0]);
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
    size_t lanes = WG_LANE_FIRST_GPU + sampler->draft.gpu_count;
    struct wg_view *view;

    if (wg_view_copy(&sampler->draft, &view) < 0)
        return;
    while (sampler->worker_count < lanes &&
           wg_worker_new(&sampler->crew, sampler->worker_count, NULL,
                         &sampler->workers[sampler->worker_count]) == 0)
        sampler->worker_count++;

    for (size_t i = WG_LANE_HOST + 1; i < sampler->worker_count; i++)
        wg_worker_post(sampler->workers[i], view);
    wg_view_unref(view);
}

static uint64_t step_host(struct wg_sampler *sampler)
{
    uint64_t next_ns = wg_worker_step(sampler->workers[WG_LANE_HOST]);

    share_view(sampler);
    return next_ns;
}

uint64_t wg_sampler_step(struct wg_sampler *sampler)
{
    uint64_t next_ns = UINT64_MAX;

    for (size_t i = 0; i < sampler->worker_count; i++) {
        if (wg_io_now(sampler->crew.io) >= sampler->next_step_ns[i]) {
            wg_worker_restart_cpu_clock(sampler->workers[i]);
            sampler->next_step_ns[i] =
                i == WG_LANE_HOST ? step_host(sampler) : wg_worker_step(sampler->workers[i]);
        }
        next_ns = WG_MIN(next_ns, sampler->next_step_ns[i]);
    }
    return next_ns;
}

static struct timespec to_timespec(uint64_t ns)
{
    return (struct timespec){ (time_t)(ns / WG_SECOND), (long)(ns % WG_SECOND) };
}

static void sleep_until(uint64_t ns)
{
    struct timespec until = to_timespec(ns);

    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

static int start_thread(void *(*run)(void *), struct wg_worker *worker, pthread_t *ret)
{
    pthread_attr_t attributes;

    int error = pthread_attr_init(&attributes);
    if (error != 0)
        return -error;

    /* If the platform refuses the size, its default does as well. */
    (void)pthread_attr_setstacksize(&attributes, STACK_BYTES);
    error = pthread_create(ret, &attributes, run, worker);
    pthread_attr_destroy(&attributes);
    return -error;
}

static void *work_for_ever(void *worker)
{
    wg_worker_restart_cpu_clock(worker);
    for (;;)
        sleep_until(wg_worker_step(worker));
    return NULL;
}

int wg_sampler_run(struct wg_sampler *sampler)
{
    uint64_t footprint_due_ns = 0;

    wg_worker_restart_cpu_clock(sampler->workers[WG_LANE_HOST]);
    for (size_t started = WG_LANE_HOST + 1;;) {
        uint64_t next_ns = step_host(sampler);

        for (; started < sampler->worker_count; started++) {
            pthread_t thread = 0;

            int r = start_thread(work_for_ever, sampler->workers[started], &thread);
            if (r < 0)
                return r;
            pthread_detach(thread);
        }

        if (next_ns >= footprint_due_ns) {
            struct wg_footprint footprint = wg_footprint_measure();

            wg_rings_set_footprint(sampler->crew.rings, &footprint);
            footprint_due_ns = next_ns + WG_FOOTPRINT_PERIOD_NS;
        }
        sleep_until(next_ns);
    }
}

static void *work_once(void *worker)
{
    wg_worker_restart_cpu_clock(worker);
    wg_worker_step(worker);
    return NULL;
}

static int await_thread(const struct wg_sampler *sampler, size_t lane, pthread_t thread)
{
    for (int i = 0; i < SURVEY_PATIENCE_STEPS; i++) {
        struct timespec now;

        clock_gettime(CLOCK_REALTIME, &now);
        struct timespec deadline =
            to_timespec((uint64_t)now.tv_sec * WG_SECOND + (uint64_t)now.tv_nsec + SURVEY_STEP_NS);
        if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
            return 0;
        if (wg_lane_stuck(wg_rings_lane(sampler->crew.rings, lane), wg_io_now(sampler->crew.io)) !=
            WG_COLLECTOR_COUNT)
            break;
    }
    pthread_detach(thread);
    return -ETIMEDOUT;
}

/* Steps the workers from `first` up to `end` side by side. A timeout outranks other errors. */
static int survey_lanes(struct wg_sampler *sampler, size_t first, size_t end)
{
    pthread_t threads[WG_LANE_COUNT] = { 0 };
    size_t started = first;
    int result = 0;

    for (; started < end; started++) {
        result = start_thread(work_once, sampler->workers[started], &threads[started]);
        if (result < 0)
            break;
    }
    for (size_t i = first; i < started; i++)
        if (await_thread(sampler, i, threads[i]) < 0)
            result = -ETIMEDOUT;
    return result;
}

int wg_sampler_survey(struct wg_sampler *sampler, void (*drain)(void *context), void *context)
{
    /* The runlist comes last, as it stands in for the register files that the GPUs found unfit. */
    const size_t rounds[][2] = {
        { WG_LANE_FDINFO, WG_LANE_COUNT },
        { WG_LANE_RUNLIST, WG_LANE_RUNLIST + 1 },
        { 0, 0 },
    };
    int result = 0;

    for (size_t i = 0; i < WG_ARRAY_LEN(rounds); i++) {
        wg_worker_restart_cpu_clock(sampler->workers[WG_LANE_HOST]);
        wg_worker_hurry(sampler->workers[WG_LANE_HOST]);
        step_host(sampler);
        drain(context);

        int r = survey_lanes(sampler, rounds[i][0], WG_MIN(rounds[i][1], sampler->worker_count));
        if (r < 0 && result != -ETIMEDOUT)
            result = r;
        drain(context);
    }
    return result;
}
