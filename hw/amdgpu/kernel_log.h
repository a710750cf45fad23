/* What one line of the kernel log says about an AMD GPU. */
#pragma once

#include "wavegauge/records.h"
#include "wavegauge/span.h"

/* The steps of a reset. */
enum {
    WG_RESET_BEGINS,
    WG_RESET_OUTCOME,    /* of this GPU */
    WG_RESET_ENDS_BADLY, /* for some GPU of its hive */
};

struct wg_kernel_line {
    /* Otherwise it only names the process behind the event before it. */
    bool is_event;
    enum wg_event_kind kind;

    /* The driver reports some events in several lines, whose steps rise. */
    uint32_t step;

    char pci[WG_PCI_SIZE]; /* empty if it names no device */
    uint32_t pasid;        /* 0 if it names none; pid likewise */
    uint32_t pid;
    char comm[16];
    struct wg_span message; /* without the driver's prefixes */
};

/* False for a line of no interest. */
bool wg_kernel_line_parse(struct wg_span text, struct wg_kernel_line *ret);
