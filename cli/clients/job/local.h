/* Asks the daemon of one node for its reports. */
#pragma once

#include "cli/clients/connection/client.h"

/* Returns an array, latest first. It has all reports if `name` is NULL, and else those of that job.
 */
int wg_local_reports(struct wg_client *client, const char *name, json_t **ret,
                     struct wg_problem *ret_problem);
