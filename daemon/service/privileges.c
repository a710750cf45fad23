#include "daemon/service/privileges.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "wavegauge/log.h"
#include "wavegauge/span.h"
#include "wavegauge/text.h"

#define ENTRY_BYTES 16384

/* Needs CAP_SETPCAP, which only root has. For others no_new_privs has the same effect. */
static void narrow_bounding_set(uint64_t capabilities)
{
    for (unsigned long number = 0; number < 64; number++) {
        if (!(capabilities & WG_CAPABILITY(number)) &&
            prctl(PR_CAPBSET_DROP, number, 0UL, 0UL, 0UL) < 0)
            return;
    }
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

struct account {
    uid_t uid;
    gid_t gid;
    const char *name; /* NULL if the user database does not have it */
    char strings[ENTRY_BYTES];
};

/* A number needs no entry, as in a container. Its group is then the same number. */
static bool look_up(const char *user, struct account *ret)
{
    struct passwd entry, *found = NULL;
    uint64_t number = 0;
    bool is_number = wg_parse_u64(wg_span_of(user), &number) == 0 && number < (uid_t)-1;

    if (is_number)
        getpwuid_r((uid_t)number, &entry, ret->strings, sizeof(ret->strings), &found);
    else
        getpwnam_r(user, &entry, ret->strings, sizeof(ret->strings), &found);

    ret->uid = found ? found->pw_uid : (uid_t)number;
    ret->gid = found ? found->pw_gid : (gid_t)number;
    ret->name = found ? found->pw_name : NULL;
    return found || is_number;
}

static int change_to(const struct account *account)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

    if ((account->name ? initgroups(account->name, account->gid) : setgroups(0, NULL)) < 0 ||
        setresgid(account->gid, account->gid, account->gid) < 0)
        return -errno;

    /* The flag saves the permitted set alone, so the effective one is put back afterwards. */
    if (syscall(SYS_capget, &header, sets) < 0 || prctl(PR_SET_KEEPCAPS, 1UL, 0UL, 0UL, 0UL) < 0 ||
        setresuid(account->uid, account->uid, account->uid) < 0 ||
        syscall(SYS_capset, &header, sets) < 0)
        return -errno;
    return 0;
}

int wg_privileges_change_user(const char *user, struct wg_store_options *store)
{
    struct account account;

    if (!look_up(user, &account)) {
        wg_log(WG_LOG_ERROR, "--user: there is no user %s", user);
        return -ENOENT;
    }
    if (getuid() == account.uid && geteuid() == account.uid)
        return 0;

    if (store->directory)
        store->wait_for = wg_store_directory_hand_over(store->directory, account.uid, account.gid);

    int r = change_to(&account);
    if (r < 0)
        wg_log(WG_LOG_ERROR, "--user: cannot become %s: %s", user,
               r == -EPERM ? "that needs a start as root, with CAP_SETUID and CAP_SETGID"
                           : wg_error_text(r));
    return r;
}
