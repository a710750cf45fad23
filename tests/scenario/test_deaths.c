/* What the kernel log and RAS say of a death holds through a restart, and names the right GPU. */
#include <string.h>

#include "tests/support/findings.h"
#include "tests/support/restart.h"

#define GPU2 "0000:25:00.0"
#define FROM(seconds)                                                                              \
    {                                                                                              \
        (seconds) * UINT64_C(1000), UINT64_C(1) << 40                                              \
    }

static struct wg_sim_scenario three_gpus(enum wg_sim_kernel kernel)
{
    return (struct wg_sim_scenario){
        .kernel = kernel,
        .gpus = { { WG_SIM_MI210 }, { WG_SIM_MI210 }, { WG_SIM_MI210 } },
    };
}

/* The GPUs of the findings with this name, each followed by a space. */
static void assert_named(struct wg_rig *rig, const char *name, const char *expected)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer gpus = { 0 };
    json_auto_t *document = wg_rig_json(rig, WG_API_FINDINGS);
    const json_t *finding;
    size_t i;

    wg_buffer_printf(&gpus, "%s", "");
    json_array_foreach(json_object_get(document, "findings"), i,
                       finding) if (strcmp(wg_json_string_at(finding, "finding"), name) == 0)
        wg_buffer_printf(&gpus, "%s ", wg_json_string_at(finding, "gpu"));
    if (strcmp(gpus.data, expected) != 0)
        fail_msg("%s is not at \"%s\": %s", name, expected, json_dumps(document, 0));
}

/* A single moment of a better verdict would put the node back into service. */
static void restart_and_stay_drained(struct wg_rig *rig)
{
    wg_rig_restart(rig, 3000);
    for (uint64_t end_ms = wg_rig_now_ms(rig) + 25000; wg_rig_now_ms(rig) < end_ms;) {
        json_auto_t *document = wg_rig_json(rig, WG_API_FINDINGS);
        const char *verdict = wg_json_string_at(document, "verdict");

        if (strcmp(verdict, "unknown") != 0)
            assert_string_equal(verdict, "critical");
        wg_rig_run_until(rig, wg_rig_now_ms(rig) + 250);
    }
    wg_assert_verdict(rig, "critical");
}

static void test_each_death_outlasts_a_restart_and_is_not_counted_again(void **state)
{
    static const struct {
        const char *finding;
        enum wg_sim_message message;
    } deaths[] = {
        { "gpu_lost", WG_SIM_LOG_LOST },
        { "reset_failed", WG_SIM_LOG_RESET_FAILED },
        { "wake_failed", WG_SIM_LOG_RESUME_FAILED },
        { "pcie_failed", WG_SIM_LOG_PCIE_FAILED },
        { "gpu_hung", WG_SIM_LOG_RECOVERY_DISABLED },
        { "firmware_dead", WG_SIM_LOG_SMU_TIMEOUT },
        { "fatal_error", WG_SIM_LOG_FATAL_ERROR },
        { "bad_page_limit", WG_SIM_LOG_BAD_PAGE_LIMIT },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(deaths) * WG_SIM_KERNEL_COUNT; i++) {
        struct wg_sim_scenario node = three_gpus(i % WG_SIM_KERNEL_COUNT);
        size_t death = i / WG_SIM_KERNEL_COUNT;

        node.events[0] = (struct wg_sim_event){ deaths[death].message, 1, .at_ms = 3000 };
        if (deaths[death].message == WG_SIM_LOG_SMU_TIMEOUT)
            node.gpus[1] =
                (struct wg_sim_gpu){ WG_SIM_NAVI21, .ailment = WG_SIM_DEAD, .ailing = FROM(3) };

        struct wg_rig *rig = wg_rig_new(&node, NULL);
        wg_rig_run_until(rig, 30000);
        assert_named(rig, deaths[death].finding, WG_GPU1 " ");

        restart_and_stay_drained(rig);
        assert_named(rig, deaths[death].finding, WG_GPU1 " ");
        wg_rig_scrape(rig);
        wg_assert_value(rig, 0, "gpu_healthy gpu=" WG_GPU1);
        wg_assert_value(rig, 1, "gpu_healthy gpu=" WG_GPU0);
        wg_assert_value(rig, 0, "gpu_events_total kind=lost gpu=" WG_GPU1);
        wg_assert_value(rig, 0, "gpu_events_total kind=reset_failed gpu=" WG_GPU1);
        wg_assert_value(rig, 0, "gpu_events_total kind=fatal_error gpu=" WG_GPU1);
        assert_true(wg_rig_poll(rig)->model->gpus[1]->log.line_count > 1);
        wg_rig_free(rig);
    }
}

static void test_a_death_that_was_mended_before_the_restart_drains_nothing(void **state)
{
    struct wg_sim_scenario node = three_gpus(WG_SIM_LINUX_7_3);

    (void)state;
    node.events[0] = (struct wg_sim_event){ WG_SIM_LOG_RESET_FAILED, 1, .at_ms = 3000 };
    node.events[1] = (struct wg_sim_event){ WG_SIM_LOG_RESET_SUCCEEDED, 1, .at_ms = 9000 };
    node.events[2] = (struct wg_sim_event){ WG_SIM_LOG_LOST, 2, .at_ms = 3000 };
    node.gpus[2].life = (struct wg_sim_span){ 0, 60000, 62000 };

    struct wg_rig *rig = wg_rig_new(&node, NULL);
    wg_rig_run_until(rig, 5000);
    wg_rig_restart(rig, 60000);
    wg_rig_run_until(rig, 70000);
    wg_assert_verdict(rig, "warning");
    assert_named(rig, "gpu_reset", WG_GPU1 " ");
    wg_rig_free(rig);
}

static void test_a_gpu_that_left_the_bus_before_the_restart_is_missed(void **state)
{
    (void)state;
    for (unsigned gone = 0; gone < 2; gone++) {
        struct wg_sim_scenario node = { .gpus = { { WG_SIM_MI210 } } };

        node.gpus[gone] =
            (struct wg_sim_gpu){ WG_SIM_MI210, .life = { 0, 5000 }, .hot_plugged = true };

        struct wg_rig *rig = wg_rig_new(&node, NULL);
        wg_rig_run_until(rig, 10000);
        restart_and_stay_drained(rig);

        json_auto_t *finding = wg_rig_finding(rig, "gpu_lost");
        assert_non_null(strstr(wg_json_string_at(finding, "summary"), gone ? WG_GPU1 : WG_GPU0));
        wg_rig_free(rig);
    }
}

#define EVENT_STATE(fatal, consumed)                                                               \
    "current seqno: 2\nFatal Error: count:" #fatal ", last_seqno:1\n"                              \
    "Poison Creation: count:1, last_seqno:2\nPoison Consumption: count:" #consumed                 \
    ", last_seqno:2\n"

/* The count shows on every GPU of the hive from 10 s on. No other is ever blamed in between. */
static void check_hive(const char *finding, const char *counts, enum wg_sim_ailment ailment,
                       enum wg_sim_message message, const char *expected)
{
    struct wg_sim_scenario node = {
        .gpus = { { WG_SIM_MI300X },
                  { WG_SIM_MI300X, .ailment = ailment, .ailing = FROM(10) },
                  { WG_SIM_MI300X } },
        .events = { { message, 1, .at_ms = 10000 } },
    };
    struct wg_rig *rig = wg_rig_new(&node, NULL);

    wg_rig_run_until(rig, 10000);
    wg_faults_add(rig->faults,
                  (struct wg_fault){ "*/ras/event_state", WG_FAULT_REPLACED, .text = counts });
    wg_rig_run_until(rig, 70000);
    assert_named(rig, finding, expected);
    assert_int_equal(wg_rig_logged(rig, finding), strlen(expected) / strlen(WG_GPU1 " "));
    assert_named(rig, "ecc_deferred", "");

    if (strcmp(finding, "fatal_error") == 0)
        restart_and_stay_drained(rig);
    assert_named(rig, finding, expected);
    wg_rig_free(rig);
}

static void test_a_hives_count_blames_the_gpu_that_had_the_error(void **state)
{
    static const char one[] = WG_GPU1 " ", all[] = WG_GPU0 " " WG_GPU1 " " GPU2 " ";
    static const char fatal[] = EVENT_STATE(1, 0), poison[] = EVENT_STATE(0, 1);

    (void)state;
    check_hive("fatal_error", fatal, WG_SIM_WELL, WG_SIM_LOG_FATAL_ERROR, one);
    check_hive("fatal_error", fatal, WG_SIM_UNCORRECTABLE_ERRORS, WG_SIM_NO_MESSAGE, one);
    check_hive("fatal_error", fatal, WG_SIM_WELL, WG_SIM_NO_MESSAGE, all);
    check_hive("poison_consumed", poison, WG_SIM_WELL, WG_SIM_LOG_POISON_CONSUMED, one);
    check_hive("poison_consumed", poison, WG_SIM_DEFERRED_ERRORS, WG_SIM_NO_MESSAGE, one);
    check_hive("poison_consumed", poison, WG_SIM_WELL, WG_SIM_NO_MESSAGE, all);
}

static void test_a_death_that_names_no_gpu_leaves_none_healthy(void **state)
{
    struct wg_sim_scenario node = three_gpus(WG_SIM_LINUX_6_1);

    (void)state;
    node.events[0] = (struct wg_sim_event){ WG_SIM_LOG_MES_TIMEOUT, 1, .every_ms = 3000 };

    struct wg_rig *rig = wg_rig_new(&node, NULL);
    wg_rig_scrape_at(rig, 65000);
    wg_assert_verdict(rig, "critical");
    assert_named(rig, "gpu_hung", " ");
    wg_assert_absent(rig, "gpu_healthy gpu=" WG_GPU1);
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_death_outlasts_a_restart_and_is_not_counted_again),
        cmocka_unit_test(test_a_death_that_was_mended_before_the_restart_drains_nothing),
        cmocka_unit_test(test_a_gpu_that_left_the_bus_before_the_restart_is_missed),
        cmocka_unit_test(test_a_death_that_names_no_gpu_leaves_none_healthy),
        cmocka_unit_test(test_a_hives_count_blames_the_gpu_that_had_the_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
