/* Turns a finished transfer into JSON, or into a message that says why there is none. */
#pragma once

#include <jansson.h>

#include "cli/clients/connection/transfer.h"

/* Returns what wg_client_get does. */
int wg_reply_read(const struct wg_transfer *transfer, const struct wg_endpoint *endpoint,
                  json_t **ret, struct wg_problem *ret_problem);

/* Returns NULL unless the text is a JSON object. Its strings are made safe for a terminal. */
json_t *wg_reply_parse(struct wg_span body);
