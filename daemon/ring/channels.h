/* A channel is one sampler thread's part of the shared memory: its ring, and what it is doing. */
#pragma once

#include "daemon/ring/footprint.h"
#include "daemon/ring/ring.h"
#include "wavegauge/config.h"
#include "wavegauge/rings.h"
#include "wavegauge/threads.h"

/* A host-wide thread's channel has the number of its kind. */
enum {
    WG_CHANNEL_HOST = WG_THREAD_HOST,
    WG_CHANNEL_FIRST_GPU = WG_THREAD_GPU,
    WG_CHANNEL_COUNT = WG_CHANNEL_FIRST_GPU + WG_MAX_GPUS,
};

/* A read that has not returned for this long is stuck. */
#define WG_STUCK_NS (15 * WG_SECOND)

struct wg_channel;

struct wg_channel *wg_rings_channel(struct wg_rings *rings, size_t index);

/* For the one producer or the one consumer, before the first run is published. */
struct wg_ring_end wg_rings_end(struct wg_rings *rings, size_t index);

/* For the channel's thread. */
void wg_channel_enter(struct wg_channel *channel, enum wg_collector collector, uint64_t now_ns);
void wg_channel_leave(struct wg_channel *channel);
void wg_channel_count_drop(struct wg_channel *channel, enum wg_collector collector);
void wg_channel_end_first_pass(struct wg_channel *channel, uint64_t now_ns);

/* For any thread: the collector that it is in, if any, counts as stuck without the wait. */
void wg_channel_give_up(struct wg_channel *channel);

/* For any thread. Returns WG_COLLECTOR_COUNT unless one is stuck. */
enum wg_collector wg_channel_stuck(const struct wg_channel *channel, uint64_t now_ns);
uint64_t wg_channel_drops(const struct wg_channel *channel, enum wg_collector collector);

/* When every task had run once, or 0. Once it is not 0, those runs are in the ring. */
uint64_t wg_channel_first_pass_ns(const struct wg_channel *channel);

/* The sampler's own use of the machine. All zeroes until it is first set. */
void wg_rings_set_footprint(struct wg_rings *rings, const struct wg_footprint *footprint);
struct wg_footprint wg_rings_footprint(const struct wg_rings *rings);
