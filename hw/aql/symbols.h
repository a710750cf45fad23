/* The dynamic symbols of an ELF image that is loaded in another process. Only its headers and its
 * table of symbols are copied, so the image may be of any size. */
#pragma once

#include <elf.h>

#include "hw/proc/memory.h"

#define WG_SYMBOL_NAME_SIZE 4096

struct wg_symbol {
    Elf64_Sym entry;
    uint64_t entry_address, name_address; /* in the process */
    char name[WG_SYMBOL_NAME_SIZE];       /* cut if it is longer */
};

/* Finds a defined object by `name` or, if that is NULL, by `value`. Returns 0, -ENOENT, -EBADMSG,
 * -E2BIG, or an error of wg_memory_read. */
int wg_symbol_find(struct wg_memory *memory, uint64_t image, uint64_t image_bytes, const char *name,
                   uint64_t value, struct wg_symbol *ret);

/* Reads a symbol's name from ret->name_address. */
int wg_symbol_read_name(struct wg_memory *memory, struct wg_symbol *ret);
