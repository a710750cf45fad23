/* Prints docs/metrics.md from the metric table. */
#include <assert.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "daemon/export/metrics.h"

static const char introduction[] =
    "# Metrics\n"
    "\n"
    "<!-- Made from the metric table by the build target update-docs. Do not edit. -->\n"
    "\n"
    "Names, labels and their meaning do not change between releases. Values are in base units.\n"
    "A name that ends in `_total` is a counter, and the others are gauges.\n"
    "\n"
    "- A value that could not be read is absent, and `wavegauge_collector_status` says why.\n"
    "  It is also absent while its collector is overdue: silent for two periods plus two seconds.\n"
    "- A counter never falls, and stays while its GPU sleeps or resets.\n"
    "  [Billing](workloads.md#billing) says when counting starts.\n"
    "- A process that lives less than a second may be missed. Backlog, packets, progress and "
    "waves\n"
    "  from registers can be two seconds old.\n"
    "- `dump` leaves out the names that do not start with `wavegauge_`.\n"
    "\n"
    "| Label | Values |\n"
    "| --- | --- |\n"
    "| `gpu` | The PCI address, such as `0000:05:00.0`. Host-wide collectors have none. |\n"
    "| `gpu_partition` | Counts from `0`. An unpartitioned GPU has only `0`. |\n"
    "| `vendor` | `amd`, `intel` |\n"
    "| `card`, `render_node` | The device node: `card0`, `accel0`, `renderD128` |\n"
    "| `index`, `gpu_id` | The GPU's place in KFD's order, and KFD's id of the partition. Both can "
    "change. |\n"
    "| `scheduler` | `hws`, `hws_no_oversubscription`, `no_hws`, `mes` |\n"
    "| `isolated` | `true` if the driver runs one process at a time, else `false` |\n"
    "| `pasid` | Decimal |\n"
    "| `user` | The name, or the uid until a name is known |\n"
    "| `wait` | `ib_offload`, `atomic_offload`, `wrm_offload`, `gws`, `que_sleep`, `sch_wave`, "
    "`sem_rearm`, `deq_retry` |\n"
    "| `state` of PTL | `enabled`, `disabled`, `permanently_disabled` |\n"
    "| `first`, `second` | `I8`, `F16`, `BF16`, `F32`, `F64`, `F8`, `VECTOR` |\n"
    "| `backend` | `live`, `simulated` |\n"
    "| `status` | `ok`, `idle`, `asleep`, `unsupported`, `denied`, `unsafe`, `error`, `stuck`: see "
    "[troubleshooting](troubleshooting.md). |\n"
    "\n"
    "A label whose value is unknown is left out. See also the labels of\n"
    "[device readings](support.md#labels) and [workloads](workloads.md#kinds).\n";

/* Prints the name, and in braces the labels after the first `skipped`. */
static void print_name(const struct wg_metric *metric, size_t skipped)
{
    const struct wg_label_set *set = &wg_label_sets[metric->entity];
    size_t count = 0;

    /* The introduction promises this, so the page has no column for the type. */
    assert(metric->counter == (fnmatch("*_total", metric->name, 0) == 0));

    printf("`%s", metric->name);
    for (size_t i = skipped; i < set->identifying + metric->extra_labels; i++)
        printf("%s%s", count++ ? ", " : "{", set->names[wg_metric_label_index(metric, i)]);
    for (size_t i = 0; i < WG_MAX_READING_LABELS && metric->labels[i]; i++)
        printf("%s%s", count++ ? ", " : "{", metric->labels[i]);
    printf("%s`", count ? "}" : "");
}

static void print_values(const struct wg_metric *metric)
{
    printf(" `%s` is `%s`", metric->labels[0], metric->values[0]);
    for (size_t i = 1; metric->values[i]; i++)
        printf("%s `%s`", metric->values[i + 1] ? "," : " or", metric->values[i]);
    printf(".");
}

static void print_row(const struct wg_metric *metric, const struct wg_metric *above, size_t skipped)
{
    if (!above)
        printf("\n| Name | Meaning |\n| --- | --- |\n");
    printf("| ");
    print_name(metric, skipped);
    printf(" | %s", metric->help);

    if (metric->shape == WG_SHAPE_STATE)
        printf(" One series is 1, the others 0.");
    if (metric->values && above && above->values == metric->values)
        printf(" `%s` is as above.", metric->labels[0]);
    else if (metric->values)
        print_values(metric);
    printf(" |\n");
}

/* Returns whether the metric is a workload's total of a metric of its processes. */
static bool is_total(const struct wg_metric *metric)
{
    static const char *const totals[] = {
#define USAGE(id, rule, shape, name, process_help, workload_help) "wavegauge_workload_" name,
#define INTERNAL(id, rule)
#include "daemon/model/usage.def"
    };

    for (size_t i = 0; i < WG_ARRAY_LEN(totals); i++)
        if (strcmp(metric->name, totals[i]) == 0)
            return true;
    return false;
}

/* Returns the labels that more than half of the group's metrics start with, or NULL. */
static const struct wg_label_set *find_usual_labels(const struct wg_metric_group *group)
{
    size_t counts[WG_ENTITY_KIND_COUNT] = { 0 };

    for (size_t i = 0; i < group->count; i++)
        if (2 * ++counts[group->rows[i].entity] > group->count)
            return &wg_label_sets[group->rows[i].entity];
    return NULL;
}

/* Prints the metrics that have the usual labels, without those labels, or else the others. */
static void print_table(const struct wg_metric_group *group, const struct wg_label_set *usual,
                        bool of_usual)
{
    const struct wg_metric *above = NULL;

    for (const struct wg_metric *row = group->rows; row < group->rows + group->count; row++) {
        if ((&wg_label_sets[row->entity] == usual) == of_usual && !is_total(row)) {
            print_row(row, above, of_usual ? usual->identifying : 0);
            above = row;
        }
    }
}

static void print_totals(const struct wg_metric_group *group)
{
    size_t count = 0;

    for (const struct wg_metric *row = group->rows; row < group->rows + group->count; row++) {
        if (!is_total(row))
            continue;
        printf("%s", count++ ? ",\n"
                             : "\nThese have those labels too. Each adds up the like-named "
                               "[metric of its processes](#processes),\nbut `evicted` and "
                               "`no_progress_seconds` take the maximum:\n");
        print_name(row, wg_label_sets[row->entity].identifying);
    }
    printf("%s", count ? ".\n" : "");
}

static void print_group(const struct wg_metric_group *group)
{
    const struct wg_label_set *usual = find_usual_labels(group);

    printf("\n## %s\n", group->title);
    print_table(group, usual, false);
    if (!usual)
        return;

    printf("\nEach of the following also has");
    for (size_t i = 0; i < usual->identifying; i++)
        printf("%s `%s`", i == 0 ? "" : i + 1 < usual->identifying ? "," : " and", usual->names[i]);
    printf(".\n");
    print_table(group, usual, true);
    print_totals(group);
}

int main(void)
{
    printf("%s", introduction);
    for (const struct wg_metric_group *group = wg_metric_groups; group->title; group++)
        print_group(group);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
