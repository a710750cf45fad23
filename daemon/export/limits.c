#include "daemon/export/limits.h"

#include <string.h>

/* What we remember of one activity. */
struct account {
    const struct wg_activity *activity;
    bool is_old, has_series;
    double counted[WG_VALUE_COUNT]; /* These are its counters at the last poll. */
    double spilled[WG_VALUE_COUNT]; /* This much went to `other`, so its own series leave it out. */
};

/* An activity as it is served after some of its growth has gone to `other`. */
struct reduced_copy {
    struct wg_activity activity;
};

/* The sum of the activities beyond the limit on one partition. */
struct other_sum {
    struct wg_activity activity;
    uint64_t occupied_ns;
    double totals[WG_VALUE_COUNT];
    bool known[WG_VALUE_COUNT], incomplete[WG_VALUE_COUNT]; /* Both describe this poll's parts. */
};

static bool is_live(const struct account *account)
{
    return wg_partition_workload_is_live(account->activity->pair);
}

static struct account *first_to_end(const struct wg_list *accounts)
{
    struct account *first = NULL;

    WG_EACH(struct account *, account, accounts)
        if (account->has_series && !is_live(account) &&
            (!first || account->activity->pair->occupied_ns < first->activity->pair->occupied_ns))
            first = account;
    return first;
}

/* An activity that came and went between two polls waits too, but only for a free place. */
static struct account *first_to_wait(const struct wg_list *accounts, bool place_is_free)
{
    struct account *first = NULL;

    WG_EACH(struct account *, account, accounts)
        if (!account->has_series && (is_live(account) || (!account->is_old && place_is_free)) &&
            (!first || account->activity->pair->serial < first->activity->pair->serial))
            first = account;
    return first;
}

/* Series go in order of arrival. With no place free, a live pair takes that of an ended one. */
static void hand_out_series(const struct wg_list *accounts, size_t limit)
{
    struct account *next;
    size_t taken = 0;

    for (size_t i = 0; i < accounts->count; i++)
        taken += ((const struct account *)accounts->items[i])->has_series;

    while ((next = first_to_wait(accounts, taken < limit))) {
        struct account *ended = taken < limit ? NULL : first_to_end(accounts);

        if (ended)
            ended->has_series = false;
        else if (taken++ >= limit)
            return;
        next->has_series = true;
    }
}

static int compare_partition(const void *partition, const void *other)
{
    return wg_partition_compare(partition, ((const struct other_sum *)other)->activity.partition);
}

static void begin_sum(struct other_sum *other)
{
    memset(other->known, 0, sizeof(other->known));
    wg_usage_sum_begin(other->activity.values, other->incomplete);
    other->activity.processes = 0;
    other->activity.allocated = other->activity.state = NAN;
    other->activity.rank = other->activity.host_state = NAN;
}

/* An activity that has ended and given up its series does not make `other` appear. */
static struct other_sum *other_for(struct wg_limits *limits, const struct account *account)
{
    const struct wg_activity *activity = account->activity;
    size_t index;
    struct other_sum *other =
        wg_list_find(&limits->other_sums, activity->partition, compare_partition, &index);

    if (account->is_old && !is_live(account))
        return other;
    if (!other && (other = wg_list_insert_new(&limits->other_sums, index, sizeof(*other)))) {
        wg_entity_identify(&other->activity.entity);
        other->activity.partition = activity->partition;
        other->activity.workload = &limits->other;
        begin_sum(other);
    }
    if (other)
        other->occupied_ns = WG_MAX(other->occupied_ns, activity->pair->occupied_ns);
    return other;
}

static void add_to_other(struct other_sum *other, struct account *account)
{
    const struct wg_activity *activity = account->activity;

    other->activity.allocated = fmax(other->activity.allocated, activity->allocated);
    if (activity->pair->members > 0) {
        other->activity.processes += activity->processes;
        wg_usage_sum_add(other->activity.values, other->incomplete, activity->values);
    }

    for (size_t i = 0; i < WG_VALUE_COUNT; i++) {
        double growth = activity->values[i] - account->counted[i];

        other->incomplete[i] |= i < WG_USAGE_COUNT && activity->pair->incomplete[i];
        if (!wg_value_is_counter(i) || isnan(growth))
            continue;
        other->totals[i] += growth;
        other->known[i] = true;
        account->spilled[i] += growth;
    }
}

static void choose_own(struct wg_limits *limits, const struct account *account)
{
    struct reduced_copy *copy = NULL;

    for (size_t i = 0; i < WG_VALUE_COUNT; i++) {
        if (account->spilled[i] == 0)
            continue;
        if (!copy) {
            copy = wg_list_insert_new(&limits->copies, limits->copies.count, sizeof(*copy));
            if (!copy)
                return;
            copy->activity = *account->activity;
        }
        copy->activity.values[i] -= WG_MIN(account->spilled[i], copy->activity.values[i]);
    }
    wg_list_append(&limits->chosen, copy ? &copy->activity : (void *)account->activity);
}

static void choose_other(struct wg_limits *limits, struct other_sum *other)
{
    for (size_t i = 0; i < WG_VALUE_COUNT; i++)
        if (wg_value_is_counter(i))
            other->activity.values[i] = other->known[i] ? other->totals[i] : NAN;
    wg_usage_sum_finish(other->activity.values, other->incomplete);
    wg_list_append(&limits->chosen, &other->activity);
}

static void open_accounts(struct wg_limits *limits, const struct wg_list *activities)
{
    limits->accounts.count = 0;
    WG_EACH(const struct wg_activity *, activity, activities) {
        struct account *account = wg_side_get(&limits->accounts_by_id, &activity->entity);

        if (account && wg_list_append(&limits->accounts, account))
            account->activity = activity;
    }
    wg_side_sweep(&limits->accounts_by_id);
}

static void follow_account(struct wg_limits *limits, struct account *account)
{
    struct other_sum *other = account->has_series ? NULL : other_for(limits, account);

    if (other)
        add_to_other(other, account);
    if (account->has_series)
        choose_own(limits, account);
    for (size_t i = 0; i < WG_VALUE_COUNT; i++)
        account->counted[i] = fmax(account->counted[i], account->activity->values[i]);
    account->is_old = true;
}

void wg_limits_apply(struct wg_limits *limits, const struct wg_model *model,
                     const struct wg_activities *activities)
{
    if (limits->other.entity.id == 0) {
        limits->accounts_by_id.item_size = sizeof(struct account);
        limits->other = (struct wg_workload){ .info = 1,
                                              .job_info = NAN,
                                              .alias_info = NAN,
                                              .kind = WG_WORKLOAD_OTHER,
                                              .id = "",
                                              .uid = WG_NO_UID };
        wg_entity_identify(&limits->other.entity);
    }

    limits->chosen.count = 0;
    wg_list_free(&limits->copies, free);
    WG_EACH(struct other_sum *, other, &limits->other_sums)
        begin_sum(other);

    open_accounts(limits, &activities->all);
    hand_out_series(&limits->accounts, model->config->workload_limit);
    WG_EACH(struct account *, account, &limits->accounts)
        follow_account(limits, account);

    WG_EACH(struct other_sum *, other, &limits->other_sums)
        if (model->now_ns <= other->occupied_ns + WG_RETENTION_NS)
            choose_other(limits, other);
}

void wg_limits_release(struct wg_limits *limits)
{
    wg_side_release(&limits->accounts_by_id);
    wg_list_free(&limits->accounts, NULL);
    wg_list_free(&limits->other_sums, free);
    wg_list_free(&limits->copies, free);
    wg_list_free(&limits->chosen, NULL);
}
