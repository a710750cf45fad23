/* From made-up evidence to causes. test_reports and the incidents' catalogue play whole jobs. */
#include "explain/explain.h"
#include "tests/support/fixture.h"
#include "wavegauge/buffer.h"
#include "wavegauge/json_read.h"

#define ROW(node, gpu, figures)                                                                    \
    "{'instance': '" node "', 'gpu': '" gpu "', 'gpu_partition': 0" figures "}"
#define FINDING(name, level, place, more)                                                          \
    "{'finding': '" name "', 'subject': 'hardware', 'level': '" level "', 'gpus': ['" place        \
    "'], " more "}"
#define HANG "'hang': {'waiting': 2}, "
#define ODD(kind)                                                                                  \
    "'odd_ones': [{'kind': '" kind "', 'instance': 'b', 'gpu': 'y', 'summary': 'b GPU y'}], "
#define STALLED ", 'stalled_seconds': 400"
#define HUNG_ROWS "'gpus': [" ROW("a", "x", STALLED) ", " ROW("b", "y", STALLED) "]"
#define PLAIN_ROWS "'gpus': [" ROW("a", "x", "") ", " ROW("b", "y", "") "]"
#define UNSEEN_AT_2_PERCENT ", 'occupancy_mean_ratio': 0.02, 'stalled_seconds': null"
#define FOR_HALF "'duration_seconds': 500"
#define HANG_AT_5600 "'hang': {'waiting': 2, 'since_timestamp_seconds': 5600}, "
#define SINCE_5000 "'since_timestamp_seconds': 5000, 'duration_seconds': 1000"
#define TO_THE_END(state) SINCE_5000 ", 'host_state': '" state "'"

static const struct {
    const char *evidence, *causes, *words;
} cases[] = {
    { PLAIN_ROWS, "", "nothing was seen to hold it back" },
    { "'gpus': []", "", "not watched: stalls, eviction, oversubscription, idleness, throttling" },
    { "'gpus': [" ROW("a", "x", ", 'evicted_seconds': null, 'idle_seconds': 900") "]", "idle@a/x",
      "; not watched: eviction" },
    { HANG "'odd_ones': [], " HUNG_ROWS, "hung@/ stalled@a/x", "no rank was seen to differ" },
    { HANG "'odd_ones': [], " HUNG_ROWS
           ", 'findings': [" FINDING("xgmi_link_down", "warning", "a x", FOR_HALF) ", " FINDING(
               "ecc_uncorrectable", "critical", "b y", FOR_HALF) "]",
      "ecc_uncorrectable@b/y xgmi_link_down@a/x hung@/ stalled@a/x", "b y had uncorrectable" },
    { HANG ODD("stuck_on_host") "'gpus': [" ROW("a", "x", STALLED) ", " ROW(
          "b", "y", ", 'idle_seconds': 900") "]",
      "stuck_on_host@b/y stalled@a/x", "waited for b GPU y" },
    { HANG ODD("working") HUNG_ROWS
      ", 'findings': [" FINDING("rdma_port_down", "warning", "a", FOR_HALF) "]",
      "rdma_port_down@a/ working@b/y stalled@a/x", "network" },
    { HANG_AT_5600 ODD("working") HUNG_ROWS
      ", 'findings': [" FINDING("xgmi_link_down", "warning", "a x", SINCE_5000) ", " FINDING(
          "pages_failed", "critical", "a x", SINCE_5000) "]",
      "working@b/y pages_failed@a/x xgmi_link_down@a/x stalled@a/x", "waited for b GPU y" },
    { HANG "'odd_ones': [], 'nodes': 1, " HUNG_ROWS
           ", 'findings': [" FINDING("rdma_port_down", "warning", "a", FOR_HALF) "]",
      "hung@/ stalled@a/x", "no rank was seen to differ" },
    { "'hang': {'waiting': 2, 'confirmed': false}, 'odd_ones': [], " HUNG_ROWS, "stalled@/",
      "it stalled with 2 of 2" },
    { HANG ODD("gone") HUNG_ROWS
      ", 'findings': [" FINDING("oom_killed", "warning", "b y", "'duration_seconds': 0") "]",
      "oom_killed@b/y gone@b/y stalled@a/x", "OOM killer" },
    { HUNG_ROWS ", 'findings': [" FINDING("odd_rank", "warning", "b y", TO_THE_END("io")) "]",
      "busy_on_host@b/y stalled@a/x", "as at a checkpoint" },
    { HUNG_ROWS
      ", 'findings': [" FINDING("host_stuck", "warning", "b y", TO_THE_END("stopped")) ", " FINDING(
          "odd_rank", "warning", "b y", TO_THE_END("stopped")) "]",
      "stuck_on_host@b/y stalled@a/x", "inspect" },
    { PLAIN_ROWS ", 'findings': [" FINDING("host_throttled", "warning", "b y", FOR_HALF) "]",
      "host_throttled@b/y", "CPU limit" },
    { HANG ODD("gone") HUNG_ROWS
      ", 'findings': [" FINDING("gpu_reset", "warning", "b y", FOR_HALF) "]",
      "gpu_reset@b/y gone@b/y stalled@a/x", "was reset" },
    { PLAIN_ROWS ", 'findings': [" FINDING("gpu_reset", "warning", "b y",
                                           FOR_HALF ", 'since_timestamp_seconds': 4900") "]",
      "", "nothing" },
    { PLAIN_ROWS ", 'findings': [" FINDING("ecc_deferred", "warning", "b y", FOR_HALF) "]", "",
      "nothing" },
    { PLAIN_ROWS ", 'findings': [" FINDING("of_a_later_release", "critical", "b y", FOR_HALF) "]",
      "of_a_later_release@b/y", "(of_a_later_release)" },
    { PLAIN_ROWS
      ", 'findings': [" FINDING("pcie_degraded", "warning", "b y", "'duration_seconds': 9") "]",
      "", "nothing" },
    { "'gpus': [" ROW("a", "x", ", 'power_cap_watts': 450, 'throttled_seconds': 900") ", " ROW(
          "b", "y", "") "], 'findings': [" FINDING("pcie_degraded", "warning", "b y", FOR_HALF) "]",
      "power_cap@a/x pcie_degraded@b/y throttled@a/x", "capped at 450 W" },
    { "'gpus': [" ROW("a", "x", ", 'power_cap_watts': 450, 'power_mean_watts': 150") ", " ROW(
          "b", "y", "") "]",
      "", "nothing" },
    { "'gpus': [" ROW("a", "x", ", 'occupancy_mean_ratio': 0.02") "]", "nearly_empty@a/x",
      "at 2% occupancy" },
    { "'gpus': [" ROW("a", "x", ", 'occupancy_mean_ratio': 0.02, 'idle_seconds': 850") "]",
      "idle@a/x", "85%" },
    { "'gpus': [" ROW("a", "x", UNSEEN_AT_2_PERCENT) "]", "nearly_empty@a/x", "watched: stalls" },
    { "'gpus': [" ROW("a", "x", UNSEEN_AT_2_PERCENT) ", " ROW("b", "y",
                                                              ", 'idle_seconds': 990") "]",
      "idle@b/y", "watched: stalls" },
    { "'gpus': [" ROW("a", "x", ", 'occupancy_mean_ratio': 0.02") ", " ROW(
          "b", "y", ", 'idle_seconds': 990") "]",
      "idle@b/y", "99%" },
    { "'gpus': [" ROW("a", "x", ", 'occupancy_mean_ratio': 0.02, 'idle_seconds': null") "]", "",
      "watched: idleness" },
    { "'had_too_many_queues': true, 'gpus': [" ROW(
          "a", "x", ", 'occupancy_mean_ratio': 0.02, 'oversubscribed_seconds': 410") "]",
      "oversubscribed@a/x", "41% of its run: lower GPU_MAX_HW_QUEUES" },
};

/* A row has the figures of a healthy GPU, but for those that the case gives. */
static json_t *load_report(const char *evidence)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

    wg_buffer_printf(&text, "{'start_timestamp_seconds': 5000, 'duration_seconds': 1000, %s}",
                     evidence);
    for (char *quote = text.data; (quote = strchr(quote, '\''));)
        *quote = '"';

    json_t *report = json_loads(text.data, 0, NULL), *rows = json_object_get(report, "gpus");
    json_auto_t *healthy =
        json_pack("{si si si si si si sf si si}", "allocated_seconds", 1000, "idle_seconds", 0,
                  "stalled_seconds", 0, "evicted_seconds", 0, "oversubscribed_seconds", 0,
                  "throttled_seconds", 0, "occupancy_mean_ratio", 0.5, "power_cap_watts", 750,
                  "power_mean_watts", 440);
    assert_non_null(report);
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_update_missing(json_array_get(rows, i), healthy);
    return report;
}

static void test_the_evidence_gives_these_causes_in_this_order(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer found = { 0 };
        json_auto_t *report = load_report(cases[i].evidence);

        assert_int_equal(wg_explain(report), 0);
        const json_t *causes = json_object_get(report, "causes");
        for (size_t j = 0; j < json_array_size(causes); j++) {
            const json_t *cause = json_array_get(causes, j);

            wg_buffer_printf(&found, "%s%s@%s/%s", j > 0 ? " " : "",
                             wg_json_text(cause, "cause", ""), wg_json_text(cause, "instance", ""),
                             wg_json_text(cause, "gpu", ""));
        }
        wg_buffer_add(&found, "", 1);
        if (strcmp(found.data, cases[i].causes) != 0 ||
            !strstr(wg_json_text(report, "summary", ""), cases[i].words))
            fail_msg("case %zu gives %s: %s", i, found.data, wg_json_text(report, "summary", ""));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(
        test_the_evidence_gives_these_causes_in_this_order) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
