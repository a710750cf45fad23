#pragma once

#include "daemon/model/incoming.h"

void wg_apply_allocations(struct wg_incoming_run *incoming);
