// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Makes a moment in the driver last. Write a function's name to the parameter "at": the next task
 * that calls it sleeps on its threshold, with whatever locks it has, and "held" reads Y. Write an
 * empty line, and the call goes on. It is what a preemption there would do, only for longer.
 */
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/wait.h>

typedef long any_function(long, long, long, long, long, long);

static DECLARE_WAIT_QUEUE_HEAD(released);
static char name[KSYM_NAME_LEN];
static struct kprobe probe;
static any_function *target;
static atomic_t armed;
static bool held;
module_param(held, bool, 0444);

static long wait_then_call(long a, long b, long c, long d, long e, long f)
{
    any_function *function = target;

    WRITE_ONCE(held, true);
    wait_event_idle(released, !READ_ONCE(held));
    return function(a, b, c, d, e, f);
}

/* A handler cannot sleep, so it sends the call to a function that can. */
static int divert(struct kprobe *hit, struct pt_regs *regs)
{
    if (!atomic_xchg(&armed, 0))
        return 0;
    target = (any_function *)hit->addr;
    instruction_pointer_set(regs, (unsigned long)wait_then_call);
    return 1;
}

/* A probe without a post handler is optimised, and then cannot divert. */
static void stay_unoptimised(struct kprobe *hit, struct pt_regs *regs, unsigned long flags)
{
}

static void release(void)
{
    if (probe.symbol_name)
        unregister_kprobe(&probe);
    probe = (struct kprobe){};
    WRITE_ONCE(held, false);
    wake_up(&released);
}

static int set_place(const char *text, const struct kernel_param *parameter)
{
    int error;

    release();
    if (strscpy(name, text, sizeof(name)) < 0)
        return -ENAMETOOLONG;
    name[strcspn(name, "\n")] = '\0';
    if (!name[0])
        return 0;

    probe.symbol_name = name;
    probe.pre_handler = divert;
    probe.post_handler = stay_unoptimised;
    atomic_set(&armed, 1);
    error = register_kprobe(&probe);
    if (error)
        probe.symbol_name = NULL;
    return error;
}

static const struct kernel_param_ops place_operations = { .set = set_place };
module_param_cb(at, &place_operations, NULL, 0200);

/* With no exit function to match, it cannot be unloaded under a task that it holds. */
static int __init hold_init(void)
{
    return 0;
}
module_init(hold_init);

MODULE_DESCRIPTION("Holds a task at the entry of a kernel function");
MODULE_LICENSE("Dual MIT/GPL");
