/* No text of a process's own is copied. Each file is written anew from the few facts that the
 * readers take from it, so that nothing can slip through. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "hw/amdgpu/fdinfo.h"
#include "hw/io/capture/scrub.h"
#include "hw/proc/cgroup.h"
#include "hw/proc/descriptors.h"
#include "hw/proc/identity.h"
#include "hw/proc/stat.h"
#include "wavegauge/text.h"

#define FIRST_UID 60000
#define BEYOND_ANY_PID (1U << 22)
#define PODS "var/log/pods"
#define CONTAINERS "var/log/containers"

/* The run of entries below proc/PID. */
struct process {
    uint32_t pid;
    const struct wg_trace_entry *first, *end;
};

static uint32_t scrub_uid(struct wg_scrubber *scrubber, uint32_t uid)
{
    struct wg_question real;
    struct wg_question stand_in;

    wg_question_user(uid, &real);
    unsigned number = uid == 0 ? 0 : wg_scrubber_number(scrubber, "uid", wg_span_of(real.text));
    uint32_t scrubbed = uid == 0 ? 0 : FIRST_UID + number;

    wg_question_user(scrubbed, &stand_in);
    if (json_object_get(scrubber->from->users, real.text))
        wg_trace_set(scrubber->to, scrubber->to->users, stand_in.text,
                     uid == 0 ? json_string("root") : json_sprintf("user%u", number));
    return scrubbed;
}

static void write_stat(struct wg_scrubber *scrubber, uint32_t pid, struct wg_span text,
                       struct wg_buffer *ret)
{
    struct wg_proc_stat stat;

    if (wg_proc_stat_parse(text, &stat) < 0)
        return;
    if (stat.comm[0] != '\0' && strcmp(stat.comm, WG_SEAT_MANAGER_COMM) != 0)
        wg_text_format(stat.comm, sizeof(stat.comm), "process%u",
                       wg_scrubber_number(scrubber, "comm", wg_span_of(stat.comm)));
    wg_buffer_printf(ret, "%u (%s) %c 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 %" PRIu64 " 0 0\n", pid,
                     stat.comm, wg_proc_is_stopped(stat.state) ? 'T' : 'S', stat.start_ticks);
}

static void write_environment(struct wg_span text, struct wg_buffer *ret)
{
    uint32_t rank = wg_rank_parse(text);

    if (rank != WG_NO_RANK) {
        wg_buffer_printf(ret, "RANK=%u", rank);
        wg_buffer_add(ret, "", 1);
    }
}

static void write_status(struct wg_scrubber *scrubber, struct wg_span text, struct wg_buffer *ret)
{
    uint32_t uid = wg_proc_status_uid(text);

    if (uid == WG_NO_UID)
        return;
    uid = scrub_uid(scrubber, uid);
    wg_buffer_printf(ret, "Uid:\t%u\t%u\t%u\t%u\n", uid, uid, uid, uid);
}

static void write_pod_directory(struct wg_scrubber *scrubber, const char *uid, const char *stand_in)
{
    const struct wg_trace_entry *pods = wg_trace_find(scrubber->from, PODS);

    for (const struct wg_trace_entry *each = pods; (each = wg_trace_next_below(pods, each));) {
        struct wg_span name = wg_span_of(each->path + strlen(PODS "/"));
        struct wg_pod_directory pod;
        char path[WG_PATH_SIZE];

        if (!wg_pod_directory_parse(name, &pod) || !wg_span_equals(pod.uid, uid))
            continue;

        unsigned namespace = wg_scrubber_number(scrubber, "namespace", pod.namespace);
        wg_text_format(path, sizeof(path), PODS "/namespace%u_pod%u_%s", namespace,
                       wg_scrubber_number(scrubber, "pod name", pod.name), stand_in);
        struct wg_trace_entry *entry = wg_trace_add(scrubber->to, path);
        if (entry)
            entry->exists = entry->listed = true;
    }
}

static void write_container(struct wg_scrubber *scrubber, const char *id, struct wg_buffer *ret)
{
    const struct wg_trace_entry *links = wg_trace_find(scrubber->from, CONTAINERS);
    unsigned number = wg_scrubber_number(scrubber, "container id", wg_span_of(id));

    wg_buffer_printf(ret, "/%064u", number);
    for (const struct wg_trace_entry *each = links; (each = wg_trace_next_below(links, each));) {
        struct wg_span link = wg_span_of(each->path + strlen(CONTAINERS "/")), name;
        char path[WG_PATH_SIZE];

        if (!wg_container_link_parse(link, id, &name))
            continue;

        wg_text_format(path, sizeof(path), CONTAINERS "/pod_namespace_container%u-%064u.log",
                       wg_scrubber_number(scrubber, "container", name), number);
        struct wg_trace_entry *entry = wg_trace_add(scrubber->to, path);
        if (entry)
            entry->exists = true;
    }
}

void wg_scrub_workload_id(struct wg_scrubber *scrubber, enum wg_workload_kind kind, const char *id,
                          char ret[WG_SCRUBBED_ID_SIZE])
{
    const size_t size = WG_SCRUBBED_ID_SIZE;
    char name[48];
    uint64_t uid;

    wg_text_format(name, sizeof(name), "workload kind %d", kind);
    unsigned number = wg_scrubber_number(scrubber, name, wg_span_of(id));

    if (kind == WG_WORKLOAD_SLURM && id[0] == 's')
        wg_text_format(ret, size, "s%013u", number);
    else if (kind == WG_WORKLOAD_PBS)
        wg_text_format(ret, size, "%u.server", number);
    else if (kind == WG_WORKLOAD_FLUX)
        wg_text_format(ret, size, "f%u", number);
    else if (kind == WG_WORKLOAD_POD)
        wg_text_format(ret, size, "00000000-0000-4000-8000-%012u", number);
    else if (kind == WG_WORKLOAD_CONTAINER)
        wg_text_format(ret, size, "%064u", number);
    else if (kind == WG_WORKLOAD_UNIT)
        wg_text_format(ret, size, "unit%u.service", number);
    else if (kind == WG_WORKLOAD_USER && wg_parse_u64(wg_span_of(id), &uid) == 0)
        wg_text_format(ret, size, "%u", scrub_uid(scrubber, (uint32_t)uid));
    else
        wg_text_format(ret, size, "%u", number);

    /* Flux's alphabet has no 0. */
    for (char *zero = ret; kind == WG_WORKLOAD_FLUX && (zero = strchr(zero, '0'));)
        *zero = 'Z';
}

static void write_cgroup(struct wg_scrubber *scrubber, struct wg_span text, struct wg_buffer *ret)
{
    struct wg_cgroup_workload workload;
    char id[WG_SCRUBBED_ID_SIZE];
    uint32_t manager;

    wg_cgroup_classify(text, &workload);
    wg_scrub_workload_id(scrubber, workload.kind, workload.id, id);

    wg_buffer_add_text(ret, "0::/");
    switch (workload.kind) {
    case WG_WORKLOAD_SLURM:
        wg_buffer_printf(ret, "system.slice/slurmstepd.scope/%s%s", id[0] == 's' ? "" : "job_", id);
        if (workload.step[0])
            wg_buffer_printf(ret, "/step_%s", workload.step);
        if (workload.task[0])
            wg_buffer_printf(ret, "/user/task_%s", workload.task);
        break;
    case WG_WORKLOAD_PBS:
        wg_buffer_printf(ret, "pbs_jobs.service/jobid/%s", id);
        break;
    case WG_WORKLOAD_SPUR:
        wg_buffer_printf(ret, "spur/job_%s", id);
        break;
    case WG_WORKLOAD_FLUX:
        manager = scrub_uid(scrubber, workload.manager_uid);
        wg_buffer_printf(ret, "user.slice/user-%u.slice/user@%u.service/imp-shell-0-%s.service",
                         manager, manager, id);
        break;
    case WG_WORKLOAD_POD:
        wg_buffer_printf(ret, "kubepods/pod%s", id);
        write_pod_directory(scrubber, workload.id, id);
        if (workload.container_id[0])
            write_container(scrubber, workload.container_id, ret);
        break;
    case WG_WORKLOAD_CONTAINER:
        wg_buffer_printf(ret, "docker/%s", id);
        break;
    case WG_WORKLOAD_UNIT:
        wg_buffer_printf(ret, "system.slice/%s", id);
        break;
    case WG_WORKLOAD_USER:
        wg_buffer_printf(ret, "user.slice/user-%s.slice", id);
        break;
    default:
        break;
    }
    wg_buffer_add_text(ret, "\n");
}

static bool is_figure(struct wg_span key, struct wg_span value)
{
    uint64_t number;

    value = wg_span_trim(value);
    if (wg_span_equals(key, "drm-client-name") ||
        !(wg_span_equals(key, "pasid") || wg_span_skip(&key, "drm-") || wg_span_skip(&key, "amd-")))
        return false;
    return wg_span_take_u64(&value, &number) == 0 &&
           (value.size == 0 || wg_span_equals(value, " KiB") || wg_span_equals(value, " MiB") ||
            wg_span_equals(value, " ns"));
}

/* Keeps the driver's figures. A client's name is the client's own text. */
static void write_fdinfo(struct wg_span text, struct wg_buffer *ret)
{
    for (struct wg_span line; wg_span_next_line(&text, &line);) {
        struct wg_span value = line;
        struct wg_span key;

        if (wg_span_next_field(&value, ':', &key) &&
            (wg_span_equals(key, "drm-driver") || wg_span_equals(key, "drm-pdev") ||
             is_figure(key, value))) {
            wg_buffer_add(ret, line.data, line.size);
            wg_buffer_add_text(ret, "\n");
        }
    }
}

/* Splits proc/PID/NAME. */
static bool split_path(const char *path, uint32_t *ret_pid, struct wg_span *ret_name)
{
    uint64_t pid;

    *ret_name = wg_span_of(path);
    if (!wg_span_skip(ret_name, "proc/") || wg_span_take_u64(ret_name, &pid) < 0 ||
        pid > UINT32_MAX || !wg_span_skip(ret_name, "/"))
        return false;
    *ret_pid = (uint32_t)pid;
    return true;
}

static bool is_amdgpu_client(const struct wg_trace_entry *fdinfo)
{
    struct wg_fdinfo info;

    return fdinfo && fdinfo->content.size > 0 &&
           wg_fdinfo_parse(wg_buffer_span(&fdinfo->content), &info) != -ENODEV;
}

static bool uses_a_gpu(const struct wg_trace *trace, const struct process *process)
{
    char path[WG_PATH_SIZE];

    wg_text_format(path, sizeof(path), "sys/class/kfd/kfd/proc/%u", process->pid);
    const struct wg_trace_entry *in_kfd = wg_trace_find(trace, path);
    if (in_kfd && in_kfd->exists)
        return true;

    for (const struct wg_trace_entry *entry = process->first; entry != process->end;
         entry = entry->hh.next) {
        if (strstr(entry->path, "/fdinfo/") && is_amdgpu_client(entry))
            return true;
        if (entry->target && wg_node_parse(entry->target).kind == WG_NODE_GAUDI)
            return true;
    }
    return false;
}

static bool is_refusal(int error)
{
    return error == -EACCES || error == -EPERM;
}

static void copy_entry(struct wg_scrubber *scrubber, const struct wg_trace_entry *entry)
{
    struct wg_span text = wg_buffer_span(&entry->content);
    struct wg_span name;
    uint32_t pid;

    struct wg_trace_entry *copy = wg_scrubber_copy(scrubber, entry, entry->path);
    if (!copy || !split_path(entry->path, &pid, &name))
        return;

    /* The link of a refused descriptor has to be there to be refused again. */
    copy->exists |= is_refusal(entry->errors[WG_OPERATION_READLINK]);
    if (text.size == 0)
        return;

    if (wg_span_equals(name, "stat"))
        write_stat(scrubber, pid, text, &copy->content);
    else if (wg_span_equals(name, "status"))
        write_status(scrubber, text, &copy->content);
    else if (wg_span_equals(name, "environ"))
        write_environment(text, &copy->content);
    else if (wg_span_equals(name, "cgroup"))
        write_cgroup(scrubber, text, &copy->content);
    else if (wg_span_skip(&name, "fdinfo/"))
        write_fdinfo(text, &copy->content);
}

/* Counts the processes that the search for descriptors met, without kernel threads. */
struct process_counts {
    size_t processes;
    size_t refused;
    size_t kept;
};

static void count_process(const struct process *process, struct process_counts *process_counts)
{
    bool refused = false;

    for (const struct wg_trace_entry *entry = process->first; entry != process->end;
         entry = entry->hh.next) {
        struct wg_proc_stat stat;

        if (entry->content.size > 0 && strcmp(strrchr(entry->path, '/'), "/stat") == 0 &&
            wg_proc_stat_parse(wg_buffer_span(&entry->content), &stat) == 0 && stat.kernel_thread)
            return;
        refused |= is_refusal(entry->errors[WG_OPERATION_LIST]) ||
                   is_refusal(entry->errors[WG_OPERATION_READLINK]);
    }
    process_counts->processes++;
    process_counts->refused += refused;
}

/* Refused processes are left out like all others without a GPU. If they made the collector say
 * that it was denied, just enough made-up ones take their place for the replay to say so too. */
static void stand_in_for_refusals(struct wg_scrubber *scrubber,
                                  const struct process_counts *process_counts)
{
    size_t added = 0;

    if (!wg_refusals_matter(process_counts->refused, process_counts->processes))
        return;

    for (unsigned pid = BEYOND_ANY_PID; !wg_refusals_matter(added, process_counts->kept + added);
         pid++) {
        char path[32];

        wg_text_format(path, sizeof(path), "proc/%u/fd", pid);
        struct wg_trace_entry *entry = wg_trace_add(scrubber->to, path);
        if (!entry)
            return;
        entry->exists = entry->listed = true;
        entry->errors[WG_OPERATION_LIST] = -EACCES;
        added++;
    }
}

void wg_scrub_processes(struct wg_scrubber *scrubber)
{
    const struct wg_trace *from = scrubber->from;
    const struct wg_trace_entry *proc = wg_trace_find(from, "proc");
    struct process_counts process_counts = { 0 };

    if (proc)
        wg_scrubber_copy(scrubber, proc, proc->path);

    for (const struct wg_trace_entry *next = from->entries; next;) {
        struct process process = { .first = next };
        struct wg_span name;
        uint32_t pid;

        next = next->hh.next;
        if (!split_path(process.first->path, &process.pid, &name))
            continue;
        while (next && split_path(next->path, &pid, &name) && pid == process.pid)
            next = next->hh.next;
        process.end = next;

        count_process(&process, &process_counts);
        if (!uses_a_gpu(from, &process))
            continue;
        process_counts.kept++;
        for (const struct wg_trace_entry *each = process.first; each != next; each = each->hh.next)
            copy_entry(scrubber, each);
        wg_scrub_queues(scrubber, process.pid);
    }
    stand_in_for_refusals(scrubber, &process_counts);
}
