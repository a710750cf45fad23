/* The text of a GPU's error counts: the files in ras/, and PCIe AER's. Each parser returns 0 or
 * -EBADMSG. */
#pragma once

#include "wavegauge/span.h"

enum wg_ras_severity {
    WG_RAS_CORRECTABLE,
    WG_RAS_UNCORRECTABLE,
    WG_RAS_DEFERRED,
    WG_RAS_SEVERITY_COUNT,
};

/* BLOCK_err_count or aca_BLOCK. A severity without a line is WG_UNKNOWN. Returns -EBUSY for the
 * reply that the driver gives while it cannot ask the hardware. */
int wg_ras_parse_counts(struct wg_span text, uint64_t ret[WG_RAS_SEVERITY_COUNT]);

enum wg_bad_page_state {
    WG_BAD_PAGE_RESERVED,
    WG_BAD_PAGE_PENDING,
    WG_BAD_PAGE_FAILED,
    WG_BAD_PAGE_STATE_COUNT,
};

/* gpu_vram_bad_pages, counted by state. */
int wg_ras_parse_bad_pages(struct wg_span text, uint64_t ret[WG_BAD_PAGE_STATE_COUNT]);

enum wg_ras_event {
    WG_RAS_FATAL_ERROR,
    WG_RAS_POISON_CREATION,
    WG_RAS_POISON_CONSUMPTION,
    WG_RAS_EVENT_COUNT,
};

/* event_state. An event without a line is WG_UNKNOWN. */
int wg_ras_parse_events(struct wg_span text, uint64_t ret[WG_RAS_EVENT_COUNT]);

/* aer_dev_correctable, aer_dev_nonfatal or aer_dev_fatal: the total over all kinds of error. */
int wg_aer_parse_total(struct wg_span text, uint64_t *ret);
