/* Only values known to be harmless are kept, so a dump in an unknown layout loses all of them. */
#include <ctype.h>

#include "hw/gfx/generation.h"
#include "hw/gfx/sdma.h"
#include "hw/io/capture/scrub.h"

#define MQD_DOORBELL_CONTROL 143

#define OPCODE_MAP_PROCESS 0xa1
#define OPCODE_MAP_QUEUES 0xa2
#define OPCODE_RUN_LIST 0xa5

/* The data lines between two headings. */
struct block {
    struct wg_span heading;
    size_t size; /* in values */

    /* In a runlist. */
    size_t packet_start;
    size_t packet_end;
    uint32_t packet_keeps; /* a bit for each dword */
};

typedef bool (*keep_rule)(struct block *block, size_t index, uint32_t value);

/* A data line starts with an address and a colon. */
static bool skip_address(struct wg_span *line)
{
    struct wg_span rest = wg_span_trim(*line);
    uint64_t address;

    if (wg_span_take_hex(&rest, &address) < 0 || !wg_span_skip(&rest, ":"))
        return false;
    *line = rest;
    return true;
}

static size_t count_values(struct wg_span rest)
{
    struct wg_span line;
    struct wg_span word;
    size_t count = 0;

    while (wg_span_next_line(&rest, &line) && skip_address(&line)) {
        while (wg_span_next_word(&line, &word))
            count++;
    }
    return count;
}

static void blank_values(struct wg_buffer *text, keep_rule keep)
{
    struct wg_span rest = wg_buffer_span(text);
    struct block block = { .heading = wg_span_of("") };
    size_t index = 0;

    for (struct wg_span line; wg_span_next_line(&rest, &line);) {
        if (!skip_address(&line)) {
            block = (struct block){ .heading = line, .size = count_values(rest) };
            index = 0;
            continue;
        }

        for (struct wg_span word; wg_span_next_word(&line, &word); index++) {
            char *digits = text->data + (word.data - text->data);
            uint64_t value = 0;

            /* All ones is how a GPU that does not answer looks. */
            bool readable = wg_parse_hex(word, &value) == 0;
            if ((keep(&block, index, (uint32_t)value) && readable) || value == UINT32_MAX)
                continue;
            for (size_t i = 0; i < word.size; i++)
                digits[i] = isxdigit((unsigned char)digits[i]) ? '0' : digits[i];
        }
    }
}

static bool keep_in_sdma_slot(const struct block *block, size_t index)
{
    for (const struct wg_generation *generation = wg_generations; generation->name; generation++) {
        const struct wg_sdma_layout *layout = generation->sdma;

        if (layout && layout->dump_size == block->size)
            return index - WG_SDMA_POINTERS < wg_sdma_pointer_dwords(layout) ||
                   index == layout->doorbell.position || index == layout->doorbell_offset.position;
    }
    return false;
}

/* The size of a block tells its layout; where two share a size, they share the positions too. */
static bool keep_in_hqds(struct block *block, size_t index, uint32_t value)
{
    struct wg_span heading = block->heading;

    (void)value;
    if (wg_span_skip_past(&heading, "SDMA"))
        return index == WG_SDMA_CONTROL || keep_in_sdma_slot(block, index);

    for (const struct wg_generation *generation = wg_generations; generation->name; generation++) {
        const struct wg_register_layout *layout = generation->layout;

        if (layout->dump_size != block->size)
            continue;
        for (size_t i = 0; i < WG_HQD_REGISTER_COUNT; i++) {
            if (layout->hqd[i] != 0 &&
                index == layout->dump_first + layout->hqd[i] - layout->mqd_base_addr)
                return true;
        }
        break;
    }
    return false;
}

static uint32_t dwords_to_keep(uint32_t header)
{
    if (header >> 30 != 3)
        return 0;

    switch (header >> 8 & 0xff) {
    case OPCODE_MAP_PROCESS:
        return 1 << 0 | 1 << 1 | 1 << 5 | 1 << 13; /* PASID, XNACK mode, counts */
    case OPCODE_MAP_QUEUES:
        return 1 << 0 | 1 << 1 | 1 << 2; /* engine, doorbell */
    case OPCODE_RUN_LIST:
        return 1 << 0 | 1 << 3; /* size, concurrent processes */
    default:
        return 0;
    }
}

static bool keep_in_runlist(struct block *block, size_t index, uint32_t value)
{
    if (index == block->packet_end) {
        block->packet_start = index;
        block->packet_keeps = dwords_to_keep(value);
        block->packet_end = block->packet_keeps ? index + (value >> 16 & 0x3fff) + 2 : SIZE_MAX;
    }

    size_t dword = index - block->packet_start;
    return dword < 32 && (block->packet_keeps >> dword & 1);
}

/* An SDMA queue's dump does not show its generation, so the position of each one is kept. */
static bool is_sdma_doorbell(size_t index)
{
    for (const struct wg_generation *generation = wg_generations; generation->name; generation++)
        if (generation->sdma && !generation->mqds_crashes &&
            index == generation->sdma->doorbell_offset.position)
            return true;
    return false;
}

static bool keep_in_mqds(struct block *block, size_t index, uint32_t value)
{
    struct wg_span heading = block->heading;

    (void)value;
    if (wg_span_skip(&heading, "  SDMA queue"))
        return is_sdma_doorbell(index);
    return index == MQD_DOORBELL_CONTROL && wg_span_skip_past(&heading, "Compute queue");
}

void wg_scrub_hqds(struct wg_buffer *text)
{
    blank_values(text, keep_in_hqds);
}

void wg_scrub_runlists(struct wg_buffer *text)
{
    blank_values(text, keep_in_runlist);
}

void wg_scrub_mqds(struct wg_buffer *text)
{
    blank_values(text, keep_in_mqds);
}
