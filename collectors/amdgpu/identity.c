/* Reads the labels of a GPU, its firmware versions, and how many partitions it should have. */
#include <string.h>

#include "collectors/admit.h"
#include "collectors/amdgpu/device.h"
#include "hw/amdgpu/board.h"
#include "hw/amdgpu/metrics.h"
#include "wavegauge/text.h"

struct identity {
    struct wg_board board;
    struct wg_backoff names;
    struct wg_backoff unique_id;
    struct wg_backoff no_modes;
    struct wg_attribute table;
    unsigned xccs;
};

/* The firmware reports one clock for each XCC. KFD's nodes cannot give the count, because they are
 * compared with it, and the discovery table lists harvested XCCs too. */
static unsigned count_xccs(struct wg_context *context, struct wg_attribute *attribute)
{
    struct wg_poll poll = wg_device_begin(context);
    struct wg_file_content content;
    struct wg_metrics table;
    unsigned count = 0;

    if (wg_admit_quietly(context, WG_SOURCE_SENSORS) != WG_CAUSE_NONE)
        return 0;

    int r = wg_attribute_read(attribute, &poll, context->gpu->device.directory, "gpu_metrics",
                              WG_CONTENT_BINARY, &content);
    wg_file_close(context->io, &attribute->file);
    if (r < 0 || wg_metrics_open(WG_METRICS_GPU, content.text, &table) < 0)
        return 0;

    for (size_t i = 0; i < wg_metrics_count(&table, WG_FIELD_CURRENT_GFXCLK); i++)
        count += wg_metrics_get(&table, WG_FIELD_CURRENT_GFXCLK, i) != WG_UNKNOWN;
    return count;
}

/* A refusal costs only these labels, and the last ones stand: a reset does not change them. */
static void read_guarded_labels(struct wg_context *context, struct identity *identity,
                                struct wg_poll *poll)
{
    struct wg_board *board = &identity->board;
    const char *directory = context->gpu->device.directory;
    bool wants_id =
        !board->identity.unique_id[0] && wg_backoff_is_due(&identity->unique_id, poll->now_ns);
    bool wants_modes = wg_backoff_is_due(&identity->no_modes, poll->now_ns);

    if (!(wants_id || wants_modes) ||
        wg_admit_quietly(context, WG_SOURCE_PARTITION_MODE) != WG_CAUSE_NONE)
        return;

    if (wants_id) {
        wg_board_read_unique_id(board, poll, directory);
        if (poll->failure.error == 0)
            wg_backoff_extend(&identity->unique_id, poll->now_ns);
    }
    if (wants_modes && !wg_board_read_modes(board, poll, directory) && poll->failure.error == 0)
        wg_backoff_extend(&identity->no_modes, poll->now_ns);

    if (identity->xccs == 0 && strcmp(board->identity.compute_partition, "CPX") == 0)
        identity->xccs = count_xccs(context, &identity->table);
}

static void add_records(struct wg_run *run, const struct identity *identity)
{
    const struct wg_board *board = &identity->board;
    unsigned expected = wg_partitions_of_mode(board->identity.compute_partition, identity->xccs);

    wg_run_add(run, WG_RECORD_IDENTITY, &board->identity);
    if (expected > 0)
        wg_run_add_reading(run, WG_READING_PARTITIONS_EXPECTED, expected, NULL, NULL);
    if (board->part_number[0])
        wg_run_add_reading(run, WG_READING_BOARD_INFO, 1, board->part_number, NULL);
    if (board->xgmi_hive[0])
        wg_run_add_reading(run, WG_READING_XGMI_INFO, 1, board->xgmi_hive, board->xgmi_position);

    for (size_t i = 0; i < WG_FIRMWARE_COUNT; i++) {
        char version[sizeof("0x00000000")];

        /* Older kernels list firmware that the chip does not have as version 0. */
        if (board->firmware[i] == 0)
            continue;
        wg_text_format(version, sizeof(version), "0x%08x", board->firmware[i]);
        wg_run_add_reading(run, WG_READING_FIRMWARE_INFO, 1, wg_firmware_component(i), version);
    }
}

static void collect(struct wg_context *context, void *state)
{
    struct identity *identity = state;

    if (!wg_admit(context, WG_SOURCE_DRIVER_MEMORY))
        return;

    struct wg_poll poll = wg_device_begin(context);
    if (wg_backoff_is_due(&identity->names, poll.now_ns)) {
        wg_board_read(&identity->board, &poll, &context->gpu->device);
        if (poll.failure.error == 0)
            wg_backoff_extend(&identity->names, poll.now_ns);
    }
    read_guarded_labels(context, identity, &poll);

    add_records(&context->run, identity);
    wg_device_end(context, &poll);
}

const struct wg_task wg_identity_task = {
    .collector = WG_COLLECTOR_IDENTITY,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SLOW,
    .state_size = sizeof(struct identity),
    .collect = collect,
};
