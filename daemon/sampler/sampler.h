/* The sampler runs each task when it is due, and publishes its runs. It owns its threads and their
 * state. */
#pragma once

#include "daemon/sampler/threading.h"
#include "wavegauge/config.h"
#include "wavegauge/io.h"
#include "wavegauge/rings.h"

struct wg_sampler;

/* Polled attributes stay open, and a large node has more of them than the usual soft limit. Call
 * this before wg_sampler_new. */
void wg_sampler_raise_descriptor_limit(void);

/* Borrows all three for as long as it lives. */
int wg_sampler_new(struct wg_io *io, const struct wg_config *config, struct wg_rings *rings,
                   struct wg_sampler **ret);

/* Accepts NULL. Never call it after wg_sampler_run. */
void wg_sampler_free(struct wg_sampler *sampler);

/* Replaces wg_system_threading. Call it before any thread is started. */
void wg_sampler_use_threading(struct wg_sampler *sampler, struct wg_threading *threading);

/* Samples for ever, with the calling thread as the supervisor. Returns only on failure. */
int wg_sampler_run(struct wg_sampler *sampler);

/* Runs whatever is due on any thread, in the calling thread, for a simulated clock. Returns when
 * the next task is due. */
uint64_t wg_sampler_step(struct wg_sampler *sampler);

/* Runs every task once, and the host's again after the others, to confirm what they saw. `drain`
 * is called between the rounds. It ends within 19 s, and what has not answered by then shows as
 * stuck. Returns 0, an error, or -ETIMEDOUT if it left a thread behind, in which case neither the
 * sampler nor what it borrows may be freed. */
int wg_sampler_one_shot(struct wg_sampler *sampler, void (*drain)(void *context), void *context);
