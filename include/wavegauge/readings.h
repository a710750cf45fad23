/* Device readings, as readings.def lists them. */
#pragma once

enum wg_reading {
#define READING(id, ...) WG_READING_##id,
#include "wavegauge/readings.def"
#undef READING
    WG_READING_COUNT,
};
