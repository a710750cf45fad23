/* The list of recent events. Each has a number, from 1, by which it is found while it is listed. */
#pragma once

#include "daemon/model/entities.h"

/* NULL for 0, and for one that later events have pushed out. */
struct wg_event *wg_event_find(const struct wg_model *model, uint64_t number);

/* Adds an ongoing event of our own. `gpu` and `partition` may be NULL. Returns its number, or 0 if
 * memory ran out. */
uint64_t wg_event_begin(struct wg_model *model, const char *kind, const struct wg_gpu *gpu,
                        const struct wg_partition *partition, uint64_t at_ns);

/* These do nothing for an event that is not listed. One that ends as it began is an instant. */
void wg_event_end(struct wg_model *model, uint64_t number, uint64_t at_ns);
void wg_event_describe(struct wg_model *model, uint64_t number, const char *format, ...)
    WG_PRINTF(3, 4);

/* Makes an event last again if it has only just ended. Returns whether it lasts. */
bool wg_event_resume(struct wg_model *model, uint64_t number, uint64_t at_ns);

/* Puts these workloads before those that the event names already. */
void wg_event_name_first(struct wg_event *event, const struct wg_list *workloads);

void wg_episode_begin(struct wg_model *model, struct wg_partition *partition, uint64_t at_ns);
void wg_episode_end(struct wg_model *model, const struct wg_partition *partition, uint64_t at_ns);

void wg_events_release(struct wg_model *model);
