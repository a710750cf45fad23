#include "cli/pipeline.h"

#include <time.h>

#include "daemon/sampler/sampler.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

#define AWAIT_STEP_NS (20 * WG_MILLISECOND)

static void *supervise(void *sampler)
{
    wg_log(WG_LOG_ERROR, "cannot sample: %s", wg_error_text(wg_sampler_run(sampler)));
    return NULL;
}

int wg_pipeline_start(struct wg_io *io, const struct wg_config *config, struct wg_receiver **ret)
{
    struct wg_receiver *receiver = NULL;
    struct wg_sampler *sampler = NULL;
    struct wg_rings *rings = NULL;

    wg_sampler_raise_descriptor_limit();
    int r = wg_rings_new(&rings);
    if (r == 0)
        r = wg_receiver_new(io, config, rings, &receiver);
    if (r == 0)
        r = wg_sampler_new(io, config, rings, &sampler);
    if (r == 0)
        r = wg_thread_start(supervise, sampler, 0);
    if (r < 0) {
        wg_sampler_free(sampler);
        wg_receiver_free(receiver);
        wg_rings_free(rings);
        return r;
    }
    *ret = receiver;
    return 0;
}

const struct wg_output *wg_pipeline_await(struct wg_receiver *receiver, uint64_t patience_ns)
{
    const struct wg_output *output = wg_receiver_poll(receiver);
    uint64_t until_ns = output->model->now_ns + patience_ns;

    while (!output->model->ready && output->model->now_ns < until_ns) {
        nanosleep(&(struct timespec){ .tv_nsec = AWAIT_STEP_NS }, NULL);
        output = wg_receiver_poll(receiver);
    }
    return output;
}
