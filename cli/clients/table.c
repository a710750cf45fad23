#include "cli/clients/table.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cli/clients/terminal_text.h"
#include "wavegauge/text.h"

#define NARROWEST_METER 8
#define WIDEST_METER 20

struct order {
    size_t column;
    bool by_text;
    int sign;
};

void wg_table_free(struct wg_table *table)
{
    free(table->rows);
    *table = (struct wg_table){ .columns = table->columns };
}

struct wg_row *wg_table_add_row(struct wg_table *table)
{
    if (wg_reserve(&table->rows, &table->capacity, table->count + 1, sizeof(*table->rows)) < 0)
        return NULL;

    table->rows[table->count] = (struct wg_row){ .number = table->count };
    return &table->rows[table->count++];
}

void wg_cell_set(struct wg_cell *cell, double number, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cell->text, sizeof(cell->text), format, arguments);
    va_end(arguments);

    wg_text_clean_line(cell->text); /* the cut may have split a character */
    cell->number = number;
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

void wg_table_fit(struct wg_table *table, int width)
{
    int *meter = NULL;
    int used = -1; /* the last column needs no space after it */

    for (size_t i = 0; table->columns[i].title; i++) {
        if (table->columns[i].kind == WG_COLUMN_METER) {
            meter = &table->widths[i];
            *meter = 0;
            continue;
        }

        int widest = wg_terminal_width(table->columns[i].title);
        for (size_t row = 0; row < table->count; row++) {
            int each = wg_terminal_width(table->rows[row].cells[i].text);

            widest = WG_MAX(widest, each);
        }
        table->widths[i] = widest;
        used += widest + 1;
    }

    while (width > 0 && used > width && narrow(table))
        used--;
    if (meter && width - used - 1 >= NARROWEST_METER)
        *meter = WG_MIN(width - used - 1, WIDEST_METER);
}

static void add_meter(double ratio, int width, struct wg_buffer *line)
{
    bool unicode = wg_terminal_has_unicode();
    const char *full = unicode ? "■" : "#";
    const char *empty = unicode ? "·" : ".";

    for (int i = 0; i < width; i++)
        wg_buffer_printf(line, "%s", isnan(ratio) ? " " : i + 0.5 <= ratio * width ? full : empty);
    wg_buffer_printf(line, " ");
}

void wg_table_add_cell(const struct wg_table *table, const struct wg_row *row, size_t column,
                       struct wg_buffer *line)
{
    const struct wg_column *about = &table->columns[column];
    const char *text = row ? row->cells[column].text : about->title;
    int width = table->widths[column];

    if (width == 0)
        return;
    if (about->kind == WG_COLUMN_METER) {
        add_meter(row ? row->cells[column].number : NAN, width, line);
        return;
    }

    int indent = about->kind == WG_COLUMN_NUMBER ? width - wg_terminal_width(text) : 0;
    wg_buffer_printf(line, "%*s", WG_MAX(indent, 0), "");
    int used = WG_MAX(indent, 0) + wg_terminal_add(line, text, width);
    wg_buffer_printf(line, "%*s", width - used + 1, "");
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
