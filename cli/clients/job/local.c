#include "cli/clients/job/local.h"

#include <errno.h>

#include "cli/clients/job/matches.h"
#include "wavegauge/json_read.h"

static int ask(struct wg_client *client, const char *id, json_t **ret, struct wg_problem *problem)
{
    const char *const query[] = { "workload_id", id, NULL };
    json_auto_t *reply = NULL;

    if (wg_client_get(client, "/api/v1/jobs", id ? query : NULL, &reply, problem) < 0)
        return -EINVAL;

    const json_t *jobs = json_object_get(reply, "jobs");
    bool is_sound = json_is_array(jobs);
    WG_EACH_JSON(job, jobs)
        is_sound &=
            json_is_array(json_object_get(job, "gpus")) && wg_json_text(job, "workload_kind", NULL);
    if (!is_sound)
        return wg_client_refuse_reply(client, problem);

    json_decref(*ret);
    *ret = WG_STEAL(reply);
    return 0;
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

    WG_EACH_JSON(report, jobs) {
        const char *id = wg_json_text(report, "workload_id", NULL);
        const char *array_id = wg_json_text(report, "array_id", NULL);
        const char *alias = wg_json_text(report, "alias", NULL);
        const char *pod = wg_json_text(report, "pod_name", NULL);

        wg_matches_consider(&matches, array_id, array_id);
        wg_matches_consider(&matches, alias, alias);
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

    if (ask(client, name, &reply, ret_problem) < 0)
        return -EINVAL;
    if (name && json_array_size(json_object_get(reply, "jobs")) == 0)
        return ask(client, NULL, &reply, ret_problem) < 0
                   ? -EINVAL
                   : refuse_unknown(json_object_get(reply, "jobs"), name, ret_problem);
    if (name && check_one_kind(json_object_get(reply, "jobs"), name, ret_problem) < 0)
        return -EINVAL;
    *ret = json_incref(json_object_get(reply, "jobs"));
    return 0;
}
