/* How a plain file stands for amdgpu_regs2: each bank of registers has a stretch of its own. */
#pragma once

#include <stdint.h>

#define SELECT_BANK 0xc02c2001UL

struct bank {
    uint32_t use_srbm, use_grbm, pg_lock;
    uint32_t se, sh, instance;
    uint32_t me, pipe, queue, vmid;
    uint32_t xcc;
};

static inline uint64_t bank_offset(const struct bank *bank)
{
    uint64_t number = ((bank->xcc * 4 + bank->me) * 4 + bank->pipe) * 8 + bank->queue;

    return bank->use_srbm ? (1 + number) << 32 : 0;
}
