#include "hw/proc/identity.h"

#include <errno.h>
#include <string.h>

#include "hw/proc/cgroup.h"
#include "hw/proc/stat.h"
#include "wavegauge/file.h"
#include "wavegauge/text.h"

/* Kubernetes allows 63 and 253 characters. */
struct pod {
    const char *uid;
    char namespace[64];
    char name[254];
    const char *container_id;
    char container[WG_CONTAINER_NAME_SIZE];
};

static int visit_pod_directory(void *context, const struct wg_io_entry *entry)
{
    struct pod *pod = context;
    struct wg_pod_directory found;

    if (!wg_pod_directory_parse(wg_span_of(entry->name), &found) ||
        !wg_span_equals(found.uid, pod->uid))
        return 0;

    wg_span_copy(found.namespace, pod->namespace, sizeof(pod->namespace));
    wg_span_copy(found.name, pod->name, sizeof(pod->name));
    return 1;
}

static int visit_container_link(void *context, const struct wg_io_entry *entry)
{
    struct pod *pod = context;
    struct wg_span name;

    if (!wg_container_link_parse(wg_span_of(entry->name), pod->container_id, &name))
        return 0;
    wg_span_copy(name, pod->container, sizeof(pod->container));
    return 1;
}

/* Without the file there are no user namespaces. */
static bool is_in_user_namespace(struct wg_io *io)
{
    char map[256];

    int r = wg_read_text(io, NULL, "proc/self", "uid_map", map, sizeof(map));
    return r != -ENOENT && (r < 0 || !strstr(map, " 4294967295"));
}

/* Drops a workload that the process's own user could have made up. */
static void drop_untrusted_workload(struct wg_io *io, uint32_t uid,
                                    struct wg_cgroup_workload *workload)
{
    if (workload->kind == WG_WORKLOAD_FLUX && (uid == workload->manager_uid || uid == WG_NO_UID)) {
        workload->kind = WG_WORKLOAD_USER;
        wg_text_format(workload->id, sizeof(workload->id), "%u", workload->manager_uid);
    }

    /* A rootless container lies among its user's own cgroups, so those are the hidden levels. */
    if (workload->partly_hidden && is_in_user_namespace(io))
        *workload = (struct wg_cgroup_workload){ .kind = WG_WORKLOAD_UNKNOWN };
}

static void read_workload(struct wg_io *io, struct wg_record_process *process)
{
    char room[8192]; /* cgroup v1 repeats a long path for a dozen controllers */
    struct wg_span text;
    struct wg_cgroup_workload workload;

    if (wg_proc_read(io, process->pid, "cgroup", room, sizeof(room), &text) < 0)
        return;
    wg_cgroup_classify(text, &workload);
    drop_untrusted_workload(io, process->uid, &workload);

    struct pod pod = { .uid = workload.id, .container_id = workload.container_id };
    if (workload.kind == WG_WORKLOAD_POD)
        io->ops->list(io, "var/log/pods", visit_pod_directory, &pod);
    if (workload.container_id[0])
        io->ops->list(io, "var/log/containers", visit_container_link, &pod);

    const char *const strings[WG_PROCESS_NAME_COUNT] = {
        workload.id, pod.namespace, pod.name, workload.step, workload.task, pod.container,
    };
    process->workload_kind = (uint8_t)workload.kind;
    wg_strings_pack(strings, WG_ARRAY_LEN(strings), process->workload, sizeof(process->workload));
}

static uint32_t read_uid(struct wg_io *io, uint32_t pid)
{
    char room[1024];
    struct wg_span text;

    if (wg_proc_read(io, pid, "status", room, sizeof(room), &text) < 0)
        return WG_NO_UID;
    return wg_proc_status_uid(text);
}

void wg_identity_read_workload(struct wg_io *io, uint32_t pid, struct wg_record_process *ret)
{
    memset(ret, 0, sizeof(*ret));
    ret->pid = pid;
    ret->uid = read_uid(io, pid);
    read_workload(io, ret);
}

void wg_identity_read(struct wg_io *io, uint32_t pid, struct wg_record_process *ret)
{
    struct wg_proc_stat stat;

    wg_identity_read_workload(io, pid, ret);
    if (wg_proc_stat_read(io, pid, &stat) == 0) {
        ret->start_ticks = stat.start_ticks;
        wg_text_copy(ret->comm, sizeof(ret->comm), stat.comm);
    }
}
