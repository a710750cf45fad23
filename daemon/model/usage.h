/* Declares the values of usage.def. A process or a workload holds them as `double
 * usage[WG_USAGE_COUNT]`, with NAN for absent. */
#pragma once

#include "daemon/model/entity.h"
#include "wavegauge/records.h"

/* A shape says how many values a row has. */
#define WG_WIDTH_ONE 1
#define WG_WIDTH_WITH_PASID 1
#define WG_WIDTH_BY_QUEUE_TYPE WG_QUEUE_TYPE_COUNT
#define WG_WIDTH_BY_ENGINE WG_ENGINE_COUNT

enum wg_usage_index {
#define USAGE(id, rule, shape, ...)                                                                \
    WG_USAGE_##id, WG_USAGE_LAST_##id = WG_USAGE_##id + WG_WIDTH_##shape - 1,
#define INTERNAL(id, rule) USAGE(id, rule, ONE, )
#include "daemon/model/usage.def"
#undef USAGE
#undef INTERNAL
    WG_USAGE_COUNT,
};

enum wg_usage_rule {
    /* A gauge's rule says how a workload's value follows from those of its processes. */
    WG_RULE_SUM,            /* The sum is absent if a part is. */
    WG_RULE_SUM_OF_SAMPLED, /* A process that started after the latest sample is left out. */
    WG_RULE_LARGEST,        /* A maximum of 0 is absent if a part is. */
    WG_RULE_LARGEST_OF_ALL, /* The maximum is absent if a part is. */

    /* A counter's rule names the source that must be current for the counter to be served. */
    WG_RULE_COUNTED_FROM_SCAN,
    WG_RULE_COUNTED_FROM_WAVES,
    WG_RULE_COUNTED_FROM_SLOTS,
    WG_RULE_COUNTED_FROM_SDMA_SLOTS,
    WG_RULE_COUNTED_FROM_SDMA_TIME,
    WG_RULE_COUNTED_FROM_CLIENTS,
    WG_RULE_COUNTED_FROM_ALLOCATIONS,
};

#define WG_RULE_IS_COUNTER(rule) ((rule) >= WG_RULE_COUNTED_FROM_SCAN)

extern const enum wg_usage_rule wg_usage_rules[WG_USAGE_COUNT];

static inline bool wg_usage_is_counter(size_t index)
{
    return WG_RULE_IS_COUNTER(wg_usage_rules[index]);
}

/* The gauges of several parts are combined in three steps. `incomplete` marks each value of which
 * a part is unknown; callers may set its flags too, and for counters only they do. */
void wg_usage_sum_begin(double sum[WG_USAGE_COUNT], bool incomplete[WG_USAGE_COUNT]);
void wg_usage_sum_add(double sum[WG_USAGE_COUNT], bool incomplete[WG_USAGE_COUNT],
                      const double part[WG_USAGE_COUNT]);
void wg_usage_sum_finish(double sum[WG_USAGE_COUNT], const bool incomplete[WG_USAGE_COUNT]);
