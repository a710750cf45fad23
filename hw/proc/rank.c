#include "hw/proc/identity.h"

#include "hw/proc/environment.h"

/* The innermost launcher comes first, because a rank inherits the variables of those around it. */
static const char *const variables[] = {
    "RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "FLUX_TASK_RANK", "SLURM_PROCID",
};

static uint32_t parse_number(struct wg_span text)
{
    uint64_t rank;

    return wg_parse_u64(text, &rank) == 0 && rank < INT32_MAX ? (uint32_t)rank : WG_NO_RANK;
}

uint32_t wg_rank_parse(struct wg_span environment)
{
    struct wg_span value;

    for (size_t i = 0; i < WG_ARRAY_LEN(variables); i++)
        if (wg_environment_find(environment, variables[i], &value))
            return parse_number(value);
    return WG_NO_RANK;
}

uint32_t wg_rank_read(struct wg_io *io, uint32_t pid)
{
    WG_CLEANUP(wg_environment_free) struct wg_buffer environment = { 0 };

    wg_environment_read(io, pid, &environment);
    return wg_rank_parse(wg_buffer_span(&environment));
}

/* The steps `batch`, `extern` and `interactive` have a task, but no ranks. */
uint32_t wg_rank_of_task(const char *step, const char *task)
{
    return parse_number(wg_span_of(step)) == WG_NO_RANK ? WG_NO_RANK
                                                        : parse_number(wg_span_of(task));
}
