#include "daemon/sampler/pace.h"

uint64_t wg_pace_next(uint64_t origin_ns, uint64_t now_ns, uint64_t period_ns)
{
    uint64_t earliest_ns = WG_MAX(now_ns + period_ns / 8, origin_ns);

    return origin_ns + ((earliest_ns - origin_ns) / period_ns + 1) * period_ns;
}

uint64_t wg_pace_next_jittered(uint64_t origin_ns, uint64_t now_ns, uint64_t period_ns)
{
    uint64_t turn = (now_ns - origin_ns) / period_ns + 1;

    return origin_ns + turn * period_ns + wg_mix(origin_ns + turn) % period_ns;
}

unsigned wg_pace_stretch(double stretchable_load, double fixed_load, double share)
{
    unsigned stretch = 1;

    while (stretch < WG_LONGEST_STRETCH && fixed_load + stretchable_load / stretch > share)
        stretch++;
    return stretch;
}
