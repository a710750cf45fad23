#include "hw/amdgpu/ras.h"

#include <errno.h>
#include <string.h>

#define MOST_KEYS 3

_Static_assert(WG_RAS_SEVERITY_COUNT <= MOST_KEYS && WG_RAS_EVENT_COUNT <= MOST_KEYS, "room");

/* Finds the number after each key at the start of a line. It ends at a comma or the line's end.
 * Other lines are passed over, but one key must be there. */
static int parse_keyed_lines(struct wg_span text, const char *const *keys, size_t count,
                             uint64_t *ret)
{
    uint64_t values[MOST_KEYS] = { WG_UNKNOWN, WG_UNKNOWN, WG_UNKNOWN };
    bool found = false;
    struct wg_span line;

    while (wg_span_next_line(&text, &line)) {
        for (size_t i = 0; i < count; i++) {
            struct wg_span number;

            if (!wg_span_skip(&line, keys[i]))
                continue;
            if (!wg_span_next_field(&line, ',', &number) || wg_parse_u64(number, &values[i]) < 0)
                return -EBADMSG;
            found = true;
            break;
        }
    }
    if (!found)
        return -EBADMSG;

    memcpy(ret, values, count * sizeof(*ret));
    return 0;
}

int wg_ras_parse_counts(struct wg_span text, uint64_t ret[WG_RAS_SEVERITY_COUNT])
{
    static const char *const keys[WG_RAS_SEVERITY_COUNT] = {
        [WG_RAS_CORRECTABLE] = "ce:",
        [WG_RAS_UNCORRECTABLE] = "ue:",
        [WG_RAS_DEFERRED] = "de:",
    };

    if (wg_span_skip(&text, "Query currently inaccessible"))
        return -EBUSY;
    return parse_keyed_lines(text, keys, WG_RAS_SEVERITY_COUNT, ret);
}

int wg_ras_parse_events(struct wg_span text, uint64_t ret[WG_RAS_EVENT_COUNT])
{
    static const char *const keys[WG_RAS_EVENT_COUNT] = {
        [WG_RAS_FATAL_ERROR] = "Fatal Error: count:",
        [WG_RAS_POISON_CREATION] = "Poison Creation: count:",
        [WG_RAS_POISON_CONSUMPTION] = "Poison Consumption: count:",
    };

    return parse_keyed_lines(text, keys, WG_RAS_EVENT_COUNT, ret);
}

/* "0x00001234 : 0x00001000 : R": page frame, size and state. Returns the state or -EBADMSG. */
static int parse_bad_page(struct wg_span line)
{
    static const char *const letters[WG_BAD_PAGE_STATE_COUNT] = {
        [WG_BAD_PAGE_RESERVED] = "R",
        [WG_BAD_PAGE_PENDING] = "P",
        [WG_BAD_PAGE_FAILED] = "F",
    };

    for (int column = 0; column < 2; column++) {
        struct wg_span field;
        uint64_t number;

        if (!wg_span_next_field(&line, ':', &field) || wg_parse_hex(field, &number) < 0)
            return -EBADMSG;
    }
    for (int state = 0; state < WG_BAD_PAGE_STATE_COUNT; state++) {
        if (wg_span_equals(wg_span_trim(line), letters[state]))
            return state;
    }
    return -EBADMSG;
}

int wg_ras_parse_bad_pages(struct wg_span text, uint64_t ret[WG_BAD_PAGE_STATE_COUNT])
{
    uint64_t counts[WG_BAD_PAGE_STATE_COUNT] = { 0 };
    struct wg_span line;

    text = wg_span_trim(text);
    while (wg_span_next_line(&text, &line)) {
        int state = parse_bad_page(line);

        if (state < 0)
            return state;
        counts[state]++;
    }

    memcpy(ret, counts, sizeof(counts));
    return 0;
}

int wg_aer_parse_total(struct wg_span text, uint64_t *ret)
{
    if (!wg_span_skip_past(&text, "TOTAL_ERR_") || !wg_span_skip_past(&text, " "))
        return -EBADMSG;
    return wg_parse_u64(text, ret);
}
