/* Recognises the line of the kernel log with which the OOM killer names its victim. */
#pragma once

#include "wavegauge/host_state.h"
#include "wavegauge/span.h"

bool wg_oom_kill_parse(struct wg_span line, struct wg_record_oom_kill *ret);
