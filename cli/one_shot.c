#include "cli/one_shot.h"

#include <errno.h>

#include "daemon/receiver/receiver.h"
#include "daemon/sampler/sampler.h"

struct wg_one_shot {
    struct wg_rings *rings;
    struct wg_sampler *sampler;
    struct wg_receiver *receiver;
    const struct wg_output *output;
    bool has_stuck_thread;
};

static void poll_receiver(void *context)
{
    struct wg_one_shot *one_shot = context;

    one_shot->output = wg_receiver_poll(one_shot->receiver);
}

int wg_one_shot_take(struct wg_io *io, const struct wg_config *config, struct wg_one_shot **ret)
{
    struct wg_one_shot *one_shot = calloc(1, sizeof(*one_shot));
    if (!one_shot)
        return -ENOMEM;

    int r = wg_rings_new(&one_shot->rings);
    if (r == 0)
        r = wg_receiver_new(io, config, one_shot->rings, &one_shot->receiver);
    if (r == 0) {
        wg_receiver_look_once(one_shot->receiver);
        r = wg_sampler_new(io, config, one_shot->rings, &one_shot->sampler);
    }
    if (r == 0)
        r = wg_sampler_one_shot(one_shot->sampler, poll_receiver, one_shot);

    one_shot->has_stuck_thread = r == -ETIMEDOUT;
    if (r < 0 && !one_shot->has_stuck_thread) {
        wg_one_shot_free(one_shot);
        return r;
    }
    *ret = one_shot;
    return 0;
}

const struct wg_output *wg_one_shot_output(const struct wg_one_shot *one_shot)
{
    return one_shot->output;
}

void wg_one_shot_free(struct wg_one_shot *one_shot)
{
    if (!one_shot)
        return;

    wg_receiver_free(one_shot->receiver);
    if (!one_shot->has_stuck_thread) {
        wg_sampler_free(one_shot->sampler);
        wg_rings_free(one_shot->rings);
    }
    free(one_shot);
}
