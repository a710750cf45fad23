/* Where `top` gets its snapshots: from the daemon, or else from a sampler of its own. That sampler
 * is `wavegauge dump`, so it has the daemon's gates and stages, and only the caller's rights. */
#pragma once

#include "cli/clients/connection/client.h"
#include "cli/clients/top/child.h"

struct wg_top_source_options {
    const struct wg_client_options *daemon;
    const char *root;      /* or NULL; with one, no daemon is asked */
    const char *registers; /* or NULL; for its own sampler */
    uint64_t interval_ns;
    bool once;
};

/* It starts with its options, and zeroes. It owns the client and the sampler. */
struct wg_top_source {
    struct wg_top_source_options options;
    struct wg_client *client; /* NULL if `top` samples by itself */
    struct wg_top_child sampler;
    bool is_users_own; /* True if `top` samples by itself, and not as root. */
    uint64_t due_ns;   /* when to ask the daemon, or to call our own sampler silent */
    struct wg_problem sampler_error;
};

/* Decides between the two, and waits for the first snapshot. Returns 0, or a negative errno with a
 * problem. */
int wg_top_source_open(struct wg_top_source *source, json_t **ret, struct wg_problem *ret_problem);

void wg_top_source_close(struct wg_top_source *source);

/* Returns how long the caller may wait for a key, or for the sampler's descriptor. */
int wg_top_source_timeout_ms(const struct wg_top_source *source);

/* Call it after each such wait. Returns 1 with a snapshot, 0 if there is no news, or a negative
 * errno with a problem. */
int wg_top_source_next(struct wg_top_source *source, bool is_readable, json_t **ret,
                       struct wg_problem *ret_problem);

/* Returns the daemon's history of one GPU, or NULL. */
json_t *wg_top_source_history(struct wg_top_source *source, const char *gpu);

/* Returns whether the pids in a snapshot are those of this machine's processes. */
bool wg_top_source_is_this_machine(const struct wg_top_source *source, const json_t *snapshot);
