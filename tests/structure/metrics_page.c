/* Prints docs/metrics.md from the metric table. */
#include <stdio.h>

#include "daemon/export/metrics.h"

static const char introduction[] =
    "# Metrics\n"
    "\n"
    "<!-- Made from the metric table by the build target update-docs. Do not edit. -->\n"
    "\n"
    "Names, labels and their meaning do not change between releases. Values are in base units.\n"
    "\n"
    "- A value that could not be read is absent, and `wavegauge_collector_status` says why. Gauges "
    "also go\n"
    "  when their collector is overdue: silent for two periods and two seconds.\n"
    "- A counter appears as soon as its source is known, and never falls. It stays while its GPU "
    "sleeps or\n"
    "  resets, and is absent while its source fails or is overdue. The counters of a process "
    "include what it\n"
    "  did before wavegauge first saw it, except for waves. Those of a workload or a partition "
    "leave out what\n"
    "  was done before wavegauge started: see [billing](workloads.md#billing).\n"
    "- A process is seen from the next scan on, so one that lives less than a second may never "
    "be.\n"
    "- A process is listed on a partition where it has a queue or memory. A workload's gauges are "
    "the sum\n"
    "  over its processes, but the maximum for `evicted` and `no_progress_seconds`. Its counters "
    "outlast\n"
    "  its last process by five minutes. [Workloads](workloads.md) has the kinds and the series "
    "limits.\n"
    "- What comes from a slot's owner (backlog, packets, progress, waves read from registers) is "
    "served\n"
    "  once the next scan of the processes has confirmed that owner, so it is up to two seconds "
    "old.\n"
    "- A collector that is unsupported has only its status. `dump` leaves out the `process_` "
    "metrics that\n"
    "  have no prefix.\n"
    "\n"
    "| Label | Values |\n"
    "| --- | --- |\n"
    "| `gpu` | The PCI address, such as `0000:05:00.0`. Host-wide collectors have none. |\n"
    "| `gpu_partition` | From `0`, which is also a GPU that is not partitioned. |\n"
    "| `vendor` | `amd`, `intel` |\n"
    "| `card`, `render_node` | The name of the device node: `card0`, `accel0`, `renderD128`. |\n"
    "| `index`, `gpu_id` | The GPU's place in KFD's order, and KFD's id of the partition. Both can "
    "change. |\n"
    "| `scheduler` | `hws`, `hws_no_oversubscription`, `no_hws`, `mes` |\n"
    "| `isolated` | `true` if the driver runs one process at a time there, else `false`. |\n"
    "| `pasid` | Decimal. |\n"
    "| `user` | The name, or the uid until a name is known. |\n"
    "| `wait` | `ib_offload`, `atomic_offload`, `wrm_offload`, `gws`, `que_sleep`, `sch_wave`, "
    "`sem_rearm`, `deq_retry` |\n"
    "| `state` of PTL | `enabled`, `disabled`, `permanently_disabled` |\n"
    "| `first`, `second` | `I8`, `F16`, `BF16`, `F32`, `F64`, `F8`, `VECTOR` |\n"
    "| `backend` | `live`, `simulated` |\n"
    "| `status` | `ok`, `idle`, `asleep`, `unsupported`, `denied`, `unsafe`, `error`, `stuck`: see "
    "[troubleshooting](troubleshooting.md). |\n"
    "\n"
    "A descriptive label whose value is unknown is left out. [Support](support.md#labels) lists "
    "the\n"
    "labels of the device readings.\n";

static void print_labels(const struct wg_metric *metric)
{
    const struct wg_label_set *set = &wg_label_sets[metric->entity];
    const char *separator = " ";

    for (size_t i = 0; i < set->identifying + metric->extra_labels; i++, separator = ", ")
        printf("%s`%s`", separator, set->names[wg_metric_label_index(metric, i)]);
    for (size_t i = 0; i < WG_MAX_READING_LABELS && metric->labels[i]; i++, separator = ", ")
        printf("%s`%s`", separator, metric->labels[i]);
}

static void print_row(const struct wg_metric *metric)
{
    printf("| `%s` | %s |", metric->name, metric->counter ? "counter" : "gauge");
    print_labels(metric);
    printf(" | %s", metric->help);

    if (metric->shape == WG_SHAPE_STATE)
        printf(" One series is 1, the others 0.");
    for (size_t i = 0; metric->values && metric->values[i]; i++) {
        if (i == 0)
            printf(" `%s` is", metric->labels[0]);
        printf("%s `%s`%s",
               i > 0 && !metric->values[i + 1] ? " or"
               : i > 0                         ? ","
                                               : "",
               metric->values[i], metric->values[i + 1] ? "" : ".");
    }
    printf(" |\n");
}

int main(void)
{
    printf("%s", introduction);
    for (const struct wg_metric_group *group = wg_metric_groups; group->title; group++) {
        printf("\n## %s\n\n| Name | Type | Labels | Meaning |\n| --- | --- | --- | --- |\n",
               group->title);
        for (size_t i = 0; i < group->count; i++)
            print_row(&group->rows[i]);
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
