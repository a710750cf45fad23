/* What the files of named scenarios share. For sim/ only. */
#pragma once

#include "sim/scenario.h"

#define WG_SIM_SLURM_JOB(id) "/system.slice/slurmstepd.scope/job_" #id "/step_0/user/task_0"

extern const struct wg_sim_scenario wg_sim_demo;
