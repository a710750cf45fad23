/* The sampler's own threads in virtual time. They take turns, each until it sleeps, so a test is
 * repeatable and the simulator's wrappers see one thread at a time. */
#pragma once

#include "daemon/sampler/threading.h"
#include "wavegauge/io.h"

struct wg_lockstep;

/* It uses only the clock of `io`, which it borrows. */
struct wg_lockstep *wg_lockstep_new(struct wg_io *io);

/* Ends every thread where it sleeps. Accepts NULL. */
void wg_lockstep_free(struct wg_lockstep *lockstep);

struct wg_threading *wg_lockstep_threading(struct wg_lockstep *lockstep);

/* Lets threads run until all sleep. Returns when the first will wake by itself. */
uint64_t wg_lockstep_run(struct wg_lockstep *lockstep);

/* A fault's hook: the calling thread waits here until the next release. */
void wg_lockstep_block(void *lockstep, const char *path);
void wg_lockstep_release(struct wg_lockstep *lockstep);

size_t wg_lockstep_live_threads(const struct wg_lockstep *lockstep);
