/* A lane is one sampler thread's part of the shared memory: its ring, and what it is doing. */
#pragma once

#include "daemon/ring/footprint.h"
#include "daemon/ring/ring.h"
#include "wavegauge/config.h"
#include "wavegauge/rings.h"

enum {
    WG_LANE_HOST,
    WG_LANE_RUNLIST,
    WG_LANE_FDINFO,
    WG_LANE_FIRST_GPU,
    WG_LANE_COUNT = WG_LANE_FIRST_GPU + WG_MAX_GPUS,
};

/* A read that has not returned for this long is stuck. */
#define WG_STUCK_NS (15 * WG_SECOND)

struct wg_lane;

struct wg_lane *wg_rings_lane(struct wg_rings *rings, size_t index);

/* For the one producer or the one consumer, before the first run is published. */
struct wg_ring_end wg_rings_end(struct wg_rings *rings, size_t index);

/* For the lane's thread. */
void wg_lane_enter(struct wg_lane *lane, enum wg_collector collector, uint64_t now_ns);
void wg_lane_leave(struct wg_lane *lane);
void wg_lane_count_drop(struct wg_lane *lane, enum wg_collector collector);
void wg_lane_end_first_pass(struct wg_lane *lane, uint64_t now_ns);

/* For any thread. Returns WG_COLLECTOR_COUNT unless one is stuck. */
enum wg_collector wg_lane_stuck(const struct wg_lane *lane, uint64_t now_ns);
uint64_t wg_lane_drops(const struct wg_lane *lane, enum wg_collector collector);

/* When every task had run once, or 0. Once it is not 0, those runs are in the ring. */
uint64_t wg_lane_first_pass_ns(const struct wg_lane *lane);

/* The sampler's own use of the machine. All zeroes until it is first set. */
void wg_rings_set_footprint(struct wg_rings *rings, const struct wg_footprint *footprint);
struct wg_footprint wg_rings_footprint(const struct wg_rings *rings);
