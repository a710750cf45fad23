/* The layout is that of vm_show in the driver's debugfs.c, the same in Linux 6.1, 6.12 and 7.3. */
#include "hw/gaudi/memory.h"

#include <errno.h>

#include "hw/gaudi/info.h"
#include "wavegauge/file.h"

/* This fits three million pages. */
#define FILE_LIMIT ((size_t)64 << 20)
#define MOST_COLUMNS 4

enum section {
    SECTION_NONE,
    SECTION_MAPPINGS,
    SECTION_BLOCKS,
    SECTION_ALLOCATIONS,
};

struct parser {
    struct wg_gaudi_memory *memory;
    enum section section;
    uint64_t context;
    bool in_context;
};

static int add_region(struct parser *parser, struct wg_gaudi_region region)
{
    struct wg_gaudi_memory *memory = parser->memory;

    if (wg_reserve(&memory->regions, &memory->capacity, memory->count + 1, sizeof(region)) < 0)
        return -ENOMEM;
    region.context = parser->context;
    memory->regions[memory->count++] = region;
    return 0;
}

/* Returns the allocation whose lines are being read, or NULL. */
static struct wg_gaudi_region *open_allocation(const struct parser *parser)
{
    const struct wg_gaudi_memory *memory = parser->memory;

    if (parser->section != SECTION_ALLOCATIONS || memory->count == 0)
        return NULL;

    struct wg_gaudi_region *last = &memory->regions[memory->count - 1];
    return last->kind == WG_GAUDI_ALLOCATION && last->context == parser->context ? last : NULL;
}

/* A row has an address, and then decimal numbers. Returns how many columns there are. */
static int split_row(struct wg_span line, uint64_t ret[MOST_COLUMNS])
{
    int count = 0;

    for (struct wg_span word; wg_span_next_word(&line, &word); count++) {
        if (count == MOST_COLUMNS ||
            (count == 0 ? wg_parse_hex(word, ret) : wg_parse_u64(word, &ret[count])) < 0)
            return -EBADMSG;
    }
    return count;
}

static int take_row(struct parser *parser, struct wg_span line)
{
    uint64_t column[MOST_COLUMNS] = { 0 };
    int count = split_row(line, column);
    struct wg_gaudi_region *allocation = open_allocation(parser);
    struct wg_gaudi_region region = { .address = column[0] };

    if (allocation && allocation->page_bytes > 0 && count == 1) {
        allocation->bytes += allocation->page_bytes;
        return 0;
    }

    if (parser->section == SECTION_MAPPINGS && (count == 2 || count == 3)) {
        region.kind = count == 2 ? WG_GAUDI_HOST_MAPPING : WG_GAUDI_DEVICE_MAPPING;
        region.bytes = column[1];
        region.id = column[2];
    } else if (parser->section == SECTION_BLOCKS && count == 4) {
        region.kind = WG_GAUDI_BLOCK_MAPPING;
        region.bytes = column[2]; /* what is mapped, which may be less than the block */
        region.id = column[3];
    } else {
        return -EBADMSG;
    }
    return add_region(parser, region);
}

static int take_allocation_line(struct parser *parser, struct wg_span line)
{
    struct wg_gaudi_region *allocation = open_allocation(parser);
    struct wg_gaudi_region region = { .kind = WG_GAUDI_ALLOCATION };

    if (wg_span_skip(&line, "handle: "))
        return wg_parse_u64(line, &region.id) < 0 ? -EBADMSG : add_region(parser, region);
    if (wg_span_skip(&line, "page size: ") &&
        (!allocation || wg_parse_u64(line, &allocation->page_bytes) < 0 ||
         allocation->page_bytes > UINT32_MAX))
        return -EBADMSG;
    return 0;
}

static int take_line(struct parser *parser, struct wg_span line)
{
    struct wg_span rest = line;

    if (line.size == 0 || line.data[0] == '-')
        return 0;
    if (wg_span_skip(&rest, "ctx asid: ")) {
        parser->in_context = true;
        parser->section = SECTION_NONE;
        return wg_parse_u64(rest, &parser->context);
    }
    if (!parser->in_context)
        return -EBADMSG;

    if (wg_span_skip(&rest, "0x"))
        return take_row(parser, line);
    if (wg_span_equals(line, "mappings:"))
        parser->section = SECTION_MAPPINGS;
    else if (wg_span_equals(line, "hw_block mappings:"))
        parser->section = SECTION_BLOCKS;
    else if (wg_span_equals(line, "allocations:"))
        parser->section = SECTION_ALLOCATIONS;
    else if (parser->section == SECTION_ALLOCATIONS)
        return take_allocation_line(parser, line);
    return 0; /* a table's heading */
}

int wg_gaudi_memory_parse(struct wg_span text, struct wg_gaudi_memory *memory)
{
    struct parser parser = { .memory = memory };

    for (struct wg_span line; wg_span_next_line(&text, &line);) {
        line = wg_span_trim(line);
        if (wg_span_equals(line, "VA ranges:"))
            break; /* the addresses that are still free */

        int error = take_line(&parser, line);
        if (error < 0)
            return error;
    }
    return 0;
}

int wg_gaudi_memory_read(struct wg_io *io, const struct wg_gaudi_location *location,
                         struct wg_gaudi_memory *memory)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };

    /* Linux 6.1 waits for the job's mutexes while it holds a spinlock, which can hang a CPU. */
    if (location->info_request == WG_GAUDI_INFO_MISC)
        return -EDEADLK;

    int error = wg_read_all(io, location->debugfs, "vm", FILE_LIMIT, &text);
    return error < 0 ? error : wg_gaudi_memory_parse(wg_buffer_span(&text), memory);
}

void wg_gaudi_memory_release(struct wg_gaudi_memory *memory)
{
    free(memory->regions);
    *memory = (struct wg_gaudi_memory){ 0 };
}
