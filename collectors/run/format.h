/* The layout of a run's bytes, which the writer and the reader share: the header, and then each
 * record behind a frame. Nothing is aligned. */
#pragma once

#include "wavegauge/records.h"

struct wg_record_frame {
    uint16_t type;
    uint16_t size; /* the rest of the struct is zeroes */
};

extern const uint16_t wg_record_sizes[WG_RECORD_TYPE_COUNT];
