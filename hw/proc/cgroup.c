#include "hw/proc/cgroup.h"

#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"
#define BASE58_DIGITS "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
#define CROCKFORD_DIGITS "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

#define STATIC_POD_UID_LENGTH 32
#define SLUID_DIGITS 13

/* One component of a path, and what lies above it. */
struct level {
    struct wg_span name;
    struct wg_span parent;
    struct wg_span grandparent;
    bool below_kubepods;
    bool below_user_slice;
    bool user_made; /* below user@N.service, where a user can name anything */
    uint32_t manager_uid;
};

static bool drop_suffix(struct wg_span *span, const char *suffix)
{
    size_t size = strlen(suffix);

    if (span->size < size || memcmp(span->data + span->size - size, suffix, size) != 0)
        return false;
    span->size -= size;
    return true;
}

static bool ends_with(struct wg_span span, const char *suffix)
{
    return drop_suffix(&span, suffix);
}

static bool is_made_of(struct wg_span span, const char *alphabet)
{
    for (size_t i = 0; i < span.size; i++) {
        if (span.data[i] == '\0' || !strchr(alphabet, span.data[i]))
            return false;
    }
    return span.size > 0;
}

/* Matches a prefix, a decimal number and a suffix. */
static bool is_numbered(struct wg_span name, const char *prefix, const char *suffix,
                        struct wg_span *ret_number)
{
    if (!wg_span_skip(&name, prefix) || !drop_suffix(&name, suffix) || !is_made_of(name, DIGITS))
        return false;
    if (ret_number)
        *ret_number = name;
    return true;
}

static bool is_sluid(struct wg_span name)
{
    return wg_span_skip(&name, "s") && name.size == SLUID_DIGITS &&
           is_made_of(name, CROCKFORD_DIGITS);
}

static bool match_slurm_job(const struct level *level, struct wg_span *ret)
{
    if (level->user_made)
        return false;

    if (ends_with(level->parent, "slurmstepd.scope")) {
        *ret = level->name;
        return is_sluid(level->name) || is_numbered(level->name, "job_", "", ret);
    }

    struct wg_span top = level->grandparent;

    return (wg_span_equals(top, "slurm") || wg_span_skip(&top, "slurm_")) &&
           is_numbered(level->parent, "uid_", "", NULL) &&
           is_numbered(level->name, "job_", "", ret);
}

static bool match_pbs_job(const struct level *level, struct wg_span *ret)
{
    struct wg_span top = level->grandparent;

    *ret = level->name;
    return !level->user_made && wg_span_skip(&top, "pbs") && ends_with(top, ".service") &&
           wg_span_equals(level->parent, "jobid") && ret->size > 0 &&
           is_made_of((struct wg_span){ ret->data, 1 }, DIGITS);
}

/* Spur has /spur/job_ID, or job_ID_ATTEMPT. */
static bool match_spur_job(const struct level *level, struct wg_span *ret)
{
    struct wg_span attempt = level->name;

    return !level->user_made && wg_span_equals(level->parent, "spur") &&
           wg_span_skip(&attempt, "job_") && wg_span_next_field(&attempt, '_', ret) &&
           is_made_of(*ret, DIGITS) && (attempt.size == 0 || is_made_of(attempt, DIGITS));
}

/* Flux runs its jobs below its own account's manager, as imp-shell-RANK-JOB.service. */
static bool match_flux_job(const struct level *level, struct wg_span *ret)
{
    uint64_t rank;

    *ret = level->name;
    return level->manager_uid != WG_NO_UID && wg_span_skip(ret, "imp-shell-") &&
           wg_span_take_u64(ret, &rank) == 0 && wg_span_skip(ret, "-") &&
           drop_suffix(ret, ".service") && is_made_of(*ret, BASE58_DIGITS) && ret->data[0] == 'f';
}

static bool is_pod_uid(struct wg_span uid, char separator)
{
    static const size_t group_lengths[] = { 8, 4, 4, 4, 12 };
    struct wg_span group;

    if (is_made_of(uid, HEX_DIGITS))
        return uid.size == STATIC_POD_UID_LENGTH;
    if (uid.size != STATIC_POD_UID_LENGTH + WG_ARRAY_LEN(group_lengths) - 1)
        return false;

    for (size_t i = 0; i < WG_ARRAY_LEN(group_lengths); i++) {
        if (!wg_span_next_field(&uid, separator, &group) || group.size != group_lengths[i] ||
            !is_made_of(group, HEX_DIGITS))
            return false;
    }
    return true;
}

static bool match_pod(const struct level *level, struct wg_span *ret)
{
    struct wg_span uid = level->name;

    if (level->user_made)
        return false;

    if (level->below_kubepods && wg_span_skip(&uid, "pod") && is_pod_uid(uid, '-')) {
        *ret = uid;
        return true;
    }

    /* A runtime on cgroupfs below a kubelet on systemd appends ":runtime:container". */
    struct wg_span rest = level->name;

    if (!wg_span_next_field(&rest, ':', &uid) || !drop_suffix(&uid, ".slice") ||
        !wg_span_skip_past(&uid, "kubepods-"))
        return false;
    if (!wg_span_skip(&uid, "burstable-"))
        wg_span_skip(&uid, "besteffort-");
    if (!wg_span_skip(&uid, "pod") || !is_pod_uid(uid, '_'))
        return false;
    *ret = uid;
    return true;
}

static bool is_container_id(struct wg_span id)
{
    return id.size == WG_CONTAINER_ID_LENGTH && is_made_of(id, HEX_DIGITS);
}

/* LXC and Incus have lxc.payload.NAME, or before version 4 lxc.payload/NAME. Proxmox has lxc/ID. */
static bool match_system_container(const struct level *level, struct wg_span *ret)
{
    bool parent_is_top = level->grandparent.size == 0;

    *ret = level->name;
    return !level->user_made &&
           (wg_span_equals(level->parent, "lxc.payload") ||
            (parent_is_top && wg_span_equals(level->parent, "lxc")) ||
            wg_span_skip(ret, "lxc.payload.")) &&
           ret->size > 0;
}

static bool match_container(const struct level *level, struct wg_span *ret)
{
    struct wg_span id = level->name;

    drop_suffix(&id, ".scope");
    if (!wg_span_skip(&id, "docker-") && !wg_span_skip(&id, "libpod-payload-") &&
        !wg_span_skip(&id, "libpod-") && !wg_span_skip(&id, "nerdctl-") &&
        !wg_span_equals(level->parent, "docker"))
        return false;
    *ret = id;
    return is_container_id(id);
}

static bool match_unit(const struct level *level, struct wg_span *ret)
{
    *ret = level->name;
    return !level->below_user_slice && !level->user_made &&
           (ends_with(level->name, ".service") || ends_with(level->name, ".scope"));
}

static bool match_user(const struct level *level, struct wg_span *ret)
{
    return level->below_user_slice && is_numbered(level->name, "user-", ".slice", ret);
}

static const struct {
    enum wg_workload_kind kind;
    bool (*match)(const struct level *level, struct wg_span *ret_id);
} matchers[] = {
    { WG_WORKLOAD_SLURM, match_slurm_job },
    { WG_WORKLOAD_PBS, match_pbs_job },
    { WG_WORKLOAD_SPUR, match_spur_job },
    { WG_WORKLOAD_FLUX, match_flux_job },
    { WG_WORKLOAD_POD, match_pod },
    { WG_WORKLOAD_CONTAINER, match_system_container },
    { WG_WORKLOAD_CONTAINER, match_container },
    { WG_WORKLOAD_UNIT, match_unit },
    { WG_WORKLOAD_USER, match_user },
};

static void descend(struct level *level)
{
    struct wg_span number;
    uint64_t uid;

    if (!level->user_made && is_numbered(level->name, "user@", ".service", &number)) {
        level->user_made = true;
        if (wg_parse_u64(number, &uid) == 0 && uid < WG_NO_UID)
            level->manager_uid = (uint32_t)uid;
    }
    level->below_kubepods |= wg_span_equals(level->name, "kubepods");
    level->below_user_slice |= wg_span_equals(level->name, "user.slice");
    level->grandparent = level->parent;
    level->parent = level->name;
}

/* From a private cgroup namespace, the levels that we share with the other process have no names.
 * The first named level shows what kind they were. */
static void infer_hidden_levels(struct level *level, struct wg_span path)
{
    struct wg_span first = wg_span_of("");

    wg_span_next_field(&path, '/', &first);
    level->below_user_slice = is_numbered(first, "user-", ".slice", NULL) ||
                              is_numbered(first, "user@", ".service", NULL) ||
                              is_numbered(first, "session-", ".scope", NULL);
    level->user_made = wg_span_equals(first, "app.slice") ||
                       wg_span_equals(first, "session.slice") ||
                       wg_span_equals(first, "background.slice");
    level->below_kubepods = wg_span_equals(first, "burstable") ||
                            wg_span_equals(first, "besteffort") || wg_span_skip(&first, "pod");
}

static void take_step_and_task(struct wg_span below, struct wg_cgroup_workload *workload)
{
    struct wg_span name;

    if (!wg_span_next_field(&below, '/', &name) || !wg_span_skip(&name, "step_") ||
        !is_made_of(name, DIGITS "abcdefghijklmnopqrstuvwxyz") || name.size >= WG_TASK_NAME_SIZE)
        return;
    wg_span_copy(name, workload->step, sizeof(workload->step));

    while (!workload->task[0] && wg_span_next_field(&below, '/', &name)) {
        if (is_numbered(name, "task_", "", &name) && name.size < WG_TASK_NAME_SIZE)
            wg_span_copy(name, workload->task, sizeof(workload->task));
    }
}

/* Each runtime has a prefix of its own. The container's id ends the name of the level below the
 * pod, or of the pod's own level. */
static void take_container_id(struct wg_span pod, struct wg_span below,
                              struct wg_cgroup_workload *workload)
{
    struct wg_span name = pod;

    if (!memchr(pod.data, ':', pod.size) && !wg_span_next_field(&below, '/', &name))
        return;

    drop_suffix(&name, ".scope");
    size_t prefix_size = name.size - WG_MIN(name.size, WG_CONTAINER_ID_LENGTH);
    struct wg_span id = { name.data + prefix_size, name.size - prefix_size };
    if (is_container_id(id))
        wg_span_copy(id, workload->container_id, sizeof(workload->container_id));
}

/* Kinds are numbered from worst to best. Only a better one replaces a match, so within a kind the
 * outermost wins. */
static void classify_path(struct wg_span path, struct wg_cgroup_workload *best)
{
    struct level level = {
        .parent = wg_span_of(""),
        .grandparent = wg_span_of(""),
        .manager_uid = WG_NO_UID,
    };
    bool partly_hidden = false;

    path = wg_span_trim(path);
    drop_suffix(&path, " (deleted)");
    if (!wg_span_skip(&path, "/") || memchr(path.data, '\0', path.size))
        return;

    while (wg_span_skip(&path, "../"))
        partly_hidden = true;
    if (partly_hidden)
        infer_hidden_levels(&level, path);

    while (wg_span_next_field(&path, '/', &level.name)) {
        for (size_t i = 0; i < WG_ARRAY_LEN(matchers); i++) {
            enum wg_workload_kind kind = matchers[i].kind;
            struct wg_span id;

            /* On cgroup v1, Slurm gives the task in only some of the hierarchies. */
            bool may_say_more = kind == WG_WORKLOAD_SLURM && kind == best->kind && !best->task[0];
            if ((kind <= best->kind && !may_say_more) || !matchers[i].match(&level, &id) ||
                id.size >= sizeof(best->id) || (may_say_more && !wg_span_equals(id, best->id)))
                continue;

            if (!may_say_more)
                *best = (struct wg_cgroup_workload){ .kind = kind,
                                                     .manager_uid = level.manager_uid,
                                                     .partly_hidden = partly_hidden };
            wg_span_copy(id, best->id, sizeof(best->id));
            if (kind == WG_WORKLOAD_SLURM)
                take_step_and_task(path, best);
            else if (kind == WG_WORKLOAD_POD)
                take_container_id(level.name, path, best);
        }
        descend(&level);
    }
}

void wg_cgroup_classify(struct wg_span text, struct wg_cgroup_workload *ret)
{
    struct wg_span line;

    *ret = (struct wg_cgroup_workload){ .manager_uid = WG_NO_UID };
    while (wg_span_next_line(&text, &line)) {
        bool past_hierarchy = wg_span_skip_past(&line, ":");

        if (past_hierarchy && wg_span_skip_past(&line, ":"))
            classify_path(line, ret);
    }

    if (ret->kind == WG_WORKLOAD_POD) {
        for (char *at = strchr(ret->id, '_'); at; at = strchr(at, '_'))
            *at = '-';
    }
}

bool wg_pod_directory_parse(struct wg_span name, struct wg_pod_directory *ret)
{
    ret->uid = name;
    return wg_span_next_field(&ret->uid, '_', &ret->namespace) &&
           wg_span_next_field(&ret->uid, '_', &ret->name);
}

bool wg_container_link_parse(struct wg_span name, const char *id, struct wg_span *ret_container)
{
    struct wg_span pod, namespace;

    *ret_container = name;
    return drop_suffix(ret_container, ".log") && drop_suffix(ret_container, id) &&
           drop_suffix(ret_container, "-") && wg_span_next_field(ret_container, '_', &pod) &&
           wg_span_next_field(ret_container, '_', &namespace);
}
