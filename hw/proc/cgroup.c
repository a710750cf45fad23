#include "hw/proc/cgroup.h"

#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"
#define CROCKFORD_DIGITS "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

#define CONTAINER_ID_LENGTH 64
#define STATIC_POD_UID_LENGTH 32
#define SLUID_DIGITS 13

/* One component of a path, and what lies above it. */
struct place {
    struct wg_span name;
    struct wg_span parent;
    struct wg_span grandparent;
    bool below_kubepods;
    bool below_user_slice;
    bool user_made; /* below user@N.service, where a user can name anything */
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

static bool match_job(const struct place *place, struct wg_span *ret)
{
    if (place->user_made)
        return false;

    if (ends_with(place->parent, "slurmstepd.scope")) {
        *ret = place->name;
        return is_sluid(place->name) || is_numbered(place->name, "job_", "", ret);
    }

    struct wg_span top = place->grandparent;

    return (wg_span_equals(top, "slurm") || wg_span_skip(&top, "slurm_")) &&
           is_numbered(place->parent, "uid_", "", NULL) &&
           is_numbered(place->name, "job_", "", ret);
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

static bool match_pod(const struct place *place, struct wg_span *ret)
{
    struct wg_span uid = place->name;

    if (place->user_made)
        return false;

    if (place->below_kubepods && wg_span_skip(&uid, "pod") && is_pod_uid(uid, '-')) {
        *ret = uid;
        return true;
    }

    /* A runtime on cgroupfs below a kubelet on systemd appends ":runtime:container". */
    struct wg_span rest = place->name;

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

static bool match_container(const struct place *place, struct wg_span *ret)
{
    struct wg_span id = place->name;

    drop_suffix(&id, ".scope");
    if (!wg_span_skip(&id, "docker-") && !wg_span_skip(&id, "libpod-payload-") &&
        !wg_span_skip(&id, "libpod-") && !wg_span_equals(place->parent, "docker"))
        return false;
    *ret = id;
    return id.size == CONTAINER_ID_LENGTH && is_made_of(id, HEX_DIGITS);
}

static bool match_unit(const struct place *place, struct wg_span *ret)
{
    *ret = place->name;
    return !place->below_user_slice && !place->user_made &&
           (ends_with(place->name, ".service") || ends_with(place->name, ".scope"));
}

static bool match_user(const struct place *place, struct wg_span *ret)
{
    return place->below_user_slice && is_numbered(place->name, "user-", ".slice", ret);
}

static const struct {
    enum wg_workload_kind kind;
    bool (*match)(const struct place *place, struct wg_span *ret_id);
} matchers[] = {
    { WG_WORKLOAD_SLURM, match_job },           { WG_WORKLOAD_POD, match_pod },
    { WG_WORKLOAD_CONTAINER, match_container }, { WG_WORKLOAD_UNIT, match_unit },
    { WG_WORKLOAD_USER, match_user },
};

static void descend(struct place *place)
{
    place->below_kubepods |= wg_span_equals(place->name, "kubepods");
    place->below_user_slice |= wg_span_equals(place->name, "user.slice");
    place->user_made |= is_numbered(place->name, "user@", ".service", NULL);
    place->grandparent = place->parent;
    place->parent = place->name;
}

/* Kinds are numbered from worst to best. Only a better one replaces a match, so within a kind the
 * outermost wins. */
static void classify_path(struct wg_span path, struct wg_cgroup_workload *best)
{
    struct place place = { .parent = wg_span_of(""), .grandparent = wg_span_of("") };

    path = wg_span_trim(path);
    drop_suffix(&path, " (deleted)");
    if (!wg_span_skip(&path, "/") || memchr(path.data, '\0', path.size))
        return;

    while (wg_span_next_field(&path, '/', &place.name)) {
        if (wg_span_equals(place.name, ".."))
            return; /* outside our cgroup namespace, where part of the path is hidden */

        for (size_t i = 0; i < WG_ARRAY_LEN(matchers); i++) {
            struct wg_span id;

            if (matchers[i].kind > best->kind && matchers[i].match(&place, &id) &&
                id.size < sizeof(best->id)) {
                best->kind = matchers[i].kind;
                wg_span_copy(id, best->id, sizeof(best->id));
            }
        }
        descend(&place);
    }
}

void wg_cgroup_classify(struct wg_span text, struct wg_cgroup_workload *ret)
{
    struct wg_span line;

    *ret = (struct wg_cgroup_workload){ .kind = WG_WORKLOAD_UNKNOWN };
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
