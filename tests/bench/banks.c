/* Preloaded into the daemon, so that it makes the same system calls on a tree as on a real node:
 * it selects the banks of amdgpu_regs2, and takes the tree for sysfs. */
#include "tests/bench/banks.h"

#include <linux/magic.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

/* A thread has one register file open at a time. */
static _Thread_local int selected_fd = -1;
static _Thread_local uint64_t selected_offset;

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;

    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    int r = (int)syscall(SYS_ioctl, fd, request, argument);
    if (request != SELECT_BANK)
        return r;
    selected_fd = fd;
    selected_offset = bank_offset(argument);
    return 0;
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    return syscall(SYS_pread64, fd, buf, nbytes,
                   offset + (fd == selected_fd ? selected_offset : 0));
}

/* On any other file system, the daemon asks before each read whether the file has been removed. */
int fstatfs(int fildes, struct statfs *buf)
{
    int r = (int)syscall(SYS_fstatfs, fildes, buf);

    buf->f_type = SYSFS_MAGIC;
    return r;
}

int close(int fd)
{
    if (fd == selected_fd)
        selected_fd = -1;
    return (int)syscall(SYS_close, fd);
}
