/* One job's report over all of its nodes, from what Prometheus has stored. */
#pragma once

#include "cli/clients/connection/client.h"

#define WG_MOST_DAYS 400 /* Prometheus gives 11,000 points at most, and there is one an hour */

struct wg_cluster_search {
    size_t days;
    const char *matchers; /* or NULL */
};

/* `name` is an id, KIND/ID, an array id or a pod's name. */
int wg_cluster_report(struct wg_client *client, const char *name,
                      const struct wg_cluster_search *search, json_t **ret,
                      struct wg_problem *ret_problem);
