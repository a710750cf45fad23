#include "explain/explain.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "explain/candidates.h"
#include "wavegauge/json_build.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

#define MOST_CAUSES_IN_SUMMARY 4

void wg_candidates_add(struct wg_candidates *candidates, const struct wg_candidate *candidate,
                       const char *summary, ...)
{
    size_t index = candidates->count;
    struct wg_candidate *all = candidates->all;
    va_list arguments;

    if (candidates->count == WG_MOST_CANDIDATES)
        return;
    for (; index > 0 &&
           (candidate->tier != all[index - 1].tier ? candidate->tier < all[index - 1].tier
                                                   : candidate->weight > all[index - 1].weight);
         index--)
        all[index] = all[index - 1];
    candidates->count++;
    all[index] = *candidate;
    json_incref(candidate->place);

    va_start(arguments, summary);
    (void)vsnprintf(all[index].summary, sizeof(all[index].summary), summary, arguments);
    va_end(arguments);
    wg_text_clean_line(all[index].summary);
}

bool wg_candidates_have(const struct wg_candidates *candidates, const char *cause)
{
    for (size_t i = 0; i < candidates->count; i++)
        if (strcmp(candidates->all[i].cause, cause) == 0)
            return true;
    return false;
}

static json_t *cause_json(const struct wg_candidate *candidate)
{
    static const char *const place_keys[] = { "instance", "gpu",      "gpu_partition",
                                              "rank",     "pod_name", "host_state" };
    json_t *cause = json_pack("{ss ss ss}", "cause", candidate->cause, "summary",
                              candidate->summary, "advice", candidate->advice);

    for (size_t i = 0; i < WG_ARRAY_LEN(place_keys); i++) {
        json_t *value = json_object_get(candidate->place, place_keys[i]);

        cause = wg_json_with(cause, place_keys[i], value ? json_incref(value) : json_null());
    }
    return cause;
}

static json_t *summary_json(const struct wg_candidates *candidates, const json_t *not_watched)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    const struct wg_candidate *all = candidates->all;

    if (candidates->count == 0)
        wg_buffer_printf(&text, "nothing was seen to hold it back");
    else
        wg_buffer_printf(&text, "%s: %s", all[0].summary, all[0].advice);
    for (size_t i = 1; i < WG_MIN(candidates->count, MOST_CAUSES_IN_SUMMARY); i++)
        wg_buffer_printf(&text, "; also %s", all[i].summary);
    if (candidates->count > MOST_CAUSES_IN_SUMMARY)
        wg_buffer_printf(&text, "; and %zu more", candidates->count - MOST_CAUSES_IN_SUMMARY);

    /* A fault or a hang explains enough. Lost time may hide a worse cause that went unseen. */
    if (candidates->count == 0 || all[0].tier >= WG_TIER_LOST_TIME)
        for (size_t i = 0; i < json_array_size(not_watched); i++)
            wg_buffer_printf(&text, "%s%s", i == 0 ? "; not watched: " : ", ",
                             json_string_value(json_array_get(not_watched, i)));
    return text.failed ? NULL : json_stringn(text.data, text.size);
}

int wg_explain(json_t *report)
{
    WG_CLEANUP(wg_freep) struct wg_candidates *candidates = calloc(1, sizeof(*candidates));
    double seconds = wg_json_number(report, "duration_seconds");

    if (!candidates)
        return -ENOMEM;
    candidates->report = report;
    candidates->rows = json_object_get(report, "gpus");
    candidates->seconds = seconds > 0 ? seconds : NAN;

    wg_explain_hang(candidates);
    wg_explain_findings(candidates);
    wg_explain_figures(candidates);

    json_t *causes = json_array(), *not_watched = wg_list_not_watched(candidates);
    for (size_t i = 0; i < candidates->count; i++) {
        causes = wg_json_plus(causes, cause_json(&candidates->all[i]));
        json_decref(candidates->all[i].place);
    }

    const struct wg_json_member members[] = {
        { "summary", summary_json(candidates, not_watched) },
        { "causes", causes },
        { "not_watched", not_watched },
    };
    json_auto_t *same = wg_json_with_all(json_incref(report), members, WG_ARRAY_LEN(members));
    return same ? 0 : -ENOMEM;
}
