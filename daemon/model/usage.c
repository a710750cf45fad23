#include "daemon/model/usage.h"

const enum wg_usage_rule wg_usage_rules[WG_USAGE_COUNT] = {
#define USAGE(id, rule, ...) [WG_USAGE_##id... WG_USAGE_LAST_##id] = WG_RULE_##rule,
#define INTERNAL(id, rule) USAGE(id, rule, )
#include "daemon/model/usage.def"
};

void wg_usage_sum_begin(double sum[WG_USAGE_COUNT], bool incomplete[WG_USAGE_COUNT])
{
    for (size_t i = 0; i < WG_USAGE_COUNT; i++) {
        sum[i] = NAN;
        incomplete[i] = false;
    }
}

void wg_usage_sum_add(double sum[WG_USAGE_COUNT], bool incomplete[WG_USAGE_COUNT],
                      const double part[WG_USAGE_COUNT])
{
    for (size_t i = 0; i < WG_USAGE_COUNT; i++) {
        enum wg_usage_rule rule = wg_usage_rules[i];

        if (WG_RULE_IS_COUNTER(rule))
            continue;
        if (isnan(part[i]))
            incomplete[i] |= rule != WG_RULE_SUM_OF_SAMPLED;
        else if (rule == WG_RULE_SUM || rule == WG_RULE_SUM_OF_SAMPLED)
            wg_add_to_sum(&sum[i], part[i]);
        else
            sum[i] = fmax(sum[i], part[i]);
    }
}

void wg_usage_sum_finish(double sum[WG_USAGE_COUNT], const bool incomplete[WG_USAGE_COUNT])
{
    for (size_t i = 0; i < WG_USAGE_COUNT; i++)
        if (incomplete[i] && (wg_usage_rules[i] != WG_RULE_LARGEST || sum[i] == 0))
            sum[i] = NAN;
}
