/* The command `gaudi-memory`: lists a Gaudi's allocations and mappings, once. */
#include <errno.h>
#include <inttypes.h>

#include "cli/commands.h"
#include "hw/gaudi/memory.h"
#include "wavegauge/log.h"
#include "wavegauge/status.h"
#include "wavegauge/text.h"

static const char *const titles[WG_GAUDI_REGION_KINDS] = {
    [WG_GAUDI_ALLOCATION] = "Allocations",
    [WG_GAUDI_DEVICE_MAPPING] = "Mappings of device memory",
    [WG_GAUDI_HOST_MAPPING] = "Mappings of host memory",
    [WG_GAUDI_BLOCK_MAPPING] = "Mapped hardware blocks",
};

static void add_region(const struct wg_gaudi_region *region, struct wg_buffer *text)
{
    wg_buffer_printf(text, "  context %" PRIu64 "  %12" PRIu64 " bytes", region->context,
                     region->bytes);
    if (region->kind == WG_GAUDI_ALLOCATION)
        wg_buffer_printf(text, "  in pages of %" PRIu64, region->page_bytes);
    else
        wg_buffer_printf(text, "  at 0x%" PRIx64, region->address);
    if (region->kind != WG_GAUDI_HOST_MAPPING)
        wg_buffer_printf(text, "  %s %" PRIu64,
                         region->kind == WG_GAUDI_BLOCK_MAPPING ? "block" : "handle", region->id);
    wg_buffer_add_text(text, "\n");
}

static void add_kind(const struct wg_gaudi_memory *memory, enum wg_gaudi_region_kind kind,
                     struct wg_buffer *text)
{
    uint64_t bytes = 0;
    size_t count = 0;

    for (size_t i = 0; i < memory->count; i++) {
        if (memory->regions[i].kind == kind) {
            bytes += memory->regions[i].bytes;
            count++;
        }
    }

    wg_buffer_printf(text, "%s: %zu, of %" PRIu64 " bytes in all\n", titles[kind], count, bytes);
    for (size_t i = 0; i < memory->count; i++) {
        if (memory->regions[i].kind == kind)
            add_region(&memory->regions[i], text);
    }
}

static const char *remedy_for(int error)
{
    if (error == -ENOENT)
        return wg_cause_describe(WG_CAUSE_NO_DEBUGFS)->remedy;
    return error == -EACCES || error == -EPERM ? "Run as root." : "";
}

static void explain_failure(const struct wg_gaudi_location *location, int error)
{
    const char *remedy = remedy_for(error);

    if (error == -EDEADLK)
        wg_log(WG_LOG_ERROR,
               "not reading /%s/vm: with this kernel's driver that can hang the machine. It is "
               "read from the driver that names its devices accelN, as in Linux 6.12.",
               location->debugfs);
    else
        wg_log(WG_LOG_ERROR, "cannot read /%s/vm: %s%s%s", location->debugfs,
               error == -EBADMSG ? "unknown layout" : wg_error_text(error), *remedy ? ". " : "",
               remedy);
}

static int run(const struct wg_invocation *invocation)
{
    WG_CLEANUP(wg_gaudi_memory_release) struct wg_gaudi_memory memory = { 0 };
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    struct wg_gaudi_location location;

    if (wg_gaudi_locate(invocation->io, invocation->argument, &location) < 0) {
        wg_log(WG_LOG_ERROR, "no Gaudi has the PCI address '%s'; 'wavegauge doctor' lists them",
               invocation->argument);
        return EXIT_FAILURE;
    }

    int error = wg_gaudi_memory_read(invocation->io, &location, &memory);
    if (error < 0) {
        explain_failure(&location, error);
        return EXIT_FAILURE;
    }

    for (enum wg_gaudi_region_kind kind = 0; kind < WG_GAUDI_REGION_KINDS; kind++)
        add_kind(&memory, kind, &text);
    return wg_print_text(&text);
}

const struct wg_command wg_gaudi_memory_command = { .reach = WG_READS_FILES, .run = run };
