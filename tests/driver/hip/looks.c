/* looks PID COUNT: does COUNT times what `wavegauge inspect` does once, and prints how often it
 * named a kernel. It gives the reader no count of queues, so each search tries every page. */
#include <stdio.h>

#include "hw/aql/aql.h"

static bool look(struct wg_io *io, uint32_t pid)
{
    const struct wg_aql_queue *queues;
    struct wg_aql_head head;
    struct wg_aql_name name;
    struct wg_aql *aql;
    bool named = false;

    if (wg_aql_open(io, pid, WG_SECOND, &aql) < 0)
        return false;
    wg_aql_search(aql, NULL, 0);
    wg_aql_update(aql);
    for (size_t i = 0, count = wg_aql_queues(aql, &queues); i < count; i++)
        named |= wg_aql_read_head(aql, &queues[i], &head) == 0 && head.kernel &&
                 wg_aql_name_kernel(aql, head.kernel, &name) == 0;
    wg_aql_free(aql);
    return named;
}

int main(int count, char **words)
{
    unsigned named = 0;
    struct wg_io *io;

    if (count != 3 || wg_io_live_new("/", &io) < 0)
        return 2;
    for (long left = strtol(words[2], NULL, 10); left > 0; left--)
        named += look(io, (uint32_t)strtol(words[1], NULL, 10));
    printf("%u\n", named);
    return 0;
}
