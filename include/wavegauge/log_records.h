/* The records in which the sampler says what this boot's kernel log holds against each GPU. */
#pragma once

#include "wavegauge/base.h"

#define WG_MAX_LOG_LINES 24
#define WG_LOG_LINE_SIZE 200

enum wg_logged_fault {
    /* A good reset mends these. */
    WG_LOGGED_LOST,
    WG_LOGGED_RESET_FAILED,
    WG_LOGGED_RESUME_FAILED,
    WG_LOGGED_PCIE_FAILED,
    WG_LOGGED_DEAD_MES,
    WG_LOGGED_UNRECOVERED_HANG, /* It needed a reset, and recovery is turned off. */
    WG_LOGGED_NO_ANSWER,        /* Its firmware has failed to answer, perhaps only once. */

    /* These last until the driver is bound anew. */
    WG_LOGGED_HALTED,
    WG_LOGGED_FATAL_ERROR,
    WG_LOGGED_POISON,

    /* These belong to the board, and the driver repeats them in each probe. */
    WG_LOGGED_BAD_PAGE_LIMIT,
    WG_LOGGED_BAD_PAGES_HIGH,

    /* These are the node's, because a stack trace names no GPU. */
    WG_LOGGED_BLOCKED_TASK,
    WG_LOGGED_OOPS,
    WG_LOGGED_FAULT_COUNT,
};

enum wg_reset_origin {
    WG_RESET_OF_HIVE, /* Another GPU began it. */
    WG_RESET_OWN,
    WG_RESET_BY_ROOT, /* Only newer kernels say so. */
};

/* A run that has read all the old lines has one for each address that the log knows. The one with
 * an empty address stands for the node, and for a GPU that the lines do not name. */
struct wg_record_log_state {
    char pci[WG_PCI_SIZE];
    uint8_t covers_binding; /* The log reaches back to the probe, so no fault is missing. */
    uint8_t left_the_bus;   /* It was bound in this boot, and is no PCI device any more. */
    uint8_t reset_origin;   /* enum wg_reset_origin */
    uint32_t fatal_errors;
    uint32_t mended; /* a bit for each fault that would have ended, had it held before the log */
    uint64_t reset_wall_ns;                        /* when the latest reset began, or 0 */
    uint64_t since_wall_ns[WG_LOGGED_FAULT_COUNT]; /* 0 unless the fault holds */
};

/* Those after a log state replace the lines of that address, oldest first. They name no process. */
struct wg_record_log_line {
    uint64_t wall_ns;
    char text[WG_LOG_LINE_SIZE];
};
