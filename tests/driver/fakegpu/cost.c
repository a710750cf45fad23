// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * debugfs fakegpu/cost: system calls, register accesses and firmware messages, by process name,
 * call and file name. A write to the file clears it. Nothing is counted before the first write.
 */
#include <asm/unistd.h>
#include <linux/file.h>
#include <linux/jhash.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>

#include "fakegpu.h"

#define ROWS 8192
#define PIDS 32768

struct source {
    char comm[16], call[8], file[40];
};

struct row {
    struct source source;
    u32 calls, reads, writes, messages;
};

static struct row rows[ROWS];
static struct row *row_of_task[PIDS]; /* that of its latest system call */
static struct tracepoint *system_calls;
static arch_spinlock_t lock = __ARCH_SPIN_LOCK_UNLOCKED;
static bool counting;

static struct row *find_row(const char *comm, const char *call, const char *file)
{
    struct source source = { 0 };
    unsigned long flags;
    struct row *row;

    strscpy(source.comm, comm, sizeof(source.comm));
    strscpy(source.call, call, sizeof(source.call));
    strscpy(source.file, *file ? file : "-", sizeof(source.file));

    u32 first = jhash(&source, sizeof(source), 0);
    local_irq_save(flags);
    arch_spin_lock(&lock);
    for (u32 i = 0; i < ROWS; i++) {
        row = &rows[(first + i) % ROWS];
        if (!row->source.call[0] || memcmp(&row->source, &source, sizeof(source)) == 0)
            break;
    }
    row->source = source;
    arch_spin_unlock(&lock);
    local_irq_restore(flags);
    return row;
}

static struct row *row_of_descriptor(const char *call, unsigned int descriptor)
{
    struct file *file = fget(descriptor);
    const char *name = file ? (const char *)file->f_path.dentry->d_name.name : "";
    struct row *row = find_row(current->group_leader->comm, call, name);

    if (file)
        fput(file);
    return row;
}

static struct row *row_of_open(unsigned long user_path)
{
    char path[160] = "";

    pagefault_disable();
    if (strncpy_from_user(path, (char __user *)user_path, sizeof(path) - 1) < 0)
        path[0] = '\0';
    pagefault_enable();
    return find_row(current->group_leader->comm, "open", kbasename(path));
}

static struct row *row_of_call(struct pt_regs *r, long number)
{
    switch (number) {
    case __NR_read:
    case __NR_pread64:
        return row_of_descriptor("read", r->di);
    case __NR_ioctl:
        return row_of_descriptor("ioctl", r->di);
    case __NR_close:
        return row_of_descriptor("close", r->di);
    case __NR_openat:
    case __NR_openat2:
        return row_of_open(r->si);
    }
    return find_row(current->group_leader->comm, "other", "");
}

static void on_system_call(void *unused, struct pt_regs *r, long number)
{
    if (!counting)
        return;

    struct row *row = row_of_call(r, number);
    row->calls++;
    row_of_task[current->pid % PIDS] = row;
}

void cost_access(struct gpu *g, u32 reg, bool write)
{
    struct row *row = NULL;

    if (!counting)
        return;
    if (in_task() && !(current->flags & PF_KTHREAD))
        row = row_of_task[current->pid % PIDS];
    if (!row)
        row = find_row("(kernel)", in_task() ? "thread" : "irq", "");

    if (reg == PCIE_DATA)
        reg = indirect_register(g);
    row->reads += !write;
    row->writes += write;
    row->messages += write && (reg == SMU_MESSAGE || reg == PSP_RING_WPTR);
}

static int cost_show(struct seq_file *out, void *unused)
{
    seq_puts(out, "comm\tcall\tfile\tcalls\treads\twrites\tmessages\n");
    for (struct row *row = rows; row < rows + ROWS; row++)
        if (row->source.call[0])
            seq_printf(out, "%s\t%s\t%s\t%u\t%u\t%u\t%u\n", row->source.comm, row->source.call,
                       row->source.file, row->calls, row->reads, row->writes, row->messages);
    return 0;
}

static void attach(struct tracepoint *point, void *unused)
{
    if (strcmp(point->name, "sys_enter") == 0 &&
        tracepoint_probe_register(point, on_system_call, NULL) == 0)
        system_calls = point;
}

static ssize_t cost_write(struct file *file, const char __user *text, size_t size, loff_t *at)
{
    if (!system_calls)
        for_each_kernel_tracepoint(attach, NULL);
    if (!system_calls)
        return -EOPNOTSUPP;

    counting = false;
    memset(row_of_task, 0, sizeof(row_of_task));
    memset(rows, 0, sizeof(rows));
    counting = true;
    return size;
}

static int cost_open(struct inode *inode, struct file *file)
{
    return single_open_size(file, cost_show, NULL, SZ_1M);
}

static const struct file_operations cost_fops = {
    .open = cost_open,
    .read = seq_read,
    .write = cost_write,
    .release = single_release,
};

void cost_init(struct dentry *directory)
{
    debugfs_create_file("cost", 0600, directory, NULL, &cost_fops);
}

void cost_exit(void)
{
    if (system_calls) {
        tracepoint_probe_unregister(system_calls, on_system_call, NULL);
        tracepoint_synchronize_unregister();
    }
}
