/* The kernel's rings. The files under captures/ are from hardware; the rest is made up. */
#include "tests/support/solo.h"

#include <errno.h>
#include <string.h>

#include "collectors/task.h"
#include "hw/amdgpu/fences.h"
#include "wavegauge/text.h"

#define PCI "0000:05:00.0"
#define DEBUGFS "sys/kernel/debug/dri/0"
#define RING(index, name, signaled, emitted)                                                       \
    "--- ring " #index " (" name ") ---\nLast signaled fence          0x" signaled                 \
    "\nLast emitted                 0x" emitted "\n"

static void update(struct wg_fences *fences, const char *text, uint64_t seconds)
{
    assert_int_equal(wg_fences_update(fences, wg_span_of(text), seconds * WG_SECOND), 0);
}

static void test_every_captured_file_gives_its_values(void **state)
{
    static const struct {
        const char *file;
        struct wg_engine_jobs engines[WG_RING_ENGINE_COUNT];
    } captures[] = {
        { "gfx8-idle-first-ring", { [WG_RING_GFX] = { 1, 0, 1 } } },
        { "gfx8-stuck-first-ring", { [WG_RING_GFX] = { 1, 2, 2 } } },
        { "gfx8-recovered-first-ring", { [WG_RING_GFX] = { 1, 0, 0xca } } },
        { "mi300x-one-ring", { [WG_RING_DMA] = { 1, 0, 0x1cee4 } } },
        { "rx9060xt",
          {
              [WG_RING_GFX] = { 1, 0, 0x3bd74 },
              [WG_RING_COMPUTE] = { 4, 0, 8 },
              [WG_RING_DMA] = { 2, 0, 0x1b37 + 0x1585 },
              [WG_RING_VIDEO] = { 1, 0, 0xb },
              [WG_RING_JPEG] = { 1, 0, 2 },
              [WG_RING_CONTROL] = { 2, 0, 0x6 + 0x70 },
          } },
    };

    (void)state;
    for (size_t i = 0; i < WG_ARRAY_LEN(captures); i++) {
        WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
        struct wg_fences fences = { 0 };
        char path[WG_PATH_SIZE];

        wg_text_format(path, sizeof(path), "captures/debugfs/fence_info/%s.txt", captures[i].file);
        wg_reference_read(path, &text);
        update(&fences, text.data, 1);
        for (size_t engine = 0; engine < WG_RING_ENGINE_COUNT; engine++) {
            const struct wg_engine_jobs *expected = &captures[i].engines[engine];

            assert_int_equal(fences.engines[engine].rings, expected->rings);
            assert_int_equal(fences.engines[engine].in_flight, expected->in_flight);
            assert_int_equal(fences.engines[engine].completed, expected->completed);
        }
    }
}

static void test_counts_stay_right_across_a_wrap_and_a_restart(void **state)
{
    struct wg_fences fences = { 0 };
    const struct wg_engine_jobs *gfx = &fences.engines[WG_RING_GFX];

    (void)state;
    update(&fences, RING(0, "gfx", "fffffffe", "00000003"), 1);
    assert_int_equal(gfx->in_flight, 5);

    update(&fences, RING(0, "gfx", "00005000", "00005000"), 3);
    assert_int_equal(gfx->completed, 0x100005000);

    update(&fences, RING(0, "gfx", "00000007", "00000007"), 5);
    assert_int_equal(gfx->completed, 0x100005007);
}

static void test_an_impossible_backlog_is_unknown_for_that_engine_alone(void **state)
{
    struct wg_fences fences = { 0 };

    (void)state;
    update(&fences,
           RING(0, "sdma0", "00000009", "00000008") RING(1, "sdma1", "00000001", "00000002")
               RING(2, "novel", "00000001", "00000004"),
           1);
    assert_int_equal(fences.engines[WG_RING_DMA].in_flight, WG_UNKNOWN);
    assert_int_equal(fences.engines[WG_RING_OTHER].in_flight, 3);
}

static void test_a_file_cut_inside_a_ring_changes_nothing(void **state)
{
    static const char text[] = RING(0, "gfx", "00000110", "00000112");

    (void)state;
    for (size_t size = 0; size < strlen(text) - 1; size++) {
        struct wg_fences fences = { 0 };

        update(&fences, RING(0, "gfx", "00000100", "00000101"), 1);
        assert_int_equal(wg_fences_update(&fences, (struct wg_span){ text, size }, 2 * WG_SECOND),
                         size == 0 ? -ENODATA : -EBADMSG);
        assert_int_equal(fences.engines[WG_RING_GFX].completed, 0x100);
    }
}

static void test_a_ring_index_beyond_the_table_is_refused(void **state)
{
    struct wg_fences fences = { 0 };

    (void)state;
    assert_int_equal(
        wg_fences_update(&fences, wg_span_of(RING(256, "gfx", "00000001", "00000001")), 0),
        -EBADMSG);
}

static void test_the_collector_serves_only_what_it_could_read(void **state)
{
    struct wg_fixture *fixture = *state;
    struct wg_solo *solo = wg_solo_new(&wg_fences_task, fixture->io);
    struct wg_device *device = &wg_solo_add_gpu(solo, WG_VENDOR_AMD, PCI)->device;

    wg_text_copy(device->debugfs, sizeof(device->debugfs), DEBUGFS);
    wg_fixture_write(fixture, "sys/bus/pci/devices/" PCI "/power_dpm_state", "performance\n");
    wg_solo_run(solo);
    assert_int_equal(solo->cause, WG_CAUSE_NO_DEBUGFS);

    wg_fixture_write(fixture, DEBUGFS "/amdgpu_fence_info", RING(0, "gfx", "00000010", "00000013"));
    wg_solo_run(solo);
    assert_int_equal(solo->cause, WG_CAUSE_NONE);
    assert_int_equal(wg_solo_count(solo, WG_RECORD_READING), 2);
    assert_true(wg_solo_reading(solo, WG_READING_RING_JOBS_IN_FLIGHT, "gfx", NULL) == 3);
    assert_true(wg_solo_reading(solo, WG_READING_RING_JOBS_COMPLETED, "gfx", NULL) == 16);

    wg_fixture_write(fixture, DEBUGFS "/amdgpu_fence_info", "something else\n");
    wg_solo_run(solo);
    assert_int_equal(solo->cause, WG_CAUSE_MALFORMED);
    assert_non_null(strstr(solo->detail, "/" DEBUGFS "/amdgpu_fence_info"));
    assert_int_equal(wg_solo_count(solo, WG_RECORD_READING), 0);
    wg_solo_free(solo);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_captured_file_gives_its_values),
        cmocka_unit_test(test_counts_stay_right_across_a_wrap_and_a_restart),
        cmocka_unit_test(test_an_impossible_backlog_is_unknown_for_that_engine_alone),
        cmocka_unit_test(test_a_file_cut_inside_a_ring_changes_nothing),
        cmocka_unit_test(test_a_ring_index_beyond_the_table_is_refused),
        WG_FIXTURE_TEST(test_the_collector_serves_only_what_it_could_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
