/* Made-up gpu_metrics and xcp_metrics tables, laid out by the driver's structs
 * and not by the decoder's own. */
#pragma once

#include "hw/amdgpu/metrics.h"
#include "tests/support/fixture.h"

struct wg_table_row {
    char name[64];
    size_t offset;
    size_t width;
    size_t count;
};

struct wg_table {
    enum wg_metrics_file file;
    char bytes[4096];
    size_t size;
    size_t stride; /* of xcp_stats */
    struct wg_table_row rows[64];
    size_t row_count;
};

/* A table with nothing filled in. `version` is such as "1.5", "xcp-1.0" or "gpu-1.9/smu13.0.6".
 * Skips like wg_kernel_table_read. */
void wg_table_make(const char *version, struct wg_table *ret);

/* Fields go by the driver's names, and must exist. */
const struct wg_table_row *wg_table_find(const struct wg_table *table, const char *name);
void wg_table_set(struct wg_table *table, const char *name, uint64_t value);
void wg_table_set_element(struct wg_table *table, const char *name, size_t partition, size_t index,
                          uint64_t value);

void wg_table_store(struct wg_table *table, size_t offset, size_t width, uint64_t value);
struct wg_span wg_table_span(const struct wg_table *table);

/* What the decoder should make of the driver's name; WG_FIELD_NONE for one that it leaves out. */
enum wg_field wg_field_named(const char *name);
