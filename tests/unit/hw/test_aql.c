/* The AQL reader on this very process, through the kernel's own maps, pagemap and mem. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hw/aql/aql.h"
#include "hw/aql/reader.h"
#include "tests/support/fake_hip.h"
#include "tests/support/fixture.h"

#define PAGE 4096UL

static const char *const symbols[] = {
    "_ZN4demo13wait_for_peerEPVi.kd",
    "plain_fill.kd",
    "_Z21ncclDevKernel_GenericP11ncclDevComm.kd",
    "a_variable",
};

#define WAIT "demo::wait_for_peer(int volatile*)"
#define FILL "plain_fill"

static struct {
    struct wg_io_wrapper wrapper;
    uint64_t skipped_ns, step_ns; /* the clock stands still but for these */
    void *runtime;
    struct wg_aql *aql;
    struct wg_hip_queue a, b;
    struct wg_hip_object object;
    uint64_t wait, fill;
} test;

static uint64_t test_clock(struct wg_io *io, enum wg_io_clock clock)
{
    (void)io;
    (void)clock;
    return test.skipped_ns += test.step_ns;
}

static int set_up(void **state)
{
    struct wg_io *live;

    (void)state;
    memset(&test, 0, sizeof(test));
    assert_int_equal(wg_io_live_new("/", &live), 0);
    wg_io_wrapper_init(&test.wrapper, live);
    test.wrapper.ops.clock_ns = test_clock;
    test.skipped_ns = WG_SECOND;

    test.runtime = wg_hip_start();
    test.a = wg_hip_add_queue(64);
    test.b = wg_hip_add_queue(1024);
    test.object = wg_hip_load(symbols, WG_ARRAY_LEN(symbols), 0);
    test.wait = wg_hip_kernel(&test.object, 0);
    test.fill = wg_hip_kernel(&test.object, 1);

    assert_int_equal(wg_aql_open(&test.wrapper.io, getpid(), WG_SECOND, &test.aql), 0);
    assert_int_equal(wg_aql_search(test.aql, NULL, 0), 0);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    wg_aql_free(test.aql);
    wg_io_free(test.wrapper.inner);
    wg_hip_end();
    return 0;
}

static const struct wg_aql_queue *queue_at(size_t position)
{
    const struct wg_aql_queue *queues;

    assert_true(position < wg_aql_queues(test.aql, &queues));
    return &queues[position];
}

static struct wg_aql_head head_of(size_t position)
{
    struct wg_aql_head head;

    assert_int_equal(wg_aql_update(test.aql), 0);
    assert_int_equal(wg_aql_read_head(test.aql, queue_at(position), &head), 0);
    return head;
}

static const char *name_of(uint64_t kernel)
{
    static struct wg_aql_name name;

    assert_int_equal(wg_aql_name_kernel(test.aql, kernel, &name), 0);
    return name.text;
}

static int naming_error(uint64_t kernel)
{
    struct wg_aql_name name;

    return wg_aql_name_kernel(test.aql, kernel, &name);
}

static bool is_resident(void *page)
{
    unsigned char resident;

    assert_int_equal(mincore(page, PAGE, &resident), 0);
    return resident & 1;
}

static void a_lone_kernel_is_named_with_its_workgroups(void **state)
{
    (void)state;
    assert_int_equal(wg_aql_count(test.aql, WG_HIP_GPU_ID), 2);
    assert_int_equal(head_of(0).packets, 0);

    wg_hip_dispatch(&test.a, test.wait, 48, NULL);
    struct wg_aql_head head = head_of(0);
    assert_int_equal(head.packets, 1);
    assert_int_equal(head.workgroups, 48);
    assert_false(head.near);
    assert_string_equal(name_of(head.kernel), WAIT);
    test.skipped_ns += WG_SECOND;
    head_of(0);
    assert_int_equal(wg_aql_search(test.aql, NULL, 0), 0);
    assert_int_equal(queue_at(0)->still_since_ns, WG_SECOND);

    wg_hip_finish_packet(&test.a);
    assert_int_equal(head_of(0).kernel, 0);
    assert_int_equal(queue_at(0)->still_since_ns, 2 * WG_SECOND);
}

static void a_barrier_leads_to_the_queue_that_completes_its_signal(void **state)
{
    int64_t *event = wg_hip_add_signal(1), *host = wg_hip_add_signal(1);
    const struct wg_aql_queue *completer;

    (void)state;
    for (int i = 0; i < 1500; i++) {
        wg_hip_dispatch(&test.b, test.wait, 1, NULL);
        if (i < 900)
            wg_hip_finish_packet(&test.b);
    }
    wg_hip_barrier(&test.b, NULL, event);
    wg_hip_barrier(&test.a, event, NULL);
    wg_hip_barrier(&test.a, host, NULL);
    wg_hip_dispatch(&test.a, test.fill, 1, NULL);

    struct wg_aql_head head = head_of(0);
    assert_int_equal(head.kernel, 0);
    assert_int_equal(head.next_kernel, test.fill);
    assert_int_equal(wg_aql_find_completer(test.aql, head.signal, &completer), 0);
    assert_ptr_equal(completer, queue_at(1));

    wg_hip_finish_packet(&test.a);
    assert_int_equal(head_of(0).signal, (uintptr_t)host);
    assert_int_equal(wg_aql_find_completer(test.aql, (uintptr_t)host, &completer), -ENOENT);
}

static void each_kind_of_barrier_waits_by_its_own_rule(void **state)
{
    int64_t *five = wg_hip_add_signal(5), *zero = wg_hip_add_signal(0);
    uint64_t *packet = (uint64_t *)wg_hip_barrier(&test.a, five, NULL);

    (void)state;
    packet[2] = (uintptr_t)zero;
    assert_int_equal(head_of(0).signal, (uintptr_t)five);
    packet[0] = 0x1505;
    assert_int_equal(head_of(0).signal, 0);

    packet[0] = 0x21500;
    packet[2] = 5;
    packet[3] = UINT64_MAX;
    for (uint64_t condition = 0; condition < 4; condition++) {
        packet[4] = condition;
        assert_int_equal(head_of(0).signal != 0, condition == 1 || condition == 2);
    }
}

static void an_invalid_header_is_read_under_each_model_of_the_chip(void **state)
{
    int64_t *done = wg_hip_add_signal(1);

    (void)state;
    wg_hip_dispatch(&test.a, test.wait, 1, done)[0] = 1;
    assert_int_equal(head_of(0).kernel, test.wait);
    assert_true(head_of(0).near);

    /* A barrier with nothing to wait for would have passed, had the kernel ended. */
    uint8_t *barrier = wg_hip_barrier(&test.a, NULL, NULL);
    wg_hip_dispatch(&test.a, test.fill, 1, NULL);
    assert_int_equal(head_of(0).kernel, test.wait);
    assert_false(head_of(0).near);

    barrier[0] = 1;
    assert_int_equal(head_of(0).kernel, test.wait);
    assert_int_equal(head_of(0).next_kernel, test.fill);
    assert_true(head_of(0).near);

    /* Its signal shows that the read index merely lags. */
    done[1] = 0;
    assert_int_equal(head_of(0).kernel, test.fill);
    assert_int_equal(head_of(0).packets, 2);
    assert_false(head_of(0).near);
}

static void a_slot_that_is_only_reserved_does_not_give_the_last_laps_name(void **state)
{
    (void)state;
    WG_HIP_WRITE_INDEX(test.b)++;
    assert_int_equal(head_of(1).kernel, 0);
    WG_HIP_WRITE_INDEX(test.b)--;

    for (uint32_t i = 0; i < test.a.packets; i++) {
        wg_hip_dispatch(&test.a, test.fill, 1, NULL);
        wg_hip_finish_packet(&test.a);
    }
    WG_HIP_WRITE_INDEX(test.a)++;
    assert_int_equal(head_of(0).kernel, 0);
    assert_true(head_of(0).unsettled);

    WG_HIP_WRITE_INDEX(test.a)--;
    wg_hip_dispatch(&test.a, test.wait, 1, NULL)[0] = 1;
    test.skipped_ns += WG_AQL_SETTLE_NS;
    assert_int_equal(head_of(0).kernel, test.wait);
}

static void packets_that_ended_after_the_update_are_refused(void **state)
{
    struct wg_aql_head head;

    (void)state;
    wg_hip_dispatch(&test.a, test.fill, 1, NULL);
    assert_int_equal(wg_aql_update(test.aql), 0);
    wg_hip_finish_packet(&test.a);
    assert_int_equal(wg_aql_read_head(test.aql, queue_at(0), &head), -EAGAIN);

    for (uint32_t i = 0; i < test.a.packets; i++)
        wg_hip_dispatch(&test.a, test.wait, 1, NULL);
    assert_int_equal(wg_aql_read_head(test.aql, queue_at(0), &head), -EAGAIN);
}

static void no_page_is_brought_in(void **state)
{
    void *untouched = wg_hip_map(PAGE);
    struct wg_aql_head head;

    (void)state;
    assert_int_equal(wg_aql_search(test.aql, NULL, 0), 0);

    wg_hip_barrier(&test.a, untouched, untouched)[0] = 1;
    assert_int_equal(head_of(0).signal, 0);
    test.object.memory[1] = (uintptr_t)untouched;
    assert_int_equal(naming_error(test.wait), -EFAULT);
    test.object.link[3] = (uintptr_t)untouched;
    assert_int_equal(naming_error(test.wait), -EFAULT);
    assert_false(is_resident(untouched));

    /* A ring in VRAM looks like this. The indexes are still known. */
    wg_hip_dispatch(&test.b, test.wait, 1, NULL);
    assert_int_equal(madvise(test.b.ring, PAGE, MADV_DONTNEED), 0);
    assert_int_equal(wg_aql_update(test.aql), 0);
    assert_int_equal(queue_at(1)->write_index, 1);
    assert_int_equal(wg_aql_read_head(test.aql, queue_at(1), &head), -EFAULT);
    assert_false(is_resident(test.b.ring));
}

static void names_outlast_the_runtimes_symbols(void **state)
{
    (void)state;
    assert_int_equal(madvise(test.runtime, 2 * PAGE, MADV_DONTNEED), 0);
    assert_string_equal(name_of(test.wait), WAIT);
}

static void a_code_object_at_the_addresses_of_an_old_one_gives_its_own_names(void **state)
{
    (void)state;
    assert_string_equal(name_of(test.fill), FILL);
    assert_string_equal(name_of(test.fill), FILL);
    wg_hip_replace(&test.object, (const char *[]){ symbols[0], "plain_pill.kd" }, 2);
    assert_string_equal(name_of(test.fill), "plain_pill");
}

static void names_beyond_the_limit_are_forgotten(void **state)
{
    (void)state;
    assert_string_equal(name_of(test.wait), WAIT);
    assert_string_equal(name_of(test.fill), FILL);

    /* Without the ELF header, only a known name can be given. */
    test.object.copy[0] = 0;
    wg_aql_limit_names(test.aql, 2);
    assert_string_equal(name_of(test.fill), FILL);
    wg_aql_limit_names(test.aql, 1);
    assert_int_equal(naming_error(test.fill), -EBADMSG);
}

static void only_a_kernels_own_address_in_a_proven_copy_has_a_name(void **state)
{
    (void)state;
    assert_int_equal(naming_error(test.wait + 8), -ENOENT);
    assert_int_equal(naming_error(test.object.bias - 64), -ENOENT);
    assert_int_equal(naming_error(test.object.bias + (1 << 30)), -ENOENT);
    assert_int_equal(naming_error(wg_hip_kernel(&test.object, 3)), -ENOENT);

    assert_string_equal(name_of(test.wait), WAIT);
    test.object.memory[0] += PAGE;
    assert_int_equal(naming_error(test.wait), -EBADMSG);
}

static void a_list_that_loops_or_never_ends_is_refused(void **state)
{
    struct wg_hip_object last = test.object;

    (void)state;
    for (int i = 0; i < 500; i++)
        last = wg_hip_load(&symbols[1], 1, 0);
    assert_string_equal(name_of(wg_hip_kernel(&last, 0)), FILL);

    last.link[3] = (uintptr_t)test.object.link;
    assert_int_equal(naming_error(test.wait), -EBADMSG);

    uint64_t *links = wg_hip_map(4 << 20);
    for (size_t i = 0; i < 100000; i++)
        links[4 * i + 3] = (uintptr_t)&links[4 * i + 4];
    last.link[3] = (uintptr_t)links;
    assert_int_equal(naming_error(test.wait), -E2BIG);

    test.step_ns = 10 * WG_MILLISECOND;
    assert_int_equal(naming_error(test.wait), -ETIME);
}

static void a_library_of_2_gb_costs_only_its_symbols(void **state)
{
    struct wg_hip_object large = wg_hip_load(&symbols[1], 1, UINT64_C(2) << 30);
    uint64_t *strings = (uint64_t *)(large.copy + 0x118);
    struct rusage before, after;

    (void)state;
    getrusage(RUSAGE_SELF, &before);
    assert_string_equal(name_of(wg_hip_kernel(&large, 0)), FILL);
    *strings = 1 << 30;
    assert_int_equal(naming_error(wg_hip_kernel(&large, 1)), -E2BIG);
    getrusage(RUSAGE_SELF, &after);
    assert_in_range(after.ru_maxrss - before.ru_maxrss, 0, 16 << 10);
}

static void forged_queues_are_not_believed(void **state)
{
    static const struct {
        size_t offset;
        uint64_t value;
    } forgeries[] = {
        { 0x00, 7 }, { 0x08, 0 },          { 0x08, 0x1001 },  { 0x18, 0 }, { 0x18, 63 },
        { 0x80, 1 }, { 0x38, UINT64_MAX }, { 0x38, 1 << 20 }, { 0x88, 0 },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(forgeries); i++) {
        uint64_t *word = &test.a.words[forgeries[i].offset / 8], true_value = *word;

        *word = forgeries[i].value;
        assert_int_equal(wg_aql_update(test.aql), -EBADMSG);
        assert_int_equal(queue_at(1)->error, 0);
        assert_int_equal(wg_aql_search(test.aql, NULL, 0), 0);
        assert_int_equal(wg_aql_count(test.aql, WG_HIP_GPU_ID), 1);
        *word = true_value;
        assert_int_equal(wg_aql_search(test.aql, NULL, 0), 0);
    }

    /* The doorbell signal of a copy does not point back at it. */
    memcpy(wg_hip_map(PAGE), test.a.words, PAGE);
    assert_int_equal(wg_aql_search(test.aql, NULL, 0), 0);
    assert_int_equal(wg_aql_count(test.aql, WG_HIP_GPU_ID), 2);

    for (size_t i = 0; i < WG_AQL_MOST_QUEUES; i++)
        wg_hip_add_queue(1);
    assert_int_equal(wg_aql_search(test.aql, NULL, 0), -E2BIG);
    assert_int_equal(wg_aql_count(test.aql, WG_HIP_GPU_ID), 0);
}

static void a_process_that_exits_gives_esrch(void **state)
{
    struct wg_aql *aql;
    int ends[2];
    char byte;

    (void)state;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        close(ends[1]);
        _exit(read(ends[0], &byte, 1) != 0);
    }

    assert_int_equal(wg_aql_open(&test.wrapper.io, child, WG_SECOND, &aql), 0);
    assert_int_equal(wg_aql_search(aql, NULL, 0), 0);
    assert_int_equal(wg_aql_count(aql, WG_HIP_GPU_ID), 2);
    close(ends[0]);
    close(ends[1]);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(wg_aql_update(aql), -ESRCH);
    assert_int_equal(wg_aql_search(aql, NULL, 0), -ESRCH);
    wg_aql_free(aql);
}

static void names_are_demangled_cleaned_and_cut(void **state)
{
    struct wg_aql_name name;
    char symbol[4000] = "_Z1f1AIiE";

    (void)state;
    wg_aql_demangle("_ZN4demo10all_reduceIfLi8EEEvPViPT_", &name);
    assert_string_equal(name.text, "demo::all_reduce<float, 8>(int volatile*, float*)");
    wg_aql_demangle("i", &name);
    assert_string_equal(name.text, "i");
    wg_aql_demangle("_Z7a\033[2J\n\xffv", &name);
    assert_string_equal(name.text, "a?[2J?\?()");

    wg_aql_demangle("_Z21ncclDevKernel_GenericP11ncclDevComm", &name);
    assert_true(name.collective);
    wg_aql_demangle("_Z4fillP17ncclDevKernelArgs", &name);
    assert_false(name.collective);

    /* Each argument holds the one before it twice, so the name has 2^35 parts. */
    for (const char *last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *last; last++)
        sprintf(symbol + strlen(symbol), "S_IS%c_S%c_E", *last, *last);
    wg_aql_demangle(symbol, &name);
    assert_string_equal(name.text, symbol);
    symbol[9 + 10 * 10] = '\0';
    wg_aql_demangle(symbol, &name);
    assert_memory_equal(name.text, "f(A<int>, A<A<int>, A<int> >, ", 30);
    assert_string_equal(name.text + WG_AQL_NAME_SIZE - 4, "...");
}

#define JOB_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(a_lone_kernel_is_named_with_its_workgroups),
        JOB_TEST(a_barrier_leads_to_the_queue_that_completes_its_signal),
        JOB_TEST(each_kind_of_barrier_waits_by_its_own_rule),
        JOB_TEST(an_invalid_header_is_read_under_each_model_of_the_chip),
        JOB_TEST(a_slot_that_is_only_reserved_does_not_give_the_last_laps_name),
        JOB_TEST(packets_that_ended_after_the_update_are_refused),
        JOB_TEST(no_page_is_brought_in),
        JOB_TEST(names_outlast_the_runtimes_symbols),
        JOB_TEST(a_code_object_at_the_addresses_of_an_old_one_gives_its_own_names),
        JOB_TEST(names_beyond_the_limit_are_forgotten),
        JOB_TEST(only_a_kernels_own_address_in_a_proven_copy_has_a_name),
        JOB_TEST(a_list_that_loops_or_never_ends_is_refused),
        JOB_TEST(a_library_of_2_gb_costs_only_its_symbols),
        JOB_TEST(forged_queues_are_not_believed),
        JOB_TEST(a_process_that_exits_gives_esrch),
        cmocka_unit_test(names_are_demangled_cleaned_and_cut),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
