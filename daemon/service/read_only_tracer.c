#include "daemon/service/privileges.h"

#include <errno.h>
#include <link.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "wavegauge/base.h"

/* On x86-64, the calls of the x32 interface have other numbers, from this one on. */
#define FIRST_X32_CALL 0x40000000

/* The tarball is built with headers from before this call. x86-64 and Arm share its number. */
#define PIDFD_GETFD 438

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define REFUSE_IF(test, value) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1), REFUSE
#define REFUSE_UNLESS(test, value) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 1, 0), REFUSE

/* The linker gives the program's own ELF header this name. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

int wg_become_read_only_tracer(void)
{
    uint32_t architecture = own_header.e_machine |
                            (own_header.e_ident[EI_CLASS] == ELFCLASS64 ? __AUDIT_ARCH_64BIT : 0) |
                            (own_header.e_ident[EI_DATA] == ELFDATA2LSB ? __AUDIT_ARCH_LE : 0);
    struct sock_filter steps[] = {
        LOAD(arch),
        REFUSE_UNLESS(BPF_JEQ, architecture),
        LOAD(nr),
        REFUSE_IF(BPF_JGE, FIRST_X32_CALL),
        REFUSE_IF(BPF_JEQ, __NR_ptrace),
        REFUSE_IF(BPF_JEQ, __NR_process_vm_writev),
        REFUSE_IF(BPF_JEQ, PIDFD_GETFD),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = { WG_ARRAY_LEN(steps), steps };

    return prctl(PR_SET_SECCOMP, (unsigned long)SECCOMP_MODE_FILTER, &filter) < 0 ? -errno : 0;
}
