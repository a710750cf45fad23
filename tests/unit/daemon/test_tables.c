/* Walks the tables of metrics, causes, collectors and tasks for gaps and duplicates. */
#include <string.h>

#include "collectors/task.h"
#include "daemon/export/metrics.h"
#include "tests/support/fixture.h"

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* OpenMetrics names a counter's family without its ending. */
static size_t family_size(const struct wg_metric *metric)
{
    return strlen(metric->name) - (metric->counter ? strlen("_total") : 0);
}

static size_t count_namesakes(const struct wg_metric *metric)
{
    size_t count = 0;

    for (const struct wg_metric_group *group = wg_metric_groups; group->title; group++)
        for (const struct wg_metric *other = group->rows; other < group->rows + group->count;
             other++)
            count += other->name && family_size(other) == family_size(metric) &&
                     strncmp(other->name, metric->name, family_size(metric)) == 0;
    return count;
}

static void check_labels(const struct wg_metric *metric)
{
    /* Prometheus, Kubernetes and Slurm set-ups attach these themselves. */
    static const char *const taken[] = { "job", "instance",  "node",      "namespace",
                                         "pod", "container", "partition", "workload" };
    const struct wg_label_set *set = &wg_label_sets[metric->entity];
    const char *names[WG_MOST_LABELS + WG_MAX_READING_LABELS];
    size_t count = 0;

    for (; count < set->identifying + metric->extra_labels; count++) {
        names[count] = set->names[wg_metric_label_index(metric, count)];
        assert_non_null(names[count]);
    }
    for (size_t i = 0; i < WG_MAX_READING_LABELS && metric->labels[i]; i++)
        names[count++] = metric->labels[i];

    for (size_t i = 0; metric->values && metric->values[i]; i++) {
        assert_true(i < WG_MOST_LABEL_VALUES);
        assert_true(metric->labels[0] &&
                    strlen(metric->labels[0]) + strlen(metric->values[i]) <= WG_LONGEST_LABEL);
    }

    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < WG_ARRAY_LEN(taken); j++)
            assert_string_not_equal(names[i], taken[j]);
        for (size_t j = 0; j < i; j++)
            assert_string_not_equal(names[i], names[j]);
    }
}

static void test_every_metric_is_whole_and_has_its_name_to_itself(void **state)
{
    (void)state;
    for (const struct wg_metric_group *group = wg_metric_groups; group->title; group++) {
        for (size_t i = 0; i < group->count; i++) {
            const struct wg_metric *metric = &group->rows[i];

            if (!metric->name || !metric->help) {
                fail_msg("row %zu of %s is missing", i, group->title);
                return;
            }
            assert_int_equal(strspn(metric->name, "abcdefghijklmnopqrstuvwxyz_"),
                             strlen(metric->name));
            assert_true(strncmp(metric->name, "wavegauge_", 10) == 0 ||
                        strncmp(metric->name, "process_", 8) == 0);
            assert_int_equal(count_namesakes(metric), 1);
            assert_int_equal(metric->counter, ends_with(metric->name, "_total"));
            assert_true(metric->shape == WG_SHAPE_INFO || !ends_with(metric->name, "_info"));
            assert_null(strpbrk(metric->help, "\\\"\n|"));
            assert_true(ends_with(metric->help, "."));
            assert_true(metric->is_reading ||
                        (metric->offset != 0 && !metric->values == !metric->labels[0]));
            check_labels(metric);
        }
    }
}

static void test_every_cause_gives_a_reason_and_a_refusal_its_remedy(void **state)
{
    (void)state;
    for (enum wg_cause cause = WG_CAUSE_NONE + 1; cause < WG_CAUSE_COUNT; cause++) {
        const struct wg_cause_info *info = wg_cause_describe(cause);

        assert_non_null(info->reason);
        assert_int_not_equal(info->status, WG_STATUS_OK);
        assert_non_null(wg_status_name(info->status));
        if (info->status == WG_STATUS_DENIED || info->status >= WG_STATUS_ERROR)
            assert_non_null(info->remedy);
    }
}

static void test_every_collector_has_a_name_and_a_task(void **state)
{
    bool has_task[WG_COLLECTOR_COUNT] = { false };

    (void)state;
    for (const struct wg_task *const *task = wg_tasks; *task; task++)
        has_task[(*task)->collector] = (*task)->collect != NULL;

    for (enum wg_collector collector = 0; collector < WG_COLLECTOR_COUNT; collector++) {
        assert_true(has_task[collector]);
        assert_non_null(wg_collector_summary(collector));
        for (enum wg_collector other = 0; other < collector; other++)
            assert_string_not_equal(wg_collector_name(collector), wg_collector_name(other));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_metric_is_whole_and_has_its_name_to_itself),
        cmocka_unit_test(test_every_cause_gives_a_reason_and_a_refusal_its_remedy),
        cmocka_unit_test(test_every_collector_has_a_name_and_a_task),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
