/* One node as Slurm knows it, under the shipped health check and the built `wavegauge check`. A
 * shell script stands in for scontrol, and this process for the daemon's socket. */
#pragma once

#include <jansson.h>

#include "tests/support/fixture.h"

struct wg_slurm_node {
    char reason[512]; /* It is empty while the node takes jobs. */
};

struct wg_health_check;

/* Borrows the fixture, and keeps its files there. */
struct wg_health_check *wg_health_check_new(struct wg_fixture *fixture);
void wg_health_check_free(struct wg_health_check *check);

/* `reply` is the daemon's /api/v1/findings, or NULL while it is down. The script is given it
 * without its times and its findings at `info`, and is run only once for each such reply and
 * reason. */
void wg_health_check_run(struct wg_health_check *check, const json_t *reply,
                         struct wg_slurm_node *node);

/* How often the script has really been run. */
size_t wg_health_check_runs(const struct wg_health_check *check);
