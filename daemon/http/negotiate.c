#include "daemon/http/negotiate.h"

#include <string.h>
#include <strings.h>

#define FULL_WEIGHT 1000
#define NOT_LISTED (-1)

static bool is_word(struct wg_span span, const char *word)
{
    span = wg_span_trim(span);
    return span.size == strlen(word) && strncasecmp(span.data, word, span.size) == 0;
}

/* A q-value in thousandths. One that is malformed counts as a refusal. */
static int parse_weight(struct wg_span text)
{
    int weight = wg_span_skip(&text, "1") ? FULL_WEIGHT : 0;

    if (weight == 0)
        wg_span_skip(&text, "0");
    if (text.size > 0 && !wg_span_skip(&text, "."))
        return 0;

    for (size_t i = 0, scale = 100; i < text.size; i++, scale /= 10) {
        if (text.data[i] < '0' || text.data[i] > '9')
            return 0;
        weight += (text.data[i] - '0') * (int)scale;
    }
    return weight > FULL_WEIGHT ? 0 : weight;
}

static struct wg_span unquote(struct wg_span value)
{
    value = wg_span_trim(value);
    if (value.size >= 2 && value.data[0] == '"' && value.data[value.size - 1] == '"')
        return (struct wg_span){ value.data + 1, value.size - 2 };
    return value;
}

static int weigh_parameters(struct wg_span parameters, const char *version)
{
    struct wg_span value;
    struct wg_span name;
    int weight = FULL_WEIGHT;

    while (wg_span_next_field(&parameters, ';', &value)) {
        if (!wg_span_next_field(&value, '=', &name))
            continue;
        if (is_word(name, "q"))
            weight = parse_weight(unquote(value));
        if (version && is_word(name, "version") && !is_word(unquote(value), version))
            return NOT_LISTED;
    }
    return weight;
}

/* The highest weight that the header gives to `name`, with no version or with this one. */
static int weigh(const char *header, const char *name, const char *version)
{
    struct wg_span rest = wg_span_of(header ? header : "");
    struct wg_span item;
    struct wg_span item_name;
    int best = NOT_LISTED;

    while (wg_span_next_field(&rest, ',', &item)) {
        if (wg_span_next_field(&item, ';', &item_name) && is_word(item_name, name)) {
            int weight = weigh_parameters(item, version);

            best = WG_MAX(best, weight);
        }
    }
    return best;
}

enum wg_exposition wg_negotiate_format(const char *accept)
{
    int open_metrics = weigh(accept, "application/openmetrics-text", "1.0.0");
    int text = weigh(accept, "text/plain", "0.0.4");

    if (text == NOT_LISTED)
        text = weigh(accept, "text/*", NULL);
    if (text == NOT_LISTED)
        text = weigh(accept, "*/*", NULL);

    return open_metrics > 0 && open_metrics >= text ? WG_EXPOSITION_OPENMETRICS
                                                    : WG_EXPOSITION_TEXT;
}

bool wg_negotiate_gzip(const char *accept_encoding)
{
    int gzip = weigh(accept_encoding, "gzip", NULL);

    if (gzip == NOT_LISTED)
        gzip = weigh(accept_encoding, "*", NULL);
    return gzip > 0 && gzip >= weigh(accept_encoding, "identity", NULL);
}
