#include "cli/clients/job/local.h"

#include <errno.h>

#include "cli/clients/job/matches.h"
#include "wavegauge/json_read.h"
#include "wavegauge/span.h"

#define SHORT_CONTAINER_ID 12

static int ask(struct wg_client *client, const char *id, json_t **ret, struct wg_problem *problem)
{
    const char *const query[] = { "workload_id", id, NULL };
    json_auto_t *reply = NULL;

    if (wg_client_get(client, "/api/v1/jobs", id ? query : NULL, &reply, problem) < 0)
        return -EINVAL;

    const json_t *jobs = json_object_get(reply, "jobs");
    bool is_sound = json_is_array(jobs);
    for (size_t i = 0; i < json_array_size(jobs); i++)
        is_sound &= json_is_array(json_object_get(json_array_get(jobs, i), "gpus")) &&
                    wg_json_text(json_array_get(jobs, i), "workload_kind", NULL);
    if (!is_sound)
        return wg_client_refuse_reply(client, problem);

    json_decref(*ret);
    *ret = WG_STEAL(reply);
    return 0;
}

static bool is_path(const json_t *report, const char *name, const char *first, const char *second)
{
    struct wg_span rest = wg_span_of(name);

    return wg_span_skip(&rest, wg_json_text(report, first, "")) && wg_span_skip(&rest, "/") &&
           wg_span_equals(rest, wg_json_text(report, second, ""));
}

static bool is_called(const json_t *report, const char *name)
{
    return wg_json_is(report, "workload_id", name) || wg_json_is(report, "array_id", name) ||
           wg_json_is(report, "pod_name", name) ||
           is_path(report, name, "workload_kind", "workload_id") ||
           is_path(report, name, "pod_namespace", "pod_name") ||
           (wg_json_is(report, "workload_kind", "container") &&
            strlen(name) >= SHORT_CONTAINER_ID &&
            strncmp(wg_json_text(report, "workload_id", ""), name, strlen(name)) == 0);
}

/* Slurm's job 1000 is not user 1000. */
static int check_one_kind(const json_t *jobs, const char *name, struct wg_problem *problem)
{
    const char *kind = wg_json_text(json_array_get(jobs, 0), "workload_kind", "");

    for (size_t i = 1; i < json_array_size(jobs); i++) {
        const json_t *other = json_array_get(jobs, i);

        if (!wg_json_is(other, "workload_kind", kind))
            return wg_problem_set(problem, "%s is ambiguous: say %s/%s or %s/%s", name, kind,
                                  wg_json_text(json_array_get(jobs, 0), "workload_id", ""),
                                  wg_json_text(other, "workload_kind", ""),
                                  wg_json_text(other, "workload_id", ""));
    }
    return 0;
}

static int refuse_unknown(const json_t *jobs, const char *name, struct wg_problem *problem)
{
    struct wg_matches matches = { .wanted = name };

    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *report = json_array_get(jobs, i);
        const char *id = wg_json_text(report, "workload_id", NULL);
        const char *array_id = wg_json_text(report, "array_id", NULL);
        const char *pod = wg_json_text(report, "pod_name", NULL);

        wg_matches_consider(&matches, array_id, array_id);
        wg_matches_consider(&matches, pod, pod);
        wg_matches_consider(&matches, id, id);
        wg_matches_consider(&matches, wg_json_text(report, "job_name", NULL), id);
    }
    return wg_matches_refuse(&matches, "is known on this node (older reports are in the journal)",
                             problem);
}

int wg_local_reports(struct wg_client *client, const char *name, json_t **ret,
                     struct wg_problem *ret_problem)
{
    json_auto_t *reply = NULL;

    /* An epilog's question costs the daemon one report. Only other names need the whole list. */
    if (ask(client, name, &reply, ret_problem) < 0 ||
        (name && json_array_size(json_object_get(reply, "jobs")) == 0 &&
         ask(client, NULL, &reply, ret_problem) < 0))
        return -EINVAL;

    const json_t *jobs = json_object_get(reply, "jobs");
    json_auto_t *found = json_array();
    for (size_t i = 0; i < json_array_size(jobs); i++)
        if (!name || is_called(json_array_get(jobs, i), name))
            json_array_append(found, json_array_get(jobs, i));

    if (name && json_array_size(found) == 0)
        return refuse_unknown(jobs, name, ret_problem);
    if (name && check_one_kind(found, name, ret_problem) < 0)
        return -EINVAL;
    *ret = WG_STEAL(found);
    return *ret ? 0 : wg_problem_set(ret_problem, "out of memory");
}
