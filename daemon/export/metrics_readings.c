/* The metrics of device readings. */
#include "daemon/export/metrics.h"

#define GAUGE .entity = WG_ENTITY_GPU
#define COUNTER GAUGE, .counter = true
#define INFO GAUGE, .shape = WG_SHAPE_INFO
#define STATE GAUGE, .shape = WG_SHAPE_STATE
#define HOST_GAUGE .entity = WG_ENTITY_NODE
#define HOST_COUNTER HOST_GAUGE, .counter = true
#define HOST_INFO HOST_GAUGE, .shape = WG_SHAPE_INFO
#define BY(...) , .labels = { __VA_ARGS__ }

const struct wg_metric wg_reading_metrics[WG_READING_COUNT] = {
#define READING(id, name, type_and_labels, help)                                                   \
    { name, help, type_and_labels, .is_reading = true },
#include "wavegauge/readings.def"
};
