/* Turns a GPU's resets, repartitions, arrivals and departures into events. */
#pragma once

#include "daemon/model/entities.h"

/* Call it for each GPU after each run of the topology, which ended at `at_ns`. */
void wg_gpu_life_follow_topology(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns);

/* Begins and ends a reset by the probe, which works where there is no kernel log. */
void wg_gpu_life_follow_probe(struct wg_model *model, struct wg_gpu *gpu);

/* The driver says that it resets the GPU. Returns the number of that reset's event. */
uint64_t wg_gpu_life_begin_reset(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns);
void wg_gpu_life_end_reset(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns,
                           bool succeeded);

/* Names the workloads of the GPU's processes in an event: all that use it, or the one with the
 * event's pid or PASID. */
void wg_gpu_name_workloads(const struct wg_gpu *gpu, bool all, struct wg_event *event);
