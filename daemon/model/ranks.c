/* Keeps the host side of each process and pair: its rank, and what it does there. */
#include "daemon/model/internal.h"

#include <string.h>

#include "hw/proc/identity.h"

/* A blocked read costs the collector its state, and it needs three samples to recover that. */
#define LONGEST_GAP_NS (25 * WG_SECOND)

/* A pair is said to have been killed for memory for this long. It is retained for longer. */
#define OOM_KILL_LASTS_NS (240 * WG_SECOND)

static void follow(struct wg_partition_process *process, const struct wg_record_rank *record,
                   const struct wg_incoming_run *incoming)
{
    struct wg_host_side *host = &process->host;
    uint64_t read_ns = incoming->window.start_ns;

    host->pid = process->pid;
    host->rank =
        record->rank != WG_NO_RANK ? record->rank : wg_rank_of_task(process->step, process->task);
    if (record->state == WG_HOST_UNKNOWN)
        return;

    if (record->state != host->state || read_ns > host->seen_ns + LONGEST_GAP_NS)
        host->since_ns = read_ns;
    host->state = record->state;
    host->seen_ns = read_ns;
}

static int compare_ranks(const void *first, const void *second)
{
    const struct wg_partition_process *a = *(const struct wg_partition_process *const *)first;
    const struct wg_partition_process *b = *(const struct wg_partition_process *const *)second;

    if (a->workload != b->workload)
        return WG_ORDER(a->workload->entity.id, b->workload->entity.id);
    return a->host.rank != b->host.rank ? WG_ORDER(a->host.rank, b->host.rank)
                                        : strcmp(a->step, b->step);
}

/* Processes that share a number have inherited it from their launcher, so it is not their rank. */
static void drop_shared_ranks(struct wg_list *ranked)
{
    struct wg_partition_process **all = (struct wg_partition_process **)ranked->items;

    if (ranked->count > 1)
        qsort(ranked->items, ranked->count, sizeof(*ranked->items), compare_ranks);
    for (size_t first = 0, end; first < ranked->count; first = end) {
        bool is_shared = false;

        for (end = first + 1; end < ranked->count && compare_ranks(&all[first], &all[end]) == 0;
             end++)
            is_shared |= all[end]->pid != all[first]->pid;
        for (size_t i = first; is_shared && i < end; i++)
            all[i]->host.rank = WG_NO_RANK;
    }
}

void wg_apply_ranks(struct wg_incoming_run *incoming)
{
    struct wg_list ranked = { 0 };
    struct wg_record record;

    while (wg_incoming_next(incoming, &record)) {
        if (record.type != WG_RECORD_RANK)
            continue;

        struct wg_partition_process *process =
            wg_incoming_process(incoming, record.rank.gpu, record.rank.partition, record.rank.pid);

        if (process && process->start_ticks == record.rank.start_ticks) {
            follow(process, &record.rank, incoming);
            wg_list_append(&ranked, process);
        }
    }
    drop_shared_ranks(&ranked);
    wg_list_free(&ranked, NULL);
}

static bool is_rank(const struct wg_partition_process *process)
{
    return process->partition_workload && process->kfd.queues[WG_QUEUE_COMPUTE] > 0;
}

static struct wg_host_side host_side_of(const struct wg_model *model,
                                        const struct wg_partition_process *process)
{
    const struct wg_collector_state *state = &model->collector_states[WG_COLLECTOR_RANKS];
    struct wg_host_side host = process->host;

    if (host.pid == 0)
        return (struct wg_host_side){ WG_HOST_UNKNOWN, WG_NO_RANK, process->pid };
    if (!state->current || host.seen_ns != state->window.start_ns)
        host.state = WG_HOST_UNKNOWN;
    return host;
}

static void add_process(const struct wg_model *model, const struct wg_partition_process *process)
{
    struct wg_partition_workload *pair = process->partition_workload;
    struct wg_host_side own = host_side_of(model, process), *sum = &pair->host;
    bool is_first = pair->ranks++ == 0;
    uint32_t rank = is_first || own.rank == sum->rank ? own.rank : WG_NO_RANK;

    if (is_first || own.state > sum->state ||
        (own.state == sum->state && own.since_ns > sum->since_ns))
        *sum = own;
    sum->rank = rank;
}

void wg_ranks_settle(struct wg_model *model)
{
    /* A pair keeps the number of a rank that has gone, because the others may wait for it. */
    WG_EACH(struct wg_partition_workload *, pair, &model->partition_workloads) {
        uint32_t rank = pair->host.pid != 0 ? pair->host.rank : WG_NO_RANK;

        if (model->now_ns > pair->oom_kill.victim.since_ns + OOM_KILL_LASTS_NS)
            pair->oom_kill.victim.pid = 0;
        pair->ranks = 0;
        pair->host = pair->oom_kill.victim.pid != 0
                         ? pair->oom_kill.victim
                         : (struct wg_host_side){ WG_HOST_UNKNOWN, rank, pair->host.pid };
    }

    WG_EACH(const struct wg_partition *, partition, &model->served[WG_ENTITY_PARTITION]) {
        WG_EACH(const struct wg_partition_process *, process, &partition->process_list)
            if (is_rank(process) &&
                process->pid != process->partition_workload->oom_kill.victim.pid)
                add_process(model, process);
    }
}
