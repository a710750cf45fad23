/* The names of the findings. It needs nothing else of the daemon, so clients may include it. */
#pragma once

#include <stddef.h>

/* A scheduler keeps only a finding's summary, so `check` knows repeat_failure by these words. */
#define WG_REPEAT_FAILURE_WORDS " times within "

/* NULL past the last. */
static inline const char *wg_finding_name(size_t index)
{
    static const char *const names[] = {
#define FINDING(name, ...) #name,
#include "daemon/findings/findings.def"
#undef FINDING
    };

    return index < sizeof(names) / sizeof(names[0]) ? names[index] : NULL;
}
