/* Reports from the daemon of one node. */
#pragma once

#include "cli/clients/connection/client.h"

/* Returns an array, latest first: all reports if `name` is NULL, else those of that job.
 * A name is an id, KIND/ID, an array id, a pod, NAMESPACE/POD or the start of a container's id. */
int wg_local_reports(struct wg_client *client, const char *name, json_t **ret,
                     struct wg_problem *ret_problem);
