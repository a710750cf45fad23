#pragma once

#include <math.h>

/* Adds to a sum that is absent until its first amount, even if that is 0. */
static inline void wg_add_to_sum(double *counter, double amount)
{
    *counter = isnan(*counter) ? amount : *counter + amount;
}
