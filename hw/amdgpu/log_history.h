/* What the kernel log of one boot has said about each GPU so far: the faults that still hold, and
 * the recent lines. It does no I/O, and the same lines always give the same history. */
#pragma once

#include "hw/amdgpu/kernel_log.h"

struct wg_kept_line {
    struct wg_record_log_line record;
    unsigned wording;
};

/* The history of one address. A time is wall time, and 0 means never. */
struct wg_gpu_history {
    struct wg_record_log_state state;
    struct wg_kept_line lines[WG_MAX_LOG_LINES]; /* oldest first */
    size_t line_count;
    bool lines_changed; /* The user clears it. */

    uint64_t binding;  /* as wg_log_history_note_binding was last told, or 0 */
    bool bound_logged; /* The log has reported a probe since `binding` last changed. */

    enum wg_line_kind last_reset_line;
    uint64_t last_reset_line_ns;
    uint64_t hang_ns;
    uint64_t frozen_ns;
    uint64_t first_mes_timeout_ns, last_mes_timeout_ns;
    bool pages_unconfirmed; /* The driver has let go of it since it spoke of its bad pages. */
};

/* All zeroes is the start of a boot. */
struct wg_log_history {
    /* The first has no address. It stands for the node, and for a GPU that a line does not name. */
    struct wg_gpu_history *gpus[1 + WG_MAX_GPUS];
    size_t count;
    bool failed; /* Memory ran out, and something is missing. */

    /* The GPU that last reported an uncorrectable PCIe error. */
    struct wg_gpu_history *pcie_reporter;
    uint64_t pcie_error_ns;

    /* The first line of the stack trace that is being logged. Its time is 0 if there is none. */
    struct wg_kept_line trace;
    enum wg_logged_fault trace_fault;
    bool trace_has_driver;
};

void wg_log_history_release(struct wg_log_history *history);

/* Tells it of a GPU that the driver has. `binding` differs after a rebind, which mends the GPU's
 * faults even if the log has lost that line. Pass 0 while old lines are read. */
void wg_log_history_note_binding(struct wg_log_history *history, const char *pci, uint64_t binding);

/* Takes the next line. Returns false if the faults would have come out the same without it. */
bool wg_log_history_add(struct wg_log_history *history, const struct wg_kernel_line *line,
                        uint64_t wall_ns);
