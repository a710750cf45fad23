/* Names a kernel from the loader's own copy of its code object.
 *
 * The loader lists each code object with a URI, but that can lie: the file may have been replaced,
 * and the buffer used again. Its copy in host memory is what went to the GPU. The way to the copy
 * is private, so it counts only if it leads to the load address that the public list has. */
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "hw/aql/reader.h"
#include "hw/aql/symbols.h"

#define MOST_CODE_OBJECTS 65536
#define MOST_KNOWN_NAMES 4096
#define MOST_RUNTIME_DATA_BYTES (256 << 10)
#define NEWEST_R_DEBUG_VERSION 64

struct r_debug {
    uint32_t version, unused1;
    uint64_t first;
    uint64_t breakpoint; /* a function of the runtime */
    uint32_t state, unused2;
    uint64_t unused3;
};

struct link_map {
    uint64_t bias, uri, unused, next;
};

/* A vector of segments lies before the link_map, and a segment points to its memory. */
#define SEGMENTS_BEFORE_LINK 24
#define MEMORY_IN_SEGMENT 40
#define COPY_IN_MEMORY 16

struct loader_copy {
    uint64_t bias, address, bytes;
};

/* Another code object can take the same addresses, so this keeps all that proves the name. */
struct wg_aql_known_name {
    uint64_t kernel;
    uint64_t copy_address;
    struct loader_copy copy;
    Elf64_Sym entry;
    uint64_t entry_address, name_address;
    bool collective;
    UT_hash_handle hh;
    char texts[]; /* the symbol and then the name, each terminated */
};

/* Under memory pressure the kernel drops the pages of the runtime's symbols, which nothing uses
 * after its start. Its variables stay, and only r_debug among them has this shape. */
static int recognize_r_debug(struct wg_aql *aql)
{
    uint64_t bytes =
        WG_MIN(aql->runtime_data.end - aql->runtime_data.start, (uint64_t)MOST_RUNTIME_DATA_BYTES);
    WG_CLEANUP(wg_freep) char *data = calloc(1, bytes + 1);
    if (!data)
        return -ENOMEM;

    for (uint64_t at = 0; at + WG_PAGE_BYTES <= bytes; at += WG_PAGE_BYTES) {
        int r =
            wg_memory_read(&aql->memory, aql->runtime_data.start + at, data + at, WG_PAGE_BYTES);
        if (wg_memory_error_is_final(r))
            return r;
    }

    for (uint64_t at = 0; at + sizeof(struct r_debug) <= bytes; at += sizeof(uint64_t)) {
        const struct r_debug *debug = (const struct r_debug *)(data + at);
        uint64_t segments[2];

        if (debug->version > 0 && debug->version <= NEWEST_R_DEBUG_VERSION && !debug->unused1 &&
            debug->breakpoint > aql->runtime.start && debug->breakpoint < aql->runtime_data.start &&
            !debug->state && !debug->unused2 && !debug->unused3 &&
            (debug->first < aql->runtime.start || debug->first >= aql->runtime.end) &&
            wg_memory_read(&aql->memory, debug->first - SEGMENTS_BEFORE_LINK, segments,
                           sizeof(segments)) == 0 &&
            segments[1] - segments[0] == sizeof(uint64_t)) {
            aql->r_debug = aql->runtime_data.start + at;
            return 0;
        }
    }
    return -EFAULT;
}

static int find_r_debug(struct wg_aql *aql)
{
    struct wg_symbol symbol;

    if (aql->r_debug)
        return 0;

    int r = wg_symbol_find(&aql->memory, aql->runtime.start, aql->runtime.end - aql->runtime.start,
                           "_amdgpu_r_debug", 0, &symbol);
    if (r == 0)
        aql->r_debug = aql->runtime.start + symbol.entry.st_value;
    return r == -EFAULT ? recognize_r_debug(aql) : r == -ENOENT ? -EBADMSG : r;
}

/* The list has no sizes, so the code object is the one with the highest bias below the kernel. */
static int find_link(struct wg_aql *aql, uint64_t kernel, uint64_t *ret_link, uint64_t *ret_bias)
{
    uint64_t best = 0, best_bias = 0, seen = 0;
    struct r_debug debug;
    struct link_map link;

    int r = wg_memory_read(&aql->memory, aql->r_debug, &debug, sizeof(debug));
    if (r != 0)
        return r;

    for (uint64_t at = debug.first, count = 1; at; at = link.next, count++) {
        if (at == seen)
            return -EBADMSG;
        if (count > MOST_CODE_OBJECTS)
            return -E2BIG;

        /* A list that loops comes back to one of these. */
        if ((count & (count - 1)) == 0)
            seen = at;

        r = wg_memory_read(&aql->memory, at, &link, sizeof(link));
        if (r != 0)
            return r;
        if (link.bias <= kernel && link.bias > best_bias) {
            best = at;
            best_bias = link.bias;
        }
    }
    *ret_link = best;
    *ret_bias = best_bias;
    return best ? 0 : -ENOENT;
}

static int find_copy(struct wg_aql *aql, uint64_t kernel, struct wg_aql_known_name *known)
{
    struct wg_memory *memory = &aql->memory;
    uint64_t link, bias, segments, segment, object;

    int r = find_r_debug(aql);
    if (r == 0)
        r = find_link(aql, kernel, &link, &bias);
    if (r != 0)
        return r;

    r = wg_memory_read(memory, link - SEGMENTS_BEFORE_LINK, &segments, sizeof(segments));
    if (r == 0)
        r = wg_memory_read(memory, segments, &segment, sizeof(segment));
    if (r == 0)
        r = wg_memory_read(memory, segment + MEMORY_IN_SEGMENT, &object, sizeof(object));
    if (r == 0) {
        known->copy_address = object + COPY_IN_MEMORY;
        r = wg_memory_read(memory, known->copy_address, &known->copy, sizeof(known->copy));
    }
    if (wg_memory_error_is_final(r))
        return r;
    if (r < 0 || known->copy.bias != bias)
        return -EBADMSG;
    return kernel - bias < known->copy.bytes ? 0 : -ENOENT;
}

static bool still_holds(struct wg_aql *aql, const struct wg_aql_known_name *known)
{
    struct wg_symbol symbol = { .name_address = known->name_address };
    struct wg_memory *memory = &aql->memory;
    struct loader_copy copy;

    return wg_memory_read(memory, known->copy_address, &copy, sizeof(copy)) == 0 &&
           memcmp(&copy, &known->copy, sizeof(copy)) == 0 &&
           wg_memory_read(memory, known->entry_address, &symbol.entry, sizeof(symbol.entry)) == 0 &&
           memcmp(&symbol.entry, &known->entry, sizeof(symbol.entry)) == 0 &&
           wg_symbol_read_name(memory, &symbol) == 0 && strcmp(symbol.name, known->texts) == 0;
}

static void remember(struct wg_aql *aql, const struct wg_aql_known_name *proof, const char *symbol,
                     const struct wg_aql_name *name)
{
    wg_aql_limit_names(aql, MOST_KNOWN_NAMES - 1);

    size_t symbol_size = strlen(symbol) + 1, name_size = strlen(name->text) + 1;
    struct wg_aql_known_name *known = malloc(sizeof(*known) + symbol_size + name_size);
    if (!known)
        return;

    *known = *proof;
    known->collective = name->collective;
    memcpy(known->texts, symbol, symbol_size);
    memcpy(known->texts + symbol_size, name->text, name_size);
    HASH_ADD(hh, aql->names, kernel, sizeof(known->kernel), known);
    if (!known->hh.tbl)
        free(known);
}

void wg_aql_limit_names(struct wg_aql *aql, size_t most)
{
    struct wg_aql_known_name *known = aql->names;

    if (HASH_COUNT(aql->names) <= most)
        return;
    HASH_CLEAR(hh, aql->names);
    while (known) {
        struct wg_aql_known_name *next = known->hh.next;

        free(known);
        known = next;
    }
}

static int learn_name(struct wg_aql *aql, uint64_t kernel, struct wg_aql_name *ret)
{
    struct wg_aql_known_name proof = { .kernel = kernel };
    char bare[WG_SYMBOL_NAME_SIZE];
    struct wg_symbol symbol;

    int r = find_copy(aql, kernel, &proof);
    if (r == 0)
        r = wg_symbol_find(&aql->memory, proof.copy.address, proof.copy.bytes, NULL,
                           kernel - proof.copy.bias, &symbol);
    if (r < 0)
        return r;

    /* A kernel's descriptor has this ending, unless the name was too long to read whole. */
    size_t length = strlen(symbol.name);
    if (length > 3 && strcmp(symbol.name + length - 3, ".kd") == 0)
        length -= 3;
    else if (length < sizeof(symbol.name) - 1)
        return -ENOENT;

    wg_span_copy((struct wg_span){ symbol.name, length }, bare, sizeof(bare));
    wg_aql_demangle(bare, ret);
    proof.entry = symbol.entry;
    proof.entry_address = symbol.entry_address;
    proof.name_address = symbol.name_address;
    remember(aql, &proof, symbol.name, ret);
    return 0;
}

int wg_aql_name_kernel(struct wg_aql *aql, uint64_t kernel, struct wg_aql_name *ret)
{
    struct wg_aql_known_name *known;

    int r = wg_aql_begin(aql);
    if (r < 0)
        return r;

    HASH_FIND(hh, aql->names, &kernel, sizeof(kernel), known);
    if (known && still_holds(aql, known)) {
        const char *name = known->texts + strlen(known->texts) + 1;

        memcpy(ret->text, name, strlen(name) + 1);
        ret->collective = known->collective;
        return 0;
    }
    if (known) {
        HASH_DEL(aql->names, known);
        free(known);
    }
    return learn_name(aql, kernel, ret);
}
