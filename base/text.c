#include "wavegauge/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <uthash.h>

#include "wavegauge/problem.h"
#include "wavegauge/span.h"

bool wg_text_copy(char *ret, size_t size, const char *text)
{
    return wg_span_copy(wg_span_of(text), ret, size);
}

bool wg_text_format(char *ret, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(ret, size, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size;
}

/* Returns the length of the multi-byte character at `text`, or 0 if it is malformed or a control.
 */
static size_t wide_character_length(const unsigned char *text)
{
    /* Two-byte characters start above the C1 controls; longer ones must not be overlong. */
    static const uint32_t lowest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

    if (text[0] < 0xc0 || text[0] > 0xf4)
        return 0;

    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t code = text[0] & (0x7fU >> length);

    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }

    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < lowest[length] || code > 0x10ffff || surrogate || reorders ? 0 : length;
}

void wg_text_clean(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at;) {
        size_t length = (*at >= ' ' && *at < 0x7f) || *at == '\n' ? 1 : wide_character_length(at);

        if (length == 0)
            *at++ = '?';
        at += length;
    }
}

void wg_text_clean_line(char *text)
{
    wg_text_clean(text);
    while ((text = strchr(text, '\n')))
        *text = '?';
}

uint64_t wg_text_hash(const char *text)
{
    size_t length = strlen(text);
    unsigned hash;

    HASH_VALUE(text, length, hash);
    return (uint64_t)(length + 1) << 32 | hash;
}

const char *wg_error_text(int error)
{
    static _Thread_local char unknown[32];

    return strerror_r(-error, unknown, sizeof(unknown));
}

void wg_strings_pack(const char *const *strings, size_t count, char *ret, size_t size)
{
    for (size_t i = 0, used = 0; i < count && used < size; i++) {
        wg_text_copy(ret + used, size - used, strings[i] ? strings[i] : "");
        used += strlen(ret + used) + 1;
    }
}

void wg_strings_unpack(const char *packed, size_t size, const char **ret, size_t count)
{
    for (size_t i = 0, used = 0; i < count; i++) {
        ret[i] = packed + used;
        used = WG_MIN(used + strlen(ret[i]) + 1, size - 1);
    }
}

int wg_problem_set(struct wg_problem *problem, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem->text, sizeof(problem->text), format, arguments);
    va_end(arguments);

    wg_text_clean_line(problem->text);
    return -EINVAL;
}
