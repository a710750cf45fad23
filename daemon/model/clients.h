#pragma once

#include "daemon/model/incoming.h"

void wg_apply_clients(struct wg_incoming_run *incoming);
void wg_clients_forget_old(const struct wg_model *model, struct wg_partition *partition);
