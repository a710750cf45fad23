#include "daemon/service/account.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "daemon/service/privileges.h"
#include "daemon/store/directory.h"
#include "wavegauge/log.h"
#include "wavegauge/span.h"
#include "wavegauge/text.h"

#define ENTRY_BYTES 16384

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
    if ((account->name ? initgroups(account->name, account->gid) : setgroups(0, NULL)) < 0 ||
        setresgid(account->gid, account->gid, account->gid) < 0)
        return -errno;
    return wg_privileges_change_user(account->uid);
}

int wg_account_switch_to(const char *user, struct wg_store_options *store)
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
