/* Names for the users of KFD's processes and fdinfo's clients. No other thread may wait for a
 * directory service. */
#include "collectors/host/user_names.h"
#include "collectors/task.h"
#include "wavegauge/text.h"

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

static void collect(struct wg_context *context, void *names)
{
    for (size_t i = 0; i < count_users(context); i++) {
        uint32_t uid = user_at(context, i);

        int error = wg_user_names_add(names, context, uid);
        if (error < 0)
            wg_run_explain(&context->run, WG_CAUSE_READ_FAILED, "the name of user %u: %s", uid,
                           wg_error_text(error));
    }
    wg_user_names_finish(names, context->now_ns);
}

static bool is_urgent(const struct wg_context *context, const void *names)
{
    for (size_t i = 0; i < count_users(context); i++) {
        if (!wg_user_names_covered(names, user_at(context, i)))
            return true;
    }
    return context->lost_a_run;
}

static void release(struct wg_io *io, void *names)
{
    (void)io;
    wg_user_names_release(names);
}

const struct wg_task wg_users_task = {
    .collector = WG_COLLECTOR_USERS,
    .thread = WG_THREAD_USERS,
    .for_any_vendor = true,
    .period = WG_PERIOD_SLOW,
    .state_size = sizeof(struct wg_user_names),
    .collect = collect,
    .release = release,
    .is_urgent = is_urgent,
};
