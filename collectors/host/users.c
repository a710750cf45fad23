/* Names for the users of KFD's processes. The host thread must not wait for a directory service. */
#include "collectors/host/user_names.h"
#include "collectors/task.h"
#include "wavegauge/text.h"

static void collect(struct wg_context *context, void *names)
{
    for (size_t i = 0; i < context->view->kfd_context_count; i++) {
        uint32_t uid = context->view->kfd_contexts[i].uid;

        int error = wg_user_names_add(names, context, uid);
        if (error < 0)
            wg_run_explain(&context->run, WG_CAUSE_READ_FAILED, "the name of user %u: %s", uid,
                           wg_error_text(error));
    }
    wg_user_names_finish(names, context->now_ns);
}

static bool is_urgent(const struct wg_context *context, const void *names)
{
    for (size_t i = 0; i < context->view->kfd_context_count; i++) {
        if (!wg_user_names_covered(names, context->view->kfd_contexts[i].uid))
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
    .thread = WG_THREAD_FDINFO,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SLOW,
    .state_size = sizeof(struct wg_user_names),
    .collect = collect,
    .release = release,
    .is_urgent = is_urgent,
};
