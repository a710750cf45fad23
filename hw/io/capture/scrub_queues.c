/* A process's AQL queues in a capture. Of its memory, only each queue's numbers are kept. They are
 * laid out anew at low addresses, with no packet and no code object, so a replay finds no name. */
#include <inttypes.h>
#include <string.h>

#include "hw/aql/layout.h"
#include "hw/io/capture/scrub.h"
#include "hw/proc/memory.h"
#include "wavegauge/text.h"

#define MOST_NOTES 8192
#define SIGNAL_OFFSET 2048

/* The content of a recorded `mem` is a list of these. */
struct note {
    uint64_t address;
    size_t size;
    union {
        struct wg_amd_queue queue;
        struct wg_amd_signal signal;
    };
};

void wg_trace_note_memory(struct wg_trace_entry *entry, uint64_t address, const void *bytes,
                          size_t size)
{
    struct note note = { .address = address, .size = size };

    if ((size != sizeof(note.queue) && size != sizeof(note.signal)) ||
        entry->content.size == MOST_NOTES * sizeof(note))
        return;
    memcpy(&note.queue, bytes, size);
    wg_buffer_add(&entry->content, &note, sizeof(note));
}

/* Returns the last that was read there, or NULL. */
static const struct note *find_note(struct wg_span notes, uint64_t address, size_t size)
{
    for (size_t i = notes.size / sizeof(struct note); i-- > 0;) {
        const struct note *note = (const struct note *)notes.data + i;

        if (note->address == address && note->size == size)
            return note;
    }
    return NULL;
}

/* Returns the bits that name the kind and the node of the doorbell's mapping, or 0. */
static uint64_t find_doorbells(struct wg_span maps, uint64_t doorbell)
{
    struct wg_mapping mapping;

    for (struct wg_span line; wg_span_next_line(&maps, &line);) {
        if (wg_mapping_parse(line, &mapping) && doorbell >= mapping.start &&
            doorbell < mapping.end &&
            mapping.offset >> WG_KFD_MAPPING_KIND_SHIFT == WG_KFD_DOORBELL_MAPPING)
            return mapping.offset >> WG_KFD_MAPPING_GPU_ID_SHIFT << WG_KFD_MAPPING_GPU_ID_SHIFT;
    }
    return 0;
}

struct files {
    struct wg_buffer *maps, *pagemap, *mem;
};

/* Each queue takes two pages: its own, and one that stands for its doorbell and its ring. */
static void add_queue(const struct files *files, const struct wg_amd_queue *real,
                      uint64_t doorbells)
{
    const uint64_t entries[] = { 0, UINT64_C(1) << 63 };
    uint64_t absent = files->mem->size, page = absent + WG_PAGE_BYTES;
    const struct wg_amd_signal signal = { .kind = WG_AMD_DOORBELL_SIGNAL,
                                          .value = absent,
                                          .queue = page };
    const struct wg_amd_queue queue = {
        .ring = UINT64_C(1) << 40,
        .doorbell_signal = page + SIGNAL_OFFSET,
        .ring_packets = real->ring_packets,
        .id = real->id,
        .write_index = real->write_index,
        .read_index = real->read_index,
        .read_index_offset = real->read_index_offset,
    };

    char *pages = wg_buffer_room(files->mem, 2 * WG_PAGE_BYTES);
    if (!pages)
        return;
    memset(pages, 0, 2 * WG_PAGE_BYTES);
    memcpy(pages + WG_PAGE_BYTES, &queue, sizeof(queue));
    memcpy(pages + WG_PAGE_BYTES + SIGNAL_OFFSET, &signal, sizeof(signal));
    files->mem->size += 2 * WG_PAGE_BYTES;

    wg_buffer_add(files->pagemap, entries, sizeof(entries));
    wg_buffer_printf(files->maps,
                     "%" PRIx64 "-%" PRIx64 " rw-s %" PRIx64 " 00:00 0 /dev/kfd\n"
                     "%" PRIx64 "-%" PRIx64 " rw-p 0 00:00 0\n",
                     absent, page, doorbells, page, page + WG_PAGE_BYTES);
}

static struct wg_trace_entry *find_file(const struct wg_trace *trace, uint32_t pid,
                                        const char *name)
{
    char path[WG_PATH_SIZE];

    wg_text_format(path, sizeof(path), "proc/%u/%s", pid, name);
    return wg_trace_find(trace, path);
}

void wg_scrub_queues(struct wg_scrubber *scrubber, uint32_t pid)
{
    const struct wg_trace_entry *maps = find_file(scrubber->from, pid, "maps");
    const struct wg_trace_entry *mem = find_file(scrubber->from, pid, "mem");
    struct wg_trace_entry *copies[] = { find_file(scrubber->to, pid, "maps"),
                                        find_file(scrubber->to, pid, "pagemap"),
                                        find_file(scrubber->to, pid, "mem") };

    if (!maps || !mem || !copies[0] || !copies[1] || !copies[2])
        return;

    const struct files files = { &copies[0]->content, &copies[1]->content, &copies[2]->content };
    struct wg_span notes = wg_buffer_span(&mem->content);
    for (size_t i = 0; i < notes.size / sizeof(struct note); i++) {
        const struct note *note = (const struct note *)notes.data + i;

        if (find_note(notes, note->address, sizeof(note->queue)) != note)
            continue;

        const struct note *signal =
            find_note(notes, note->queue.doorbell_signal, sizeof(signal->signal));
        uint64_t doorbells =
            signal && signal->signal.queue == note->address
                ? find_doorbells(wg_buffer_span(&maps->content), signal->signal.value)
                : 0;
        if (doorbells)
            add_queue(&files, &note->queue, doorbells);
    }
}
