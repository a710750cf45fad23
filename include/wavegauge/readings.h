/* Device readings: values that the server passes on without joining them to anything. Each has a
 * row in daemon/export/metrics_readings.c. Values are in the metric's base unit. The comments list
 * the labels that a collector supplies, in order. */
#pragma once

enum wg_reading {
    WG_READING_DRIVER_INFO, /* driver, version, kernel; belongs to the host */
    WG_READING_HOLDERS,
    WG_READING_IQ_WAIT_SETTING, /* wait */
    WG_READING_PTL_STATE,       /* state; one reading for each state */
    WG_READING_PTL_FORMAT_INFO, /* first, second */

    WG_READING_RING_JOBS_IN_FLIGHT, /* engine */
    WG_READING_RING_JOBS_COMPLETED, /* engine */

    WG_READING_FIRMWARE_INFO, /* component, version */
    WG_READING_XGMI_INFO,     /* hive, position */
    WG_READING_PARTITIONS_EXPECTED,
    WG_READING_BUSY,
    WG_READING_MEMORY_BUSY,
    WG_READING_VIDEO_BUSY,
    WG_READING_JPEG_BUSY,
    WG_READING_BUSY_SECONDS,
    WG_READING_MEMORY_BUSY_SECONDS,
    WG_READING_PARTITION_BUSY,   /* gpu_partition */
    WG_READING_XCC_BUSY,         /* xcc */
    WG_READING_XCC_BUSY_SECONDS, /* xcc */
    WG_READING_MEMORY_USED,      /* pool */
    WG_READING_MEMORY_SIZE,      /* pool */
    WG_READING_MEMORY_MAX_BANDWIDTH,
    WG_READING_BUFFER_EVICTIONS,
    WG_READING_BUFFER_MOVED_BYTES,
    WG_READING_VRAM_CPU_FAULTS,
    WG_READING_VRAM_LOST,
    WG_READING_TEMPERATURE,          /* sensor */
    WG_READING_TEMPERATURE_LIMIT,    /* sensor */
    WG_READING_TEMPERATURE_SHUTDOWN, /* sensor */
    WG_READING_POWER,
    WG_READING_POWER_CAP,
    WG_READING_POWER_CAP_MAX,
    WG_READING_ENERGY,
    WG_READING_CLOCK,     /* domain */
    WG_READING_CLOCK_MAX, /* domain */
    WG_READING_VOLTAGE,   /* rail */
    WG_READING_FAN,
    WG_READING_THROTTLED,         /* cause */
    WG_READING_THROTTLED_SECONDS, /* cause */
    WG_READING_ECC_ERRORS,        /* block, severity */
    WG_READING_RAS_EVENTS,        /* kind */
    WG_READING_BAD_PAGES,         /* state */
    WG_READING_PCIE_LANES,
    WG_READING_PCIE_MAX_LANES,
    WG_READING_PCIE_RATE,
    WG_READING_PCIE_MAX_RATE,
    WG_READING_PCIE_ERRORS, /* kind */
    WG_READING_XGMI_LANES,
    WG_READING_XGMI_RATE,
    WG_READING_XGMI_LINK_UP, /* link */
    WG_READING_XGMI_BYTES,   /* link, direction */

    WG_READING_MEMORY_PAGE_SIZE,
    WG_READING_ENGINES_BUSY,
    WG_READING_IDLE,
    WG_READING_RESETS,              /* kind */
    WG_READING_DROPPED_SUBMISSIONS, /* cause */

    WG_READING_COUNT,
};
