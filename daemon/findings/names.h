/* Gives the names of the findings as constants. It needs nothing else of the daemon, so clients may
 * include it. */
#pragma once

/* A scheduler keeps only a finding's summary, so `check` knows repeat_failure by these words. */
#define WG_REPEAT_FAILURE_WORDS " times within "

static const char *const wg_finding_names[] = {
#define FINDING(name, ...) #name,
#include "daemon/findings/findings.def"
#undef FINDING
};
