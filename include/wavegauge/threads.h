/* The kinds of thread in the sampler. */
#pragma once

enum wg_thread_kind {
#define THREAD(id, ...) WG_THREAD_##id,
#include "wavegauge/threads.def"
#undef THREAD
};
