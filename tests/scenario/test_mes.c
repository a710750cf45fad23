/* Oversubscription under MES, which gives slots and VMIDs only to queues that have work. */
#include "tests/support/rig.h"

#define IDLE(count) WG_SIM_COMPUTE, .queues = (count)
#define BUSY(count) IDLE(count), .load = 0.02, .backlog_packets = 5, .packets_per_second = 100
#define COPYING WG_SIM_SDMA, .load = 0.1, .backlog_packets = 5, .packets_per_second = 100

static void test_only_queues_with_work_oversubscribe(void **state)
{
    /* A Navi 31 has 8 slots and 8 VMIDs. Without `slots_are_read`, no backlog is known. */
    static const struct {
        const char *name;
        struct wg_sim_process process;
        bool slots_are_read;
        double queues, processes;
    } cases[] = {
        { "as many as fit", { 100, .copies = 8, .work = { { BUSY(1) } } }, true, 0, 0 },
        { "as many as fit, unseen", { 100, .copies = 8, .work = { { BUSY(1) } } }, false, 0, 0 },
        { "idle queues", { 100, .copies = 2, .work = { { IDLE(5) } } }, true, 0, 0 },
        { "idle queues, unseen", { 100, .copies = 2, .work = { { IDLE(5) } } }, false, NAN, 0 },
        { "one busy of many", { 100, .work = { { BUSY(1) }, { IDLE(9) } } }, true, NAN, 0 },
        { "busy queues", { 100, .copies = 2, .work = { { BUSY(5) } } }, true, 1, 0 },
        { "busy queues, unseen", { 100, .copies = 2, .work = { { BUSY(5) } } }, false, NAN, 0 },
        { "idle processes", { 100, .copies = 9, .work = { { IDLE(1) } } }, true, 0, 0 },
        { "busy processes", { 100, .copies = 9, .work = { { BUSY(1) } } }, true, 1, 1 },
        { "copying processes, unseen",
          { 100, .copies = 9, .work = { { COPYING } } },
          false,
          0,
          NAN },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        const struct wg_sim_scenario node = {
            cases[i].name,
            .no_gfxoff = cases[i].slots_are_read,
            .gpus = { { WG_SIM_NAVI31 } },
            .processes = &cases[i].process,
            .process_count = 1,
            .slice_ms = 700,
        };
        struct wg_rig *rig = wg_rig_new(&node, NULL);
        bool is_over = cases[i].queues > 0 || cases[i].processes > 0;
        bool is_known = is_over || !isnan(cases[i].queues + cases[i].processes);

        wg_rig_scrape_at(rig, 20500);
        wg_assert_value(rig, 8, "vmid_slots");
        wg_assert_value(rig, cases[i].queues, "oversubscribed cause=queues");
        wg_assert_value(rig, cases[i].processes, "oversubscribed cause=processes");
        wg_assert_value(rig, is_known ? 0 : NAN, "oversubscribed_exact");
        assert_int_equal(wg_scrape_count(&rig->scrape, "finding finding=oversubscribed"), is_over);
        if (is_known)
            wg_assert_between(rig, is_over ? 15 : 0, is_over ? 21 : 0,
                              "oversubscribed_seconds_total");
        wg_rig_free(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_queues_with_work_oversubscribe),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
