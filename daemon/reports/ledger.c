#include "daemon/reports/ledger.h"

#include <string.h>

#include "wavegauge/text.h"

struct wg_ledger_finding {
    double seconds;
    uint64_t gpus;
    uint64_t until_ns; /* 0 if it has never held */
};

struct wg_ledger *wg_ledger_new(struct wg_workload *workload)
{
    struct wg_ledger *ledger = calloc(1, sizeof(*ledger));

    if (ledger) {
        ledger->workload = workload;
        workload->references++;
    }
    return ledger;
}

void wg_ledger_free(void *item)
{
    struct wg_ledger *ledger = item;

    ledger->workload->references--;
    free(ledger->stays);
    free(ledger->findings);
    free(ledger);
}

static struct wg_stay *find_stay(const struct wg_ledger *ledger,
                                 const struct wg_partition *partition)
{
    for (size_t i = 0; i < ledger->stay_count; i++)
        if (ledger->stays[i].partition == partition)
            return &ledger->stays[i];
    return NULL;
}

static bool comes_before(const struct wg_partition *a, const struct wg_partition *b)
{
    return a->gpu == b->gpu ? a->record.partition < b->record.partition
                            : strcmp(a->gpu->record.pci, b->gpu->record.pci) < 0;
}

static struct wg_stay *add_stay(struct wg_ledger *ledger, const struct wg_partition *partition)
{
    struct wg_stay *stays = realloc(ledger->stays, (ledger->stay_count + 1) * sizeof(*stays));
    if (!stays)
        return NULL;

    size_t index = ledger->stay_count++;
    for (; index > 0 && comes_before(partition, stays[index - 1].partition); index--)
        stays[index] = stays[index - 1];
    ledger->stays = stays;
    wg_stay_begin(&stays[index], partition);
    return &stays[index];
}

/* An idle daemon polls seldom, but the sampler has noted when it first saw the queues. */
static double seconds_since_arrival(const struct wg_partition_workload *pair,
                                    const struct wg_step *step)
{
    const struct wg_list *processes = &pair->partition->process_list;
    uint64_t arrival_ns = step->model->now_ns - WG_MILLISECOND;

    for (size_t i = 0; i < processes->count; i++) {
        const struct wg_partition_process *process = processes->items[i];

        if (process->partition_workload == pair && process->kfd.queues_changed_ns != 0)
            arrival_ns = WG_MIN(arrival_ns, process->kfd.queues_changed_ns);
    }
    return fmin(wg_seconds(step->model->now_ns - arrival_ns), step->seconds);
}

/* Widens the run to take in this stretch. */
static void extend(struct wg_ledger *ledger, const struct wg_model *model, uint64_t from_ns,
                   uint64_t to_ns)
{
    if (ledger->present_ns == 0 || from_ns < ledger->start_ns) {
        ledger->start_ns = from_ns;
        ledger->start_wall_ns = model->wall_ns - (model->now_ns - from_ns);
    }
    ledger->present_ns = WG_MAX(ledger->present_ns, WG_MAX(from_ns, to_ns));
}

/* Returns for how much of the step it was open. */
static double follow_allocation(struct wg_ledger *ledger, const struct wg_step *step)
{
    const struct wg_allocation *allocation = ledger->workload->allocation;
    uint64_t now_ns = step->model->now_ns;

    if (!allocation || !(allocation->is_open || allocation->ended_ns > step->last_poll_ns))
        return 0;

    uint64_t began_ns = WG_MIN(allocation->began_ns, now_ns);
    extend(ledger, step->model, began_ns, allocation->is_open ? now_ns : allocation->ended_ns);
    ledger->has_allocation = true;
    ledger->missed |= !allocation->born_watched || allocation->is_partial ||
                      !(allocation->is_open || allocation->has_ended);
    return fmin(wg_seconds(now_ns - began_ns), step->seconds);
}

void wg_ledger_follow(struct wg_ledger *ledger, const struct wg_partition_workload *pair,
                      struct wg_step step)
{
    const struct wg_model *model = step.model;
    struct wg_stay *stay = find_stay(ledger, pair->partition);

    stay = stay ? stay : add_stay(ledger, pair->partition);
    step.allocated_seconds = follow_allocation(ledger, &step);
    if (stay && pair->members > 0) {
        bool stayed = stay->live_ns != 0 && stay->live_ns == step.last_poll_ns;

        step.live_seconds = stayed ? step.seconds : seconds_since_arrival(pair, &step);
        stay->live_ns = model->now_ns;
        extend(ledger, model, model->now_ns - (uint64_t)(step.live_seconds * WG_SECOND),
               model->now_ns);
    } else if (ledger->present_ns == 0) {
        extend(ledger, model, model->now_ns, model->now_ns);
    }

    ledger->present |= wg_partition_workload_is_live(pair);
    if (stay && step.meters)
        wg_stay_follow(stay, pair, &step);
    else
        ledger->missed = true;
}

void wg_ledger_note_finding(struct wg_ledger *ledger, const struct wg_finding *finding,
                            uint64_t now_ns)
{
    if (!ledger->findings)
        ledger->findings = calloc(WG_FINDING_COUNT, sizeof(*ledger->findings));
    if (!ledger->findings) {
        ledger->missed = true;
        return;
    }

    /* One that holds on several GPUs at once counts its time once. */
    size_t id = (size_t)(finding->row - wg_finding_rows);
    struct wg_ledger_finding *noted = &ledger->findings[id];
    uint64_t since_ns = WG_MIN(WG_MAX(finding->since_ns, ledger->start_ns), now_ns);

    noted->seconds += wg_seconds(now_ns - WG_MAX(since_ns, noted->until_ns));
    noted->until_ns = now_ns;
    if (finding->place.gpu)
        noted->gpus |= UINT64_C(1) << finding->place.gpu->record.gpu;

    struct wg_stay *stay =
        id == WG_FINDING_stalled ? find_stay(ledger, finding->place.partition) : NULL;
    if (stay)
        wg_stay_note_stall(stay, since_ns, now_ns);
}

struct wg_report *wg_ledger_report(const struct wg_ledger *ledger,
                                   struct wg_report_content *scratch)
{
    const struct wg_workload *workload = ledger->workload;
    uint64_t length_ns = ledger->present_ns - ledger->start_ns;
    char uid[16] = "";

    if (workload->uid != WG_NO_UID)
        wg_text_format(uid, sizeof(uid), "%u", workload->uid);
    scratch->heading = (struct wg_report_heading){
        .kind = workload->kind,
        .complete = !ledger->missed,
        .has_allocation = ledger->has_allocation,
        .start_wall_ns = ledger->start_wall_ns,
        .end_wall_ns = ledger->present ? 0 : ledger->start_wall_ns + length_ns,
        .seconds = wg_seconds(length_ns),
    };
    scratch->names[WG_NAME_ID] = workload->id;
    scratch->names[WG_NAME_USER] = workload->user ? workload->user : uid;
    scratch->names[WG_NAME_JOB] = wg_workload_job_name(workload, WG_JOB_NAME);
    scratch->names[WG_NAME_ARRAY_ID] = wg_workload_job_name(workload, WG_JOB_ARRAY_ID);
    scratch->names[WG_NAME_POD_NAMESPACE] = workload->pod_namespace;
    scratch->names[WG_NAME_POD] = workload->pod_name;

    for (size_t i = 0; i < WG_FINDING_COUNT; i++) {
        const struct wg_ledger_finding *noted = ledger->findings ? &ledger->findings[i] : NULL;

        scratch->findings[i] = noted && noted->until_ns != 0
                                   ? (struct wg_report_finding){ noted->seconds, noted->gpus }
                                   : (struct wg_report_finding){ NAN, 0 };
    }

    scratch->partition_count = ledger->stay_count;
    for (size_t i = 0; i < ledger->stay_count; i++) {
        wg_stay_sum_up(&ledger->stays[i], ledger->has_allocation, &scratch->partitions[i]);
        scratch->heading.complete &= !wg_stay_has_gap(&ledger->stays[i]);
        scratch->heading.had_too_many_queues |= ledger->stays[i].had_too_many_queues;
    }
    return wg_report_pack(scratch);
}
