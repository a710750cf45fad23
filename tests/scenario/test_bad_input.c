/* Every file, directory and node that the daemon reads is spoilt in every way, from the start and
 * in mid-run, and what is served is compared with an unspoilt twin. The list of sources is
 * recorded, not written down, so a new one is tested without anybody's remembering to. */
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "tests/support/truth.h"
#include "wavegauge/text.h"

#define MOST_SOURCES 160

/* A fault that is there from the start is looked at early. Any other begins then. */
enum moment {
    EARLY,
    SPOILT,
    RECOVERED,
    MOMENT_COUNT
};
static const uint64_t moments_ms[MOMENT_COUNT] = { 2500, 7500, 13500 };

static const struct {
    const char *name;
    struct wg_fault fault;
    bool spoils_content;
} ways[] = {
    { "empty", { .kind = WG_FAULT_EMPTY }, true },
    { "truncated", { .kind = WG_FAULT_TRUNCATED }, true },
    { "oversized", { .kind = WG_FAULT_OVERSIZED }, true },
    { "padded", { .kind = WG_FAULT_PADDED }, true },
    { "garbled", { .kind = WG_FAULT_REPLACED, .text = "-1 \x01\xff:\n" }, true },
    { "vanished", { .kind = WG_FAULT_VANISHED } },
    { "denied", { .kind = WG_FAULT_DENIED } },
    { "failing", { .kind = WG_FAULT_READ_ERROR, .error = EIO } },
};

/* Nothing here moves but the counters, so any other difference is the fault's. */
static const struct wg_sim_process jobs[] = {
    { 4100, 1000, .cgroup = "/system.slice/slurmstepd.scope/job_7/step_0", .faults_per_second = 50,
      .evicted = { 500, 1 },
      .work = { { WG_SIM_COMPUTE, .queues = 2, .load = 0.2, .backlog_packets = 12,
                  .packets_per_second = 100, .vram_bytes = WG_SIM_GIB },
                { WG_SIM_SDMA, .load = 0.3 } } },
};

static const struct wg_sim_process desktop[] = {
    { 4100, 1000, .cgroup = "/system.slice/render.service",
      .work = { { WG_SIM_COMPUTE, .queues = 2, .load = 0.2, .backlog_packets = 12,
                  .packets_per_second = 100, .vram_bytes = WG_SIM_GIB } } },
    { 4200, 1000, .work = { { WG_SIM_GRAPHICS, .load = 0.2, .vram_bytes = WG_SIM_GIB } } },
};

static const struct wg_sim_process gaudi_job[] = {
    { 4100, 1000, .work = { { WG_SIM_MEMORY, .vram_bytes = WG_SIM_GIB } } },
};

/* Between them they use every source. Each is spoilt on the first node that reads it. */
static const struct wg_sim_scenario nodes[] = {
    { "instinct",
      .gpus = { { WG_SIM_GC_9_4_4, .busy = 0.5, .ptl = WG_SIM_PTL_ENABLED, .error_every_ms = 1 } },
      WG_SIM_PROCESSES(jobs) },
    { "radeon", .kernel = WG_SIM_LINUX_6_12,
      .gpus = { { WG_SIM_NAVI31, .busy = 0.5, .can_suspend = true } }, WG_SIM_PROCESSES(desktop) },
    { "lockdown", .kernel = WG_SIM_LINUX_6_1,
      .gpus = { { WG_SIM_MI50, .busy = 0.5, .no_register_file = true } }, WG_SIM_PROCESSES(jobs) },
    { "gaudi", .gpus = { { WG_SIM_GAUDI2, .busy = 0.5 } }, WG_SIM_PROCESSES(gaudi_job) },
};

/* Where the spoilt content is also what a sound kernel may give, so that nothing could tell. */
static const struct {
    const char *path;
    enum wg_fault_kind kind;
} plausible[] = {
    /* Labels are passed on as text. Gaudi's versions need not end in a newline either. */
    { "*/@(unique_id|xgmi_*_id|current_*_partition)", WG_FAULT_REPLACED },
    { "*/@(osrelease|version|product_@(name|number)|serial_number|vbios_version|*_ver)",
      WG_FAULT_REPLACED },
    { "*_ver", WG_FAULT_TRUNCATED },
    { "*/pp_dpm_mclk", WG_FAULT_TRUNCATED }, /* happens to be cut between two lines */

    /* The descriptor is no longer a GPU's. */
    { "proc/*/fdinfo/*", WG_FAULT_EMPTY },
    { "proc/*/fdinfo/*", WG_FAULT_REPLACED },

    /* No bad page; no driver; a process that has exited; a feature that this kernel lacks. */
    { "*/gpu_vram_bad_pages", WG_FAULT_EMPTY },
    { "*/@(drivers/amdgpu|topology/nodes)", WG_FAULT_VANISHED },
    { "sys/class/kfd/kfd/proc/+([!/])", WG_FAULT_VANISHED },
    { "proc/*/@(fd|fdinfo/*|stat)", WG_FAULT_VANISHED },
    { "*/@(faults|version|sched_policy|accel|max_power|numa_balancing|iommu_group/type)",
      WG_FAULT_VANISHED },
};

static bool is_plausible(const char *pattern, enum wg_fault_kind kind)
{
    for (size_t i = 0; i < WG_ARRAY_LEN(plausible); i++)
        if (plausible[i].kind == kind && fnmatch(plausible[i].path, pattern, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

struct sources {
    char patterns[MOST_SOURCES][WG_PATH_SIZE];
    bool has_content[MOST_SOURCES]; /* unlike a directory or a device node */
    size_t count;
    struct wg_io *node;
};

static struct wg_rig *start(const struct wg_sim_scenario *node)
{
    struct wg_config config = wg_config_default();

    config.registers = WG_REGISTERS_ALL;
    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    config.period_ns[WG_PERIOD_SLOW] = 2 * WG_SECOND;
    return wg_rig_new(node, &config);
}

/* Files that differ only in their numbers are one source. */
static void record(void *context, const char *path)
{
    struct sources *sources = context;
    char *pattern = sources->patterns[sources->count];

    for (size_t i = 0; i < sources->count; i++)
        if (fnmatch(sources->patterns[i], path, FNM_EXTMATCH) == 0)
            return;

    struct wg_io_stat status;
    sources->has_content[sources->count] =
        strncmp(path, "dev/", 4) != 0 &&
        sources->node->ops->stat(sources->node, path, &status) == 0 && status.size > 0;
    assert_true(++sources->count < MOST_SOURCES);
    for (const char *at = path; *at; at++) {
        if (!isdigit(*at))
            *pattern++ = *at;
        else if (!isdigit(at[1]))
            pattern = stpcpy(pattern, "+([0-9])");
    }
}

static bool is_about_the_daemon(const struct wg_series *series)
{
    return strncmp(series->name, "collector_", strlen("collector_")) == 0 ||
           wg_series_is_state_time(series) ||
           strcmp(wg_series_label(series, "subject"), "monitoring") == 0;
}

/* A label that could not be read is left out, or says so. */
static bool is_same_but_for_unknowns(const struct wg_series *spoilt, const struct wg_series *clean)
{
    bool same = strcmp(spoilt->name, clean->name) == 0;

    for (size_t i = 0; same && i < spoilt->label_count; i++)
        same = strcmp(spoilt->labels[i].value, "unknown") == 0 ||
               strcmp(spoilt->labels[i].value, wg_series_label(clean, spoilt->labels[i].name)) == 0;
    return same;
}

static const struct wg_series *counterpart(const struct wg_scrape *clean,
                                           const struct wg_series *series)
{
    const struct wg_series *found = wg_scrape_twin(clean, series);

    for (size_t i = 0; !found && clean->series && i < clean->count; i++)
        if (is_same_but_for_unknowns(series, &clean->series[i]))
            found = &clean->series[i];
    return found;
}

struct trial {
    struct wg_rig *rig;
    const char *pattern;
    const char *way;
    bool from_start;
    unsigned *failures;
};

WG_PRINTF(2, 3)
static void object(const struct trial *trial, const char *format, ...)
{
    va_list arguments;

    print_error("%s, %s%s: ", trial->pattern, trial->way,
                trial->from_start ? " from the start" : "");
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    ++*trial->failures;
}

static void check_nothing_is_wrong(const struct trial *trial, const struct wg_scrape *clean)
{
    const struct wg_scrape *spoilt = &trial->rig->scrape;

    for (const struct wg_series *series = spoilt->series; series < spoilt->series + spoilt->count;
         series++) {
        /* These two say what the remaining sources allow. */
        if (is_about_the_daemon(series) || strcmp(series->name, "oversubscribed_exact") == 0 ||
            strcmp(series->name, "workload_state") == 0)
            continue;

        /* A counter may have missed a little. */
        const struct wg_series *twin = counterpart(clean, series);
        if (!twin || (wg_series_is_counter(series) ? series->value > twin->value + 1e-6
                                                   : series->value != twin->value)) {
            object(trial, "%s is %g, not %g", wg_series_describe(series), series->value,
                   twin ? twin->value : NAN);
            return;
        }
    }
}

/* A counter that stands still while its source is away would read as no activity. */
static void check_nothing_is_flat(const struct trial *trial, const struct wg_scrape *before,
                                  const struct wg_scrape *clean)
{
    const struct wg_scrape *spoilt = &trial->rig->scrape;

    for (const struct wg_series *series = spoilt->series; series < spoilt->series + spoilt->count;
         series++) {
        if (!wg_series_is_counter(series) || is_about_the_daemon(series))
            continue;

        const struct wg_series *from = wg_scrape_twin(before, series);
        const struct wg_series *to = wg_scrape_twin(clean, series);
        if (from && to && series->value < (from->value + to->value) / 2)
            object(trial, "%s stands at %g, on the way from %g to %g", wg_series_describe(series),
                   series->value, from->value, to->value);
    }
}

static const struct wg_series *first_missing(const struct trial *trial,
                                             const struct wg_scrape *clean)
{
    for (const struct wg_series *series = clean->series; series < clean->series + clean->count;
         series++)
        if (!wg_scrape_twin(&trial->rig->scrape, series))
            return series;
    return NULL;
}

static void check_loss_is_explained(const struct trial *trial, const struct wg_scrape *clean)
{
    const struct wg_series *missing = first_missing(trial, clean);

    for (const struct wg_series *series = clean->series; series < clean->series + clean->count;
         series++)
        if (strcmp(series->name, "collector_status") == 0 &&
            !wg_scrape_twin(&trial->rig->scrape, series))
            return;
    if (missing)
        object(trial, "%s is gone, and no status says why", wg_series_describe(missing));
}

static void check_logged_once(const struct trial *trial)
{
    struct wg_span rest = { trial->rig->log, trial->rig->log_size }, line;
    size_t down = wg_scrape_count(&trial->rig->scrape, "collector_status status=error") +
                  wg_scrape_count(&trial->rig->scrape, "collector_status status=denied");

    if (wg_rig_logged(trial->rig, "warning") < down)
        object(trial, "%zu collectors are down, but the log says: %s", down, trial->rig->log);
    while (wg_span_next_line(&rest, &line))
        if (memmem(rest.data, rest.size, line.data, line.size))
            object(trial, "logged twice: %.*s", (int)line.size, line.data);
}

static void try(struct trial trial, struct wg_fault fault,
                const struct wg_scrape twins[MOMENT_COUNT])
{
    struct wg_rig *rig = trial.rig;
    enum moment look = trial.from_start ? EARLY : SPOILT;

    fault.pattern = trial.pattern;
    if (!trial.from_start)
        wg_rig_run_until(rig, moments_ms[EARLY]);
    wg_faults_add(rig->faults, fault);
    wg_rig_scrape_at(rig, moments_ms[look]);
    assert_true(wg_faults_hits(rig->faults) > 0 || !trial.from_start);

    check_logged_once(&trial);
    if (is_plausible(trial.pattern, fault.kind)) {
        wg_rig_free(rig);
        return;
    }

    check_nothing_is_wrong(&trial, &twins[look]);
    if (fault.kind == WG_FAULT_PADDED && first_missing(&trial, &twins[look]))
        object(&trial, "%s is gone", wg_series_describe(first_missing(&trial, &twins[look])));
    else if (!trial.from_start)
        check_loss_is_explained(&trial, &twins[look]);

    if (!trial.from_start) {
        check_nothing_is_flat(&trial, &twins[EARLY], &twins[SPOILT]);
        wg_faults_clear(rig->faults);
        wg_rig_scrape_at(rig, moments_ms[RECOVERED]);
        if (first_missing(&trial, &twins[RECOVERED]))
            object(&trial, "%s does not return",
                   wg_series_describe(first_missing(&trial, &twins[RECOVERED])));
    }
    wg_rig_free(rig);
}

static void test_every_source_spoilt_in_every_way(void **state)
{
    static struct sources sources;
    unsigned failures = 0;

    (void)state;
    for (const struct wg_sim_scenario *node = nodes; node < nodes + WG_ARRAY_LEN(nodes); node++) {
        struct wg_rig *clean = start(node);
        struct wg_scrape twins[MOMENT_COUNT];
        size_t first = sources.count;

        sources.node = wg_sim_io(clean->sim);
        wg_faults_add(clean->faults, (struct wg_fault){ "*", .hook = record, .context = &sources });
        for (size_t i = 0; i < MOMENT_COUNT; i++) {
            twins[i] = *wg_rig_scrape_at(clean, moments_ms[i]);
            clean->scrape = (struct wg_scrape){ 0 };
        }
        wg_rig_free(clean);
        assert_true(sources.count > first);

        for (size_t i = first; i < sources.count; i++)
            for (size_t j = 0; j < 2 * WG_ARRAY_LEN(ways); j++)
                if (sources.has_content[i] || !ways[j / 2].spoils_content)
                    try((struct trial){ start(node), sources.patterns[i], ways[j / 2].name, j % 2,
                                        &failures },
                        ways[j / 2].fault, twins);
        for (size_t i = 0; i < MOMENT_COUNT; i++)
            wg_scrape_free(&twins[i]);
    }
    assert_true(sources.count > 100);
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_source_spoilt_in_every_way),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
