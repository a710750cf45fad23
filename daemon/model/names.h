/* Gives the constant word for each value of an enumeration, and the names of a workload. */
#pragma once

#include "daemon/model/entities.h"
#include "wavegauge/job_names.h"

/* A record's index into one of these gives its name. Each ends with a NULL. */
extern const char *const wg_gpu_state_names[];
extern const char *const wg_queue_type_names[];
extern const char *const wg_oversubscription_names[];
extern const char *const wg_engine_names[];
extern const char *const wg_event_kind_names[];
extern const char *const wg_workload_kind_names[];

/* Returns whether a user who gives this name means the workload. */
bool wg_workload_is_called(const struct wg_workload *workload, const char *name);

/* The names point into the workload. */
struct wg_job_names wg_workload_names(const struct wg_workload *workload);
