/* Events from the kernel log. The lines are the driver's messages with made-up values. */
#include "tests/support/solo.h"

#include <errno.h>
#include <string.h>

#include "collectors/task.h"
#include "wavegauge/text.h"

#define FIRST "amdgpu 0000:05:00.0: "
#define SECOND "amdgpu 0000:26:00.0: "
#define OLD "amdgpu: " /* before 7.3 the driver repeats its name */
#define DRM "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* "
#define FAULT "[gfxhub0] no-retry page fault (src_id:0 ring:24 vmid:8 pasid:32770)"
#define WHO "train pid 4100 thread worker pid 4107"
#define TIMEOUT "ring gfx_0.0.0 timeout, signaled seq=10, emitted seq=12"
#define MOST_LINES 4

static struct {
    const char *const *lines; /* up to a NULL */
    size_t repeats;
    uint64_t wall_ns;
    bool is_old;
    int error;
} journal;

static int next_log_line(struct wg_io *io, struct wg_io_log_line *ret)
{
    (void)io;
    if (journal.error || !journal.lines || !*journal.lines)
        return journal.error;

    wg_text_copy(ret->text, sizeof(ret->text), *journal.lines);
    ret->wall_ns = journal.wall_ns += WG_MILLISECOND;
    ret->is_old = journal.is_old;
    if (journal.repeats > 0)
        journal.repeats--;
    else
        journal.lines++;
    return 1;
}

/* Each line takes a millisecond to read. */
static uint64_t clock_ns(struct wg_io *io, enum wg_io_clock clock)
{
    (void)io;
    (void)clock;
    return journal.wall_ns;
}

static struct wg_solo *new_node(size_t gpus)
{
    static const struct wg_io_ops ops = { .next_log_line = next_log_line, .clock_ns = clock_ns };
    static struct wg_io io = { &ops };
    struct wg_solo *solo = wg_solo_new(&wg_events_task, &io);

    memset(&journal, 0, sizeof(journal));
    wg_solo_add_gpu(solo, WG_VENDOR_AMD, "0000:05:00.0");
    if (gpus > 1)
        wg_solo_add_gpu(solo, WG_VENDOR_AMD, "0000:26:00.0");
    return solo;
}

/* One run. Appends "kind gpu pasid pid comm;" for each of its events. */
static void run_and_list(struct wg_solo *solo, struct wg_buffer *list)
{
    static const char *const kinds[WG_EVENT_KIND_COUNT] = {
        "reset", "fault", "timeout", "preemption", "oversubscription",
        "sdma",  "lost",  "failed",  "fatal",      "iommu",
    };

    wg_solo_run(solo);
    wg_buffer_printf(list, "%s", "");
    for (size_t i = 0; i < wg_solo_count(solo, WG_RECORD_EVENT); i++) {
        const struct wg_record_event *event = &wg_solo_record(solo, WG_RECORD_EVENT, i)->event;

        wg_buffer_printf(list, "%s %d", event->succeeded ? "recovered" : kinds[event->kind],
                         event->gpu == WG_NO_GPU ? -1 : event->gpu);
        if (event->pasid || event->pid)
            wg_buffer_printf(list, " %u %u %s", event->pasid, event->pid, event->comm);
        wg_buffer_printf(list, ";");
    }
}

struct story {
    const char *events;
    const char *lines[MOST_LINES + 1];
};

static void check_stories(const struct story *stories, size_t count, size_t gpus)
{
    for (size_t i = 0; i < count; i++) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer list = { 0 };
        struct wg_solo *solo = new_node(gpus);

        journal.lines = stories[i].lines;
        for (int run = 0; run < 3; run++)
            run_and_list(solo, &list);
        wg_solo_free(solo);
        if (strcmp(list.data, stories[i].events) != 0)
            fail_msg("\"%s\" gave \"%s\"", stories[i].lines[0], list.data);
    }
}

static void test_linux_6_1(void **state)
{
    static const struct story stories[] = {
        { "reset 1;recovered 1;",
          { SECOND OLD "GPU reset begin!", SECOND OLD "GPU reset(2) succeeded!" } },
        { "reset 0;failed 0;",
          { FIRST OLD "GPU jobs stop begin!", FIRST OLD "GPU reset(1) failed" } },
        { "fault 1 32770 4100 train;", { SECOND OLD FAULT, SECOND OLD " for process " WHO ")" } },
        { "fault 0 32771 4100 train;",
          { FIRST OLD "[gfxhub] page fault (src_id:0 ring:0 vmid:3 pasid:32771, for process " WHO
                      ")" } },
        { "fault 0 32772 4100 train;",
          { FIRST OLD "GPU fault detected: 147 0x0e684802", FIRST OLD " for process " WHO,
            FIRST OLD "  VM_CONTEXT1_PROTECTION_FAULT_ADDR   0x00100000",
            FIRST OLD "VM fault (0x02, vmid 6, pasid 32772) at page 1048576, read from 'TC0' "
                      "(0x54433000) (72)" } },
        { "timeout -1 0 4100 train;", { DRM TIMEOUT, DRM "Process information: process " WHO } },
        { "timeout -1;", { DRM "ring gfx timeout, but soft recovered" } },
        { "preemption -1;",
          { OLD "qcm fence wait loop timeout expired",
            OLD "The cp might be in an unrecoverable state due to an unsuccessful queues "
                "preemption" } },
        { "preemption -1;",
          { OLD "HIQ MQD's queue_doorbell_id0 is not 0, Queue preemption time out" } },
        { "preemption -1;", { OLD "failed to remove hardware queue from MES, doorbell=0x1002" } },
        { "preemption -1;", { OLD "cp queue preemption time out." } },
        { "preemption -1;", { OLD "cp queue pipe 1 queue 2 preemption failed" } },
        { "oversubscription -1;",
          { OLD "Runlist is getting oversubscribed. Expect reduced ROCm performance." } },
        { "sdma -1;sdma -1;",
          { OLD "No more SDMA queue to allocate", OLD "No more XGMI SDMA queue to allocate" } },
    };

    (void)state;
    check_stories(stories, WG_ARRAY_LEN(stories), 2);
}

static void test_linux_6_12(void **state)
{
    static const struct story stories[] = {
        { "fault 1 32769 4100 train;",
          { SECOND OLD "[mmhub] page fault (src_id:0 ring:8 vmid:2 pasid:32769)",
            SECOND OLD " in process " WHO ")" } },
        { "fault 0 32773 0 ;",
          { FIRST OLD "[gfxhub0] retry page fault (src_id:0 ring:0 vmid:8 pasid:32773)" } },
        { "timeout 1 0 4100 train;",
          { SECOND OLD TIMEOUT, SECOND OLD "Process information: process " WHO } },
        { "preemption 0;", { FIRST OLD "Queue preemption failed for queue with doorbell_id: 80" } },
        { "preemption 0;",
          { FIRST OLD "XCC 0: Queue preemption failed for queue with doorbell_id: 80004008",
            FIRST OLD "XCC 3: Queue preemption failed for queue with doorbell_id: 80004008" } },
        { "sdma 1;", { SECOND OLD "No more SDMA queue to allocate for target ID 3" } },
    };

    (void)state;
    check_stories(stories, WG_ARRAY_LEN(stories), 2);
}

static void test_linux_7_3(void **state)
{
    static const struct story stories[] = {
        { "reset 0;recovered 0;reset 1;failed 1;",
          { FIRST "GPU reset begin!. Source:  3", FIRST "GPU reset(1) succeeded!",
            SECOND "GPU reset(1) failed with error -110" } },
        { "fault 0 32770 4100 train;", { FIRST FAULT, FIRST " Process " WHO } },
        { "timeout 0 0 4100 train;", { FIRST TIMEOUT, FIRST " Process " WHO } },
        { "preemption 1;", { SECOND "failed to remove queue from MES, doorbell=0x1002" } },
        { "oversubscription 1;",
          { SECOND "Runlist is getting oversubscribed due to too many queues. Expect reduced ROCm "
                   "performance." } },
        { "sdma 0;", { FIRST "No more XGMI SDMA queue to allocate (112 total queues)" } },
    };

    (void)state;
    check_stories(stories, WG_ARRAY_LEN(stories), 2);
}

static void test_a_gpu_that_dies(void **state)
{
    static const struct story stories[] = {
        { "lost 0;", { FIRST OLD "device lost from bus!" } },
        { "reset 1;lost 1;failed 1;",
          { SECOND "GPU reset begin!", SECOND "device lost from bus!",
            SECOND "GPU reset end with ret = -19" } },
        { "reset 0;failed 0;",
          { FIRST OLD "GPU reset begin!", FIRST OLD "GPU reset(1) failed",
            FIRST OLD "GPU reset end with ret = -62" } },
        { "reset 0;failed 0;", { FIRST "GPU reset end with ret = -22" } },
        /* The GPU that began a hive's reset also logs that another one has failed. */
        { "reset 0;recovered 0;reset 1;failed 1;",
          { FIRST "GPU reset begin!", FIRST "GPU reset(19) succeeded!",
            SECOND "GPU reset(19) failed", FIRST "GPU reset end with ret = -5" } },
        { "fatal 0;fatal 1;",
          { FIRST "{2}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!",
            SECOND OLD "uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!" } },
        { "fatal 1;",
          { SECOND OLD "{17}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!",
            FIRST OLD "{17}[Hardware Error]: Accelerator Check Architecture events logged" } },
    };

    (void)state;
    check_stories(stories, WG_ARRAY_LEN(stories), 2);
}

static void test_a_reset_behind_a_flood_of_other_lines_comes_within_a_second(void **state)
{
    struct wg_solo *solo = new_node(2);
    uint64_t waited_ns = 0;

    (void)state;
    journal.lines =
        (const char *[]){ "audit: backlog limit exceeded", FIRST "GPU reset begin!", NULL };
    journal.repeats = 20000;
    for (wg_solo_run(solo); wg_solo_count(solo, WG_RECORD_EVENT) == 0; wg_solo_run(solo)) {
        waited_ns += solo->context.period_ns;
        assert_in_range(waited_ns, 1, WG_SECOND);
    }
    wg_solo_free(solo);
}

static void test_an_iommu_fault_counts_only_if_it_is_a_gpus(void **state)
{
    static const struct story stories[] = {
        { "iommu 1;iommu 0;",
          { SECOND "AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0014 address=0xe010 flags=0x0020]",
            "AMD-Vi: Event logged [IO_PAGE_FAULT device=0000:05:00.0 domain=0x0014 "
            "address=0x0]" } },
        { "iommu 1;iommu 0;",
          { "DMAR: [DMA Read NO_PASID] Request device [26:00.0] fault addr 0x1000",
            "DMAR: [DMA Write PASID 0x2] Request device [0000:05:00.0] fault addr 0x1000" } },
        { "",
          { "nvme 0000:41:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0014 address=0x0]",
            "DMAR: [DMA Read NO_PASID] Request device [41:00.0] fault addr 0x1000" } },
    };

    (void)state;
    check_stories(stories, WG_ARRAY_LEN(stories), 2);
}

static void test_the_only_gpu_gets_the_lines_that_name_none(void **state)
{
    static const struct story stories[] = {
        { "timeout 0;", { DRM TIMEOUT } },
        { "timeout -1;", { SECOND TIMEOUT } },
    };

    (void)state;
    check_stories(stories, WG_ARRAY_LEN(stories), 1);
}

static void test_each_fault_counts_and_keeps_its_own_process(void **state)
{
    static const struct story stories[] = {
        { "fault 0 32770 0 ;fault 0 32770 0 ;", { FIRST FAULT, FIRST FAULT } },
        { "fault 0 32770 4100 train;fault 1 32770 7 other;",
          { FIRST FAULT, SECOND FAULT, FIRST " Process " WHO,
            SECOND " Process other pid 7 thread other pid 7" } },
    };

    (void)state;
    check_stories(stories, WG_ARRAY_LEN(stories), 2);
}

static void test_a_name_raises_no_event_and_blames_nobody_else(void **state)
{
    static const struct story stories[] = {
        { "", { "nouveau 0000:05:00.0: GPU reset begin!", "traps: amdgpu: GPU reset begin!" } },
        { "", { FIRST " Process GPU reset begin! pid 5 thread x pid 5", "amdgpu ", OLD } },
        { "fault 0 32770 4100  pid 1 thread x;",
          { FIRST FAULT, FIRST " Process  pid 1 thread x pid 4100 thread y pid 4100" } },
    };

    (void)state;
    check_stories(stories, WG_ARRAY_LEN(stories), 2);
}

static void test_a_fault_waits_one_run_for_its_process(void **state)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer list = { 0 };
    struct wg_solo *solo = new_node(2);

    (void)state;
    journal.lines = (const char *[]){ FIRST FAULT, NULL };
    run_and_list(solo, &list);
    journal.lines = (const char *[]){ FIRST " Process " WHO, NULL };
    run_and_list(solo, &list);
    assert_string_equal(list.data, "fault 0 32770 4100 train;");
    assert_string_equal(wg_solo_record(solo, WG_RECORD_EVENT, 0)->event.message, FAULT);
    wg_solo_free(solo);
}

static void test_a_flood_is_counted_exactly_although_runs_are_lost(void **state)
{
    struct wg_solo *solo = new_node(2);
    size_t delivered = 0;

    (void)state;
    journal.lines = (const char *[]){ FIRST FAULT, NULL };
    journal.repeats = 299;
    for (int run = 0; run < 40; run++) {
        wg_solo_run(solo);
        solo->context.lost_a_run = run % 3 == 1;
        delivered += solo->context.lost_a_run ? 0 : wg_solo_count(solo, WG_RECORD_EVENT);
    }
    assert_int_equal(delivered, 300);
    wg_solo_free(solo);
}

static void test_old_lines_are_no_events_and_nor_is_a_reset_that_spans_the_start(void **state)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer list = { 0 };
    struct wg_solo *solo = new_node(2);

    (void)state;
    journal.is_old = true;
    journal.lines = (const char *[]){ FIRST FAULT, SECOND "device lost from bus!",
                                      FIRST "GPU reset begin!", NULL };
    run_and_list(solo, &list);
    journal.is_old = false;
    journal.lines = (const char *[]){ FIRST "GPU reset(1) succeeded!", NULL };
    run_and_list(solo, &list);
    assert_string_equal(list.data, "recovered 0;");
    wg_solo_free(solo);
}

static void test_no_fault_is_published_until_every_old_line_is_read(void **state)
{
    struct wg_solo *solo = new_node(1);
    size_t runs = 0;

    (void)state;
    journal.is_old = true;
    journal.lines =
        (const char *[]){ FIRST "GPU reset(1) failed", FIRST "GPU reset(2) succeeded!", NULL };
    journal.repeats = 50000;
    for (wg_solo_run(solo); solo->cause == WG_CAUSE_LOG_BACKLOG; wg_solo_run(solo)) {
        assert_int_equal(wg_solo_count(solo, WG_RECORD_LOG_STATE), 0);
        solo->context.now_ns = journal.wall_ns;
        runs++;
    }
    assert_in_range(runs, 2, 10);

    const struct wg_record_log_state *gpu =
        &wg_solo_record(solo, WG_RECORD_LOG_STATE, 1)->log_state;
    assert_string_equal(gpu->pci, "0000:05:00.0");
    assert_int_equal(gpu->since_wall_ns[WG_LOGGED_RESET_FAILED], 0);
    assert_int_equal(gpu->reset_wall_ns, journal.wall_ns);
    wg_solo_free(solo);
}

static void test_a_full_ring_loses_neither_a_death_nor_its_lines(void **state)
{
    struct wg_solo *solo = new_node(1);

    (void)state;
    journal.lines = (const char *[]){ FIRST "device lost from bus!", NULL };
    for (int run = 0; run < 6; run++) {
        solo->context.lost_a_run = run > 0 && run < 5;
        wg_solo_run(solo);
        assert_true(
            wg_solo_record(solo, WG_RECORD_LOG_STATE, 1)->log_state.since_wall_ns[WG_LOGGED_LOST] !=
            0);
        assert_int_equal(wg_solo_count(solo, WG_RECORD_LOG_LINE), run < 5);
    }
    wg_solo_free(solo);
}

static void test_a_journal_that_cannot_be_read_says_why(void **state)
{
    static const struct {
        int error;
        enum wg_cause cause;
    } cases[] = {
        { -EOPNOTSUPP, WG_CAUSE_NO_JOURNAL },
        { -EACCES, WG_CAUSE_DENIED_JOURNAL },
        { -EIO, WG_CAUSE_READ_FAILED },
        { 0, WG_CAUSE_NONE },
    };
    struct wg_solo *solo = new_node(1);

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(cases); i++) {
        journal.error = cases[i].error;
        wg_solo_run(solo);
        assert_int_equal(solo->cause, cases[i].cause);
    }
    wg_solo_free(solo);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_linux_6_1),
        cmocka_unit_test(test_linux_6_12),
        cmocka_unit_test(test_linux_7_3),
        cmocka_unit_test(test_a_gpu_that_dies),
        cmocka_unit_test(test_a_reset_behind_a_flood_of_other_lines_comes_within_a_second),
        cmocka_unit_test(test_an_iommu_fault_counts_only_if_it_is_a_gpus),
        cmocka_unit_test(test_the_only_gpu_gets_the_lines_that_name_none),
        cmocka_unit_test(test_each_fault_counts_and_keeps_its_own_process),
        cmocka_unit_test(test_a_name_raises_no_event_and_blames_nobody_else),
        cmocka_unit_test(test_a_fault_waits_one_run_for_its_process),
        cmocka_unit_test(test_a_flood_is_counted_exactly_although_runs_are_lost),
        cmocka_unit_test(test_old_lines_are_no_events_and_nor_is_a_reset_that_spans_the_start),
        cmocka_unit_test(test_no_fault_is_published_until_every_old_line_is_read),
        cmocka_unit_test(test_a_full_ring_loses_neither_a_death_nor_its_lines),
        cmocka_unit_test(test_a_journal_that_cannot_be_read_says_why),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
