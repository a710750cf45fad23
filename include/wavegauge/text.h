/* Copies, formats and cleans strings, above all those that come from outside. The caller owns every
 * buffer. */
#pragma once

#include "wavegauge/base.h"

/* Copies as much as fits, always with a terminator. Returns false if it had to cut. */
bool wg_text_copy(char *ret, size_t size, const char *text);

/* Works like snprintf. Returns false if it had to cut. */
bool wg_text_format(char *ret, size_t size, const char *format, ...) WG_PRINTF(3, 4);

/* Makes text valid UTF-8 that cannot steer a terminal, in place: bytes that are not UTF-8 and
 * control characters become '?'. Newlines stay, for formats that escape them. */
void wg_text_clean(char *text);

/* Does the same for logs and terminals, where newlines become '?' too. */
void wg_text_clean_line(char *text);

/* Returns a hash that is never 0. */
uint64_t wg_text_hash(const char *text);

/* Describes a negative errno. Safe in any thread. */
const char *wg_error_text(int error);

/* Writes `count` strings one after another, each terminated; NULL counts as empty. What does not
 * fit is cut. `ret` must start zeroed. */
void wg_strings_pack(const char *const *strings, size_t count, char *ret, size_t size);

/* Points `ret` at each packed string. The last of the `size` bytes must be 0. */
void wg_strings_unpack(const char *packed, size_t size, const char **ret, size_t count);
