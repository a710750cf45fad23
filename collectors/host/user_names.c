#include "collectors/host/user_names.h"

#include <errno.h>

#define ANSWER_LIFE_NS (600 * WG_SECOND)
#define FAILURE_LIFE_NS (30 * WG_SECOND)

struct wg_cached_user {
    struct wg_record_user record;
    uint64_t expires_ns;
    int error;
    bool in_this_run;
    bool in_last_run;
};

static struct wg_cached_user *find(const struct wg_user_names *names, uint32_t uid)
{
    for (size_t i = 0; i < names->count; i++) {
        if (names->users[i].record.uid == uid)
            return &names->users[i];
    }
    return NULL;
}

static void look_up(struct wg_cached_user *user, struct wg_io *io, uint64_t now_ns)
{
    struct wg_record_user record = { .uid = user->record.uid };

    int error = io->ops->user_name(io, record.uid, record.name, sizeof(record.name));
    user->expires_ns = now_ns + (error < 0 ? FAILURE_LIFE_NS : ANSWER_LIFE_NS);
    user->error = 0;

    /* An outage of the directory service does not rename anyone, so a known name outlasts it. */
    if (error >= 0)
        user->record = record;
    else if (error != -ENOENT && user->record.name[0] == '\0')
        user->error = error;
}

int wg_user_names_add(struct wg_user_names *names, struct wg_context *context, uint32_t uid)
{
    if (uid == WG_NO_UID)
        return 0;

    struct wg_cached_user *user = find(names, uid);
    if (!user) {
        if (wg_reserve(&names->users, &names->capacity, names->count + 1, sizeof(*user)) < 0)
            return -ENOMEM;
        user = &names->users[names->count++];
        *user = (struct wg_cached_user){ .record.uid = uid };
    }
    if (user->in_this_run)
        return user->error;

    user->in_this_run = true;
    if (context->now_ns >= user->expires_ns)
        look_up(user, context->io, context->now_ns);
    if (user->record.name[0] != '\0')
        wg_run_add(&context->run, WG_RECORD_USER, &user->record);
    return user->error;
}

void wg_user_names_finish(struct wg_user_names *names, uint64_t now_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < names->count; i++) {
        struct wg_cached_user *user = &names->users[i];

        user->in_last_run = user->in_this_run;
        user->in_this_run = false;
        if (user->in_last_run || now_ns < user->expires_ns)
            names->users[kept++] = *user;
    }
    names->count = kept;
}

bool wg_user_names_covered(const struct wg_user_names *names, uint32_t uid)
{
    const struct wg_cached_user *user = find(names, uid);

    return uid == WG_NO_UID || (user && user->in_last_run);
}

void wg_user_names_release(struct wg_user_names *names)
{
    free(names->users);
    *names = (struct wg_user_names){ 0 };
}
