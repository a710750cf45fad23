/* Writes numbers into the caller's memory without printf, because a scrape has thousands. */
#pragma once

#include "wavegauge/base.h"

#define WG_NUMBER_ROOM 32

/* Writes a finite value with no terminator, and returns its end. Fractions are rounded to nine
 * places below 1, to six below a thousand million, and to three from there on. */
char *wg_number_write(double value, char *ret);
