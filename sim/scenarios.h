/* What the files of named scenarios share. For sim/ only. */
#pragma once

#include "sim/scenario.h"

#define WG_SIM_SLURM_JOB(id) "/system.slice/slurmstepd.scope/job_" #id "/step_0/user/task_0"

/* The name and text of a Slurm job's allocation file. Its further keys are written as bare JSON. */
#define WG_SIM_SLURM_FILE(id, ...)                                                                 \
#id ".json", "{\"version\": 1, \"workload_kind\": \"slurm\", \"workload_id\": \"" #id          \
                 "\", " #__VA_ARGS__ "}"

extern const struct wg_sim_scenario wg_sim_demo;
