#include "daemon/reports/draft.h"

#include <string.h>

#include "wavegauge/text.h"

struct wg_draft_finding {
    double seconds;
    uint64_t gpus;
    uint64_t until_ns; /* 0 if it has never held */
};

struct wg_draft *wg_draft_new(struct wg_workload *workload)
{
    struct wg_draft *draft = calloc(1, sizeof(*draft));

    if (draft) {
        draft->workload = workload;
        workload->references++;
    }
    return draft;
}

void wg_draft_free(void *item)
{
    struct wg_draft *draft = item;

    draft->workload->references--;
    free(draft->stays);
    free(draft->findings);
    free(draft);
}

static struct wg_stay *find_stay(const struct wg_draft *draft, const struct wg_partition *partition)
{
    for (size_t i = 0; i < draft->stay_count; i++)
        if (draft->stays[i].partition == partition)
            return &draft->stays[i];
    return NULL;
}

static bool comes_before(const struct wg_partition *a, const struct wg_partition *b)
{
    return a->gpu == b->gpu ? a->record.partition < b->record.partition
                            : strcmp(a->gpu->record.pci, b->gpu->record.pci) < 0;
}

static struct wg_stay *add_stay(struct wg_draft *draft, const struct wg_partition *partition)
{
    struct wg_stay *stays = realloc(draft->stays, (draft->stay_count + 1) * sizeof(*stays));
    if (!stays)
        return NULL;

    size_t index = draft->stay_count++;
    for (; index > 0 && comes_before(partition, stays[index - 1].partition); index--)
        stays[index] = stays[index - 1];
    draft->stays = stays;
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
static void extend(struct wg_draft *draft, const struct wg_model *model, uint64_t from_ns,
                   uint64_t to_ns)
{
    if (draft->present_ns == 0 || from_ns < draft->start_ns) {
        draft->start_ns = from_ns;
        draft->start_wall_ns = model->wall_ns - (model->now_ns - from_ns);
    }
    draft->present_ns = WG_MAX(draft->present_ns, WG_MAX(from_ns, to_ns));
}

/* Returns for how much of the step it was open. */
static double follow_allocation(struct wg_draft *draft, const struct wg_step *step)
{
    const struct wg_allocation *allocation = draft->workload->allocation;
    uint64_t now_ns = step->model->now_ns;

    if (!allocation || !(allocation->is_open || allocation->ended_ns > step->last_poll_ns))
        return 0;

    uint64_t began_ns = WG_MIN(allocation->began_ns, now_ns);
    extend(draft, step->model, began_ns, allocation->is_open ? now_ns : allocation->ended_ns);
    draft->has_allocation = true;
    draft->missed |= !allocation->born_watched || allocation->is_partial ||
                     !(allocation->is_open || allocation->has_ended);
    return fmin(wg_seconds(now_ns - began_ns), step->seconds);
}

void wg_draft_follow(struct wg_draft *draft, const struct wg_partition_workload *pair,
                     struct wg_step step)
{
    const struct wg_model *model = step.model;
    struct wg_stay *stay = find_stay(draft, pair->partition);

    stay = stay ? stay : add_stay(draft, pair->partition);
    step.allocated_seconds = follow_allocation(draft, &step);
    if (stay && pair->members > 0) {
        bool stayed = stay->live_ns != 0 && stay->live_ns == step.last_poll_ns;

        step.live_seconds = stayed ? step.seconds : seconds_since_arrival(pair, &step);
        stay->live_ns = model->now_ns;
        extend(draft, model, model->now_ns - (uint64_t)(step.live_seconds * WG_SECOND),
               model->now_ns);
    } else if (draft->present_ns == 0) {
        extend(draft, model, model->now_ns, model->now_ns);
    }

    draft->present |= wg_partition_workload_is_live(pair);
    if (stay && step.meters)
        wg_stay_follow(stay, pair, &step);
    else
        draft->missed = true;
}

void wg_draft_note_finding(struct wg_draft *draft, const struct wg_finding *finding,
                           uint64_t now_ns)
{
    if (!draft->findings)
        draft->findings = calloc(WG_FINDING_COUNT, sizeof(*draft->findings));
    if (!draft->findings) {
        draft->missed = true;
        return;
    }

    /* One that holds on several GPUs at once counts its time once. */
    size_t id = (size_t)(finding->row - wg_finding_rows);
    struct wg_draft_finding *noted = &draft->findings[id];
    uint64_t since_ns = WG_MIN(WG_MAX(finding->since_ns, draft->start_ns), now_ns);

    noted->seconds += wg_seconds(now_ns - WG_MAX(since_ns, noted->until_ns));
    noted->until_ns = now_ns;
    if (finding->place.gpu)
        noted->gpus |= UINT64_C(1) << finding->place.gpu->record.gpu;

    struct wg_stay *stay =
        id == WG_FINDING_stalled ? find_stay(draft, finding->place.partition) : NULL;
    if (stay)
        wg_stay_note_stall(stay, since_ns, now_ns);
}

struct wg_report *wg_draft_report(const struct wg_draft *draft, struct wg_report_content *scratch)
{
    const struct wg_workload *workload = draft->workload;
    uint64_t length_ns = draft->present_ns - draft->start_ns;
    char uid[16] = "";

    if (workload->uid != WG_NO_UID)
        wg_text_format(uid, sizeof(uid), "%u", workload->uid);
    scratch->heading = (struct wg_report_heading){
        .kind = workload->kind,
        .complete = !draft->missed,
        .has_allocation = draft->has_allocation,
        .start_wall_ns = draft->start_wall_ns,
        .end_wall_ns = draft->present ? 0 : draft->start_wall_ns + length_ns,
        .seconds = wg_seconds(length_ns),
    };
    scratch->names[WG_NAME_ID] = workload->id;
    scratch->names[WG_NAME_USER] = workload->user ? workload->user : uid;
    scratch->names[WG_NAME_JOB] = wg_workload_job_name(workload, WG_JOB_NAME);
    scratch->names[WG_NAME_ARRAY_ID] = wg_workload_job_name(workload, WG_JOB_ARRAY_ID);
    scratch->names[WG_NAME_POD_NAMESPACE] = workload->pod_namespace;
    scratch->names[WG_NAME_POD] = workload->pod_name;

    for (size_t i = 0; i < WG_FINDING_COUNT; i++) {
        const struct wg_draft_finding *noted = draft->findings ? &draft->findings[i] : NULL;

        scratch->findings[i] = noted && noted->until_ns != 0
                                   ? (struct wg_report_finding){ noted->seconds, noted->gpus }
                                   : (struct wg_report_finding){ NAN, 0 };
    }

    scratch->partition_count = draft->stay_count;
    for (size_t i = 0; i < draft->stay_count; i++) {
        wg_stay_sum_up(&draft->stays[i], draft->has_allocation, &scratch->partitions[i]);
        scratch->heading.complete &= !wg_stay_has_gap(&draft->stays[i]);
        scratch->heading.had_too_many_queues |= draft->stays[i].had_too_many_queues;
    }
    return wg_report_pack(scratch);
}
