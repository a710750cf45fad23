/* Tells the processes of the command that `wavegauge run` has started from all others. It keeps no
 * state, so any thread may call it. */
#pragma once

#include "wavegauge/io.h"
#include "wavegauge/records.h"

/* The command gets this variable, and srun hands it on to tasks that are slurmstepd's children. */
#define WG_FAMILY_VARIABLE "WAVEGAUGE_RUN"

/* The id of the workload that the job's other ranks are given. */
#define WG_FAMILY_PEERS "peers"

struct wg_family {
    char id[16];       /* of the command's workload */
    char token[17];    /* the value of WG_FAMILY_VARIABLE */
    uint32_t ancestor; /* It adopts the command's orphans, so they stay its descendants. */
    uint32_t launcher; /* It started the job's other ranks too, or is 0. */
    uint32_t uid;
};

enum wg_relation {
    WG_RELATION_NONE,
    WG_RELATION_PEER, /* another rank of the job that the command is a rank of */
    WG_RELATION_TASK, /* started by Slurm for the command */
    WG_RELATION_DESCENDANT,
};

enum wg_relation wg_family_relation(struct wg_io *io, const struct wg_family *family, uint32_t pid);

/* Moves a relative into a workload of the kind `run`. Without a family it does nothing. */
void wg_family_adopt(struct wg_io *io, const struct wg_family *family,
                     struct wg_record_process *process);

/* Returns the nearest ancestor that was started without this variable, and so has set it; or 0. */
uint32_t wg_family_find_setter(struct wg_io *io, uint32_t pid, const char *variable);
