/* Reads the daemon's verdict and findings from /api/v1/findings or the snapshot. */
#pragma once

#include "cli/clients/connection/client.h"
#include "wavegauge/json_read.h"

/* The values are Nagios's exit statuses. */
enum wg_node_verdict {
    WG_NODE_OK,
    WG_NODE_WARNING,
    WG_NODE_CRITICAL,
    WG_NODE_UNKNOWN,
};

/* Returns the options for a client whose answer takes GPUs out of service or returns them. Any user
 * can bind a TCP port while the daemon is down, so such a URL is replaced by the default socket,
 * with a warning. */
struct wg_client_options wg_socket_only(const struct wg_client_options *options);

/* The name is the one in JSON, and the title is the same in capitals. */
const char *wg_node_verdict_name(enum wg_node_verdict verdict);
const char *wg_node_verdict_title(enum wg_node_verdict verdict);

/* Returns false unless the reply has a verdict, and findings that are all complete. */
bool wg_node_verdict_read(const json_t *reply, enum wg_node_verdict *ret);

/* Returns what the verdict would be with this finding alone. */
enum wg_node_verdict wg_node_verdict_of_finding(const json_t *finding);

/* Applies the daemon's rule to a list that the operator's options have changed. */
enum wg_node_verdict wg_node_verdict_of_list(const json_t *findings);
