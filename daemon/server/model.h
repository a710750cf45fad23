/* The model: everything that the server remembers. It does no I/O and reads no clock. */
#pragma once

#include "wavegauge/config.h"
#include "wavegauge/span.h"

struct wg_model;

struct wg_model_summary {
    bool healthy; /* the host thread's runs are arriving */
    bool ready;   /* every collector has run once, or is stuck */
    size_t gpus;
    size_t gpus_down;
    size_t processes;
    size_t collectors_down;
};

struct wg_model_summary wg_model_summarize(const struct wg_model *model);
