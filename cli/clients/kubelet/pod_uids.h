/* PodResources gives no UIDs. The kubelet's directories of logs, NAMESPACE_NAME_UID, have them. A
 * pod that was made again under its name has two for a while, or at first only its forerunner's. */
#pragma once

#include <jansson.h>

#include "wavegauge/base.h"

#define WG_POD_LOGS "var/log/pods"

/* Returns 0 or a negative errno, and an object with the newest UID for each NAMESPACE_NAME. UIDs
 * that are keys of `ended` are passed over. Each is safe in a file's name. */
int wg_pod_uids_read(const char *root, const json_t *ended, json_t **ret);
