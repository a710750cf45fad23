#include "hw/aql/symbols.h"

#include <gelf.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

/* 16 MiB hold 700,000 symbols. */
#define MOST_TABLE_BYTES (16 << 20)
#define MOST_DYNAMIC_BYTES 16384
#define MOST_IMAGE_BYTES (UINT64_C(1) << 36)

/* The copy has the image's size, but only the parts that were fetched take memory. */
struct image {
    struct wg_memory *memory;
    uint64_t address, bytes;
    char *copy;
    Elf *elf;
    uint64_t symbols, strings, hash, gnu_hash; /* offsets, or 0 */
};

static void release_image(struct image *image)
{
    elf_end(image->elf);
    if (image->copy)
        munmap(image->copy, image->bytes);
}

static int fetch(struct image *image, uint64_t offset, uint64_t size)
{
    if (offset > image->bytes || size > image->bytes - offset)
        return -EBADMSG;
    return wg_memory_read(image->memory, image->address + offset, image->copy + offset, size);
}

static int fetch_table(struct image *image, uint64_t offset, uint64_t size, Elf_Type type,
                       Elf_Data **ret)
{
    if (size > MOST_TABLE_BYTES)
        return -E2BIG;

    int r = offset % sizeof(uint32_t) == 0 ? fetch(image, offset, size) : -EBADMSG;
    if (r < 0)
        return r;
    *ret = elf_getdata_rawchunk(image->elf, (int64_t)offset, size, type);
    return *ret ? 0 : -EBADMSG;
}

static void choose_elf_version(void)
{
    elf_version(EV_CURRENT);
}

static int open_image(struct image *image)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (image->bytes < sizeof(Elf64_Ehdr) || image->bytes > MOST_IMAGE_BYTES)
        return -EBADMSG;
    void *copy = mmap(NULL, image->bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy == MAP_FAILED)
        return -errno;
    image->copy = copy;

    int r = fetch(image, 0, WG_MIN(image->bytes, WG_PAGE_BYTES));
    if (r < 0)
        return r;

    /* Sections are not loaded, so what the header says of them would lead libelf astray. */
    Elf64_Ehdr *header = copy;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return -EBADMSG;

    pthread_once(&once, choose_elf_version);
    image->elf = elf_memory(copy, image->bytes);
    return image->elf && elf_kind(image->elf) == ELF_K_ELF ? 0 : -EBADMSG;
}

static void note_table(struct image *image, const GElf_Dyn *entry)
{
    /* glibc turns these offsets into addresses, and AMD's loader does not. */
    uint64_t offset =
        entry->d_un.d_ptr - (entry->d_un.d_ptr >= image->address ? image->address : 0);

    if (entry->d_tag == DT_SYMTAB)
        image->symbols = offset;
    else if (entry->d_tag == DT_STRTAB)
        image->strings = offset;
    else if (entry->d_tag == DT_HASH)
        image->hash = offset;
    else if (entry->d_tag == DT_GNU_HASH)
        image->gnu_hash = offset;
}

static int find_tables(struct image *image)
{
    GElf_Phdr segment;
    GElf_Dyn entry;
    Elf_Data *entries;

    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        if (segment.p_type != PT_DYNAMIC)
            continue;

        int r = fetch_table(image, segment.p_vaddr, WG_MIN(segment.p_filesz, MOST_DYNAMIC_BYTES),
                            ELF_T_DYN, &entries);
        for (int n = 0; r == 0 && gelf_getdyn(entries, n, &entry) && entry.d_tag != DT_NULL; n++)
            note_table(image, &entry);
        return r == 0 && !(image->symbols && image->strings) ? -EBADMSG : r;
    }
    return -EBADMSG;
}

/* Nothing gives the table's size, but linkers put it right before the hashes or the strings. */
static int fetch_symbols(struct image *image, Elf_Data **ret)
{
    const uint64_t others[] = { image->strings, image->hash, image->gnu_hash };
    uint64_t end = image->bytes;
    Elf_Data *hash;

    for (size_t i = 0; i < WG_ARRAY_LEN(others); i++) {
        if (others[i] > image->symbols)
            end = WG_MIN(end, others[i]);
    }
    uint64_t count = end > image->symbols ? (end - image->symbols) / sizeof(Elf64_Sym) : 0;

    /* The second word of the older kind of hash table is the exact number. */
    if (image->hash && fetch_table(image, image->hash, 8, ELF_T_WORD, &hash) == 0)
        count = WG_MIN(count, ((const uint32_t *)hash->d_buf)[1]);
    return fetch_table(image, image->symbols, count * sizeof(Elf64_Sym), ELF_T_SYM, ret);
}

int wg_symbol_read_name(struct wg_memory *memory, struct wg_symbol *ret)
{
    /* The page after a name's end need not exist. */
    for (size_t size = 0; size < sizeof(ret->name) - 1;) {
        uint64_t address = ret->name_address + size;
        size_t step = WG_MIN(WG_PAGE_BYTES - address % WG_PAGE_BYTES, sizeof(ret->name) - 1 - size);

        step = WG_MIN(step, size + 256);
        int r = wg_memory_read(memory, address, ret->name + size, step);
        if (r < 0 || memchr(ret->name + size, '\0', step))
            return r;
        size += step;
    }
    ret->name[sizeof(ret->name) - 1] = '\0';
    return 0;
}

int wg_symbol_find(struct wg_memory *memory, uint64_t image, uint64_t image_bytes, const char *name,
                   uint64_t value, struct wg_symbol *ret)
{
    WG_CLEANUP(release_image) struct image loaded = { memory, image, image_bytes };
    Elf_Data *symbols;
    GElf_Sym symbol;

    int r = open_image(&loaded);
    if (r == 0)
        r = find_tables(&loaded);
    if (r == 0)
        r = fetch_symbols(&loaded, &symbols);

    for (int i = 0; r == 0 && gelf_getsym(symbols, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
            (!name && symbol.st_value != value))
            continue;
        if (loaded.strings >= image_bytes || symbol.st_name >= image_bytes - loaded.strings)
            return -EBADMSG;

        ret->entry = symbol;
        ret->entry_address = image + loaded.symbols + (uint64_t)i * sizeof(symbol);
        ret->name_address = image + loaded.strings + symbol.st_name;
        r = wg_symbol_read_name(memory, ret);
        if (r == 0 && (!name || strcmp(ret->name, name) == 0))
            return 0;
    }
    return r < 0 ? r : -ENOENT;
}
