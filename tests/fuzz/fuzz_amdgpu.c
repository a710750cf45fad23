/* What amdgpu says of a device: binary tables, sensor and RAS files, and names. */
#include <math.h>
#include <string.h>

#include "collectors/amdgpu/table_readings.h"
#include "hw/amdgpu/board.h"
#include "hw/amdgpu/metrics_layouts.h"
#include "hw/amdgpu/ras.h"
#include "hw/amdgpu/sensor_files.h"
#include "hw/io/live/live.h"
#include "tests/fuzz/fuzz.h"

static void require_possible(const struct wg_gauges *gauges)
{
    for (enum wg_gauge gauge = 0; gauge < WG_GAUGE_COUNT; gauge++) {
        double value = gauges->values[gauge];

        WG_FUZZ_REQUIRE(isnan(value) || wg_gauge_checked(gauge, value) == value);
    }
}

static void run_table(enum wg_metrics_file file, struct wg_span input)
{
    static const struct wg_view_gpu gpu = {
        .device.partitions = { { .xccs = 4 }, { .xccs = 4, .partition = 1 } },
        .device.partition_count = 2,
    };
    static struct wg_context context = { .gpu = &gpu };
    struct wg_table_sample sample = { .quirks = input.size, .owns_replays = true };
    struct wg_table_history history = { 0 };
    struct wg_gauges gauges;
    char refusal[96];

    int error = wg_metrics_open(file, input, &sample.table);
    if (error < 0) {
        wg_metrics_describe_refusal(input, error, refusal, sizeof(refusal));
        return;
    }

    wg_gauges_from_table(&sample.table, sample.quirks, &gauges);
    require_possible(&gauges);

    context.io = wg_fuzz_io(wg_span_of(""));
    wg_run_begin(&context.run, &(struct wg_run_header){ 0 });
    wg_table_add_readings(&context, &history, &sample, &gauges);
    wg_table_add_xccs(&context, &history, &sample, input.size % WG_MAX_XCCS);
    wg_io_free(context.io);
}

static void run_gpu_metrics(struct wg_span input)
{
    run_table(WG_METRICS_GPU, input);
}

static void run_xcp_metrics(struct wg_span input)
{
    run_table(WG_METRICS_XCP, input);
}

/* One record of two 16-bit values for each attribute that the decoder knows. */
static uint16_t describe_attributes(char *table)
{
    uint32_t count = 0;
    uint16_t size = 8;

    for (uint64_t id = 0; id < 64; id++) {
        for (uint64_t unit = 0; unit < 16; unit++) {
            uint64_t descriptor = unit << 24 | 2 << 20 | id << 10 | 2;

            if (wg_layout_attribute(id, unit) == WG_FIELD_NONE)
                continue;
            memcpy(table + size, &descriptor, sizeof(descriptor));
            size += sizeof(descriptor) + 2 * sizeof(uint16_t);
            count++;
        }
    }
    memcpy(table + 4, &count, sizeof(count));
    return size;
}

static void seed_tables(enum wg_metrics_file file)
{
    for (uint8_t version = 0; version < 64; version++) {
        const struct wg_layout *layout = wg_layout_find(file, version / 16, version % 16);
        char table[4096] = { 0 };

        if (!layout)
            continue;
        for (size_t i = 0; i < sizeof(table); i += 2)
            table[i] = 1;

        uint16_t size = layout->fields ? layout->size : describe_attributes(table);
        memcpy(table, &size, sizeof(size));
        table[2] = (char)layout->format;
        table[3] = (char)layout->content;
        wg_fuzz_add_seed((struct wg_span){ table, size });
    }
}

static void seed_gpu_metrics(void)
{
    seed_tables(WG_METRICS_GPU);
}

static void seed_xcp_metrics(void)
{
    seed_tables(WG_METRICS_XCP);
}

static void run_counter(struct wg_span input)
{
    static const struct wg_counter_kind kind = { 1, 1000, .wraps = true };
    struct wg_counter counter = { 0 };
    double last = 0;

    for (size_t i = 0; i < input.size / sizeof(uint64_t); i++) {
        uint64_t raw;

        memcpy(&raw, input.data + i * sizeof(raw), sizeof(raw));
        double total = wg_counter_advance(&counter, &kind, raw, i * WG_SECOND, raw % 7 == 0);
        if (isnan(total))
            continue;
        WG_FUZZ_REQUIRE(total >= last && total <= 3000.0 * (double)i);
        last = total;
    }
}

static void run_sensor_files(struct wg_span input)
{
    struct wg_poll poll = { .io = wg_fuzz_io(input), .now_ns = WG_SECOND };
    struct wg_sensor_files files = { 0 };
    struct wg_gauges gauges;

    wg_gauges_from_table(&(struct wg_metrics){ 0 }, 0, &gauges);
    wg_sensor_files_fill(&files, &poll, "gpu", WG_SECOND, &gauges);
    wg_sensor_files_release(poll.io, &files);
    wg_io_free(poll.io);
    require_possible(&gauges);
}

static void run_clock_levels(struct wg_span input)
{
    struct wg_dpm_levels levels;

    if (wg_parse_dpm_levels(input, &levels) == 0)
        WG_FUZZ_REQUIRE(levels.current == WG_UNKNOWN || levels.current <= levels.highest);
}

static void run_link_speed(struct wg_span input)
{
    uint64_t tenths;

    (void)wg_parse_link_speed(input, &tenths);
}

static void run_ras(struct wg_span input)
{
    uint64_t severities[WG_RAS_SEVERITY_COUNT];
    uint64_t pages[WG_BAD_PAGE_STATE_COUNT];
    uint64_t events[WG_RAS_EVENT_COUNT];

    (void)wg_ras_parse_counts(input, severities);
    (void)wg_ras_parse_bad_pages(input, pages);
    (void)wg_ras_parse_events(input, events);
    (void)wg_aer_parse_total(input, events);
}

static void run_board(struct wg_span input)
{
    struct wg_poll poll = { .io = wg_fuzz_io(input) };
    struct wg_board board = { 0 };

    wg_board_read(&board, &poll, &(struct wg_device){ .gfx_target = input.size });
    wg_board_read_unique_id(&board, &poll, "gpu");
    wg_board_read_modes(&board, &poll, "gpu");
    wg_io_free(poll.io);
    WG_FUZZ_REQUIRE(wg_partitions_of_mode(board.identity.compute_partition, 8) <= 8);
}

static void run_ids(struct wg_span input)
{
    char name[24];

    if (wg_amdgpu_ids_find(input, 0x73bf, 0xc0, name, sizeof(name)) == 0)
        WG_FUZZ_REQUIRE(strlen(name) < sizeof(name));
}

/* clang-format off */
static const char sensor_files[] =
    WG_FUZZ_FILE("hwmon", "hwmon3\n")
    WG_FUZZ_FILE("_percent", "42\n")
    WG_FUZZ_FILE("_input", "45000\n")
    WG_FUZZ_FILE("_crit", "-5000\n")
    WG_FUZZ_FILE("power1_average!5", "")
    WG_FUZZ_FILE("clk", "0: 500Mhz *\n")
    WG_FUZZ_FILE("_width", "16\n")
    WG_FUZZ_FILE("_speed", "8.0 GT/s PCIe\n");

static const char board_files[] =
    WG_FUZZ_FILE("product_name", "A board\n")
    WG_FUZZ_FILE("_version", "0x00000012\n")
    WG_FUZZ_FILE("_id", "1234\n")
    WG_FUZZ_FILE("compute_partition", "CPX\n")
    WG_FUZZ_FILE("memory_partition", "UNKNOWN\n");
/* clang-format on */

const struct wg_fuzz_parser wg_fuzz_parsers[] = {
    { "gpu_metrics", run_gpu_metrics, .make_seeds = seed_gpu_metrics },
    { "xcp_metrics", run_xcp_metrics, .make_seeds = seed_xcp_metrics },
    { "counter", run_counter, { "0123456701234568" } },
    { "sensor_files", run_sensor_files, { sensor_files } },
    { "clock_levels", run_clock_levels, { "S: 95Mhz *\n0: 500Mhz\n1: 2100Mhz \n" } },
    { "link_speed", run_link_speed, { "16.0 GT/s PCIe", "Unknown" } },
    { "ras",
      run_ras,
      { "ue: 1\nce: 20\nde: 3\n", "Query currently inaccessible\n", "TOTAL_ERR_COR 7\n",
        "0x00000010 : 0x00001000 : R\n0x00000011 : 0x00001000 : P\n",
        ("current seqno: 4\nFatal Error: count:1, last_seqno:4\nPoison Creation: count:0, "
         "last_seqno:0\n") } },
    { "board", run_board, { board_files } },
    { "amdgpu_ids", run_ids, { "# A list\n1.0.0\n73BF,\tC0,\tA card with rather a long name\n" } },
    { NULL },
};
