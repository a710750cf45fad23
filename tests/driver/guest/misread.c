/*
 * For the controls. Preloaded into the daemon, it gives it wrong offsets: where it reads one of
 * WRONG_REGISTERS (dword addresses, with commas between) through amdgpu_regs2, it gets the next
 * register.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_register_file(int file)
{
    char link[32], path[128] = "";

    snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "/amdgpu_regs2");
}

static ssize_t misread(int file, char *buffer, size_t size, off_t offset)
{
    ssize_t got = syscall(SYS_pread64, file, buffer, size, offset);

    for (char *list = getenv("WRONG_REGISTERS"); list && *list; list += *list != '\0') {
        off_t wrong = strtol(list, &list, 0) * 4;

        if (wrong >= offset && wrong < offset + got && is_register_file(file))
            syscall(SYS_pread64, file, buffer + (wrong - offset), sizeof(uint32_t), wrong + 4);
    }
    return got;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
ssize_t pread(int file, void *buffer, size_t size, off_t offset)
{
    return misread(file, buffer, size, offset);
}

ssize_t pread64(int file, void *buffer, size_t size, off64_t offset)
{
    return misread(file, buffer, size, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
