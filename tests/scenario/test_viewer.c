/* Whatever happens on a node, a reply that is written for one user names nobody else's job. */
#include <string.h>

#include "daemon/export/exposition.h"
#include "daemon/reports/reports.h"
#include "sim/scenarios.h"
#include "tests/support/rig.h"

#define ALICE 1500
#define BOB 1501
#define BUSY(count)                                                                                \
    WG_SIM_COMPUTE, .queues = (count), .load = 0.02, .backlog_packets = 12,                        \
                    .packets_per_second = 500, .vram_bytes = 40 * WG_SIM_GIB
#define ALLOCATION(user, uid, job, gpu)                                                            \
    "{\"version\": 1, \"workload_kind\": \"slurm\", \"workload_id\": \"" job "\", \"uid\": " #uid  \
    ", \"user\": \"" user "\", \"name\": \"" user "s-run\", \"devices\": [\"" gpu "\"]}"

/* The numbers are long, so that no measured value contains one by chance. */
static const struct {
    uint32_t uid;
    const char *names[5];
} users[] = {
    { ALICE, { "alice", "3171717", "917171711", "917171712", NULL } },
    { BOB, { "bob", "3282828", "928282821", "928282822", NULL } },
};

/* clang-format off */
static const struct wg_sim_process processes[] = {
    { .pid = 3171717, .uid = ALICE, .comm = "alices-comm", .cgroup = WG_SIM_SLURM_JOB(917171711),
      .life = { 0, 70000 },
      .work = { { BUSY(20), .life = { 0, 20000 } },
                { BUSY(1), .gpu = 1, .stall = { 5000, 60000 } } } },
    { .pid = 3282828, .uid = BOB, .comm = "bobs-comm", .cgroup = WG_SIM_SLURM_JOB(928282821),
      .evicted = { 25000, 20000 },
      .work = { { BUSY(10) }, { BUSY(20), .life = { 50000, 15000 } } } },
};

static const struct wg_sim_allocation allocations[] = {
    { "a.json", ALLOCATION("alice", 1500, "917171712", WG_GPU1), { 0, 30000 } },
    { "b.json", ALLOCATION("bob", 1501, "928282822", WG_GPU1) },
    { "c.json", ALLOCATION("bob", 1501, "928282821", WG_GPU1) },
    { "928282822.json", "cut short", { 40000, 20000 } },
};

static const struct wg_sim_scenario shared_node = {
    .gpus = { { WG_SIM_MI300X, .ailment = WG_SIM_UNCORRECTABLE_ERRORS, .ailing = { 60000, 90000 } },
              { WG_SIM_MI300X, .busy = 1, .spinning = true } },
    WG_SIM_PROCESSES(processes), WG_SIM_ALLOCATIONS(allocations),
    .events = { { WG_SIM_LOG_VM_FAULT, .pid = 3171717, .at_ms = 8000 },
                { WG_SIM_LOG_VM_FAULT, .pid = 3282828, .at_ms = 30000 },
                { WG_SIM_LOG_RING_TIMEOUT, .pid = 3282828, .at_ms = 35000 },
                { WG_SIM_LOG_FATAL_ERROR, .at_ms = 66000 } },
};
/* clang-format on */

/* Writes the metrics, every document and the reports as one string. */
static const char *write_everything(struct wg_output output, const struct wg_viewer *viewer,
                                    struct wg_buffer *text)
{
    output.viewer = viewer;
    wg_buffer_clear(text);
    assert_int_equal(wg_exposition_write(&output, WG_EXPOSITION_TEXT, text), 0);
    assert_int_equal(wg_api_write(&output, WG_API_SNAPSHOT, NULL, text), 0);
    assert_int_equal(wg_api_write(&output, WG_API_EVENTS, NULL, text), 0);
    assert_int_equal(
        wg_reports_write_list(output.reports, &(struct wg_report_filter){ .viewer = viewer }, text),
        0);
    wg_buffer_add(text, "", 1);
    return text->data;
}

static void test_each_user_sees_all_of_her_names_and_none_of_anothers(void **state)
{
    struct wg_rig *rig = wg_rig_new(&shared_node, NULL);
    struct wg_buffer all = { 0 }, text = { 0 };
    static const uint32_t viewers[] = { ALICE, BOB, 0x7fff, WG_NO_UID };

    (void)state;
    for (uint64_t ms = 3000; ms < 150000; ms += ms < 75000 ? 3000 : 36000) {
        wg_rig_run_until(rig, ms);
        const struct wg_output *output = wg_rig_poll(rig);
        write_everything(*output, NULL, &all);

        for (size_t i = 0; i < WG_ARRAY_LEN(viewers); i++) {
            write_everything(*output, &(struct wg_viewer){ viewers[i] }, &text);
            for (size_t user = 0; user < WG_ARRAY_LEN(users); user++) {
                for (const char *const *name = users[user].names; *name; name++) {
                    const char *found = strstr(text.data, *name);
                    bool is_due = viewers[i] == users[user].uid && strstr(all.data, *name);

                    if (is_due != (found != NULL))
                        fail_msg("at %u ms, user %u and %s: %.300s", (unsigned)ms, viewers[i],
                                 *name, found ? found - 100 : "it is missing");
                }
            }
        }
    }

    /* The node must have given each kind of text a chance to name a job. */
    static const char *const findings[] = { "oversubscribed", "stalled",     "evicted",
                                            "faulting",       "fatal_error", "trespassing" };
    for (size_t i = 0; i < WG_ARRAY_LEN(findings); i++) {
        char member[64];

        snprintf(member, sizeof(member), "\"finding\":\"%s\"", findings[i]);
        if (!strstr(all.data, member) || !strstr(text.data, member))
            fail_msg("there was no %s", findings[i]);
    }
    wg_buffer_free(&all);
    wg_buffer_free(&text);
    wg_rig_free(rig);
}

static void test_asking_for_anothers_job_by_name_tells_nothing(void **state)
{
    struct wg_rig *rig = wg_rig_new(&shared_node, NULL);

    (void)state;
    wg_rig_run_until(rig, 40000);
    struct wg_output output = *wg_rig_poll(rig);
    output.viewer = &(struct wg_viewer){ ALICE };

    for (enum wg_api_document document = WG_API_PROCESSES; document <= WG_API_SNAPSHOT;
         document++) {
        struct wg_buffer real = { 0 }, made_up = { 0 };

        wg_api_write(&output, document, &(struct wg_api_filter){ NULL, "928282821" }, &real);
        wg_api_write(&output, document, &(struct wg_api_filter){ NULL, "nobodys" }, &made_up);
        assert_int_equal(real.size, made_up.size);
        assert_memory_equal(real.data, made_up.data, real.size);
        wg_buffer_free(&real);
        wg_buffer_free(&made_up);
    }
    wg_rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_user_sees_all_of_her_names_and_none_of_anothers),
        cmocka_unit_test(test_asking_for_anothers_job_by_name_tells_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
