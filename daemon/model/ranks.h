/* The host side of each process and pair: its rank, and what it does there. */
#pragma once

#include "daemon/model/incoming.h"

void wg_apply_ranks(struct wg_incoming_run *incoming);

/* Sets the host side of each pair from its processes. */
void wg_ranks_settle(struct wg_model *model);
