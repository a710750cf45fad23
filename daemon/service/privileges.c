#include "daemon/service/privileges.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Needs CAP_SETPCAP, which only root has. For others no_new_privs has the same effect. */
static void narrow_bounding_set(uint64_t capabilities)
{
    for (unsigned long number = 0; number < 64; number++) {
        if (!(capabilities & WG_CAPABILITY(number)) &&
            prctl(PR_CAPBSET_DROP, number, 0UL, 0UL, 0UL) < 0)
            return;
    }
}

int wg_privileges_change_user(uid_t user)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

    /* The flag saves the permitted set alone, so the effective one is put back afterwards. */
    if (syscall(SYS_capget, &header, sets) < 0 || prctl(PR_SET_KEEPCAPS, 1UL, 0UL, 0UL, 0UL) < 0 ||
        setresuid(user, user, user) < 0 || syscall(SYS_capset, &header, sets) < 0)
        return -errno;
    return 0;
}

int wg_privileges_keep_only(uint64_t capabilities)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) < 0 ||
        syscall(SYS_capget, &header, sets) < 0)
        return -errno;

    narrow_bounding_set(capabilities);

    /* An empty inheritable set empties the ambient one too. */
    for (size_t i = 0; i < WG_ARRAY_LEN(sets); i++) {
        uint32_t kept = (uint32_t)(capabilities >> (32 * i));

        sets[i].permitted &= kept;
        sets[i].effective &= kept;
        sets[i].inheritable = 0;
    }
    return syscall(SYS_capset, &header, sets) < 0 ? -errno : 0;
}
