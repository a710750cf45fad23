/* Finds the known ids that are most like one that is unknown. */
#include "cli/clients/job/job.h"

#include <string.h>

#include "wavegauge/buffer.h"

#define LONGEST_COMPARED 64
#define FAR 3

/* Levenshtein's distance. Longer names are only compared by what they contain. */
static size_t count_edits(const char *a, const char *b)
{
    size_t row[LONGEST_COMPARED + 1], length = strlen(b);

    if (length > LONGEST_COMPARED)
        return FAR;
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 0; j < length; j++) {
            size_t replaced = diagonal + (a[i] != b[j]);

            diagonal = row[j + 1];
            row[j + 1] = WG_MIN(replaced, WG_MIN(row[j], row[j + 1]) + 1);
        }
    }
    return row[length];
}

void wg_matches_consider(struct wg_matches *matches, const char *name, const char *id)
{
    if (!name || !id)
        return;

    size_t distance = strstr(name, matches->wanted) ? 0 : count_edits(matches->wanted, name);
    if (distance >= WG_MIN(FAR, strlen(matches->wanted)))
        return;
    for (size_t i = 0; i < matches->count; i++)
        if (strcmp(matches->ids[i], id) == 0)
            return;

    size_t place = matches->count;
    for (; place > 0 && matches->distances[place - 1] > distance; place--) {
        if (place < WG_MOST_MATCHES) {
            matches->ids[place] = matches->ids[place - 1];
            matches->distances[place] = matches->distances[place - 1];
        }
    }
    if (place < WG_MOST_MATCHES) {
        matches->ids[place] = id;
        matches->distances[place] = distance;
        matches->count = WG_MIN(matches->count + 1, WG_MOST_MATCHES);
    }
}

int wg_matches_refuse(const struct wg_matches *matches, const char *where,
                      struct wg_problem *ret_problem)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer list = { 0 };

    for (size_t i = 0; i < matches->count; i++)
        wg_buffer_printf(&list, "%s%.80s", i == 0 ? "; near matches: " : ", ", matches->ids[i]);
    return wg_problem_set(ret_problem, "no job %.200s %s%s", matches->wanted, where,
                          list.size > 0 && !list.failed ? list.data : "");
}
