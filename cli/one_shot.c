#include "cli/one_shot.h"

#include <errno.h>

#include "daemon/sampler/sampler.h"
#include "wavegauge/log.h"
#include "wavegauge/text.h"

static void poll_receiver(void *context)
{
    struct wg_one_shot *one_shot = context;

    one_shot->output = wg_receiver_poll(one_shot->receiver);
}

int wg_one_shot_take(struct wg_one_shot *one_shot, struct wg_io *io, const struct wg_config *config)
{
    int r = wg_rings_new(&one_shot->rings);
    if (r == 0)
        r = wg_receiver_new(io, config, one_shot->rings, &one_shot->receiver);
    if (r == 0) {
        wg_receiver_set_one_shot(one_shot->receiver);
        r = wg_sampler_new(io, config, one_shot->rings, &one_shot->sampler);
    }
    if (r == 0)
        r = wg_sampler_one_shot(one_shot->sampler, poll_receiver, one_shot);

    one_shot->has_stuck_thread = r == -ETIMEDOUT;
    if (r == 0 || one_shot->has_stuck_thread)
        return 0;
    wg_log(WG_LOG_ERROR, "cannot run the collectors: %s", wg_error_text(r));
    return r;
}

void wg_one_shot_release(struct wg_one_shot *one_shot)
{
    wg_receiver_free(one_shot->receiver);
    if (!one_shot->has_stuck_thread) {
        wg_sampler_free(one_shot->sampler);
        wg_rings_free(one_shot->rings);
    }
}
