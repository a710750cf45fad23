/* The sentence on what held a job back, for one node's report and for a job over many. */
#pragma once

#include "wavegauge/base.h"

#define WG_HINDRANCE_SIZE 400

/* Of two that took as long, the first is named first. */
enum wg_hindrance {
    WG_HINDRANCE_STALLED,
    WG_HINDRANCE_EVICTED,
    WG_HINDRANCE_OVERSUBSCRIBED,
    WG_HINDRANCE_IDLE,
    WG_HINDRANCE_THROTTLED,
    WG_HINDRANCE_COUNT,
};

/* All zeroes is a job without a GPU. */
struct wg_hindrances {
    size_t gpus;
    size_t known[WG_HINDRANCE_COUNT], hit[WG_HINDRANCE_COUNT]; /* on so many GPUs */
    double worst[WG_HINDRANCE_COUNT], sum[WG_HINDRANCE_COUNT]; /* of the shares of those hit */
    bool has_too_many_queues; /* the reason why it was oversubscribed */
};

/* Adds a GPU: for each hindrance its share of the job's time, or NAN if that is unknown. */
void wg_hindrances_add(struct wg_hindrances *hindrances, const double shares[WG_HINDRANCE_COUNT]);

/* One line without a full stop, such as "oversubscribed for 41% of its run: lower ...". */
void wg_hindrances_describe(const struct wg_hindrances *hindrances, char ret[WG_HINDRANCE_SIZE]);
