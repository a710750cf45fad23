/* Finds the registers of each XCC and copy engine. A wrong address would read some other block of
 * the chip, so no address is given while any is in doubt. */
#include <errno.h>

#include "hw/gfx/generation.h"
#include "hw/pci/discovery.h"
#include "wavegauge/text.h"

#define GC "ip_discovery/die/0/11"
#define SDMA "ip_discovery/die/0/42"
#define MOST_INSTANCES 32
#define REGISTER_BAR 5

static uint32_t read_gc_version(struct wg_io *io, const struct wg_device *device, unsigned instance)
{
    static const char *const parts[] = { "major", "minor", "revision" };
    char directory[WG_PATH_SIZE];
    uint32_t version = 0;

    wg_text_format(directory, sizeof(directory), "%s/" GC "/%u", device->directory, instance);
    for (size_t i = 0; i < WG_ARRAY_LEN(parts); i++) {
        uint64_t part;

        if (wg_read_u64(io, NULL, directory, parts[i], &part) < 0 || part > UINT8_MAX)
            return 0;
        version = version << 8 | (uint32_t)part;
    }
    return version;
}

static int add_instance(void *context, const struct wg_io_entry *entry)
{
    uint64_t instance;

    if (wg_parse_u64(wg_span_of(entry->name), &instance) < 0)
        return 0;
    if (instance >= MOST_INSTANCES)
        return -ERANGE;
    *(uint32_t *)context |= 1U << instance;
    return 0;
}

/* Returns 1 with one of the instance's bases, or 0 if it is harvested. */
static int read_base(struct wg_io *io, const struct wg_device *device, const char *block,
                     unsigned instance, unsigned index, uint32_t *ret)
{
    char directory[WG_PATH_SIZE], text[512];
    uint64_t harvest = 0, base;
    struct wg_span line = { 0 };

    wg_text_format(directory, sizeof(directory), "%s/%s/%u", device->directory, block, instance);
    int r = wg_read_hex(io, NULL, directory, "harvest", &harvest);
    if (r < 0 && r != -ENOENT)
        return r;
    if (harvest)
        return 0;

    r = wg_read_text(io, NULL, directory, "base_addr", text, sizeof(text));
    if (r < 0)
        return r;

    struct wg_span lines = wg_span_of(text);
    for (unsigned i = 0; i <= index; i++)
        if (!wg_span_next_line(&lines, &line))
            return -EBADMSG;

    /* The driver writes 0x and eight digits, so anything shorter has been cut. */
    if (line.size != 10 || wg_parse_hex(line, &base) < 0 || base == 0 || base > UINT32_MAX)
        return -EBADMSG;
    *ret = (uint32_t)base;
    return 1;
}

/* Logical XCC or engine n is the n-th instance that is not harvested. */
static size_t read_bases(struct wg_io *io, const struct wg_device *device, const char *block,
                         uint32_t instances, uint32_t *ret, size_t most)
{
    size_t count = 0;

    for (unsigned instance = 0; instance < MOST_INSTANCES; instance++) {
        uint32_t base = 0;
        int r = instances >> instance & 1 ? read_base(io, device, block, instance, 0, &base) : 0;

        if (r < 0 || (r > 0 && count == most))
            return 0;
        if (r > 0)
            ret[count++] = base;
    }
    return count;
}

/* Returns bytes. An unknown size is the most that the driver's 32-bit offset can reach. */
static uint64_t register_bar_size(struct wg_io *io, const struct wg_device *device)
{
    const uint64_t unknown = UINT32_MAX;
    struct wg_span line = { 0 }, start, end;
    uint64_t first, last;
    char text[2048];

    if (wg_read_text(io, NULL, device->directory, "resource", text, sizeof(text)) < 0)
        return unknown;

    struct wg_span rest = wg_span_of(text);
    for (int bar = 0; bar <= REGISTER_BAR; bar++)
        if (!wg_span_next_line(&rest, &line))
            return unknown;

    if (!wg_span_next_word(&line, &start) || !wg_span_next_word(&line, &end) ||
        wg_parse_hex(start, &first) < 0 || wg_parse_hex(end, &last) < 0 || last <= first)
        return unknown;
    return WG_MIN(last - first, unknown - 1) + 1;
}

static size_t count_xccs(const struct wg_device *device)
{
    size_t xccs = 0;

    for (size_t i = 0; i < device->partition_count; i++)
        xccs += device->partitions[i].xccs;

    /* No chip has seven XCCs. The eighth partition is left out when DRM runs out of minors. */
    return xccs == WG_MAX_XCCS - 1 && device->partition_count == xccs ? WG_MAX_XCCS : xccs;
}

static bool bases_fit(const struct wg_device *device, size_t count, uint64_t size)
{
    const struct wg_register_layout *layout = device->generation->layout;

    /* The slot registers are the highest that we read. */
    uint64_t end = layout->mqd_base_addr + layout->dump_size;
    for (size_t i = 0; i < count; i++)
        if ((device->gc_bases[i] + end) * sizeof(uint32_t) > size)
            return false;
    return count == count_xccs(device);
}

/* Returns how many engines it has found a base for. */
static size_t find_sdma_bases(struct wg_io *io, struct wg_device *device, size_t engines)
{
    const struct wg_sdma_layout *layout = device->generation->sdma;
    uint32_t instances = 0;

    if (layout->origin == WG_SDMA_DISCOVERED)
        return wg_list(io, device->directory, SDMA, add_instance, &instances) == 0
                   ? read_bases(io, device, SDMA, instances, device->sdma_bases,
                                WG_MAX_SDMA_ENGINES)
                   : 0;
    if (engines > layout->engine_count)
        return 0;

    /* The graphics block has two engines at its first base, and any others at its third. */
    uint32_t origin = layout->origin == WG_SDMA_IN_GC ? device->gc_bases[0] : 0;
    for (size_t i = 0; i < engines; i++) {
        if (layout->origin == WG_SDMA_IN_GC && i == 2 &&
            read_base(io, device, GC, 0, 2, &origin) <= 0)
            return 0;
        device->sdma_bases[i] = origin + layout->engines[i];
    }
    return engines;
}

/* No SDMA slot always has a queue, so these bases cannot be checked later against a known one. */
static size_t count_trusted_engines(struct wg_io *io, struct wg_device *device, uint64_t bar_size)
{
    const struct wg_sdma_layout *layout = device->generation->sdma;
    const struct wg_record_partition *first = &device->partitions[0];

    if (!layout || device->gc_base_count == 0 || first->xccs == 0)
        return 0;

    size_t engines = wg_sdma_engines(device, first) * (device->gc_base_count / first->xccs);
    if (find_sdma_bases(io, device, engines) != engines)
        return 0;

    uint64_t end = layout->first_slot + (uint64_t)WG_SDMA_SLOTS_PER_ENGINE * layout->stride;
    for (size_t i = 0; i < engines; i++)
        if ((device->sdma_bases[i] + end) * sizeof(uint32_t) > bar_size)
            return 0;
    return engines;
}

void wg_discover_addresses(struct wg_io *io, struct wg_device *device)
{
    uint32_t instances = 0;
    size_t count = 0;
    int r = wg_list(io, device->directory, GC, add_instance, &instances);

    if (instances != 0)
        device->gc_version = read_gc_version(io, device, (unsigned)__builtin_ctz(instances));
    if (!device->generation)
        return;

    if (r == 0) {
        count = read_bases(io, device, GC, instances, device->gc_bases, WG_MAX_XCCS);
    } else if (r == -ENOENT && device->generation->has_fixed_base) {
        device->gc_bases[count++] = device->generation->fixed_base;
    }
    device->harvest_unknown = count > count_xccs(device);

    uint64_t bar_size = register_bar_size(io, device);
    device->gc_base_count = bases_fit(device, count, bar_size) ? count : 0;
    device->sdma_base_count = count_trusted_engines(io, device, bar_size);
}
