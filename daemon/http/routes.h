/* Maps each path to its reply. It knows nothing of connections. The caller owns the body. */
#pragma once

#include "daemon/http/server.h"
#include "wavegauge/buffer.h"
#include "wavegauge/viewer.h"

struct wg_request {
    const char *path;
    const struct wg_viewer *viewer; /* NULL if the client sees every job */
    const char *gpu;                /* the value of ?gpu=, or NULL */
    const char *workload_id;        /* likewise */
    const char *keys;               /* likewise */
    const char *accept;             /* or NULL */
};

struct wg_reply {
    unsigned status;
    const char *content_type;
    struct wg_buffer body;
    bool is_early; /* The store is reading the disk, so asking again soon gets a better reply. */
};

/* Fills a reply whose body is empty. If memory ran out, the body says so. */
void wg_routes_answer(const struct wg_http_options *options, struct wg_receiver *receiver,
                      const struct wg_request *request, struct wg_reply *reply);

/* Replaces the reply with {"error": message}. The message is ours, and needs no escaping. */
void wg_reply_error(struct wg_reply *reply, unsigned status, const char *message);

bool wg_routes_is_probe(const char *path);

/* Such a path takes only a POST, and only from root on the local socket. */
bool wg_routes_changes_state(const char *path);

bool wg_routes_can_serve_metrics_at(const char *path);
