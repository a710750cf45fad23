#include "wavegauge/span.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static void advance(struct wg_span *span, size_t count)
{
    assert(count <= span->size);
    if (count == 0)
        return; /* an empty span may have no data to step from */
    span->data += count;
    span->size -= count;
}

struct wg_span wg_span_of(const char *text)
{
    return (struct wg_span){ text, strlen(text) };
}

struct wg_span wg_span_trim(struct wg_span span)
{
    while (span.size > 0 && is_space(span.data[0]))
        advance(&span, 1);
    while (span.size > 0 && (is_space(span.data[span.size - 1]) || !span.data[span.size - 1]))
        span.size--;
    return span;
}

bool wg_span_equals(struct wg_span span, const char *text)
{
    return wg_span_skip(&span, text) && span.size == 0;
}

bool wg_span_skip(struct wg_span *span, const char *prefix)
{
    size_t size = strlen(prefix);

    if (size > span->size || (size > 0 && memcmp(span->data, prefix, size) != 0))
        return false;
    advance(span, size);
    return true;
}

/* This beats memmem here: needles are short, and their first letter is rare in a hexadecimal dump.
 */
bool wg_span_skip_past(struct wg_span *span, const char *needle)
{
    for (struct wg_span rest = *span; rest.size > 0; advance(&rest, 1)) {
        const char *first = memchr(rest.data, needle[0], rest.size);

        if (!first)
            return false;
        advance(&rest, (size_t)(first - rest.data));
        if (wg_span_skip(&rest, needle)) {
            *span = rest;
            return true;
        }
    }
    return false;
}

bool wg_span_next_field(struct wg_span *rest, char separator, struct wg_span *ret)
{
    if (rest->size == 0)
        return false;

    const char *end = memchr(rest->data, separator, rest->size);
    struct wg_span field = { rest->data, end ? (size_t)(end - rest->data) : rest->size };

    advance(rest, WG_MIN(field.size + 1, rest->size));
    *ret = field;
    return true;
}

bool wg_span_next_line(struct wg_span *rest, struct wg_span *ret)
{
    return wg_span_next_field(rest, '\n', ret);
}

bool wg_span_next_word(struct wg_span *rest, struct wg_span *ret)
{
    size_t size = 0;

    while (rest->size > 0 && is_space(rest->data[0]))
        advance(rest, 1);
    while (size < rest->size && !is_space(rest->data[size]))
        size++;
    if (size == 0)
        return false;

    *ret = (struct wg_span){ rest->data, size };
    advance(rest, size);
    return true;
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    if (c >= 'a' && c <= 'f')
        return (unsigned)(c - 'a') + 10;
    if (c >= 'A' && c <= 'F')
        return (unsigned)(c - 'A') + 10;
    return 16;
}

static int take_digits(struct wg_span *rest, unsigned base, uint64_t *ret)
{
    uint64_t value = 0;
    size_t count = 0;

    for (; count < rest->size && digit_value(rest->data[count]) < base; count++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(rest->data[count]), &value))
            return -EBADMSG;
    if (count == 0)
        return -EBADMSG;

    advance(rest, count);
    *ret = value;
    return 0;
}

int wg_span_take_u64(struct wg_span *rest, uint64_t *ret)
{
    return take_digits(rest, 10, ret);
}

int wg_span_take_hex(struct wg_span *rest, uint64_t *ret)
{
    struct wg_span digits = *rest;

    if (digits.size > 1 && digits.data[0] == '0' && (digits.data[1] | 0x20) == 'x')
        advance(&digits, 2);

    int r = take_digits(&digits, 16, ret);
    if (r == 0)
        *rest = digits;
    return r;
}

static int parse_whole(struct wg_span span, int (*take)(struct wg_span *, uint64_t *),
                       uint64_t *ret)
{
    uint64_t value;

    if (take(&span, &value) < 0 || span.size > 0)
        return -EBADMSG;
    *ret = value;
    return 0;
}

int wg_parse_u64(struct wg_span span, uint64_t *ret)
{
    return parse_whole(wg_span_trim(span), wg_span_take_u64, ret);
}

int wg_parse_hex(struct wg_span span, uint64_t *ret)
{
    return parse_whole(wg_span_trim(span), wg_span_take_hex, ret);
}

int wg_parse_i64(struct wg_span span, int64_t *ret)
{
    uint64_t magnitude;

    span = wg_span_trim(span);
    bool negative = wg_span_skip(&span, "-");
    if (parse_whole(span, wg_span_take_u64, &magnitude) < 0 || magnitude > INT64_MAX)
        return -EBADMSG;
    *ret = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return 0;
}

bool wg_parse_numbered_name(const char *name, const char *prefix, uint32_t *ret)
{
    struct wg_span rest = wg_span_of(name);
    uint64_t number;

    if (!wg_span_skip(&rest, prefix) || parse_whole(rest, wg_span_take_u64, &number) < 0 ||
        number > UINT32_MAX)
        return false;
    *ret = (uint32_t)number;
    return true;
}

bool wg_span_copy(struct wg_span span, char *ret, size_t size)
{
    assert(size > 0);

    size_t copied = WG_MIN(span.size, size - 1);

    if (copied > 0)
        memmove(ret, span.data, copied);
    ret[copied] = '\0';
    return copied == span.size;
}
