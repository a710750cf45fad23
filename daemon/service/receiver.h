/* The receiving end of the rings: feeds the model, and logs what changes. For one thread. */
#pragma once

#include "wavegauge/config.h"
#include "wavegauge/io.h"
#include "wavegauge/rings.h"

struct wg_model;
struct wg_station;

/* Borrows all three. Of `io` it uses only the clocks and the back end's name. */
int wg_station_new(struct wg_io *io, const struct wg_config *config, struct wg_rings *rings,
                   struct wg_station **ret);

/* Accepts NULL. */
void wg_station_free(struct wg_station *station);

/* Takes in the runs that wait and drops what has gone stale. Call it every few seconds, and before
 * each reply. The model is the station's, and stays as it is until the next call. */
const struct wg_model *wg_station_poll(struct wg_station *station);
