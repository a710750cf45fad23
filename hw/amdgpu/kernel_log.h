/* What one line of the kernel log says about an AMD GPU. log_wordings.def has the wordings. */
#pragma once

#include "wavegauge/records.h"
#include "wavegauge/span.h"

enum wg_line_kind {
    WG_LINE_DETAIL,  /* It explains a fault, which another line or a file reports. */
    WG_LINE_PROCESS, /* It names the process behind the event before it. */
    WG_LINE_BOUND,   /* A probe has succeeded. */
    WG_LINE_UNBOUND,

    WG_LINE_RESET_BEGINS,
    WG_LINE_RESET_SUCCEEDED,
    WG_LINE_RESET_FAILED,
    WG_LINE_RESET_ENDS_BADLY, /* The reset failed on this GPU or on another of its hive. */
    WG_LINE_RECOVERY_DISABLED,
    WG_LINE_RING_RECOVERED,
    WG_LINE_RESUME_FAILED,

    WG_LINE_LOST,
    WG_LINE_PCIE_ERROR,
    WG_LINE_PCIE_FROZEN, /* The GPU is unusable until its recovery succeeds. */
    WG_LINE_PCIE_FAILED,
    WG_LINE_PCIE_RECOVERED,
    WG_LINE_PORT_FAILED, /* The recovery of some device has failed. */

    WG_LINE_NO_ANSWER,
    WG_LINE_MES_TIMEOUT,
    WG_LINE_MES_FULL,
    WG_LINE_HANG, /* The driver is about to ask for a reset. */
    WG_LINE_HALTED,

    WG_LINE_FATAL_ERROR,
    WG_LINE_POISON_CONSUMED,
    WG_LINE_BAD_PAGE_LIMIT,
    WG_LINE_BAD_PAGES_HIGH,
    WG_LINE_LIMIT_RAISED,

    WG_LINE_VM_FAULT,
    WG_LINE_VM_FAULT_GOES_ON,
    WG_LINE_SOFT_TIMEOUT,
    WG_LINE_RING_TIMEOUT,
    WG_LINE_PREEMPTION_FAILURE,
    WG_LINE_PREEMPTION_GOES_ON,
    WG_LINE_OVERSUBSCRIPTION,
    WG_LINE_SDMA_EXHAUSTED,
    WG_LINE_IOMMU_FAULT,

    WG_LINE_DRIVER_BUG,
    WG_LINE_TASK_BLOCKED, /* This and the next begin a stack trace. */
    WG_LINE_OOPS,
    WG_LINE_DRIVER_FRAME,
    WG_LINE_TRACE_ENDS,
    WG_LINE_KIND_COUNT,
};

/* Its spans point into the text that was parsed. */
struct wg_kernel_line {
    enum wg_line_kind kind;
    unsigned wording; /* the row of the table */
    bool from_driver; /* Otherwise `pci` may be the address of any device. */

    char pci[WG_PCI_SIZE]; /* empty if it names no device */
    uint64_t number;       /* what '#' matched, or 0 */
    uint32_t pasid;        /* 0 if it names none; pid likewise */
    uint32_t pid;
    char comm[16];

    struct wg_span text;
    struct wg_span message; /* without the driver's prefixes */
    struct wg_span name;    /* the part of `text` that may name a process */
};

/* Returns false for a line of no interest. */
bool wg_kernel_line_parse(struct wg_span text, struct wg_kernel_line *ret);

/* Writes the line without the name of any process. It still parses as the same kind. */
void wg_kernel_line_redact(const struct wg_kernel_line *line, char *ret, size_t size);
