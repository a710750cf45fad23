/* Keeps lists of recent events. The model owns one and the findings own another. Each event has a
 * number, from 1, by which it is found for as long as it is listed. */
#pragma once

#include "daemon/model/entities.h"

/* Returns NULL for 0, and for an event that later ones have pushed out. */
struct wg_event *wg_event_find(const struct wg_event_log *log, uint64_t number);

/* Adds an ongoing event of our own, which began at `at_ns` by the model's clock. `gpu` and
 * `partition` may be NULL. Returns its number, or 0 if memory ran out. */
uint64_t wg_event_add(struct wg_event_log *log, const struct wg_model *model, const char *kind,
                      const struct wg_gpu *gpu, const struct wg_partition *partition,
                      uint64_t at_ns);

/* These ignore an event that is not listed. An event that ends as it began is an instant. */
void wg_event_end(struct wg_event_log *log, uint64_t number, uint64_t at_ns);
void wg_event_describe(struct wg_event_log *log, uint64_t number, const char *format, ...)
    WG_PRINTF(3, 4);

/* Makes an event last again if it has only just ended. Returns whether it lasts. */
bool wg_event_resume(struct wg_event_log *log, uint64_t number, uint64_t at_ns);

void wg_event_log_release(struct wg_event_log *log);
