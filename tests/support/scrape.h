/* One reply of /metrics, taken apart.
 *
 * A selector is a name without "wavegauge_", and then the labels that a series must have, with
 * spaces between: "queues gpu=0000:05:00.0 type=compute". Selectors are printf formats. */
#pragma once

#include <string.h>

#include "wavegauge/buffer.h"

#define WG_SCRAPE_MAX_LABELS 12

struct wg_series {
    const char *name;
    struct {
        const char *name;
        const char *value; /* still escaped */
    } labels[WG_SCRAPE_MAX_LABELS];
    size_t label_count;
    double value;
};

/* Starts zeroed, and owns its text. */
struct wg_scrape {
    struct wg_buffer text;
    struct wg_series *series; /* by name, then labels */
    size_t count, capacity;
};

/* Takes `text` apart in place. Fails the test if a line is malformed or a series comes twice. */
void wg_scrape_parse(struct wg_scrape *scrape);
void wg_scrape_free(struct wg_scrape *scrape);

/* These find the one series that matches, and return NULL or NAN if there is none. Two matches fail
 * the test. */
const struct wg_series *wg_scrape_find(const struct wg_scrape *scrape, const char *selector, ...)
    WG_PRINTF(2, 3);
double wg_scrape_value(const struct wg_scrape *scrape, const char *selector, ...) WG_PRINTF(2, 3);

/* Returns NAN if no series matches. */
double wg_scrape_sum(const struct wg_scrape *scrape, const char *selector, ...) WG_PRINTF(2, 3);
size_t wg_scrape_count(const struct wg_scrape *scrape, const char *selector, ...) WG_PRINTF(2, 3);

/* Returns the series with the same name and labels as one from another scrape, or NULL. */
const struct wg_series *wg_scrape_twin(const struct wg_scrape *scrape,
                                       const struct wg_series *series);

/* Returns an empty string for a label that the series does not have. */
const char *wg_series_label(const struct wg_series *series, const char *name);
/* Time in a state is ours to count, and goes on under `unknown` while a source is away. */
static inline bool wg_series_is_state_time(const struct wg_series *series)
{
    return strcmp(series->name, "workload_state_seconds_total") == 0;
}

bool wg_series_is_counter(const struct wg_series *series);

/* Describes a series for a message. The text lasts until the next call. */
const char *wg_series_describe(const struct wg_series *series);
