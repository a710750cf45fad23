/* A table of text: sorted, fitted to a width, and laid out for a terminal or a pipe. */
#pragma once

#include "wavegauge/buffer.h"

#define WG_TABLE_COLUMNS 18

enum wg_style {
    WG_STYLE_PLAIN,
    WG_STYLE_FAINT,
    WG_STYLE_ACCENT,
    WG_STYLE_GOOD,
    WG_STYLE_WARNING,
    WG_STYLE_CRITICAL,
    WG_STYLE_UNKNOWN,
    WG_STYLE_COUNT,
};

enum wg_column_kind {
    WG_COLUMN_TEXT,
    WG_COLUMN_NUMBER, /* aligned to the right, and sorted by its number */
    WG_COLUMN_RANKED, /* text that is sorted by its number */
    WG_COLUMN_METER,  /* a bar for a number from 0 to 1; it must have a rank */
};

/* An array of these ends with one without a title. */
struct wg_column {
    const char *title;
    enum wg_column_kind kind;
    int least_width;    /* 0 if it must not be cut */
    bool largest_first; /* when it is chosen for sorting */

    /* A column with a rank above 0 is optional. It is shown if it has a value and there is room,
     * the lowest rank first, and always if one of its cells is essential. */
    int rank;
};

struct wg_cell {
    char text[128];
    double number; /* NAN sorts last */
    enum wg_style style;
    bool is_blank; /* It has only a mark for a missing value. */
    bool is_essential;
};

struct wg_row {
    struct wg_cell *cells; /* one for each column; the table owns them */
    size_t number;         /* in the order of adding */
    const void *subject;   /* the caller's */
    double part;           /* the caller's */
};

/* Starts as its columns, and zeroes. */
struct wg_table {
    const struct wg_column *columns;
    struct wg_row *rows;
    size_t count;
    size_t allocated; /* This many rows have cells, which are kept when `count` is lowered. */
    size_t capacity;
    int widths[WG_TABLE_COLUMNS]; /* 0 hides a column */
    int extra_gap;                /* spaces between two columns, beyond the one that they need */
};

void wg_table_free(struct wg_table *table);

/* NULL if memory ran out. Lowering `count` takes the row back. */
struct wg_row *wg_table_add_row(struct wg_table *table);

void wg_cell_set(struct wg_cell *cell, double number, const char *format, ...) WG_PRINTF(3, 4);

/* Rows that compare equal stay in the order of adding. */
void wg_table_sort(struct wg_table *table, size_t column, bool descending);

/* Chooses the columns and their widths, so that they fill `width`. With a `width` of 0 nothing is
 * cut, and there is no meter. */
void wg_table_fit(struct wg_table *table, int width);

/* Appends the cell at its column's width, and the gap after it; the title if `row` is NULL. Text
 * that must be cut keeps the part that tells it from the other rows. */
void wg_table_add_cell(const struct wg_table *table, const struct wg_row *row, size_t column,
                       struct wg_buffer *line);

/* Appends the titles and all rows, uncut. */
void wg_table_write(struct wg_table *table, struct wg_buffer *text);
