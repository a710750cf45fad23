/* Looks up the names of the users of KFD's processes and fdinfo's clients. It has a thread and a
 * cache of its own, because a look-up can wait for a directory service. */
#include <uthash.h>

#include "collectors/task.h"

#define ANSWER_LIFE_NS (600 * WG_SECOND)
#define FAILURE_LIFE_NS (30 * WG_SECOND)

struct user {
    struct wg_record_user record;
    uint64_t expires_ns;
    uint64_t last_run; /* the last run that needed this user */
    int error;         /* of a look-up that has left the name unknown */
    UT_hash_handle hh;
};

struct cache {
    struct user *users; /* by uid */
    uint64_t runs;
};

static size_t count_users(const struct wg_context *context)
{
    return context->view->kfd_context_count + atomic_load(&context->questions->client_user_count);
}

static uint32_t user_at(const struct wg_context *context, size_t index)
{
    const struct wg_view *view = context->view;

    return index < view->kfd_context_count
               ? view->kfd_contexts[index].uid
               : atomic_load(&context->questions->client_users[index - view->kfd_context_count]);
}

static struct user *find(const struct cache *cache, uint32_t uid)
{
    struct user *user;

    HASH_FIND(hh, cache->users, &uid, sizeof(uid), user);
    return user;
}

static void look_up(struct user *user, struct wg_io *io, uint64_t now_ns)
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

/* Adds the user's record, unless the run has it already or the user has no name. */
static int add_user(struct wg_context *context, struct cache *cache, uint32_t uid)
{
    struct user *user = find(cache, uid);

    if (!user) {
        user = calloc(1, sizeof(*user));
        if (!user)
            return -ENOMEM;
        user->record.uid = uid;
        HASH_ADD(hh, cache->users, record.uid, sizeof(uid), user);
    }
    if (user->last_run == cache->runs)
        return 0;

    user->last_run = cache->runs;
    if (context->now_ns >= user->expires_ns)
        look_up(user, context->io, context->now_ns);
    if (user->record.name[0] != '\0')
        wg_run_add(&context->run, WG_RECORD_USER, &user->record);
    return user->error;
}

/* Forgets the users that the last run did not need, and whose names have expired. */
static void forget_unused(struct cache *cache, uint64_t now_ns)
{
    struct user *user, *next;

    HASH_ITER(hh, cache->users, user, next)
    {
        if (user->last_run != cache->runs && now_ns >= user->expires_ns) {
            HASH_DEL(cache->users, user);
            free(user);
        }
    }
}

static void collect(struct wg_context *context, void *state)
{
    struct cache *cache = state;

    cache->runs++;
    for (size_t i = 0; i < count_users(context); i++) {
        uint32_t uid = user_at(context, i);

        int error = uid == WG_NO_UID ? 0 : add_user(context, cache, uid);
        if (error < 0)
            wg_run_explain(&context->run, WG_CAUSE_READ_FAILED, "the name of user %u: %s", uid,
                           wg_error_text(error));
    }
    forget_unused(cache, context->now_ns);
}

static bool is_urgent(const struct wg_context *context, const void *state)
{
    const struct cache *cache = state;

    for (size_t i = 0; i < count_users(context); i++) {
        uint32_t uid = user_at(context, i);
        const struct user *user = find(cache, uid);

        if (uid != WG_NO_UID && (!user || user->last_run != cache->runs))
            return true;
    }
    return context->lost_a_run;
}

static void release(struct wg_io *io, void *state)
{
    struct cache *cache = state;

    (void)io;
    cache->runs++;
    forget_unused(cache, UINT64_MAX);
}

const struct wg_task wg_users_task = {
    .collector = WG_COLLECTOR_USERS,
    .thread = WG_THREAD_USERS,
    .for_any_vendor = true,
    .period = WG_PERIOD_SLOW,
    .state_size = sizeof(struct cache),
    .collect = collect,
    .release = release,
    .is_urgent = is_urgent,
};
