// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Traps the register BAR. ioremap() of it is made to return a non-canonical address, so each
 * readl() and writel() raises a general protection fault, where that one mov is emulated.
 */
#include <linux/kdebug.h>
#include <linux/kprobes.h>

#include "fakegpu.h"

#define REG_TRAP 0x4000000000000000UL
#define ALL_BARS (MAX_GPUS * REG_BAR)
#define MOV_STORE 0x89
#define MOV_LOAD 0x8b

struct move {
    bool store;
    unsigned long address;
    unsigned long *operand;
    const u8 *next;
};

static unsigned long *cpu_register(struct pt_regs *r, int number)
{
    unsigned long *all[] = { &r->ax, &r->cx, &r->dx,  &r->bx,  &r->sp,  &r->bp,  &r->si,  &r->di,
                             &r->r8, &r->r9, &r->r10, &r->r11, &r->r12, &r->r13, &r->r14, &r->r15 };

    return all[number];
}

/* False unless the instruction is a 32-bit mov between a register and memory. */
static bool decode_move(struct pt_regs *r, struct move *move)
{
    const u8 *p = (const u8 *)r->ip;
    u8 rex = (*p & 0xf8) == 0x40 ? *p++ : 0;
    u8 opcode = *p++;

    if (opcode != MOV_STORE && opcode != MOV_LOAD)
        return false;

    u8 modrm = *p++, base = modrm & 7;
    unsigned long address = 0;

    if (base == 4) {
        u8 sib = *p++, index = (sib >> 3 & 7) | (rex & 2) << 2;

        base = sib & 7;
        if (index != 4)
            address = *cpu_register(r, index) << (sib >> 6);
    }
    address += *cpu_register(r, base | (rex & 1) << 3);
    if (modrm >> 6 == 1) {
        address += *(const s8 *)p;
        p += sizeof(s8);
    } else if (modrm >> 6 == 2) {
        address += *(const s32 *)p;
        p += sizeof(s32);
    }
    *move = (struct move){ opcode == MOV_STORE, address,
                           cpu_register(r, (modrm >> 3 & 7) | (rex & 4) << 1), p };
    return true;
}

static void access_register(struct gpu *g, u32 reg, const struct move *move)
{
    unsigned long flags;

    local_irq_save(flags);
    arch_spin_lock(&g->lock);
    audit_access(g, reg, move->store);
    cost_access(g, reg, move->store);
    if (move->store)
        register_write(g, reg, *move->operand);
    else
        *move->operand = register_read(g, reg);
    arch_spin_unlock(&g->lock);
    local_irq_restore(flags);
}

static int on_fault(struct notifier_block *block, unsigned long why, void *data)
{
    struct pt_regs *r = ((struct die_args *)data)->regs;
    struct move move;

    if (why != DIE_GPF || user_mode(r) || !decode_move(r, &move))
        return NOTIFY_DONE;

    unsigned long offset = move.address - REG_TRAP;
    if (offset >= ALL_BARS || !gpus[offset / REG_BAR])
        return NOTIFY_DONE;

    access_register(gpus[offset / REG_BAR], offset % REG_BAR / 4, &move);
    r->ip = (unsigned long)move.next;
    return NOTIFY_STOP;
}

static unsigned long trap_address(unsigned long physical)
{
    return physical - REG_PHYS + REG_TRAP;
}

/* Runs trap_address() in the probed function's place. One that returns nothing is just skipped. */
static int divert(struct kprobe *probe, struct pt_regs *r)
{
    r->ip = (unsigned long)trap_address;
    return 1;
}

static int divert_our_bars(struct kprobe *probe, struct pt_regs *r)
{
    return r->di - REG_PHYS < ALL_BARS || r->di - REG_TRAP < ALL_BARS ? divert(probe, r) : 0;
}

/*
 * Stands in for the kernel's busy wait, whose PAUSE instructions cost an emulator dearly. The
 * driver is mostly waiting for the chip, so that answers now and not at its next tick.
 */
static void wait_cycles(u64 cycles)
{
    u64 start = rdtsc();
    unsigned long flags;

    for (int i = 0; i < MAX_GPUS && gpus[i]; i++) {
        local_irq_save(flags);
        arch_spin_lock(&gpus[i]->lock);
        sdma_run(gpus[i]);
        compute_run(gpus[i], 0);
        arch_spin_unlock(&gpus[i]->lock);
        local_irq_restore(flags);
    }
    while (rdtsc() - start < cycles)
        for (int i = 0; i < 256; i++)
            barrier();
}

static int divert_wait(struct kprobe *probe, struct pt_regs *r)
{
    r->ip = (unsigned long)wait_cycles;
    return 1;
}

/* A probe without a post handler is optimised, and then cannot change the instruction pointer. */
static void stay_unoptimised(struct kprobe *probe, struct pt_regs *r, unsigned long flags)
{
}

#define PROBE(function, handler)                                                                   \
    {                                                                                              \
        .symbol_name = (function), .pre_handler = (handler), .post_handler = stay_unoptimised      \
    }

static struct notifier_block fault_notifier = { .notifier_call = on_fault, .priority = INT_MAX };
static struct kprobe map_probe = PROBE("ioremap", divert_our_bars);
static struct kprobe unmap_probe = PROBE("iounmap", divert_our_bars);
static struct kprobe wait_probe = PROBE("delay_tsc", divert_wait);

/* ftrace's check of each function of a new module is quadratic: 20 s for amdgpu under emulation. */
static struct kprobe ftrace_probe = PROBE("ftrace_module_enable", divert);
static bool has_ftrace, has_wait_probe;

int traps_set(void)
{
    has_wait_probe = register_kprobe(&wait_probe) == 0;
    has_ftrace = register_kprobe(&ftrace_probe) == 0;
    return register_die_notifier(&fault_notifier) ?: register_kprobe(&map_probe) ?: register_kprobe(&unmap_probe);
}

void traps_clear(void)
{
    unregister_kprobe(&unmap_probe);
    unregister_kprobe(&map_probe);
    unregister_die_notifier(&fault_notifier);
    if (has_wait_probe)
        unregister_kprobe(&wait_probe);
    if (has_ftrace)
        unregister_kprobe(&ftrace_probe);
}
