/* Flags as tables, and the kinds of value that several commands take. */
#pragma once

#include "wavegauge/base.h"

/* A table of these ends with a row without a name. */
struct wg_flag {
    const char *name;     /* with its dashes */
    const char *value;    /* what the help calls its value; NULL for a switch */
    const char *help;     /* NULL keeps it out of the help */
    const char *expected; /* completes "expected ...", for a wrong value */
    bool (*set)(void *field, const char *value);
    size_t field;        /* an offset into the table's settings */
    const char *implied; /* unless NULL, the value when none is joined to the flag by "=" */
    bool is_advanced;    /* only --help-long lists it */
};

/* Each of these fills in what a row's value is called, what is expected of it, and how it is set.
 */
#define WG_TAKES_FILE .value = "FILE", .expected = "a file", .set = wg_flag_set_text
#define WG_TAKES_DIRECTORY .value = "DIR", .expected = "a directory", .set = wg_flag_set_text
#define WG_TAKES_COUNT .value = "N", .expected = WG_A_COUNT, .set = wg_flag_set_count
#define WG_TAKES_PERIOD .value = "DURATION", .expected = WG_A_PERIOD, .set = wg_flag_set_period

/* The row of --format, for a bool at this offset that says JSON. */
#define WG_FORMAT_FLAG(offset)                                                                     \
    {                                                                                              \
        .name = "--format", .value = "text|json", .help = "what to print (text)",                  \
        .expected = "text or json", .set = wg_flag_set_json, .field = (offset)                     \
    }

#define WG_A_PERIOD "a duration from 10ms to 1d, such as 500ms or 1m30s"
#define WG_A_COUNT "a whole number from 0 to 1000000"

bool wg_flag_set_switch(void *field, const char *value);   /* bool */
bool wg_flag_set_any_text(void *field, const char *value); /* const char * */
bool wg_flag_set_text(void *field, const char *value);     /* const char *, not empty */
bool wg_flag_set_count(void *field, const char *value);    /* size_t */
bool wg_flag_set_period(void *field, const char *value);   /* uint64_t, in nanoseconds */
bool wg_flag_set_json(void *field, const char *value);     /* bool, from "text" or "json" */

/* Returns the position of `value` among the `count` words, or -1. */
int wg_flag_find_word(const char *value, const char *const *words, size_t count);
