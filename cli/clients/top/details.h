/* All the readings of one GPU as short phrases, for the lines above its graphs. */
#pragma once

#include "cli/clients/top/snapshot.h"

#define WG_TOP_MOST_DETAILS 24

/* A reading that the GPU does not offer has no phrase. */
struct wg_top_details {
    struct wg_top_detail {
        char name[32];
        struct wg_cell value;
    } items[WG_TOP_MOST_DETAILS];
    size_t count;
};

/* The phrases come in the order in which they should get room. */
void wg_top_details_of(const struct wg_top_snapshot *snapshot, const json_t *gpu,
                       struct wg_top_details *ret);
