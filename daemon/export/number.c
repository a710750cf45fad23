#include "daemon/export/number.h"

#include <stdio.h>
#include <string.h>

static char *write_digits(uint64_t number, size_t at_least, char *ret)
{
    char digits[20];
    size_t first = sizeof(digits);

    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0 || sizeof(digits) - first < at_least);
    return mempcpy(ret, &digits[first], sizeof(digits) - first);
}

char *wg_number_write(double value, char *ret)
{
    double size = value < 0 ? -value : value;

    if (size >= 1e18)
        return ret + snprintf(ret, WG_NUMBER_ROOM, "%.17g", value);

    size_t places = size < 1 ? 9 : size < 1e9 ? 6 : 3;
    uint64_t one = size < 1 ? 1000000000 : size < 1e9 ? 1000000 : 1000;
    uint64_t whole = (uint64_t)size;
    uint64_t fraction = (uint64_t)((size - (double)whole) * (double)one * 2 + 1) / 2;

    if (fraction == one) {
        whole++;
        fraction = 0;
    }
    if (value < 0 && (whole > 0 || fraction > 0))
        *ret++ = '-';
    ret = write_digits(whole, 1, ret);
    if (fraction == 0)
        return ret;

    for (; fraction % 10 == 0; fraction /= 10)
        places--;
    *ret++ = '.';
    return write_digits(fraction, places, ret);
}
