#include "hw/proc/memory.h"

#include <string.h>
#include <unistd.h>

#include "wavegauge/text.h"

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define ADDRESS_LIMIT (UINT64_C(1) << 57)
#define PAGES_AT_ONCE 64

static int open_file(const struct wg_memory *memory, const char *name)
{
    char path[WG_PATH_SIZE];

    wg_text_format(path, sizeof(path), "proc/%u/%s", memory->pid, name);
    int handle = memory->io->ops->open(memory->io, path);
    return handle == -ENOENT ? -ESRCH : handle;
}

int wg_memory_open(struct wg_memory *memory)
{
    if (memory->mem >= 0)
        return 0;
    if ((uint64_t)getpagesize() != WG_PAGE_BYTES)
        return -EOPNOTSUPP;

    int pagemap = open_file(memory, "pagemap");
    if (pagemap < 0)
        return pagemap;

    int mem = open_file(memory, "mem");
    if (mem < 0) {
        memory->io->ops->close(memory->io, pagemap);
        return mem == -EACCES ? -EPERM : mem;
    }
    memory->mem = mem;
    memory->pagemap = pagemap;
    return 0;
}

void wg_memory_close(struct wg_memory *memory)
{
    if (memory->mem < 0)
        return;
    memory->io->ops->close(memory->io, memory->mem);
    memory->io->ops->close(memory->io, memory->pagemap);
    memory->mem = memory->pagemap = -1;
}

static ssize_t read_in_time(struct wg_memory *memory, int handle, void *ret, size_t size,
                            uint64_t offset)
{
    if (wg_io_now(memory->io) > memory->deadline_ns)
        return -ETIME;
    return memory->io->ops->pread(memory->io, handle, ret, size, offset);
}

int wg_memory_read_pinned(struct wg_memory *memory, uint64_t address, void *ret, size_t size)
{
    ssize_t count = read_in_time(memory, memory->mem, ret, size, address);

    if (count == 0)
        return -ESRCH;
    if (count < 0)
        return count == -EIO ? -EFAULT : (int)count;
    return (size_t)count == size ? 0 : -EFAULT;
}

static int check_present(struct wg_memory *memory, uint64_t first_page, size_t pages)
{
    uint64_t entries[PAGES_AT_ONCE];
    size_t size = pages * sizeof(*entries);
    ssize_t count =
        read_in_time(memory, memory->pagemap, entries, size, first_page * sizeof(*entries));

    /* pagemap ends with the address space, and is empty once the process has exited. */
    if (count == 0 && read_in_time(memory, memory->pagemap, entries, sizeof(*entries), 0) == 0)
        return -ESRCH;
    if (count < 0)
        return (int)count;
    if ((size_t)count != size)
        return -EFAULT;

    for (size_t i = 0; i < pages; i++) {
        if (!(entries[i] & PAGE_IS_PRESENT))
            return -EFAULT;
    }
    return 0;
}

int wg_memory_read(struct wg_memory *memory, uint64_t address, void *ret, size_t size)
{
    if (address >= ADDRESS_LIMIT || size > ADDRESS_LIMIT - address)
        return -EFAULT;

    /* Small steps keep the time short in which a page can leave after it was found present. */
    for (char *to = ret; size > 0;) {
        uint64_t offset = address % WG_PAGE_BYTES;
        size_t step = WG_MIN(size, PAGES_AT_ONCE * WG_PAGE_BYTES - offset);
        size_t pages = (offset + step + WG_PAGE_BYTES - 1) / WG_PAGE_BYTES;

        int r = check_present(memory, address / WG_PAGE_BYTES, pages);
        if (r == 0)
            r = wg_memory_read_pinned(memory, address, to, step);
        if (r < 0)
            return r;
        address += step;
        to += step;
        size -= step;
    }
    return 0;
}

bool wg_mapping_parse(struct wg_span line, struct wg_mapping *ret)
{
    struct wg_span offset, device, inode;

    if (wg_span_take_hex(&line, &ret->start) < 0 || !wg_span_skip(&line, "-") ||
        wg_span_take_hex(&line, &ret->end) < 0 || ret->end <= ret->start ||
        !wg_span_next_word(&line, &ret->access) || !wg_span_next_word(&line, &offset) ||
        wg_parse_hex(offset, &ret->offset) < 0 || !wg_span_next_word(&line, &device) ||
        !wg_span_next_word(&line, &inode))
        return false;
    ret->path = wg_span_trim(line);
    return true;
}

static int list_mappings(struct wg_memory *memory, int maps, wg_mapping_visit visit, void *context)
{
    char text[2 * WG_PAGE_BYTES];
    bool in_long_line = false;
    uint64_t offset = 0;
    size_t size = 0;

    for (;;) {
        ssize_t count = read_in_time(memory, maps, text + size, sizeof(text) - size, offset);
        if (count <= 0)
            return (int)count;
        offset += (uint64_t)count;
        size += (size_t)count;

        const char *line = text, *end;
        for (; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
            struct wg_span span = { line, (size_t)(end - line) };
            struct wg_mapping mapping;

            int r =
                !in_long_line && wg_mapping_parse(span, &mapping) ? visit(context, &mapping) : 0;
            if (r != 0)
                return r;
            in_long_line = false;
        }
        size -= (size_t)(line - text);
        memmove(text, line, size);

        /* A path has no limit on its length. None that matters to us is this long. */
        if (size == sizeof(text)) {
            in_long_line = true;
            size = 0;
        }
    }
}

int wg_memory_list(struct wg_memory *memory, wg_mapping_visit visit, void *context)
{
    int maps = open_file(memory, "maps");
    if (maps < 0)
        return maps;

    int r = list_mappings(memory, maps, visit, context);
    memory->io->ops->close(memory->io, maps);
    return r;
}
