#include "hw/proc/family.h"

#include <string.h>

#include "hw/proc/environment.h"
#include "hw/proc/identity.h"
#include "hw/proc/stat.h"
#include "wavegauge/text.h"

#define MOST_GENERATIONS 256

struct link {
    uint32_t parent, uid;
};

/* Unlike stat, status does not block while the process is in exec. */
static int read_link(struct wg_io *io, uint32_t pid, struct link *ret)
{
    char room[1024];
    struct wg_span text;
    uint64_t parent;

    int r = wg_proc_read(io, pid, "status", room, sizeof(room), &text);
    if (r < 0)
        return r;

    uint32_t uid = wg_proc_status_uid(text);
    if (!wg_span_skip_past(&text, "\nPPid:\t") || wg_span_take_u64(&text, &parent) < 0)
        return -EBADMSG;
    *ret = (struct link){ (uint32_t)parent, uid };
    return 0;
}

/* With a NULL `value`, any value counts. */
static bool has_variable(struct wg_io *io, uint32_t pid, const char *name, const char *value)
{
    WG_CLEANUP(wg_environment_free) struct wg_buffer environment = { 0 };
    struct wg_span found;

    wg_environment_read(io, pid, &environment);
    return wg_environment_find(wg_buffer_span(&environment), name, &found) &&
           (!value || wg_span_equals(found, value));
}

static enum wg_relation relation_by_descent(struct wg_io *io, const struct wg_family *family,
                                            uint32_t pid)
{
    uint32_t at = pid;

    for (int step = 0; step < MOST_GENERATIONS && at > 1; step++) {
        struct link link;

        if (read_link(io, at, &link) < 0) {
            /* If an ancestor has just ended, its children have a new parent by now. */
            at = at == pid ? 0 : pid;
        } else if (link.parent == family->ancestor) {
            return WG_RELATION_DESCENDANT;
        } else if (family->launcher != 0 && link.parent == family->launcher) {
            return WG_RELATION_PEER;
        } else {
            at = link.parent;
        }
    }
    return WG_RELATION_NONE;
}

/* A process that sets its title, as vLLM's workers do, overwrites its environment. Its ancestors
 * still have theirs. */
static bool is_task(struct wg_io *io, const struct wg_family *family, uint32_t pid)
{
    struct wg_record_process process;
    struct link link;

    wg_identity_read_workload(io, pid, &process);
    if (process.workload_kind != WG_WORKLOAD_SLURM)
        return false;

    for (int step = 0; step < MOST_GENERATIONS; step++, pid = link.parent) {
        if (read_link(io, pid, &link) < 0 || link.uid != family->uid)
            break;
        if (has_variable(io, pid, WG_FAMILY_VARIABLE, family->token))
            return true;
    }
    return false;
}

enum wg_relation wg_family_relation(struct wg_io *io, const struct wg_family *family, uint32_t pid)
{
    enum wg_relation relation = relation_by_descent(io, family, pid);

    return relation == WG_RELATION_NONE && is_task(io, family, pid) ? WG_RELATION_TASK : relation;
}

void wg_family_adopt(struct wg_io *io, const struct wg_family *family,
                     struct wg_record_process *process)
{
    enum wg_relation relation =
        family ? wg_family_relation(io, family, process->pid) : WG_RELATION_NONE;
    const char *names[WG_PROCESS_NAME_COUNT];

    if (relation == WG_RELATION_NONE)
        return;

    const struct wg_record_process before = *process;
    wg_strings_unpack(before.workload, sizeof(before.workload), names, WG_ARRAY_LEN(names));
    names[WG_PROCESS_WORKLOAD_ID] = relation == WG_RELATION_PEER ? WG_FAMILY_PEERS : family->id;
    names[WG_PROCESS_POD_NAMESPACE] = names[WG_PROCESS_POD_NAME] = NULL;

    process->workload_kind = WG_WORKLOAD_RUN;
    memset(process->workload, 0, sizeof(process->workload));
    wg_strings_pack(names, WG_ARRAY_LEN(names), process->workload, sizeof(process->workload));
}

uint32_t wg_family_find_setter(struct wg_io *io, uint32_t pid, const char *variable)
{
    struct link link;

    for (int step = 0; step < MOST_GENERATIONS && read_link(io, pid, &link) == 0; step++) {
        pid = link.parent;
        if (!has_variable(io, pid, variable, NULL))
            return pid > 1 ? pid : 0;
    }
    return 0;
}
