#include "daemon/model/history.h"

#include <math.h>
#include <string.h>

#define KEPT_SECONDS WG_ARRAY_LEN(((struct wg_history *)NULL)->seconds)

static uint64_t oldest_with(uint64_t newest)
{
    return newest < KEPT_SECONDS ? 0 : newest - KEPT_SECONDS + 1;
}

static void advance(struct wg_history *history, uint64_t newest)
{
    /* Leaves the memory of a new history untouched until it is needed. */
    for (uint64_t second = WG_MAX(history->newest + 1, oldest_with(newest));
         history->newest != 0 && second <= newest; second++)
        memset(history->seconds[second % KEPT_SECONDS], 0, sizeof(history->seconds[0]));
    history->newest = WG_MAX(history->newest, newest);
}

void wg_history_add(struct wg_history *history, enum wg_track track, uint64_t from_ns,
                    uint64_t to_ns, double value)
{
    if (to_ns <= from_ns)
        to_ns = from_ns + 1;

    uint64_t last = (to_ns - 1) / WG_SECOND;
    advance(history, last);

    for (uint64_t second = WG_MAX(from_ns / WG_SECOND, oldest_with(history->newest));
         second <= last; second++) {
        struct wg_history_second *kept = &history->seconds[second % KEPT_SECONDS][track];
        double covered = wg_seconds(WG_MIN(to_ns, (second + 1) * WG_SECOND) -
                                    WG_MAX(from_ns, second * WG_SECOND));

        kept->integral += (float)(value * covered);
        kept->covered_seconds += (float)covered;
        kept->maximum = WG_MAX(kept->maximum, (float)value);
    }
}

void wg_history_get(const struct wg_history *history, enum wg_track track, uint64_t second,
                    double *ret_mean, double *ret_maximum)
{
    const struct wg_history_second *kept = &history->seconds[second % KEPT_SECONDS][track];

    *ret_mean = *ret_maximum = NAN;
    if (second > history->newest || second < oldest_with(history->newest) ||
        kept->covered_seconds <= 0)
        return;

    /* Rounding hides the error of single precision. */
    *ret_maximum = kept->maximum;
    *ret_mean = fmin(rint((double)kept->integral / kept->covered_seconds * 10) / 10, kept->maximum);
}
