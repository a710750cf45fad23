/* Hardware findings: what slows a GPU down. Heat, its links, and settings unlike its siblings'. */
#include <string.h>

#include "daemon/findings/check.h"
#include "daemon/model/readings.h"

#define MOST_REPLAYS_PER_MINUTE 8
#define THROTTLED_SHARE 0.25
#define FIRST_GENERATION_RATE 2.5e9
#define ALIKE_CAP_RATIO 0.95
#define LOAD_RATIO 0.5

static bool is_under_load(const struct wg_gpu *gpu)
{
    return wg_reading_value(gpu, WG_READING_BUSY, "") > LOAD_RATIO;
}

/* A GPU is its own sibling, and so is each one of its model that is up. Cards of one architecture
 * differ, so a GPU whose model is unknown has no other. */
static bool is_sibling(const struct wg_gpu *gpu, const struct wg_gpu *other)
{
    return other == gpu || (other->up == 1 && gpu->identity.model[0] &&
                            strcmp(other->identity.model, gpu->identity.model) == 0);
}

enum wg_answer wg_check_overheated(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;
    enum wg_answer answer = WG_CANNOT_TELL;
    struct wg_reading_cursor each = { gpu, WG_READING_TEMPERATURE_LIMIT };

    while (wg_reading_next(&each)) {
        const char *sensor = each.labels[0];
        double limit = each.value, celsius = wg_reading_value(gpu, WG_READING_TEMPERATURE, sensor);

        if (limit > 0 && celsius - limit > check->badness) {
            check->badness = celsius - limit;
            answer = wg_raise(check, "has its %s at %.0f C, over the limit of %.0f C", sensor,
                              celsius, limit);
        } else if (answer == WG_CANNOT_TELL) {
            answer = wg_no_unless_absent(celsius);
        }
    }
    return answer;
}

/* Returns the share of the last minute. Where the chip counts no time, it is 1 or 0 for now. */
static double throttled_share(const struct wg_check *check, size_t cause)
{
    double share = wg_rate_per_second(&check->trends->throttled[cause]);

    return isnan(share) ? wg_reading_value(check->place.gpu, WG_READING_THROTTLED,
                                           wg_throttle_causes_watched[cause])
                        : share;
}

enum wg_answer wg_check_throttled(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;
    char causes[WG_NAME_SIZE] = "";

    if (!is_under_load(gpu))
        return WG_CANNOT_TELL;

    /* A busy GPU at its power cap is working as designed, unless that halves its clock. */
    bool is_clock_halved = wg_reading_value(gpu, WG_READING_CLOCK, "graphics") <
                           wg_reading_value(gpu, WG_READING_CLOCK_MAX, "graphics") / 2;
    for (size_t i = 0;
         i < (is_clock_halved ? WG_THROTTLE_CAUSES_WATCHED : WG_THROTTLE_CAUSES_OF_HEAT); i++) {
        double share = throttled_share(check, i);

        if (share > THROTTLED_SHARE) {
            wg_add_word(causes, sizeof(causes), wg_throttle_causes_watched[i]);
            check->badness = fmax(check->badness, share);
        }
    }
    return causes[0] ? wg_raise(check, "is throttled under load (%s)", causes) : WG_NO;
}

enum wg_answer wg_check_xgmi_link_down(struct wg_check *check)
{
    struct wg_reading_cursor link = { check->place.gpu, WG_READING_XGMI_LINK_UP };
    enum wg_answer answer = WG_CANNOT_TELL;
    char links[WG_NAME_SIZE] = "";

    for (; wg_reading_next(&link); answer = WG_NO) {
        if (link.value == 0) {
            wg_add_word(links, sizeof(links), link.labels[0]);
            check->badness++;
        }
    }
    return links[0] ? wg_raise(check, "has XGMI link%s %s down", wg_plural(check->badness), links)
                    : answer;
}

/* The card's own maximum says nothing of the slot, which may well be of an older generation. */
static bool is_link_slow(const struct wg_check *check, double rate)
{
    if (rate <= FIRST_GENERATION_RATE)
        return rate < wg_reading_value(check->place.gpu, WG_READING_PCIE_MAX_RATE, "");
    WG_EACH(const struct wg_gpu *, other, &check->model->gpus_by_address)
        if (wg_counts_ecc(check->place.gpu) && is_sibling(check->place.gpu, other) &&
            rate < wg_reading_value(other, WG_READING_PCIE_RATE, ""))
            return true;
    return false;
}

enum wg_answer wg_check_pcie_degraded(struct wg_check *check)
{
    const struct wg_gpu *gpu = check->place.gpu;

    /* An idle link slows down to save power. */
    if (!is_under_load(gpu))
        return WG_CANNOT_TELL;

    /* A desktop's slots are often narrower than the card. */
    double lanes = wg_reading_value(gpu, WG_READING_PCIE_LANES, "");
    double full_lanes = wg_counts_ecc(gpu) ? wg_reading_value(gpu, WG_READING_PCIE_MAX_LANES, "")
                                           : check->trends->most_lanes;
    double rate = wg_reading_value(gpu, WG_READING_PCIE_RATE, "");

    if (lanes < full_lanes)
        return wg_raise(check, "is busy on %.0f of %.0f PCIe lanes", lanes, full_lanes);
    if (is_link_slow(check, rate))
        return wg_raise(check, "is busy on a PCIe link of only %g GT/s", rate / 1e9);
    return wg_no_unless_absent(lanes + rate);
}

enum wg_answer wg_check_pcie_replays(struct wg_check *check)
{
    double per_minute = check->badness = 60 * wg_rate_per_second(&check->trends->replays);

    if (!(round(per_minute) > MOST_REPLAYS_PER_MINUTE))
        return wg_no_unless_absent(per_minute);
    return wg_raise(check, "replays %.0f PCIe packets a minute", per_minute);
}

enum wg_answer wg_check_power_cap_differs(struct wg_check *check)
{
    double cap = wg_reading_value(check->place.gpu, WG_READING_POWER_CAP, ""), usual = 0;
    size_t alike = 0, unlike = 0;

    if (!(cap > 0))
        return WG_CANNOT_TELL;
    WG_EACH(const struct wg_gpu *, other, &check->model->gpus_by_address) {
        double theirs = wg_reading_value(other, WG_READING_POWER_CAP, "");

        if (!is_sibling(check->place.gpu, other) || !(theirs > 0))
            continue;
        if (fmin(cap, theirs) >= ALIKE_CAP_RATIO * fmax(cap, theirs)) {
            alike++;
        } else {
            unlike++;
            usual = fmax(usual, theirs);
        }
    }

    /* In a tie, the slower ones are named. */
    if (alike > unlike || (alike == unlike && cap > usual))
        return WG_NO;
    check->badness = usual - cap;
    return wg_raise(check, "has a power cap of %.0f W, beside %.0f W on its siblings", cap, usual);
}

struct limiter {
    double enabled;
    const char *formats[2];
};

static struct limiter limiter_of(const struct wg_gpu *gpu)
{
    struct limiter limiter = { wg_reading_value(gpu, WG_READING_PTL_STATE, "enabled"), { "", "" } };
    struct wg_reading_cursor formats = { gpu, WG_READING_PTL_FORMAT_INFO };

    if (limiter.enabled == 1 && wg_reading_next(&formats))
        memcpy(limiter.formats, formats.labels, sizeof(limiter.formats));
    return limiter;
}

enum wg_answer wg_check_ptl_differs(struct wg_check *check)
{
    struct limiter ours = limiter_of(check->place.gpu);
    size_t alike = 0, all = 0;

    if (isnan(ours.enabled))
        return WG_CANNOT_TELL;
    WG_EACH(const struct wg_gpu *, other, &check->model->gpus_by_address) {
        struct limiter theirs = limiter_of(other);

        if (!is_sibling(check->place.gpu, other))
            continue;
        all += !isnan(theirs.enabled);
        alike += theirs.enabled == ours.enabled &&
                 strcmp(theirs.formats[0], ours.formats[0]) == 0 &&
                 strcmp(theirs.formats[1], ours.formats[1]) == 0;
    }

    if (2 * alike > all)
        return WG_NO;
    if (ours.enabled == 0)
        return wg_raise(check, "has its Peak Tops Limiter off, unlike its siblings");
    return wg_raise(check, "has its Peak Tops Limiter on (%s, %s), unlike its siblings",
                    ours.formats[0], ours.formats[1]);
}
