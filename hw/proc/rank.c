#include "hw/proc/identity.h"

#include <string.h>

#include "wavegauge/file.h"
#include "wavegauge/text.h"

/* A pod's environment names every service of its namespace, and the launcher's variables come last.
 */
#define MOST_ENVIRONMENT_BYTES (1 << 20)

/* The innermost launcher comes first, because a rank inherits the variables of those around it. */
static const char *const variables[] = {
    "RANK=", "OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=", "FLUX_TASK_RANK=", "SLURM_PROCID=",
};

static uint32_t parse_number(struct wg_span text)
{
    uint64_t rank;

    return wg_parse_u64(text, &rank) == 0 && rank < INT32_MAX ? (uint32_t)rank : WG_NO_RANK;
}

uint32_t wg_rank_parse(struct wg_span environment)
{
    size_t best = WG_ARRAY_LEN(variables);
    uint32_t rank = WG_NO_RANK;

    for (struct wg_span entry; wg_span_next_field(&environment, '\0', &entry);) {
        for (size_t i = 0; i < best; i++) {
            if (wg_span_skip(&entry, variables[i])) {
                best = i;
                rank = parse_number(entry);
            }
        }
    }
    return rank;
}

uint32_t wg_rank_read(struct wg_io *io, uint32_t pid)
{
    char directory[24];

    wg_text_format(directory, sizeof(directory), "proc/%u", pid);
    int handle = wg_open(io, directory, "environ");
    if (handle < 0)
        return WG_NO_RANK;

    WG_CLEANUP(wg_freep) char *room = malloc(MOST_ENVIRONMENT_BYTES);
    ssize_t size = room ? io->ops->pread(io, handle, room, MOST_ENVIRONMENT_BYTES, 0) : -ENOMEM;
    io->ops->close(io, handle);
    if (size <= 0)
        return WG_NO_RANK;

    uint32_t rank = size < MOST_ENVIRONMENT_BYTES
                        ? wg_rank_parse((struct wg_span){ room, (size_t)size })
                        : WG_NO_RANK;

    /* An environment holds secrets, which must not linger in our heap. */
    explicit_bzero(room, (size_t)size);
    return rank;
}

/* The steps `batch`, `extern` and `interactive` have a task, but no ranks. */
uint32_t wg_rank_of_task(const char *step, const char *task)
{
    return parse_number(wg_span_of(step)) == WG_NO_RANK ? WG_NO_RANK
                                                        : parse_number(wg_span_of(task));
}
