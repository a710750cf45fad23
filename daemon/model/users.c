/* Keeps the names of the users who own processes and workloads. */
#include "daemon/model/internal.h"

#include <string.h>

/* This is longer than a process or workload is remembered without being settled. */
#define UNUSED_NS (600 * WG_SECOND)

struct user {
    struct wg_record_user record;
    uint64_t used_ns;
    bool renamed; /* The name has changed since the model last settled. */
};

static int compare_uid(const void *uid, const void *user)
{
    return WG_ORDER(*(const uint32_t *)uid, ((const struct user *)user)->record.uid);
}

void wg_take_user(struct wg_model *model, const struct wg_record_user *record)
{
    struct user *user = wg_list_get(&model->users, &record->uid, compare_uid, sizeof(*user));

    if (!user)
        return;

    user->renamed |= strcmp(user->record.name, record->name) != 0;
    user->record = *record;
    user->used_ns = model->now_ns;
}

void wg_user_update(struct wg_model *model, uint32_t uid, const char **name,
                    struct wg_entity *entity)
{
    struct user *user = wg_list_find(&model->users, &uid, compare_uid, NULL);
    const char *current = user && uid != WG_NO_UID ? user->record.name : NULL;

    if (user)
        user->used_ns = model->now_ns;
    entity->version += *name != current || (user && user->renamed);
    *name = current;
}

void wg_users_settle(struct wg_model *model)
{
    WG_EACH(struct user *, user, &model->users) {
        user->renamed = false;
        if (model->now_ns > user->used_ns + UNUSED_NS)
            free(WG_TAKE(user, &model->users));
    }
    wg_list_compact(&model->users);
}
