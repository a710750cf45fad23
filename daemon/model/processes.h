#pragma once

#include "daemon/model/incoming.h"

void wg_apply_processes(struct wg_incoming_run *incoming);
void wg_apply_sdma(struct wg_incoming_run *incoming);
