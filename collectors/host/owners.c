/* Tells the scan of KFD's processes who each one is. Their files in proc wait for locks that the
 * process may hold, and the pods' directory for a disk, so the host thread must not read them. */
#include <errno.h>

#include "collectors/task.h"
#include "hw/proc/identity.h"

static void answer_all(struct wg_context *context, struct wg_failure *failure)
{
    failure->error = 0;
    for (struct wg_owner_question question;
         wg_questions_next_owner(context->questions, &question);) {
        WG_CLEANUP(wg_freep) struct wg_owner_answer *answer = malloc(sizeof(*answer));

        if (!answer) {
            wg_failure_note(failure, -ENOMEM, "proc", NULL);
            return;
        }
        context->blocked.error = 0;
        wg_identity_read(context->io, question.pid, &answer->identity);
        if (context->abandoned)
            return;

        answer->inode = question.inode;
        answer->incomplete = context->blocked.error != 0;
        if (answer->incomplete && failure->error == 0)
            *failure = context->blocked;
        wg_questions_answer(context->questions, WG_STEAL(answer));
    }
}

/* The state is what the last questions met with, which holds until the next. */
static void collect(struct wg_context *context, void *failure)
{
    if (wg_questions_wait_for_owners(context->questions))
        answer_all(context, failure);
    wg_run_report(&context->run, failure);
}

static bool is_urgent(const struct wg_context *context, const void *state)
{
    (void)state;
    return wg_questions_wait_for_owners(context->questions);
}

const struct wg_task wg_owners_task = {
    .collector = WG_COLLECTOR_OWNERS,
    .thread = WG_THREAD_OWNERS,
    .vendor = WG_VENDOR_AMD,
    .needs_no_view = true,
    .period = WG_PERIOD_SLOW,
    .state_size = sizeof(struct wg_failure),
    .collect = collect,
    .is_urgent = is_urgent,
};
