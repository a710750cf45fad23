/* Which faults a sequence of kernel lines leaves. The lines have made-up values. */
#include "tests/support/fixture.h"

#include <string.h>

#include "hw/amdgpu/log_history.h"
#include "wavegauge/text.h"

#define FIRST_PCI "0000:05:00.0"
#define A "amdgpu " FIRST_PCI ": "
#define B "amdgpu 0000:26:00.0: amdgpu: "
#define BOUND "[drm] Initialized amdgpu 3.61.0 for " FIRST_PCI " on minor 0\n"
#define UNBOUND A "amdgpu: finishing device.\n"
#define GOOD_RESET A "GPU reset begin!\n" A "GPU reset(2) succeeded!\n"
#define PORT_FAILED "pcieport 0000:00:03.0: AER: device recovery failed\n"
#define BLOCKED "INFO: task secret job:4100 blocked for more than 122 seconds.\n"
#define FRAME " svm_range_map_to_gpus+0x183/0x3b0 [amdgpu]\n"
#define LIMIT A "RAS records:144 exceed threshold:128\n"
#define MES A "MES failed to respond to msg=MISC (WAIT_REG_MEM)\n"

/* A line that is a number lets so many seconds pass. */
struct story {
    const char *faults; /* "BUS:FAULT ", with "node" for the bus of no GPU */
    const char *lines;
};

/* clang-format off */
static const struct story stories[] = {
    { "05:reset ", A "GPU reset begin!. Source:  3\n" A "GPU reset end with ret = -62\n" },
    { "", A "GPU reset(1) failed\n" A "GPU reset end with ret = -62\n" GOOD_RESET },
    { "05:reset ", GOOD_RESET A "GPU reset begin!\n" A "GPU reset end with ret = -19\n" },
    { "26:reset ", GOOD_RESET B "GPU reset(2) failed\n" A "GPU reset end with ret = -5\n" },
    { "05:lost ", A "device lost from bus!\n" B "GPU reset(1) succeeded!\n" },

    /* Only a probe that succeeds mends a death. */
    { "", A "device lost from bus!\n" UNBOUND BOUND },
    { "05:lost ", A "device lost from bus!\n" UNBOUND A "Fatal error during GPU init\n"
                  "amdgpu: probe of " FIRST_PCI " failed with error -12\n" },
    { "05:fatal ", A "{2} Uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!\n"
                   GOOD_RESET },
    { "", A "{2}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!\n" BOUND },

    { "05:mes ", MES "20\n" MES "20\n" MES "20\n" MES },
    { "05:mes ", MES "300\n" A "MES ring buffer is full.\n" },
    { "26:mes ", B "MES(1) ring buffer is full.\n90\n" B "MES(0, 1) ring buffer is full.\n" },
    { "node:mes ", "[drm:mes_v11_0_submit [amdgpu]] *ERROR* MES failed to response msg=2\n30\n"
                   "[drm:mes_v11_0_submit [amdgpu]] *ERROR* MES failed to response msg=2\n30\n"
                   "[drm:mes_v11_0_submit [amdgpu]] *ERROR* MES failed to response msg=2\n" },
    { "", MES "2\n" MES "3\n" MES "58\n" MES "2\n" MES "3\n" MES },
    { "", MES "20\n" MES "20\n" MES GOOD_RESET "20\n" MES },

    { "05:hang ", A "MES might be in unrecoverable state, issue a GPU reset\n"
                  A "GPU recovery disabled.\n" },
    { "26:hang ", "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring gfx timeout, signaled seq=1\n"
                  B "GPU recovery disabled.\n" },
    { "", A "GPU recovery disabled.\n" A "GPU recovery disabled.\n" },
    { "", A "ring gfx timeout, but soft recovered\n" A "GPU recovery disabled.\n" },
    { "", A "ring gfx timeout, signaled seq=1\n" B "GPU recovery disabled.\n" },
    { "", A "ring gfx timeout, signaled seq=1\n" UNBOUND A "GPU recovery disabled.\n" BOUND },

    { "05:silent ", A "SMU: No response msg_reg: 12 resp_reg: 0\n" },
    { "26:silent ", B "SMU: response:0xFFFFFFFF for index:18 param:0x00000005 message:Transfer?\n" },
    { "26:resume ", B "amdgpu_device_ip_resume failed (-62).\n" },
    { "05:resume ", A "PM: failed to resume async: error -62\n" },

    { "05:pcie ", A "pci_channel_io_perm_failure: state(3)!!\n" PORT_FAILED },
    { "05:pcie ", A "pci_channel_io_frozen: state(2)!!\n" PORT_FAILED },
    { "05:pcie ", A "PCIe error recovery failed, err:-22\n" },
    { "26:pcie ", "amdgpu 0000:26:00.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=x\n"
                  "[drm] PCI error: detected callback, state(2)!!\n"
                  "[drm:amdgpu_pci_slot_reset [amdgpu]] *ERROR* PCIe error recovery failed, err:-5\n" },
    { "node:pcie ", "[drm] PCI error: detected callback, state(2)!!\n" PORT_FAILED },
    { "", A "pci_channel_io_frozen: state(2)!!\n" A "PCIe error recovery succeeded\n" PORT_FAILED },
    { "", A "pci_channel_io_normal: state(1)!!\n" PORT_FAILED },
    { "", "nvme 0000:41:00.0: PCIe Bus Error: severity=Uncorrected (Fatal)\n" PORT_FAILED },

    /* The limit belongs to the board, so each probe repeats it. */
    { "26:limit ", B "Saved bad pages 144 reaches threshold value 128\n" B "GPU reset(1) succeeded!\n" },
    { "05:limit ", LIMIT BOUND },
    { "05:limit ", LIMIT BOUND UNBOUND LIMIT BOUND },
    { "", LIMIT BOUND UNBOUND BOUND },
    { "", LIMIT A "records:144 threshold:512, resetting RAS table header signature\n" },
    { "05:high ", LIMIT BOUND UNBOUND A "RAS records:144 exceeds 90% of threshold:150\n" BOUND },
    { "05:poison ", A "{7} GPU reset for UMC RAS poison consumption is issued!\n" GOOD_RESET },
    { "05:halted ", A "ERROR: GPU over temperature range(SW CTF) detected!\n" },

    { "node:blocked ", BLOCKED " dma_fence_wait_timeout+0xb6/0x180\n" FRAME },
    { "node:blocked ", BLOCKED "Workqueue: events_freezable svm_range_restore_work [amdgpu]\n" },
    { "node:oops ", "kernel BUG at drivers/gpu/drm/amd/amdkfd/kfd_svm.c:77!\n" GOOD_RESET BOUND },
    { "node:oops ", "kernel BUG at /tmp/amd.x/amd/amdgpu/a.c:7!\nRIP: 0010:f+0x1/0x2 [amdgpu]\n" },
    { "node:oops ", "Oops: 0000 [#1] SMP\n" FRAME },
    { "", BLOCKED FRAME GOOD_RESET },
    { "", BLOCKED "Modules linked in: amdgpu drm\n ? amdgpu_irq_handler+0x1/0x2 [amdgpu]\n" },
    { "", BLOCKED " </TASK>\n------------[ cut here ]------------\n" FRAME },
    { "", BLOCKED "60\n" FRAME },
};
/* clang-format on */

static void begin(struct wg_log_history *history)
{
    wg_log_history_note_binding(history, FIRST_PCI, 1);
    wg_log_history_note_binding(history, "0000:26:00.0", 1);
}

/* `replay` gets what a capture would keep, and may be NULL. */
static void play(struct wg_log_history *history, const char *lines, struct wg_log_history *replay)
{
    struct wg_span rest = wg_span_of(lines), text;
    struct wg_kernel_line line;
    uint64_t seconds, wall_ns = WG_SECOND;
    char redacted[WG_LOG_LINE_SIZE];

    while (wg_span_next_line(&rest, &text)) {
        if (wg_parse_u64(text, &seconds) == 0)
            wall_ns += seconds * WG_SECOND;
        if (wg_kernel_line_parse(text, &line) && wg_log_history_add(history, &line, wall_ns) &&
            replay) {
            wg_kernel_line_redact(&line, redacted, sizeof(redacted));
            assert_true(wg_kernel_line_parse(wg_span_of(redacted), &line));
            wg_log_history_add(replay, &line, wall_ns);
        }
    }
}

static void assert_faults(const struct wg_log_history *history, const char *expected,
                          const char *lines)
{
    static const char *const names[WG_LOGGED_FAULT_COUNT] = {
        "lost",   "reset", "resume", "pcie",  "mes",  "hang",    "silent",
        "halted", "fatal", "poison", "limit", "high", "blocked", "oops",
    };
    char found[256] = "";

    for (size_t i = 0; i < history->count * WG_LOGGED_FAULT_COUNT; i++) {
        const struct wg_record_log_state *state = &history->gpus[i / WG_LOGGED_FAULT_COUNT]->state;
        size_t fault = i % WG_LOGGED_FAULT_COUNT, used = strlen(found);

        if (state->since_wall_ns[fault])
            wg_text_format(found + used, sizeof(found) - used, "%.*s:%s ", state->pci[0] ? 2 : 4,
                           state->pci[0] ? state->pci + 5 : "node", names[fault]);
    }
    if (strcmp(found, expected) != 0)
        fail_msg("\"%s\" instead of \"%s\" after:\n%s", found, expected, lines);
}

static void test_each_story_leaves_its_faults_and_so_does_its_capture(void **state)
{
    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(stories); i++) {
        WG_CLEANUP(wg_log_history_release) struct wg_log_history history = { 0 }, replay = { 0 };

        begin(&history);
        begin(&replay);
        play(&history, stories[i].lines, &replay);
        assert_faults(&history, stories[i].faults, stories[i].lines);
        assert_faults(&replay, stories[i].faults, stories[i].lines);
    }
}

static void test_a_rebind_mends_only_the_faults_of_the_binding_before(void **state)
{
    WG_CLEANUP(wg_log_history_release) struct wg_log_history history = { 0 };

    (void)state;
    begin(&history);
    play(&history, A "device lost from bus!\n" LIMIT, NULL);
    wg_log_history_note_binding(&history, FIRST_PCI, 2);
    assert_faults(&history, "05:limit ", "a rebind whose lines were lost");

    play(&history, UNBOUND BOUND A "GPU reset(1) failed\n", NULL);
    wg_log_history_note_binding(&history, FIRST_PCI, 2);
    wg_log_history_note_binding(&history, FIRST_PCI, 3);
    assert_faults(&history, "05:reset ", "a death before the rebind showed in sysfs");
}

static void test_a_reset_says_who_began_it(void **state)
{
    WG_CLEANUP(wg_log_history_release) struct wg_log_history history = { 0 };

    (void)state;
    begin(&history);
    play(&history,
         A "GPU reset begin!. Source:  1\n9\n" B "GPU reset(1) succeeded!\n" A
           "GPU reset(1) succeeded!\n",
         NULL);
    assert_int_equal(history.gpus[1]->state.reset_origin, WG_RESET_OWN);
    assert_int_equal(history.gpus[1]->state.reset_wall_ns, WG_SECOND);
    assert_int_equal(history.gpus[2]->state.reset_origin, WG_RESET_OF_HIVE);
    play(&history, A "GPU reset begin!. Source:  5\n", NULL);
    assert_int_equal(history.gpus[1]->state.reset_origin, WG_RESET_BY_ROOT);
}

static void test_kept_lines_name_no_process_and_outlast_a_flood(void **state)
{
    WG_CLEANUP(wg_log_history_release) struct wg_log_history history = { 0 };

    (void)state;
    begin(&history);
    play(&history, A "GPU reset(1) failed\n", NULL);
    for (int i = 0; i < 100; i++)
        play(&history,
             MES A
             "[gfxhub] page fault (src_id:0 pasid:7, for process secret pid 1 thread x pid 1)\n" A
             " Process secret pid 1 thread secret pid 1\n" BLOCKED FRAME
             "watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [secret:4100]\n" FRAME,
             NULL);

    assert_int_equal(history.gpus[0]->line_count, 6);
    assert_int_equal(history.gpus[1]->line_count, 5);
    assert_string_equal(history.gpus[1]->lines[0].record.text, A "GPU reset(1) failed");
    for (size_t i = 0; i < history.count; i++)
        for (size_t j = 0; j < history.gpus[i]->line_count; j++)
            assert_null(strstr(history.gpus[i]->lines[j].record.text, "secret"));
}

/* The names are the starts of the wordings, and whatever comes nearest to a frame. */
static void test_no_name_of_a_process_raises_a_fault(void **state)
{
    static const char *const names[] = {
#define DRIVER(kind, pattern) "[drm] " pattern, "amdgpu: " pattern,
#define KERNEL(kind, pattern) pattern,
#include "hw/amdgpu/log_wordings.def"
        "[amdgpu]", "f [amdgpu]", "+0x/0x [amdgpu", "+0x1/0x [amdgpu", "RIP: f [amdgpu]",
    };
    static const char *const around[][2] = {
        { "", "[4100]: segfault at 0 ip 0000000000401000 sp 00007ffc00000000 error 4" },
        { "", " invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0" },
        { "traps: ", "[4100] trap invalid opcode ip:401000 sp:7ffc00000000 error:0" },
        { "hugetlbfs: ", " (4100): Using mlock ulimits for SHM_HUGETLB is obsolete" },
    };
    char lines[256];

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(names); i++) {
        for (size_t j = 0; j < WG_ARRAY_LEN(around); j++) {
            WG_CLEANUP(wg_log_history_release) struct wg_log_history history = { 0 };

            wg_text_format(lines, sizeof(lines), "Oops: [4099]: segfault at 0\n%s%.15s%s\n",
                           around[j][0], names[i], around[j][1]);
            begin(&history);
            play(&history, lines, NULL);
            assert_faults(&history, "", lines);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_story_leaves_its_faults_and_so_does_its_capture),
        cmocka_unit_test(test_a_rebind_mends_only_the_faults_of_the_binding_before),
        cmocka_unit_test(test_a_reset_says_who_began_it),
        cmocka_unit_test(test_kept_lines_name_no_process_and_outlast_a_flood),
        cmocka_unit_test(test_no_name_of_a_process_raises_a_fault),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
