#include "wavegauge/hindrance.h"

#include <math.h>
#include <string.h>

#include "wavegauge/text.h"

static const struct {
    const char *state, *noun;
    double least_share; /* every job idles while it loads, and touches the power cap */
    const char *advice;
} kinds[WG_HINDRANCE_COUNT] = {
    [WG_HINDRANCE_STALLED] = { "stalled", "stalls", 0.01, "look for a rank that hung or died" },
    [WG_HINDRANCE_EVICTED] = { "evicted", "eviction", 0.05,
                               "check for full VRAM, NUMA balancing and swap" },
    [WG_HINDRANCE_OVERSUBSCRIBED] = { "oversubscribed", "oversubscription", 0.05,
                                      "run fewer processes on a GPU" },
    [WG_HINDRANCE_IDLE] = { "idle", "idleness", 0.25,
                            "ask for fewer GPUs, or see what the host was doing" },
    [WG_HINDRANCE_THROTTLED] = { "throttled", "throttling", 0.25,
                                 "usual at the power cap, but have a hot GPU looked at" },
};

void wg_hindrances_add(struct wg_hindrances *hindrances, const double shares[WG_HINDRANCE_COUNT])
{
    hindrances->gpus++;
    for (size_t i = 0; i < WG_HINDRANCE_COUNT; i++) {
        hindrances->known[i] += !isnan(shares[i]);
        if (shares[i] >= kinds[i].least_share) {
            hindrances->hit[i]++;
            hindrances->sum[i] += shares[i];
            hindrances->worst[i] = WG_MAX(hindrances->worst[i], WG_MIN(shares[i], 1));
        }
    }
}

/* The power cap is how a busy GPU works, so it leads only if nothing else does. */
static size_t find_worst(const struct wg_hindrances *hindrances)
{
    size_t worst = 0;

    for (size_t i = 1; i < WG_HINDRANCE_THROTTLED; i++)
        if (hindrances->sum[i] > hindrances->sum[worst])
            worst = i;
    return hindrances->hit[worst] > 0 ? worst : WG_HINDRANCE_THROTTLED;
}

static char *end_of(char *text, size_t *ret_room)
{
    *ret_room = WG_HINDRANCE_SIZE - strlen(text);
    return text + strlen(text);
}

static void add_share(const struct wg_hindrances *hindrances, size_t kind, const char *before,
                      char *text)
{
    size_t room, hit = hindrances->hit[kind];
    char *end = end_of(text, &room), where[64] = "";

    if (hit < hindrances->gpus)
        wg_text_format(where, sizeof(where), " on %zu of %zu GPUs", hit, hindrances->gpus);
    wg_text_format(end, room, "%s%s for %s%.0f%% of its run%s", before, kinds[kind].state,
                   hit > 1 ? "up to " : "", 100 * hindrances->worst[kind], where);
}

static void add_words(char *text, const char *first, const char *second)
{
    size_t room;
    char *end = end_of(text, &room);

    wg_text_format(end, room, "%s%s", first, second);
}

void wg_hindrances_describe(const struct wg_hindrances *hindrances, char ret[WG_HINDRANCE_SIZE])
{
    size_t worst = find_worst(hindrances), unseen = 0;

    ret[0] = '\0';
    if (hindrances->hit[worst] > 0) {
        add_share(hindrances, worst, "", ret);
        add_words(ret, ": ",
                  worst == WG_HINDRANCE_OVERSUBSCRIBED && hindrances->has_too_many_queues
                      ? "lower GPU_MAX_HW_QUEUES"
                      : kinds[worst].advice);
        for (size_t i = 0; i < WG_HINDRANCE_COUNT; i++)
            if (i != worst && hindrances->hit[i] > 0)
                add_share(hindrances, i, "; also ", ret);
        return;
    }

    add_words(ret, "nothing was seen to hold it back", "");
    for (size_t i = 0; i < WG_HINDRANCE_COUNT; i++)
        if (hindrances->known[i] < hindrances->gpus)
            add_words(ret, unseen++ == 0 ? "; not watched: " : ", ", kinds[i].noun);
}
