/* Runs every collector once in this process, for the commands that then exit. */
#pragma once

#include "cli/commands.h"
#include "daemon/receiver/receiver.h"

/* Starts zeroed, and owns all of its members. */
struct wg_one_shot {
    const struct wg_output *output; /* the result */
    struct wg_rings *rings;
    struct wg_sampler *sampler;
    struct wg_receiver *receiver;
    bool has_stuck_thread;
};

/* Logs the cause of a failure. A GPU that does not answer is reported as stuck. Its thread may go
 * on using `io` and `config`, so they must last until the process exits. */
int wg_one_shot_take(struct wg_one_shot *one_shot, struct wg_io *io,
                     const struct wg_config *config);

/* Call this whatever the outcome. */
void wg_one_shot_release(struct wg_one_shot *one_shot);
