#include "tests/support/scrape.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/fixture.h"
#include "wavegauge/text.h"

#define PREFIX "wavegauge_"

/* `at` follows the brace. Returns what follows the closing one, or NULL. */
static char *parse_labels(char *at, struct wg_series *series)
{
    for (char after = ','; after == ','; after = *at++) {
        char *equals = strstr(at, "=\"");
        if (!equals || series->label_count == WG_SCRAPE_MAX_LABELS)
            return NULL;

        *equals = '\0';
        series->labels[series->label_count].name = at;
        series->labels[series->label_count].value = at = equals + 2;
        for (; *at != '"'; at += *at == '\\' ? 2 : 1)
            if (!at[0] || !at[1])
                return NULL;
        *at++ = '\0';

        /* To Prometheus, an empty label is the same as none. */
        series->label_count += equals[2] != '\0';
    }
    return at[-1] == '}' && at[0] == ' ' ? at + 1 : NULL;
}

static bool parse_line(char *line, struct wg_series *ret)
{
    char *at = line + strcspn(line, "{ ");
    char separator = *at;
    char *end;

    ret->name = strncmp(line, PREFIX, strlen(PREFIX)) == 0 ? line + strlen(PREFIX) : line;
    ret->label_count = 0;
    if (!separator)
        return false;
    *at++ = '\0';
    if (separator == '{' && !(at = parse_labels(at, ret)))
        return false;

    ret->value = strtod(at, &end);
    return end > at && *end == '\0' && isfinite(ret->value);
}

static int compare_series(const void *first, const void *second)
{
    const struct wg_series *a = first, *b = second;
    int order = strcmp(a->name, b->name);

    for (size_t i = 0; order == 0 && i < WG_MIN(a->label_count, b->label_count); i++) {
        order = strcmp(a->labels[i].value, b->labels[i].value);
        if (order == 0)
            order = strcmp(a->labels[i].name, b->labels[i].name);
    }
    return order ? order : (int)a->label_count - (int)b->label_count;
}

void wg_scrape_parse(struct wg_scrape *scrape)
{
    wg_buffer_printf(&scrape->text, "%s", "");
    assert_false(scrape->text.failed);

    scrape->count = 0;
    for (char *line = scrape->text.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (*line == '#')
            continue;
        assert_int_equal(wg_reserve(&scrape->series, &scrape->capacity, scrape->count + 1,
                                    sizeof(*scrape->series)),
                         0);
        if (!parse_line(line, &scrape->series[scrape->count++]))
            fail_msg("a line of %s is malformed", line);
    }
    assert_true(scrape->count > 0);

    qsort(scrape->series, scrape->count, sizeof(*scrape->series), compare_series);
    for (size_t i = 1; i < scrape->count; i++)
        if (compare_series(&scrape->series[i - 1], &scrape->series[i]) == 0)
            fail_msg("%s comes twice", wg_series_describe(&scrape->series[i]));
}

void wg_scrape_free(struct wg_scrape *scrape)
{
    wg_buffer_free(&scrape->text);
    free(scrape->series);
    *scrape = (struct wg_scrape){ 0 };
}

const char *wg_series_label(const struct wg_series *series, const char *name)
{
    for (size_t i = 0; i < series->label_count; i++)
        if (strcmp(series->labels[i].name, name) == 0)
            return series->labels[i].value;
    return "";
}

bool wg_series_is_counter(const struct wg_series *series)
{
    const char *last_word = strrchr(series->name, '_');

    return last_word && strcmp(last_word, "_total") == 0;
}

const char *wg_series_describe(const struct wg_series *series)
{
    static char text[1024];

    wg_text_copy(text, sizeof(text), series->name);
    for (size_t i = 0; i < series->label_count; i++)
        wg_text_format(text + strlen(text), sizeof(text) - strlen(text), " %s=%s",
                       series->labels[i].name, series->labels[i].value);
    return text;
}

const struct wg_series *wg_scrape_twin(const struct wg_scrape *scrape,
                                       const struct wg_series *series)
{
    return scrape->count == 0
               ? NULL
               : bsearch(series, scrape->series, scrape->count, sizeof(*series), compare_series);
}

struct matches {
    const struct wg_series *last;
    size_t count;
    double sum;
};

static size_t first_named(const struct wg_scrape *scrape, const char *name)
{
    size_t low = 0;

    for (size_t high = scrape->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (strcmp(scrape->series[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

WG_PRINTF(2, 0)
static struct matches match(const struct wg_scrape *scrape, const char *format, va_list arguments)
{
    struct matches matches = { 0 };
    struct wg_series wanted = { 0 };
    char selector[256];
    char *rest = selector;

    assert_true(vsnprintf(selector, sizeof(selector), format, arguments) < (int)sizeof(selector));
    wanted.name = strsep(&rest, " ");
    for (; rest; wanted.label_count++) {
        wanted.labels[wanted.label_count].name = strsep(&rest, "=");
        wanted.labels[wanted.label_count].value = strsep(&rest, " ");
    }

    for (size_t i = first_named(scrape, wanted.name);
         i < scrape->count && strcmp(scrape->series[i].name, wanted.name) == 0; i++) {
        const struct wg_series *series = &scrape->series[i];
        size_t same = 0;

        while (same < wanted.label_count &&
               strcmp(wg_series_label(series, wanted.labels[same].name),
                      wanted.labels[same].value) == 0)
            same++;
        if (same == wanted.label_count)
            matches = (struct matches){ series, matches.count + 1, matches.sum + series->value };
    }
    return matches;
}

#define MATCH(scrape, selector)                                                                    \
    __extension__({                                                                                \
        va_list arguments;                                                                         \
        va_start(arguments, selector);                                                             \
        struct matches found = match(scrape, selector, arguments);                                 \
        va_end(arguments);                                                                         \
        found;                                                                                     \
    })

static const struct wg_series *only(struct matches matches)
{
    if (matches.count > 1)
        fail_msg("%zu series match, such as %s", matches.count, wg_series_describe(matches.last));
    return matches.last;
}

const struct wg_series *wg_scrape_find(const struct wg_scrape *scrape, const char *selector, ...)
{
    return only(MATCH(scrape, selector));
}

double wg_scrape_value(const struct wg_scrape *scrape, const char *selector, ...)
{
    const struct wg_series *series = only(MATCH(scrape, selector));

    return series ? series->value : NAN;
}

double wg_scrape_sum(const struct wg_scrape *scrape, const char *selector, ...)
{
    struct matches matches = MATCH(scrape, selector);

    return matches.count > 0 ? matches.sum : NAN;
}

size_t wg_scrape_count(const struct wg_scrape *scrape, const char *selector, ...)
{
    return MATCH(scrape, selector).count;
}
