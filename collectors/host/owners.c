/* Tells the scan of KFD's processes who each one is. Their files in proc wait for locks that the
 * process may hold, and the pods' directory for a disk, so the host thread must not read them. */
#include <errno.h>
#include <string.h>

#include "collectors/task.h"
#include "hw/proc/family.h"
#include "hw/proc/identity.h"
#include "hw/proc/stat.h"

/* This is kthreadd, which only the host's PID namespace has. */
#define KERNEL_THREAD_PID 2

/* The failures of the last questions are reported until the next questions come. */
struct owners {
    struct wg_failure failure;
    struct wg_failure logs; /* the kubelet's, as found for the last pod */
    bool has_seen_process;
    bool lacks_proc;
};

/* A process that is not there may just have ended, so that alone shows nothing. */
static void check_proc(struct wg_io *io, struct owners *owners,
                       const struct wg_record_process *identity)
{
    struct wg_proc_stat stat;

    owners->has_seen_process |= identity->uid != WG_NO_UID || identity->comm[0];
    owners->lacks_proc =
        !owners->has_seen_process &&
        (wg_proc_stat_read(io, KERNEL_THREAD_PID, &stat) < 0 || strcmp(stat.comm, "kthreadd") != 0);
}

static int stop_at_once(void *context, const struct wg_io_entry *entry)
{
    (void)context, (void)entry;
    return 1;
}

static void check_listing(struct wg_io *io, const char *name, struct wg_failure *failure)
{
    int r = wg_list(io, "var/log", name, stop_at_once, NULL);

    if (r < 0 && r != WG_BLOCKED)
        wg_failure_note(failure, r, "var/log", name);
}

static void check_logs(const struct wg_context *context, struct owners *owners,
                       const struct wg_record_process *identity)
{
    const char *names[WG_PROCESS_NAME_COUNT];

    wg_strings_unpack(identity->workload, sizeof(identity->workload), names, WG_ARRAY_LEN(names));
    owners->logs.error = 0;
    if (!names[WG_PROCESS_POD_NAME][0])
        check_listing(context->io, "pods", &owners->logs);

    /* Outside a pod no mount can be missing, and older captures lack this directory. */
    if (!names[WG_PROCESS_CONTAINER][0] && context->config->in_pod)
        check_listing(context->io, "containers", &owners->logs);
}

static void check_mounts(const struct wg_context *context, struct owners *owners,
                         const struct wg_record_process *identity)
{
    check_proc(context->io, owners, identity);
    if (identity->workload_kind == WG_WORKLOAD_POD)
        check_logs(context, owners, identity);
}

static void answer_all(struct wg_context *context, struct owners *owners)
{
    struct wg_failure *failure = &owners->failure;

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
        wg_family_adopt(context->io, context->config->family, &answer->identity);
        if (!context->abandoned && context->blocked.error == 0)
            check_mounts(context, owners, &answer->identity);
        if (context->abandoned)
            return;

        answer->inode = question.inode;
        answer->incomplete = context->blocked.error != 0;
        if (answer->incomplete && failure->error == 0)
            *failure = context->blocked;
        wg_questions_answer(context->questions, WG_STEAL(answer));
    }
}

static void collect(struct wg_context *context, void *state)
{
    struct owners *owners = state;

    if (wg_questions_has_owners_to_find(context->questions))
        answer_all(context, owners);

    wg_run_report(&context->run, &owners->failure);
    if (owners->lacks_proc)
        wg_run_explain(&context->run, WG_CAUSE_NO_HOST_PROC, NULL);
    if (owners->logs.error != 0)
        wg_run_explain(&context->run, WG_CAUSE_NO_POD_LOGS, "/%s: %s", owners->logs.path,
                       wg_error_text(owners->logs.error));
}

static bool is_urgent(const struct wg_context *context, const void *state)
{
    (void)state;
    return wg_questions_has_owners_to_find(context->questions);
}

const struct wg_task wg_owners_task = {
    .collector = WG_COLLECTOR_OWNERS,
    .thread = WG_THREAD_OWNERS,
    .vendor = WG_VENDOR_AMD,
    .needs_no_view = true,
    .period = WG_PERIOD_SLOW,
    .state_size = sizeof(struct owners),
    .collect = collect,
    .is_urgent = is_urgent,
};
