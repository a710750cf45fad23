/* The model is everything that the server remembers, as model/entities.h shows. It does no I/O and
 * reads no clock. The receiver owns it, and is its only writer. */
#pragma once

#include "wavegauge/config.h"
#include "wavegauge/span.h"

struct wg_model;
struct wg_collector_state;

/* The model borrows `config` and `backend`. */
int wg_model_new(const struct wg_config *config, const char *backend, struct wg_model **ret);

/* Accepts NULL. */
void wg_model_free(struct wg_model *model);

/* Call this before applying the runs that have arrived by then. */
void wg_model_set_time(struct wg_model *model, uint64_t now_ns, uint64_t wall_ns);

/* Takes in one run. Returns the status that it updated, or NULL if it was malformed or about a GPU
 * that has changed since. */
struct wg_collector_state *wg_model_apply(struct wg_model *model, struct wg_span run);

/* Says which collector of a thread is stuck, or WG_COLLECTOR_COUNT for none. Returns its status if
 * that has changed. `gpu_index` is WG_NO_GPU for a host-wide thread, and `before` is the last
 * call's `collector`. */
struct wg_collector_state *wg_model_set_stuck(struct wg_model *model, uint8_t gpu_index,
                                              enum wg_collector before,
                                              enum wg_collector collector);

/* Works out what is served, leaving out what has gone stale. Call it after the runs. */
void wg_model_settle(struct wg_model *model);

struct wg_model_summary {
    bool healthy; /* The host thread's runs are arriving. */
    bool ready;   /* Every collector has run once, or is stuck. */
    size_t gpus;
    size_t gpus_down;
    size_t processes;
    size_t collectors_down;
};

struct wg_model_summary wg_model_summarize(const struct wg_model *model);
