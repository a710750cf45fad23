/* The bridge's files in the allocation directory: pod-UID.json. It leaves all others alone. */
#pragma once

#include <jansson.h>

#include "cli/clients/kubelet/complaints.h"

/* Writes each of `allocations`, which are by UID, so that it counts for `lease_ns` from now. */
void wg_allocation_files_write(const char *directory, json_t *allocations, uint64_t lease_ns,
                               struct wg_complaints *complaints);

/* Also those that a killed bridge has left. `kept` is by UID, or NULL. */
void wg_allocation_files_remove(const char *directory, const json_t *kept);
