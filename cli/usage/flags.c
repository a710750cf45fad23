#include "cli/usage/flags.h"

#include <string.h>

#include "wavegauge/span.h"

#define SHORTEST_PERIOD_MS 10
#define LONGEST_PERIOD_MS UINT64_C(86400000)
#define LARGEST_COUNT 1000000

int wg_flag_find_word(const char *value, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(value, words[i]) == 0)
            return (int)i;
    }
    return -1;
}

bool wg_flag_set_switch(void *field, const char *value)
{
    (void)value;
    *(bool *)field = true;
    return true;
}

bool wg_flag_set_any_text(void *field, const char *value)
{
    *(const char **)field = value;
    return true;
}

bool wg_flag_set_text(void *field, const char *value)
{
    *(const char **)field = value;
    return value[0] != '\0';
}

bool wg_flag_set_count(void *field, const char *value)
{
    uint64_t count;

    if (wg_parse_u64(wg_span_of(value), &count) < 0 || count > LARGEST_COUNT)
        return false;
    *(size_t *)field = (size_t)count;
    return true;
}

/* A duration is written as in Prometheus: whole numbers with units, largest first, as in 1m30s. */
bool wg_flag_set_period(void *field, const char *value)
{
    static const struct {
        const char *name;
        uint64_t ms;
    } units[] = {
        { "ms", 1 }, { "s", 1000 }, { "m", 60000 }, { "h", 3600000 }, { "d", 86400000 },
    };
    struct wg_span rest = wg_span_of(value);
    size_t units_left = WG_ARRAY_LEN(units);
    uint64_t total_ms = 0;

    while (rest.size > 0) {
        uint64_t count;
        size_t unit = 0;

        if (wg_span_take_u64(&rest, &count) < 0 || count > LONGEST_PERIOD_MS)
            return false;
        while (unit < units_left && !wg_span_skip(&rest, units[unit].name))
            unit++;
        if (unit == units_left)
            return false;

        total_ms += count * units[unit].ms;
        units_left = unit;
    }

    *(uint64_t *)field = WG_MIN(total_ms, LONGEST_PERIOD_MS) * WG_MILLISECOND;
    return total_ms >= SHORTEST_PERIOD_MS && total_ms <= LONGEST_PERIOD_MS;
}

bool wg_flag_set_json(void *field, const char *value)
{
    bool *json = field;

    *json = strcmp(value, "json") == 0;
    return *json || strcmp(value, "text") == 0;
}
