/* Registers as a real machine's kfd/hqds showed them. Shares no code with the daemon's parser. */
#pragma once

#include "wavegauge/base.h"

#define WG_CAPTURED_DWORDS 56

struct wg_captured_bank {
    uint32_t gpu, xcc, me, pipe, queue;
};

struct wg_captured_block {
    struct wg_captured_bank bank;
    uint64_t address; /* in bytes */
    uint32_t values[WG_CAPTURED_DWORDS];
    size_t count;
};

struct wg_captured {
    struct wg_captured_block *blocks;
    size_t count, capacity;
};

/* The caller frees `blocks`, after a failure too. */
int wg_captured_load(const char *path, struct wg_captured *ret);

/* False unless every register asked for was dumped, at this address, with this bank selected. */
bool wg_captured_read(const struct wg_captured *captured, struct wg_captured_bank bank,
                      uint64_t address, void *ret, size_t size);
