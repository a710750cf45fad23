#include "cli/clients/table.h"

#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/clients/terminal_text.h"
#include "wavegauge/text.h"

#define NARROWEST_METER 8
#define WIDEST_METER 30
#define WIDEST_EXTRA_GAP 3

/* Text is cut to this width before an optional column is given up. */
#define AMPLE_WIDTH 20

struct order {
    size_t column;
    bool by_text;
    int sign;
};

void wg_table_free(struct wg_table *table)
{
    for (size_t i = 0; i < table->allocated; i++)
        free(table->rows[i].cells);
    free(table->rows);
    *table = (struct wg_table){ .columns = table->columns };
}

static size_t count_columns(const struct wg_table *table)
{
    size_t count = 0;

    while (table->columns[count].title)
        count++;
    assert(count > 0 && count <= WG_TABLE_COLUMNS);
    return count;
}

struct wg_row *wg_table_add_row(struct wg_table *table)
{
    size_t size = count_columns(table) * sizeof(struct wg_cell);

    if (wg_reserve(&table->rows, &table->capacity, table->count + 1, sizeof(*table->rows)) < 0)
        return NULL;

    struct wg_row *row = &table->rows[table->count];
    struct wg_cell *cells = table->count < table->allocated ? row->cells : malloc(size);
    if (!cells)
        return NULL;

    *row = (struct wg_row){ .cells = memset(cells, 0, size), .number = table->count++ };
    table->allocated = WG_MAX(table->allocated, table->count);
    return row;
}

void wg_cell_set(struct wg_cell *cell, double number, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cell->text, sizeof(cell->text), format, arguments);
    va_end(arguments);

    wg_text_clean_line(cell->text); /* the cut may have split a character */
    cell->number = number;
    cell->is_blank = false;
}

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct order *order = context;
    const struct wg_row *a = first;
    const struct wg_row *b = second;
    const struct wg_cell *x = &a->cells[order->column];
    const struct wg_cell *y = &b->cells[order->column];
    int result;

    if (order->by_text)
        result = order->sign * strverscmp(x->text, y->text);
    else if (isnan(x->number) || isnan(y->number))
        result = !isnan(y->number) - !isnan(x->number);
    else
        result = order->sign * ((x->number > y->number) - (x->number < y->number));
    return result != 0 ? result : (a->number > b->number) - (a->number < b->number);
}

void wg_table_sort(struct wg_table *table, size_t column, bool descending)
{
    struct order order = { column, table->columns[column].kind == WG_COLUMN_TEXT,
                           descending ? -1 : 1 };

    if (table->count > 0)
        qsort_r(table->rows, table->count, sizeof(*table->rows), compare_rows, &order);
}

/* Takes one from the column that is furthest above its least width. */
static bool narrow(struct wg_table *table)
{
    int *chosen = NULL;
    int most_slack = 0;

    for (size_t i = 0; table->columns[i].title; i++) {
        int slack = table->widths[i] - table->columns[i].least_width;

        if (table->columns[i].least_width > 0 && slack > most_slack) {
            most_slack = slack;
            chosen = &table->widths[i];
        }
    }
    if (chosen)
        --*chosen;
    return chosen != NULL;
}

/* What a column would take uncut, and its rank once its cells are considered. */
struct demand {
    int width;
    int rank; /* INT_MAX if there is nothing to show */
};

static struct demand measure(const struct wg_table *table, size_t column)
{
    const struct wg_column *about = &table->columns[column];
    int width = about->kind == WG_COLUMN_METER ? NARROWEST_METER : wg_terminal_width(about->title);
    bool has_value = false, is_essential = about->rank == 0;

    for (size_t row = 0; row < table->count; row++) {
        const struct wg_cell *cell = &table->rows[row].cells[column];
        int each = wg_terminal_width(cell->text);

        width = WG_MAX(width, each);
        has_value |= !cell->is_blank;
        is_essential |= cell->is_essential;
    }
    return (struct demand){ width, is_essential ? 0 : has_value ? about->rank : INT_MAX };
}

/* Gives each chosen column its full width, which may be more than there is room for. */
static void choose_columns(struct wg_table *table, int width)
{
    struct demand demands[WG_TABLE_COLUMNS];
    size_t count = count_columns(table);
    int last_rank = 0, room = width + 1; /* The last column needs no space after it. */

    for (size_t i = 0; i < count; i++) {
        demands[i] = measure(table, i);
        last_rank = WG_MAX(last_rank, table->columns[i].rank);
        table->widths[i] = 0;
    }
    for (int rank = 0; rank <= last_rank; rank++) {
        for (size_t i = 0; i < count; i++) {
            const struct wg_column *about = &table->columns[i];
            int needed = 1 + WG_MIN(demands[i].width, about->least_width ? AMPLE_WIDTH : INT_MAX);
            bool fits = width == 0 ? about->kind != WG_COLUMN_METER : rank == 0 || needed <= room;

            if (demands[i].rank == rank && fits) {
                table->widths[i] = demands[i].width;
                room -= needed;
            }
        }
    }
}

void wg_table_fit(struct wg_table *table, int width)
{
    int *meter = NULL;
    int spare = width + 1, gaps = -1;

    choose_columns(table, width);
    table->extra_gap = 0;
    if (width == 0)
        return;

    for (size_t i = 0; table->columns[i].title; i++) {
        if (table->widths[i] == 0)
            continue;
        spare -= table->widths[i] + 1;
        gaps++;
        if (table->columns[i].kind == WG_COLUMN_METER)
            meter = &table->widths[i];
    }

    while (spare < 0 && narrow(table))
        spare++;
    if (spare > 0 && gaps > 0) {
        table->extra_gap = WG_MIN(spare / gaps, WIDEST_EXTRA_GAP);
        spare -= table->extra_gap * gaps;
    }
    if (spare > 0 && meter)
        *meter = WG_MIN(*meter + spare, WIDEST_METER);
}

static void add_meter(double ratio, int width, struct wg_buffer *line)
{
    bool unicode = wg_terminal_has_unicode();
    const char *full = unicode ? "■" : "#";
    const char *empty = unicode ? "·" : ".";

    for (int i = 0; i < width; i++)
        wg_buffer_printf(line, "%s", isnan(ratio) ? " " : i + 0.5 <= ratio * width ? full : empty);
}

static void add_spaces(int count, struct wg_buffer *line)
{
    size_t size = (size_t)WG_MAX(count, 0);
    char *room = wg_buffer_room(line, size + 1);

    if (!room)
        return;
    memset(room, ' ', size);
    room[size] = '\0';
    line->size += size;
}

/* Returns the offset at which the text first differs from the most similar other one. */
static size_t find_difference(const struct wg_table *table, size_t column, const char *text)
{
    size_t furthest = 0;

    for (size_t row = 0; row < table->count; row++) {
        const char *other = table->rows[row].cells[column].text;
        size_t same = 0;

        while (text[same] && text[same] == other[same])
            same++;
        if (text[same] != other[same])
            furthest = WG_MAX(furthest, same);
    }
    return furthest;
}

/* If a cut at the end would hide the difference, the cut is made before the word that has it.
 * Returns the columns used. */
static int add_shortened(const struct wg_table *table, size_t column, const char *text,
                         struct wg_buffer *line)
{
    int width = table->widths[column];
    size_t start = find_difference(table, column, text);

    if (start + 2 <= (size_t)width)
        return wg_terminal_add(line, text, width);

    for (int moved = 0; moved < width / 4 && isalnum((unsigned char)text[start - 1]); moved++)
        start--;
    while (start > 0 && (text[start] & 0xc0) == 0x80)
        start--; /* This was the middle of a UTF-8 character. */

    int tail_width = wg_terminal_width(text + start);
    int used = wg_terminal_add(line, text, width - WG_MIN(tail_width, width / 2));
    return used + wg_terminal_add(line, text + start, width - used);
}

void wg_table_add_cell(const struct wg_table *table, const struct wg_row *row, size_t column,
                       struct wg_buffer *line)
{
    const struct wg_column *about = &table->columns[column];
    const char *text = row ? row->cells[column].text : about->title;
    int width = table->widths[column];

    if (width == 0)
        return;

    int padding = width - wg_terminal_width(text);
    if (about->kind == WG_COLUMN_METER) {
        add_meter(row ? row->cells[column].number : NAN, width, line);
        padding = 0;
    } else if (about->kind == WG_COLUMN_NUMBER) {
        add_spaces(padding, line);
        wg_terminal_add(line, text, width);
        padding = 0;
    } else if (padding < 0 && row) {
        padding = width - add_shortened(table, column, text, line);
    } else {
        padding = width - wg_terminal_add(line, text, width);
    }
    add_spaces(padding + 1 + table->extra_gap, line);
}

static void write_row(const struct wg_table *table, const struct wg_row *row,
                      struct wg_buffer *text)
{
    for (size_t i = 0; table->columns[i].title; i++)
        wg_table_add_cell(table, row, i, text);
    while (text->size > 0 && text->data[text->size - 1] == ' ')
        text->size--;
    wg_buffer_printf(text, "\n");
}

void wg_table_write(struct wg_table *table, struct wg_buffer *text)
{
    wg_table_fit(table, 0);
    write_row(table, NULL, text);
    for (size_t i = 0; i < table->count; i++)
        write_row(table, &table->rows[i], text);
}
