/* Reads the text files that stand in for gpu_metrics, and those that hold limits: hwmon, the busy
 * files, pp_dpm_* and the PCI core's link files. The state belongs to the GPU's thread, and keeps
 * files open until it is released. */
#pragma once

#include "hw/amdgpu/attribute.h"
#include "hw/amdgpu/gauges.h"

#define WG_MOST_SENSOR_FILES 36

struct wg_sensor_file {
    struct wg_attribute attribute;
    uint64_t due_ns; /* until then `value` stands */
    double value;
};

/* Starts zeroed. */
struct wg_sensor_files {
    char hwmon[80]; /* empty until found */
    struct wg_backoff no_hwmon;
    bool has_fan;
    struct wg_sensor_file files[WG_MOST_SENSOR_FILES];
};

/* Reads only for the gauges that are still unknown. The power cap is read every `slow_ns`, and
 * other limits ten times more rarely. */
void wg_sensor_files_fill(struct wg_sensor_files *files, struct wg_poll *poll,
                          const char *directory, uint64_t slow_ns, struct wg_gauges *gauges);

void wg_sensor_files_release(struct wg_io *io, struct wg_sensor_files *files);

/* A pp_dpm_* list of clock levels, in MHz. */
struct wg_dpm_levels {
    uint64_t current; /* WG_UNKNOWN if no level is marked */
    uint64_t highest;
};

/* Each returns 0 or -EBADMSG. */
int wg_parse_dpm_levels(struct wg_span text, struct wg_dpm_levels *ret);

/* Parses a speed such as "16.0 GT/s PCIe", in tenths of GT/s. "Unknown" is 0. */
int wg_parse_link_speed(struct wg_span text, uint64_t *ret);
