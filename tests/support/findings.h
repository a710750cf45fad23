/* Reads a rig's findings and events from its JSON, as a client would. */
#pragma once

#include "tests/support/rig.h"

/* Returns an empty string for anything but a string. */
const char *wg_json_string_at(const json_t *object, const char *key);

/* Returns the first item of the document's list whose `key` has this value, or NULL. */
json_t *wg_json_find(const json_t *document, const char *list, const char *key, const char *value);

/* Returns the id of the first workload of a finding or an event, or an empty string. */
const char *wg_first_workload(const json_t *item);

/* Fails the test unless the verdict at this moment is this one. */
void wg_assert_verdict(struct wg_rig *rig, const char *verdict);

/* Returns the finding with this name at this moment, or NULL. The caller releases it. */
json_t *wg_rig_finding(struct wg_rig *rig, const char *name);
