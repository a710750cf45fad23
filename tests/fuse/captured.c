#include "tests/fuse/captured.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static uint32_t number_after(const char *line, const char *word, uint32_t if_missing)
{
    const char *found = strstr(line, word);

    return found ? strtoul(found + strlen(word), NULL, 10) : if_missing;
}

static void add_values(struct wg_captured_block *block, const char *line)
{
    char *at;
    uint64_t address = strtoull(line, &at, 16);

    if (block->count == 0)
        block->address = address;
    for (at++; *at == ' ' && block->count < WG_CAPTURED_DWORDS;)
        block->values[block->count++] = strtoul(at, &at, 16);
}

int wg_captured_load(const char *path, struct wg_captured *ret)
{
    FILE *file = fopen(path, "re");
    struct wg_captured_block *block = NULL;
    uint32_t nodes = 0;
    char line[256];
    int r = 0;

    if (!file)
        return -errno;

    while (r == 0 && fgets(line, sizeof(line), file)) {
        if (block && strncmp(line, "    ", 4) == 0) {
            add_values(block, line);
            continue;
        }
        block = NULL;
        nodes += strncmp(line, "Node ", 5) == 0;
        if (!strstr(line, "Inst "))
            continue;

        r = wg_reserve(&ret->blocks, &ret->capacity, ret->count + 1, sizeof(*block));
        if (r == 0) {
            block = &ret->blocks[ret->count++];
            block->bank = (struct wg_captured_bank){
                .gpu = nodes - 1,
                .xcc = number_after(line, "Inst ", 0),
                .me = number_after(line, "MEC ", 1),
                .pipe = number_after(line, "Pipe ", 0),
                .queue = number_after(line, "Queue ", 0),
            };
        }
    }
    (void)fclose(file);
    return r == 0 && ret->count == 0 ? -ENODATA : r;
}

bool wg_captured_read(const struct wg_captured *captured, struct wg_captured_bank bank,
                      uint64_t address, void *ret, size_t size)
{
    for (size_t i = 0; i < captured->count; i++) {
        const struct wg_captured_block *block = &captured->blocks[i];

        if (memcmp(&block->bank, &bank, sizeof(bank)) == 0 && address >= block->address &&
            address + size <= block->address + block->count * sizeof(uint32_t)) {
            memcpy(ret, (const char *)block->values + (address - block->address), size);
            return true;
        }
    }
    return false;
}
