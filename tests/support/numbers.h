/* Includes cmocka, and makes every comparison of numbers fail when a value is absent, which we
 * write as NAN. scripts/lint keeps out the comparisons that would pass. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>

static inline double wg_require_number(double value, const char *file, int line)
{
    if (isnan(value)) {
        print_error("a number is absent\n");
        _fail(file, line);
    }
    return value;
}

/* assert_int_equal and assert_in_range cast their arguments, which may turn NAN into 0. */
#undef cast_to_largest_integral_type
/* clang-format off */
/* NOLINTBEGIN(bugprone-integer-division): an integer never takes the branch for doubles */
#define cast_to_largest_integral_type(value)                                                       \
    ((LargestIntegralType)_Generic((value),                                                        \
        double: wg_require_number(_Generic((value), double: (value), default: 0),                  \
                                  __FILE__, __LINE__),                                             \
        default: (value)))
/* NOLINTEND(bugprone-integer-division) */
/* clang-format on */

static inline void wg_check_near(double value, double expected, double error, const char *file,
                                 int line)
{
    if (!(fabs(value - expected) <= error)) {
        print_error("%.9g is not within %g of %.9g\n", value, error, expected);
        _fail(file, line);
    }
}

#define wg_assert_near(value, expected, error)                                                     \
    wg_check_near(value, expected, error, __FILE__, __LINE__)

/* Returns NAN for null and for a missing value, where jansson would return 0. */
static inline double wg_number_or_nan(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}
