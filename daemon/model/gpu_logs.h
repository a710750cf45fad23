/* What this boot's kernel log holds against each GPU. The sampler works that out, and the model
 * keeps the latest result. */
#pragma once

#include "daemon/model/incoming.h"

void wg_apply_logs(struct wg_incoming_run *incoming);

/* Call it before the GPUs are settled, because it decides which of them are dead. */
void wg_gpu_logs_settle(struct wg_model *model);
