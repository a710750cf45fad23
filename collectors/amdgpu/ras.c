/* Error counts: ECC by block, retired pages, fatal and poison events, and PCIe errors. */
#include "hw/amdgpu/ras.h"

#include <errno.h>

#include "collectors/admit.h"
#include "collectors/amdgpu/device.h"
#include "hw/amdgpu/chip.h"
#include "wavegauge/text.h"

/* This is about 150,000 pages, far more than make the driver refuse a GPU. */
#define BAD_PAGES_LIMIT (4 << 20)

static const char *const blocks[] = {
    "umc",  "sdma", "gfx",  "mmhub", "athub",   "pcie_bif", "hdp",      "xgmi_wafl",
    "df",   "smn",  "sem",  "mp0",   "mp1",     "fuse",     "mca",      "vcn",
    "jpeg", "ih",   "mpio", "mmsch", "mca_mp0", "mca_mp1",  "mca_mpio", "mca_iohc",
};

static const char *const severities[WG_RAS_SEVERITY_COUNT] = {
    [WG_RAS_CORRECTABLE] = "correctable",
    [WG_RAS_UNCORRECTABLE] = "uncorrectable",
    [WG_RAS_DEFERRED] = "deferred",
};

static const char *const page_states[WG_BAD_PAGE_STATE_COUNT] = {
    [WG_BAD_PAGE_RESERVED] = "reserved",
    [WG_BAD_PAGE_PENDING] = "pending",
    [WG_BAD_PAGE_FAILED] = "failed",
};

static const char *const event_kinds[WG_RAS_EVENT_COUNT] = {
    [WG_RAS_FATAL_ERROR] = "fatal",
    [WG_RAS_POISON_CREATION] = "poison_creation",
    [WG_RAS_POISON_CONSUMPTION] = "poison_consumption",
};

static const struct {
    const char *name;
    const char *kind;
} aer_files[] = {
    { "aer_dev_correctable", "aer_correctable" },
    { "aer_dev_nonfatal", "aer_nonfatal" },
    { "aer_dev_fatal", "aer_fatal" },
};

struct ras {
    struct wg_backoff no_directory;
    bool had_directory;
    struct wg_attribute replays, events, counts[WG_ARRAY_LEN(blocks)], aer[WG_ARRAY_LEN(aer_files)];
};

/* Says which of the known files exist. No other file is ever opened. */
struct listing {
    bool err_count[WG_ARRAY_LEN(blocks)];
    bool aca[WG_ARRAY_LEN(blocks)];
    bool bad_pages;
    bool events;
};

static int visit(void *context, const struct wg_io_entry *entry)
{
    struct listing *listing = context;
    struct wg_span name = wg_span_of(entry->name);

    listing->bad_pages |= wg_span_equals(name, "gpu_vram_bad_pages");
    listing->events |= wg_span_equals(name, "event_state");

    bool is_aca = wg_span_skip(&name, "aca_");
    for (size_t i = 0; i < WG_ARRAY_LEN(blocks); i++) {
        struct wg_span rest = name;

        if (wg_span_skip(&rest, blocks[i]) && wg_span_equals(rest, is_aca ? "" : "_err_count"))
            (is_aca ? listing->aca : listing->err_count)[i] = true;
    }
    return 0;
}

static void collect_block(struct wg_context *context, struct wg_poll *poll,
                          struct wg_attribute *attribute, const char *block, bool is_aca)
{
    const char *directory = context->gpu->device.directory;
    uint64_t counts[WG_RAS_SEVERITY_COUNT];
    struct wg_file_content content;
    char name[32];

    wg_text_format(name, sizeof(name), is_aca ? "ras/aca_%s" : "ras/%s_err_count", block);
    if (wg_attribute_read(attribute, poll, directory, name, WG_CONTENT_RARE_TEXT, &content) < 0)
        return;

    int error = wg_ras_parse_counts(content.text, counts);
    if (error == -EBUSY) {
        wg_run_explain(&context->run, WG_CAUSE_RESETTING, "/%s/%s: the driver cannot ask the GPU",
                       directory, name);
        return;
    }
    if (error < 0) {
        wg_poll_fail(poll, error, directory, name);
        return;
    }
    for (size_t i = 0; i < WG_RAS_SEVERITY_COUNT; i++)
        wg_device_add_errors(context, WG_READING_ECC_ERRORS, counts[i], block, severities[i]);
}

static void collect_bad_pages(struct wg_context *context, struct wg_poll *poll)
{
    static const char name[] = "ras/gpu_vram_bad_pages";
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    const char *directory = context->gpu->device.directory;
    uint64_t counts[WG_BAD_PAGE_STATE_COUNT];

    int error = wg_read_all(context->io, directory, name, BAD_PAGES_LIMIT, &text);
    if (error == 0)
        error = wg_ras_parse_bad_pages(wg_buffer_span(&text), counts);
    if (error != 0) {
        wg_poll_fail(poll, error, directory, name);
        return;
    }
    for (size_t i = 0; i < WG_BAD_PAGE_STATE_COUNT; i++)
        wg_device_add_count(context, WG_READING_BAD_PAGES, counts[i], page_states[i], NULL);
}

static void collect_events(struct wg_context *context, struct wg_poll *poll,
                           struct wg_attribute *attribute)
{
    static const char name[] = "ras/event_state";
    const char *directory = context->gpu->device.directory;
    uint64_t counts[WG_RAS_EVENT_COUNT];
    struct wg_file_content content;

    if (wg_attribute_read(attribute, poll, directory, name, WG_CONTENT_RARE_TEXT, &content) < 0)
        return;

    if (wg_ras_parse_events(content.text, counts) < 0) {
        wg_poll_fail(poll, -EBADMSG, directory, name);
        return;
    }
    for (size_t i = 0; i < WG_RAS_EVENT_COUNT; i++)
        wg_device_add_errors(context, WG_READING_RAS_EVENTS, counts[i], event_kinds[i], NULL);
}

static void collect_directory(struct wg_context *context, struct wg_poll *poll, struct ras *ras)
{
    const char *directory = context->gpu->device.directory;
    struct listing listing = { 0 };

    if (!wg_backoff_is_due(&ras->no_directory, poll->now_ns))
        return;

    int error = wg_list(context->io, directory, "ras", visit, &listing);
    ras->had_directory |= error == 0;
    if (error == -ENOENT && !ras->had_directory)
        wg_backoff_extend(&ras->no_directory, poll->now_ns);
    else if (error < 0)
        wg_poll_fail(poll, error, directory, "ras");

    /* These two are read first, because they still answer after a fatal error. */
    if (listing.bad_pages)
        collect_bad_pages(context, poll);
    if (listing.events || ras->events.offered)
        collect_events(context, poll, &ras->events);

    for (size_t i = 0; i < WG_ARRAY_LEN(blocks); i++) {
        /* A file that has gone is read too, so that the run says why its counters are absent. */
        if (listing.aca[i] || listing.err_count[i] || ras->counts[i].offered)
            collect_block(context, poll, &ras->counts[i], blocks[i], listing.aca[i]);
    }
}

static void collect_replays(struct wg_context *context, struct wg_poll *poll,
                            struct wg_attribute *attribute)
{
    const struct wg_device *device = &context->gpu->device;
    unsigned quirks = wg_chip_quirks(wg_chip_target(device));
    struct wg_file_content content;
    uint64_t count;

    if (quirks & WG_QUIRK_REPLAYS_IN_TABLE)
        return;

    if (wg_attribute_read(attribute, poll, device->directory, WG_REPLAY_FILE, WG_CONTENT_RARE_TEXT,
                          &content) < 0)
        return;

    if (wg_parse_u64(content.text, &count) < 0)
        wg_poll_fail(poll, -EBADMSG, device->directory, WG_REPLAY_FILE);
    else if (count > 0 || !(quirks & WG_QUIRK_IDLE_REPLAY_COUNT))
        wg_device_add_errors(context, WG_READING_PCIE_ERRORS, count, "replay", NULL);
}

/* The PCI core counts these, and only where the firmware leaves AER to the kernel. */
static void collect_aer(struct wg_context *context, struct wg_poll *poll, struct ras *ras)
{
    const char *directory = context->gpu->device.directory;
    struct wg_file_content content;
    uint64_t count;

    for (size_t i = 0; i < WG_ARRAY_LEN(aer_files); i++) {
        if (wg_attribute_read(&ras->aer[i], poll, directory, aer_files[i].name,
                              WG_CONTENT_RARE_TEXT, &content) < 0)
            continue;
        if (wg_aer_parse_total(content.text, &count) < 0)
            wg_poll_fail(poll, -EBADMSG, directory, aer_files[i].name);
        else
            wg_device_add_errors(context, WG_READING_PCIE_ERRORS, count, aer_files[i].kind, NULL);
    }
}

static void collect(struct wg_context *context, void *state)
{
    struct ras *ras = state;

    if (!wg_admit(context, WG_SOURCE_UNGUARDED))
        return;

    struct wg_poll poll = wg_device_begin(context);
    collect_replays(context, &poll, &ras->replays);
    collect_aer(context, &poll, ras);
    collect_directory(context, &poll, ras);
    if (wg_confirm_steady(context))
        wg_device_end(context, &poll);
}

const struct wg_task wg_ras_task = {
    .collector = WG_COLLECTOR_RAS,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SLOW,
    .state_size = sizeof(struct ras),
    .collect = collect,
};
