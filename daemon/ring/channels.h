/* A channel is one sampler thread's part of the shared memory: its ring, and what the thread is
 * doing. That thread writes it, and the server reads it. */
#pragma once

#include "daemon/ring/ring.h"
#include "wavegauge/base.h"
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

/* The one producer and the one consumer each call this once, before the first run is published. */
struct wg_ring_end wg_rings_end(struct wg_rings *rings, size_t index);

/* Only the channel's thread calls these. */
void wg_channel_enter(struct wg_channel *channel, enum wg_collector collector, uint64_t now_ns);
void wg_channel_leave(struct wg_channel *channel);
void wg_channel_count_drop(struct wg_channel *channel, enum wg_collector collector);
void wg_channel_end_first_pass(struct wg_channel *channel, uint64_t now_ns);

/* Any thread may call the rest. This makes the collector that is running, if any, count as stuck at
 * once. */
void wg_channel_give_up(struct wg_channel *channel);

/* Returns the collector that is stuck, or else WG_COLLECTOR_COUNT. */
enum wg_collector wg_channel_stuck(const struct wg_channel *channel, uint64_t now_ns);
uint64_t wg_channel_drops(const struct wg_channel *channel, enum wg_collector collector);

/* Returns when every task had run once, or 0 until those runs are in the ring. */
uint64_t wg_channel_first_pass_ns(const struct wg_channel *channel);

/* Counting descriptors is not free, and these change slowly. */
#define WG_FOOTPRINT_PERIOD_NS (10 * WG_SECOND)

/* Each is 0 if it could not be read. */
struct wg_footprint {
    uint64_t cpu_ns;
    uint64_t resident_bytes;
    uint64_t open_fds;
};

/* Measures what the calling process uses, from the real /proc, whatever --path.rootfs says. */
struct wg_footprint wg_footprint_measure(void);

/* The sampler's own use of the machine. All zeroes until it is first set. */
void wg_rings_set_footprint(struct wg_rings *rings, const struct wg_footprint *footprint);
struct wg_footprint wg_rings_footprint(const struct wg_rings *rings);
