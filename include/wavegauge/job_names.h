/* Matches the names by which a user may ask for a job. Every command and route accepts all of them.
 * The struct borrows its strings. */
#pragma once

#include <stdbool.h>

/* A name that the job does not have is NULL or empty. */
struct wg_job_names {
    const char *kind, *id, *array_id, *job_name, *pod_namespace, *pod_name;
    const char *alias; /* Its other id: a Slurm job has both a number and a SLUID. */
};

/* Returns whether `name` is the job's id, KIND/ID, alias, array id, name, pod, NAMESPACE/POD, or
 * the short id of its container. */
bool wg_job_is_called(const struct wg_job_names *names, const char *name);
