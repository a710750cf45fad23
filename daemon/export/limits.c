#include "daemon/export/limits.h"

#include <string.h>

#include "daemon/export/label_text.h"
#include "daemon/model/workloads.h"

/* What we note of a workload on a partition. */
struct account {
    bool has_series;
    bool spilled; /* some of its growth has gone to `other`, so its series must leave that out */
    double counted[WG_USAGE_COUNTERS]; /* its counters at the last poll */
    double own[WG_USAGE_COUNTERS];     /* what they have grown by while it had series */
};

struct other_sum {
    struct wg_partition_workload sum;
    bool known[WG_USAGE_COUNTERS]; /* a part has it at this poll */
};

static double *counters_of(struct wg_partition_workload *pair)
{
    return wg_usage_values(&pair->usage) + WG_USAGE_GAUGES;
}

/* The model drops a process's notes when it leaves the partition. */
void wg_limit_processes(const struct wg_model *model, struct wg_output *output)
{
    const struct wg_list *processes = &model->served[WG_ENTITY_PARTITION_PROCESS];
    struct wg_list *served = &output->served[WG_ENTITY_PARTITION_PROCESS];
    size_t limit = model->config->process_limit, taken = 0;

    for (size_t i = 0; i < processes->count; i++)
        taken += ((struct wg_entity *)processes->items[i])->notes[WG_NOTE_LABELS] != NULL;

    for (size_t i = 0; i < processes->count; i++) {
        struct wg_entity *process = processes->items[i];
        bool had_series = process->notes[WG_NOTE_LABELS] != NULL;

        if (had_series ? served->count < limit : taken < limit) {
            wg_list_append(served, process);
            taken += !had_series;
        } else {
            wg_entity_release(process);
        }
    }

    output->omitted_processes =
        model->processes_known ? (double)(processes->count - served->count) : NAN;
}

static struct account *account_of(struct wg_partition_workload *pair)
{
    void **note = &pair->entity.notes[WG_NOTE_LIMIT];

    if (!*note)
        *note = calloc(1, sizeof(struct account));
    return *note;
}

static bool has_series(const struct wg_partition_workload *pair)
{
    const struct account *account = pair->entity.notes[WG_NOTE_LIMIT];

    return account && account->has_series;
}

static struct wg_partition_workload *first_to_end(const struct wg_list *pairs)
{
    struct wg_partition_workload *first = NULL;

    for (size_t i = 0; i < pairs->count; i++) {
        struct wg_partition_workload *pair = pairs->items[i];

        if (has_series(pair) && !wg_partition_workload_is_live(pair) &&
            (!first || pair->occupied_ns < first->occupied_ns))
            first = pair;
    }
    return first;
}

/* One that came and went between two polls waits too, but only for a free place. */
static struct wg_partition_workload *first_to_wait(const struct wg_list *pairs, bool place_is_free)
{
    struct wg_partition_workload *first = NULL;

    for (size_t i = 0; i < pairs->count; i++) {
        struct wg_partition_workload *pair = pairs->items[i];
        bool is_new = !pair->entity.notes[WG_NOTE_LIMIT];

        if (!has_series(pair) &&
            (wg_partition_workload_is_live(pair) || (is_new && place_is_free)) &&
            (!first || pair->serial < first->serial))
            first = pair;
    }
    return first;
}

/* In order of arrival. With no place free, a live pair takes that of one that has ended. */
static void hand_out_series(const struct wg_list *pairs, size_t limit)
{
    struct wg_partition_workload *next;
    size_t taken = 0;

    for (size_t i = 0; i < pairs->count; i++)
        taken += has_series(pairs->items[i]);

    while ((next = first_to_wait(pairs, taken < limit))) {
        struct wg_partition_workload *ended = taken < limit ? NULL : first_to_end(pairs);
        struct account *account = taken < limit || ended ? account_of(next) : NULL;

        if (!account)
            return;
        account->has_series = true;
        if (ended)
            ((struct account *)ended->entity.notes[WG_NOTE_LIMIT])->has_series = false;
        else
            taken++;
    }
}

static int compare_partition(const void *partition, const void *other)
{
    const struct wg_record_partition *a = &((const struct wg_partition *)partition)->record;
    const struct wg_record_partition *b = &((const struct other_sum *)other)->sum.partition->record;

    return a->gpu != b->gpu ? WG_ORDER(a->gpu, b->gpu) : WG_ORDER(a->partition, b->partition);
}

static struct other_sum *other_on(struct wg_output *output, struct wg_partition *partition)
{
    size_t index;
    struct other_sum *other =
        wg_list_find(&output->other_sums, partition, compare_partition, &index);

    if (other)
        return other;

    if (!output->other) {
        output->other = malloc(sizeof(*output->other));
        if (!output->other)
            return NULL;
        *output->other = (struct wg_workload){
            .info = 1, .job_info = NAN, .kind = WG_WORKLOAD_OTHER, .id = "", .uid = WG_NO_UID
        };
    }

    other = wg_list_insert_new(&output->other_sums, index, sizeof(*other));
    if (other) {
        other->sum.partition = partition;
        other->sum.workload = output->other;
        wg_sum_begin(&other->sum);
    }
    return other;
}

/* Growth goes to `other`, if there is one, and otherwise stays in the pair's own series. */
static void count_growth(struct wg_partition_workload *pair, struct account *account,
                         struct other_sum *other)
{
    const double *values = counters_of(pair);

    for (size_t i = 0; i < WG_USAGE_COUNTERS; i++) {
        double growth = values[i] - account->counted[i];

        if (other)
            other->sum.unwatched[i] |= pair->unwatched[i];
        if (isnan(growth))
            continue;

        if (other) {
            wg_counter_add(&other->sum.counters[i], growth, pair->counters[i].read_ns);
            other->known[i] = true;
            account->spilled |= growth > 0;
        } else {
            account->own[i] = account->spilled ? account->own[i] + growth : values[i];
        }
        account->counted[i] = values[i];
    }
}

static void add_to_other(struct wg_output *output, struct wg_partition_workload *pair)
{
    bool is_live = wg_partition_workload_is_live(pair);
    bool is_new = !pair->entity.notes[WG_NOTE_LIMIT];
    struct account *account = account_of(pair);

    /* One that has ended and given up its series is no reason for `other` to appear. */
    struct other_sum *other = is_live || is_new ? other_on(output, pair->partition)
                                                : wg_list_find(&output->other_sums, pair->partition,
                                                               compare_partition, NULL);
    if (!account || !other)
        return;

    if (is_live || is_new)
        other->sum.occupied_ns = WG_MAX(other->sum.occupied_ns, pair->occupied_ns);
    other->sum.allocated = fmax(other->sum.allocated, pair->allocated);
    if (pair->members > 0)
        wg_sum_add(&other->sum, &pair->usage, pair->processes, pair->waves_failed);
    count_growth(pair, account, other);
}

static void serve_pair(struct wg_output *output, struct wg_partition_workload *pair)
{
    struct wg_list *workloads = &output->served[WG_ENTITY_WORKLOAD];
    size_t index;

    wg_list_append(&output->served[WG_ENTITY_PARTITION_WORKLOAD], pair);
    if (!wg_list_find(workloads, pair->workload, wg_workload_compare, &index))
        wg_list_insert(workloads, index, pair->workload);
}

static void serve_own(struct wg_output *output, struct wg_partition_workload *pair)
{
    struct account *account = pair->entity.notes[WG_NOTE_LIMIT];

    count_growth(pair, account, NULL);
    if (!account->spilled) {
        serve_pair(output, pair);
        return;
    }

    /* The copy borrows the pair's label text, so that must be ready first. */
    struct wg_partition_workload *copy =
        wg_label_text_prepare(WG_ENTITY_PARTITION_WORKLOAD, &pair->entity)
            ? wg_list_insert_new(&output->copies, output->copies.count, sizeof(*copy))
            : NULL;
    if (!copy)
        return;

    *copy = *pair;
    for (size_t i = 0; i < WG_USAGE_COUNTERS; i++)
        if (!isnan(counters_of(copy)[i]))
            counters_of(copy)[i] = account->own[i];
    serve_pair(output, copy);
}

static void serve_other(struct wg_output *output, struct other_sum *other)
{
    struct wg_partition_workload *sum = &other->sum;

    wg_sum_finish(sum);
    for (size_t i = 0; i < WG_USAGE_COUNTERS; i++)
        counters_of(sum)[i] =
            wg_counter_value(&sum->counters[i], other->known[i] && !sum->unwatched[i]);
    serve_pair(output, sum);
}

void wg_limit_workloads(const struct wg_model *model, struct wg_output *output)
{
    const struct wg_list *pairs = &model->served[WG_ENTITY_PARTITION_WORKLOAD];

    for (size_t i = 0; i < output->other_sums.count; i++) {
        struct other_sum *other = output->other_sums.items[i];

        wg_sum_begin(&other->sum);
        memset(other->known, 0, sizeof(other->known));
    }

    wg_list_free(&output->copies, free);
    hand_out_series(pairs, model->config->workload_limit);
    for (size_t i = 0; i < pairs->count; i++) {
        struct wg_partition_workload *pair = pairs->items[i];

        if (has_series(pair))
            serve_own(output, pair);
        else
            add_to_other(output, pair);
    }

    for (size_t i = 0; i < output->other_sums.count; i++) {
        struct other_sum *other = output->other_sums.items[i];

        if (model->now_ns <= other->sum.occupied_ns + WG_AFTERLIFE_NS)
            serve_other(output, other);
    }
}

void wg_limits_release(struct wg_output *output)
{
    wg_list_free(&output->copies, free);
    wg_list_free(&output->other_sums, wg_entity_free);
    if (output->other)
        wg_entity_free(output->other);
}
