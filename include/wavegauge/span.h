/* Parses text without copying it. A span borrows its bytes, has no terminator, and may hold any
 * byte. */
#pragma once

#include "wavegauge/base.h"

struct wg_span {
    const char *data;
    size_t size;
};

struct wg_span wg_span_of(const char *text);

/* Drops white space at both ends, and NUL padding at the end. */
struct wg_span wg_span_trim(struct wg_span span);

bool wg_span_equals(struct wg_span span, const char *text);

/* If the span starts with `prefix`, steps over it. */
bool wg_span_skip(struct wg_span *span, const char *prefix);

/* If `needle`, which is not empty, occurs in the span, steps to just after its first occurrence. */
bool wg_span_skip_past(struct wg_span *span, const char *needle);

/* Each takes the next piece off `rest`, and returns false when nothing is left. */
bool wg_span_next_field(struct wg_span *rest, char separator, struct wg_span *ret);
bool wg_span_next_line(struct wg_span *rest, struct wg_span *ret);
bool wg_span_next_word(struct wg_span *rest, struct wg_span *ret);

/* Each takes the number at the start of `rest`: 0, or -EBADMSG if there is none or it overflows.
 * Hexadecimal may start with 0x. */
int wg_span_take_u64(struct wg_span *rest, uint64_t *ret);
int wg_span_take_hex(struct wg_span *rest, uint64_t *ret);

/* Each returns 0, or -EBADMSG unless the trimmed span is exactly one number. */
int wg_parse_u64(struct wg_span span, uint64_t *ret);
int wg_parse_i64(struct wg_span span, int64_t *ret);
int wg_parse_hex(struct wg_span span, uint64_t *ret);

/* Returns true if `name` is exactly `prefix` and a decimal number, such as "renderD128". */
bool wg_parse_numbered_name(const char *name, const char *prefix, uint32_t *ret);

/* Copies as much as fits, always with a terminator. Returns false if it had to cut. */
bool wg_span_copy(struct wg_span span, char *ret, size_t size);
