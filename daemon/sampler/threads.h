/* The supervisor: keeps a thread in each role, and replaces one that a file has blocked. It reads
 * nothing through the io table, so nothing can block it. All calls are for that one thread. */
#pragma once

#include "daemon/sampler/roles.h"

/* The supervisor must look this often while a call is under way. */
#define WG_LOOK_GAP_NS (250 * WG_MILLISECOND)

/* Returns 1 if it has a call to watch, 0 if not, or the error of starting a role's first thread. */
int wg_threads_supervise(struct wg_sampler *sampler);

/* Sleeps until then, or until there may be something to do. */
void wg_threads_wait(struct wg_sampler *sampler, uint64_t until_ns);

/* Tells every thread to end. Returns whether all had by that time. */
bool wg_threads_stop(struct wg_sampler *sampler, uint64_t until_ns);
