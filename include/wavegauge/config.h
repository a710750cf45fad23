/* What is sampled, and how often. It is fixed at start-up, so all threads may read it. */
#pragma once

#include "wavegauge/base.h"

enum wg_collector {
#define COLLECTOR(id, ...) WG_COLLECTOR_##id,
#include "wavegauge/collectors.def"
#undef COLLECTOR
    WG_COLLECTOR_COUNT,
};

enum wg_registers {
    WG_REGISTERS_OFF,
    WG_REGISTERS_SAFE,
    WG_REGISTERS_ALL,
};

enum wg_period {
    WG_PERIOD_WAVES,
    WG_PERIOD_QUEUES,
    WG_PERIOD_SENSORS,
    WG_PERIOD_SLOW,
    WG_PERIOD_COUNT,
};

struct wg_family;

struct wg_config {
    bool enabled[WG_COLLECTOR_COUNT]; /* the topology always runs, because the others need it */
    enum wg_registers registers;
    uint64_t period_ns[WG_PERIOD_COUNT];
    double budget; /* of one core: 0.02 is 2% */
    size_t process_limit;
    size_t workload_limit;
    bool in_pod;                    /* changes the advice */
    size_t expected_gpus;           /* fewer GPUs raise a finding */
    const char *allocations_path;   /* absolute, or NULL for the default */
    const struct wg_family *family; /* the command of `run`, or NULL */
};

struct wg_config wg_config_default(void);

const char *wg_collector_name(enum wg_collector collector);

/* Returns one line on what the collector reads, for --help and the manual. */
const char *wg_collector_summary(enum wg_collector collector);

/* Returns whether the collector is enabled, or is needed by one that is. */
bool wg_config_runs(const struct wg_config *config, enum wg_collector collector);
