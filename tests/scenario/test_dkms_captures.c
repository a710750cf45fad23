/* Captures of AMD's own driver on pretend hardware, each served for a minute of virtual time and
 * held to what its clients said that they had done. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "daemon/export/exposition.h"
#include "daemon/receiver/receiver.h"
#include "daemon/sampler/sampler.h"
#include "hw/io/capture/capture.h"
#include "tests/support/fixture.h"
#include "tests/support/scrape.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

#define START_NS (1000 * WG_SECOND)
#define WAVES_PER_UNIT 32

/* What the driver allocates for a process beside what that asked for. */
#define MOST_OVERHEAD_BYTES (1 << 20)

struct capture {
    const char *name;
    bool lacks_rls;   /* the release would not read it, so the raw file is laid over the capture */
    bool lacks_slots; /* the release failed to read them */
    bool lacks_waves;
    unsigned evicted_pid;
    struct {
        unsigned pid, pasid;
    } pasids[3];
};

struct client {
    unsigned pid, gpu_id, aql, pm4, sdma, xgmi, vram_bytes, waves, backlog, sdma_us;
};

struct virtual_time {
    struct wg_io_wrapper wrapper;
    uint64_t now_ns;
};

static uint64_t virtual_clock_ns(struct wg_io *io, enum wg_io_clock clock)
{
    return clock == WG_CLOCK_THREAD_CPU ? 0 : ((struct virtual_time *)io)->now_ns;
}

static unsigned field(struct wg_span line, const char *key)
{
    uint64_t value = 0;

    assert_true(wg_span_skip_past(&line, key));
    assert_int_equal(wg_span_take_u64(&line, &value), 0);
    return (unsigned)value;
}

static struct client parse_client(struct wg_span line)
{
    return (struct client){
        field(line, "pid="),         field(line, " gpu_id="), field(line, " aql="),
        field(line, " pm4="),        field(line, " sdma="),   field(line, " xgmi="),
        field(line, " vram_bytes="), field(line, " waves="),  field(line, " backlog="),
        field(line, " sdma_us="),
    };
}

/* NAN for both ends demands that there is no such series. */
static void expect(const struct wg_scrape *scrape, const char *selector, unsigned pid, double low,
                   double high)
{
    double value = wg_scrape_value(scrape, "%s pid=%u", selector, pid);

    if (isnan(low) ? !isnan(value) : !(value >= low && value <= high))
        fail_msg("%s of %u is %.12g, not between %.12g and %.12g", selector, pid, value, low, high);
}

static void check_client(const struct wg_scrape *scrape, const struct capture *capture,
                         struct client client, unsigned second)
{
    const struct wg_series *info = wg_scrape_find(scrape, "process_info pid=%u", client.pid);
    bool evicted = client.pid == capture->evicted_pid;
    double running = evicted ? 0 : client.aql;
    double waves = capture->lacks_waves ? NAN : running * client.waves;
    double backlog = capture->lacks_slots || evicted ? NAN : running * client.backlog;
    double sdma_seconds = (client.sdma + client.xgmi) * (client.sdma_us / 1e6);

    assert_non_null(info);
    assert_non_null(wg_scrape_find(scrape, "partition_info gpu=%s gpu_partition=%s gpu_id=%u",
                                   wg_series_label(info, "gpu"),
                                   wg_series_label(info, "gpu_partition"), client.gpu_id));
    expect(scrape, "process_queues type=compute", client.pid, client.aql + client.pm4,
           client.aql + client.pm4);
    expect(scrape, "process_queues type=sdma", client.pid, client.sdma, client.sdma);
    expect(scrape, "process_vram_bytes", client.pid, client.vram_bytes,
           client.vram_bytes + MOST_OVERHEAD_BYTES);
    expect(scrape, "process_evicted", client.pid, evicted, evicted);
    expect(scrape, "process_backlog_packets", client.pid, backlog, backlog);

    /* The driver rounds the waves of each of up to eight XCCs. */
    expect(scrape, "process_waves_in_flight", client.pid, waves,
           waves == 0 ? 0 : waves + 8 * WAVES_PER_UNIT);

    /* A time of 0 beside an SDMA queue cannot be told from a driver that does not count. */
    if (sdma_seconds > 0)
        expect(scrape, "process_sdma_seconds_total", client.pid, sdma_seconds, sdma_seconds);
    else if (client.sdma + client.xgmi > 0)
        expect(scrape, "process_sdma_seconds_total", client.pid, NAN, NAN);
    else
        assert_int_equal(wg_scrape_count(scrape, "process_sdma_seconds_total pid=%u", client.pid),
                         0);

    /* Nothing in a capture moves, so whatever has a backlog is stalled. */
    if (second == 60 && backlog > 0)
        expect(scrape, "process_no_progress_seconds", client.pid, 29, 60);
}

static void check_scrape(const struct wg_scrape *scrape, const struct capture *capture,
                         struct wg_span clients, unsigned second)
{
    size_t count = 0;

    for (struct wg_span line; wg_span_next_line(&clients, &line); count++)
        check_client(scrape, capture, parse_client(line), second);
    assert_int_equal(wg_scrape_count(scrape, "process_info"), count);

    for (size_t i = 0; i < count; i++)
        assert_non_null(wg_scrape_find(scrape, "process_info pid=%u pasid=%u",
                                       capture->pasids[i].pid, capture->pasids[i].pasid));

    assert_int_equal(wg_scrape_sum(scrape, "collector_up"),
                     wg_scrape_count(scrape, "collector_up"));
    assert_int_equal(wg_scrape_sum(scrape, "oversubscribed_exact"),
                     wg_scrape_count(scrape, "partition_info"));
    assert_int_equal(wg_scrape_sum(scrape, "oversubscribed"), 0);

    /* The pretend GPUs are in no hive, so they have no link that could be down. */
    assert_int_equal(wg_scrape_count(scrape, "gpu_xgmi_link_up"), 0);
}

static struct wg_io *open_capture(struct wg_fixture *fixture, const struct capture *capture)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer rls = { 0 };
    struct wg_problem problem;
    struct wg_io *io = NULL;
    char root[WG_PATH_SIZE];

    if (capture->lacks_rls) {
        assert_int_equal(wg_read_all(fixture->io, ".", "rls", 1 << 20, &rls), 0);
        wg_fixture_write_bytes(fixture, "capture/sys/kernel/debug/kfd/rls", rls.data, rls.size);
    }
    wg_text_format(root, sizeof(root), "%s/capture", fixture->root);
    assert_int_equal(wg_io_live_new(root, &io), 0);
    if (wg_replay_attach(&io, root, &problem) < 0)
        fail_msg("%s", problem.text);
    return io;
}

static void serve_for_a_minute(struct wg_fixture *fixture, const struct capture *capture)
{
    char archive[PATH_MAX];

    wg_text_format(archive, sizeof(archive), WG_SOURCE_DIR "/tests/captures/dkms/%s.tar.gz",
                   capture->name);
    wg_fixture_unpack_archive(fixture, archive);

    WG_CLEANUP(wg_buffer_free) struct wg_buffer clients = { 0 };
    WG_CLEANUP(wg_scrape_free) struct wg_scrape scrape = { 0 };
    const struct wg_config config = wg_config_default();
    struct virtual_time time = { .now_ns = START_NS };
    struct wg_io *replay = open_capture(fixture, capture), *io = &time.wrapper.io;
    struct wg_rings *rings = NULL;
    struct wg_sampler *sampler = NULL;
    struct wg_receiver *receiver = NULL;

    assert_int_equal(wg_read_all(fixture->io, ".", "clients", 1 << 20, &clients), 0);
    wg_io_wrapper_init(&time.wrapper, replay);
    time.wrapper.ops.clock_ns = virtual_clock_ns;
    assert_int_equal(wg_rings_new(&rings), 0);
    assert_int_equal(wg_sampler_new(io, &config, rings, &sampler), 0);
    assert_int_equal(wg_receiver_new(io, &config, rings, &receiver), 0);

    for (unsigned second = 1; second <= 60; second++) {
        uint64_t until_ns = START_NS + second * WG_SECOND;

        for (uint64_t due_ns; (due_ns = wg_sampler_step(sampler)) <= until_ns;)
            time.now_ns = WG_MAX(time.now_ns, due_ns);
        time.now_ns = until_ns;

        const struct wg_output *output = wg_receiver_poll(receiver);
        if (second % 3 != 0)
            continue;
        wg_buffer_clear(&scrape.text);
        assert_int_equal(wg_exposition_write(output, WG_EXPOSITION_TEXT, &scrape.text), 0);
        wg_scrape_parse(&scrape);
        check_scrape(&scrape, capture, wg_buffer_span(&clients), second);
    }

    wg_receiver_free(receiver);
    wg_sampler_free(sampler);
    wg_rings_free(rings);
    wg_io_free(replay);
}

#define CAPTURE(test, ...)                                                                         \
    static void test(void **state)                                                                 \
    {                                                                                              \
        serve_for_a_minute(*state, &(struct capture){ __VA_ARGS__ });                              \
    }

/* Each PASID is the one in the fdinfo of the descriptor that the client gave to KFD. Two captures
 * lack that file, and there it is the only one in the partition's runlist. */
CAPTURE(test_one_of_three_jobs_is_evicted, "one-evicted", .evicted_pid = 457,
        .pasids = { { 457, 32771 }, { 463, 32774 }, { 469, 32777 } })
CAPTURE(test_a_job_is_confined_to_one_gpu, "confined", .lacks_rls = true,
        .pasids = { { 323, 32771 } })
CAPTURE(test_jobs_on_two_partitions, "cpx", .pasids = { { 655, 32770 }, { 661, 32779 } })
CAPTURE(test_the_driver_of_rocm_6_0, "6.3.6-cpx", .lacks_waves = true,
        .pasids = { { 600, 32768 }, { 606, 32769 } })
CAPTURE(test_a_gpu_with_seven_partitions, "63-partitions",
        .pasids = { { 796, 32776 }, { 802, 32777 } })
CAPTURE(test_lockdown, "locked-down", .lacks_slots = true, .pasids = { { 447, 32769 } })

int main(void)
{
    const struct CMUnitTest tests[] = {
        WG_FIXTURE_TEST(test_one_of_three_jobs_is_evicted),
        WG_FIXTURE_TEST(test_a_job_is_confined_to_one_gpu),
        WG_FIXTURE_TEST(test_jobs_on_two_partitions),
        WG_FIXTURE_TEST(test_the_driver_of_rocm_6_0),
        WG_FIXTURE_TEST(test_a_gpu_with_seven_partitions),
        WG_FIXTURE_TEST(test_lockdown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
