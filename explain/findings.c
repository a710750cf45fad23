/* The causes that the daemons have found: faults of the hardware, and what slowed it down. */
#include "explain/candidates.h"
#include "wavegauge/host_state.h"
#include "wavegauge/json_build.h"
#include "wavegauge/json_read.h"
#include "wavegauge/text.h"

/* A finding's time is known only to within a scrape. */
#define CLOCK_SLACK_SECONDS 20

/* A slow GPU still works, so it costs only a part of the time for which it was slow. */
#define COST_OF_SLOWNESS 0.5
#define LEAST_SLOW_SHARE 0.05

/* What was wrong for this long before a hang did not cause it, as the job worked meanwhile. */
#define HARMLESS_LEAD_SECONDS 45

#define TELL_ADMIN "have that GPU looked at, and run the job elsewhere"

static const struct known_finding {
    const char *name;
    enum wg_tier tier;
    const char *words, *advice;
    bool is_instant;   /* The finding outlasts what it tells of, which may precede the job. */
    const char *cause; /* It is NULL where the cause has the finding's name. */
} known_findings[] = {
    { "gpu_lost", WG_TIER_FAULT, "left the bus", TELL_ADMIN },
    { "reset_failed", WG_TIER_FAULT, "did not come back from a reset", TELL_ADMIN },
    { "fatal_error", WG_TIER_FAULT, "had a fatal hardware error", TELL_ADMIN },
    { "ecc_uncorrectable", WG_TIER_FAULT, "had uncorrectable ECC errors",
      "distrust the results since then, and run the job elsewhere" },
    { "poison_consumed", WG_TIER_FAULT, "gave a job bad data",
      "distrust the results since then, and run the job elsewhere", true },
    { "overheated", WG_TIER_FAULT, "overheated", TELL_ADMIN },
    { "gpu_reset", WG_TIER_FAULT, "was reset",
      "the work on it was lost, and wavegauge history there shows what came before", true },
    { "faulting", WG_TIER_FAULT, "had a page fault",
      "a kernel used an address that is not mapped, which is usually a bug in the job", true },
    { "oom_killed", WG_TIER_FAULT, "lost its rank to the OOM killer",
      "ask for more host memory, or use fewer data loaders", true },
    { "host_stuck", WG_TIER_ODD_RANK, "had a rank that was stuck on the host",
      "run wavegauge inspect on that rank", .cause = "stuck_on_host" },
    { "odd_rank", WG_TIER_ODD_RANK, "got no work while the other ranks waited",
      "run wavegauge inspect on that rank", .cause = "stuck_on_host" },
    { "xgmi_link_down", WG_TIER_LINK, "had an XGMI link down", TELL_ADMIN },
    { "rdma_port_down", WG_TIER_LINK, "had an RDMA port down",
      "have that node's network looked at" },
    { "rdma_link_flaps", WG_TIER_LINK, "had an RDMA link that flapped",
      "have that node's network looked at", true },
    { "throttled", WG_TIER_LOST_TIME, "was throttled under load", "have its cooling looked at" },
    { "host_throttled", WG_TIER_LOST_TIME, "had a rank that ran out of its cgroup's CPU quota",
      "raise the CPU limit, or run fewer threads" },
    { "seems_stalled", WG_TIER_LOST_TIME, "was fully busy but moved no memory",
      "its progress cannot be read, so see whether it hung", .cause = "stalled" },
    { "power_cap_differs", WG_TIER_LOST_TIME, "had a power cap unlike its siblings'",
      "set the same cap on all", .cause = "power_cap" },
    { "ptl_differs", WG_TIER_LOST_TIME, "had its Peak Tops Limiter set unlike its siblings'",
      "set it alike on all" },
    { "pcie_degraded", WG_TIER_LOST_TIME, "had a slow or narrow PCIe link", TELL_ADMIN },
    { "pcie_replays", WG_TIER_LOST_TIME, "had a PCIe link that replays packets", TELL_ADMIN },
};

/* Any other critical finding about the hardware is a fault too. */
static const struct known_finding other_fault = { NULL, WG_TIER_FAULT, "had a critical fault",
                                                  TELL_ADMIN };

static const struct known_finding late_rank = {
    "odd_rank",
    WG_TIER_SUSPECT,
    "got no work while its rank was at work on the host",
    "see whether that rank is only late, as at a checkpoint, or in a loop",
    .cause = "busy_on_host",
};

static const struct known_finding *look_up(const json_t *finding)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(known_findings); i++)
        if (wg_json_is(finding, "finding", known_findings[i].name))
            return &known_findings[i];
    return wg_json_is(finding, "subject", "hardware") && wg_json_is(finding, "level", "critical")
               ? &other_fault
               : NULL;
}

/* One node's report lists addresses. One over several lists an instance, and then any address. */
static json_t *place_of(const struct wg_candidates *candidates, const json_t *finding,
                        const char *text)
{
    bool has_instance = json_object_get(json_array_get(candidates->rows, 0), "instance") != NULL;
    size_t instance_length = has_instance ? strcspn(text, " ") : 0;
    const char *gpu = text + instance_length + (text[instance_length] == ' ');
    json_t *place = json_pack("{so so* so*}", "gpu", wg_json_new_text(gpu), "rank",
                              json_incref(json_object_get(finding, "rank")), "host_state",
                              json_incref(json_object_get(finding, "host_state")));

    if (!has_instance)
        return place;
    place = wg_json_with(place, "instance", json_stringn(text, instance_length));

    /* The row has the rank's number and its pod. */
    WG_EACH_JSON(row, candidates->rows)
        if (wg_json_is(row, "gpu", gpu) &&
            wg_json_is(row, "instance", wg_json_text(place, "instance", "")))
            json_object_update_missing(place, row);
    return place;
}

static enum wg_tier tier_of(const struct wg_candidates *candidates, const json_t *finding,
                            const struct known_finding *known)
{
    const json_t *hang = json_object_get(candidates->report, "hang");
    bool is_old = wg_json_number(finding, "since_timestamp_seconds") + HARMLESS_LEAD_SECONDS <
                  wg_json_number(hang, "since_timestamp_seconds");

    /* A link that is down slows a job that does not hang. A link that flaps may do either. */
    if (known->tier == WG_TIER_LINK && (!candidates->is_hung || (is_old && !known->is_instant)))
        return WG_TIER_LOST_TIME;
    if (known->tier == WG_TIER_FAULT && is_old)
        return WG_TIER_EARLIER_FAULT;
    return known->tier;
}

static void add_finding(struct wg_candidates *candidates, const json_t *finding,
                        const struct known_finding *known)
{
    const json_t *gpus = json_object_get(finding, "gpus");
    const char *first = json_string_value(json_array_get(gpus, 0));
    const char *summary = wg_json_text(finding, "summary", NULL);
    double share = fmin(wg_json_number(finding, "duration_seconds") / candidates->seconds, 1);
    double into_run = wg_json_number(finding, "since_timestamp_seconds") -
                      wg_json_number(candidates->report, "start_timestamp_seconds");
    json_auto_t *place = place_of(candidates, finding, first ? first : "");
    struct wg_candidate candidate = {
        tier_of(candidates, finding, known),
        .cause = known->cause ? known->cause : wg_json_text(finding, "finding", ""),
        known->advice,
        .place = place,
    };
    char more[48] = "";

    if ((known->is_instant && into_run < -CLOCK_SLACK_SECONDS) ||
        (candidate.tier == WG_TIER_LOST_TIME && share < LEAST_SLOW_SHARE) ||
        (known->cause && wg_candidates_have(candidates, known->cause)))
        return;

    /* Faults rank in the order of the table, because a reset or a page fault follows the others. */
    candidate.weight = candidate.tier == WG_TIER_LOST_TIME ? COST_OF_SLOWNESS * share
                       : known == &other_fault || known == &late_rank
                           ? -0.5
                           : (double)(known_findings - known);
    if (json_array_size(gpus) > 1)
        wg_text_format(more, sizeof(more), " (and %zu more)", json_array_size(gpus) - 1);
    if (summary)
        wg_candidates_add(candidates, &candidate, "%s%s", summary, more);
    else
        wg_candidates_add(candidates, &candidate, "%s%s %s%s%s%s", first ? first : "its node", more,
                          known->words, known->name ? "" : " (", known->name ? "" : candidate.cause,
                          known->name ? "" : ")");
}

/* A wait that the job got over, as at a checkpoint, was no hang. */
static bool lasts_to_the_end(const json_t *report, const json_t *finding)
{
    return wg_json_number(finding, "since_timestamp_seconds") +
               wg_json_number(finding, "duration_seconds") + CLOCK_SLACK_SECONDS >=
           wg_json_number(report, "start_timestamp_seconds") +
               wg_json_number(report, "duration_seconds");
}

static bool is_at_work_on_host(const json_t *finding)
{
    return wg_host_state_is_work(wg_host_state_named(wg_json_text(finding, "host_state", "")));
}

void wg_explain_findings(struct wg_candidates *candidates)
{
    const json_t *report = candidates->report, *findings = json_object_get(report, "findings");
    bool spans_nodes = json_object_get(report, "odd_ones") != NULL;
    bool has_odd_ranks = candidates->is_hung;

    /* On one node, a rank that the others wait for is all that tells of a hang. */
    WG_EACH_JSON(finding, findings)
        candidates->is_hung |= !spans_nodes && wg_json_is(finding, "finding", "odd_rank") &&
                               lasts_to_the_end(report, finding);

    WG_EACH_JSON(finding, findings) {
        const struct known_finding *known = look_up(finding);
        bool is_odd_rank = wg_json_is(finding, "finding", "odd_rank");

        /* Over several nodes, the odd ranks have been chosen with all of them in view. */
        if (known && known->tier == WG_TIER_ODD_RANK &&
            (has_odd_ranks || (spans_nodes && is_odd_rank) || !lasts_to_the_end(report, finding)))
            continue;

        /* A job on one node sends nothing over the network. */
        if (known && known->name && strncmp(known->name, "rdma_", 5) == 0 &&
            wg_json_number(report, "nodes") == 1)
            continue;
        if (known)
            add_finding(candidates, finding,
                        is_odd_rank && is_at_work_on_host(finding) ? &late_rank : known);
    }
}
