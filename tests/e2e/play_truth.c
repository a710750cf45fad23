/* play_truth NAME STEP_SECONDS COUNT plays a scenario in virtual time. It prints that many scrapes,
 * each ending with "# EOF", and then JSON with the daemon's `reports` and the
 * simulator's `truth`. That has a digit of enum wg_sim_doing for each second of each workload on
 * each partition. With "+" after the name, the read pointer passes a running kernel.
 * Without arguments, it lists the scenarios. */
#include <string.h>

#include "daemon/export/exposition.h"
#include "daemon/model/names.h"
#include "daemon/reports/reports.h"
#include "tests/support/rig.h"
#include "wavegauge/text.h"

/* A pid is used again, so only a process that the latest scan has seen can be looked up. */
#define SCANNED_AGE_MS 1100

/* Other tests hold each process's owner to the truth, so this one takes the daemon's word for it.
 * `owners` has an entry for each simulated process. */
static void note_owners(const struct wg_sim *sim, const struct wg_model *model, json_t *owners)
{
    const struct wg_list *served = &model->served[WG_ENTITY_PARTITION_PROCESS];

    for (size_t i = 0; i < wg_sim_process_count(sim); i++) {
        const struct wg_sim_process *plan = wg_sim_process_at(sim, i);
        const struct wg_sim_span *life = &plan->life;
        uint64_t age_ms = wg_sim_elapsed_ns(sim) / WG_MILLISECOND - life->from_ms;

        age_ms = life->every_ms && age_ms < INT64_MAX ? age_ms % life->every_ms : age_ms;
        if (json_array_size(owners) == i)
            json_array_append_new(owners, json_null());
        if (json_is_string(json_array_get(owners, i)) || age_ms < SCANNED_AGE_MS ||
            age_ms >= (life->for_ms ?: INT64_MAX))
            continue;
        for (size_t j = 0; j < served->count; j++) {
            const struct wg_partition_process *process = served->items[j];

            if (process->pid == plan->pid)
                json_array_set_new(owners, i,
                                   json_sprintf("%s %s",
                                                wg_workload_kind_names[process->workload->kind],
                                                process->workload->id));
        }
    }
}

static void add_truth(struct wg_sim *sim, size_t process, unsigned gpu, unsigned partition,
                      uint64_t seconds, json_t *owners, json_t *truth)
{
    const char *address = wg_sim_gpu_truth(sim, gpu).pci;
    const char *owner = json_string_value(json_array_get(owners, process));
    char key[512];

    if (!owner)
        return;
    wg_text_format(key, sizeof(key), "%s %u %s", address, partition, owner);
    const char *others = json_string_value(json_object_get(truth, key));
    WG_CLEANUP(wg_freep) char *digits = calloc(1, seconds + 2);
    for (uint64_t second = 0; digits && second <= seconds; second++) {
        wg_sim_seek(sim, second * WG_SECOND);
        int digit = '0' + (int)wg_sim_process_doing(sim, process, gpu, partition);
        digits[second] = (char)WG_MAX(digit, others ? others[second] : 0);
    }
    json_object_set_new(truth, key, json_string(digits));
}

static int play(const struct wg_sim_scenario *scenario, uint64_t step_s, uint64_t count)
{
    struct wg_config config = wg_config_default();
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    json_auto_t *owners = json_array();
    json_auto_t *truth = json_object();

    /* On a real node the budget would stretch the periods of a crowd like this. */
    bool is_crowded = strstr(scenario->name, "crowded") != NULL;
    config.period_ns[WG_PERIOD_WAVES] = (is_crowded ? 10 : 1) * WG_SECOND;
    config.period_ns[WG_PERIOD_QUEUES] = (is_crowded ? 10 : 1) * WG_SECOND;
    config.period_ns[WG_PERIOD_SENSORS] = 5 * WG_SECOND;

    struct wg_rig *rig = wg_rig_new(scenario, &config);
    for (uint64_t second = 1; second <= step_s * count; second++) {
        wg_rig_run_until(rig, second * 1000);
        if (is_crowded && second % step_s != 0)
            continue;
        note_owners(rig->sim, wg_rig_poll(rig)->model, owners);
        if (second % step_s == 0)
            wg_exposition_write(wg_rig_poll(rig), WG_EXPOSITION_OPENMETRICS, &text);
    }

    wg_buffer_printf(&text, "{\"reports\":");
    wg_reports_write_list(wg_rig_poll(rig)->reports, &(struct wg_report_filter){ 0 }, &text);
    for (size_t process = 0; process < wg_sim_process_count(rig->sim); process++) {
        const struct wg_sim_work *work = wg_sim_process_at(rig->sim, process)->work;

        for (size_t i = 0; i < WG_SIM_MAX_WORK && work[i].kind != WG_SIM_NO_WORK; i++)
            add_truth(rig->sim, process, work[i].gpu, work[i].partition, step_s * count, owners,
                      truth);
    }
    wg_rig_free(rig);

    WG_CLEANUP(wg_freep) char *truth_text = json_dumps(truth, JSON_COMPACT);
    wg_buffer_printf(&text, ",\"truth\":%s}\n", truth_text);
    return !text.failed && fwrite(text.data, 1, text.size, stdout) == text.size ? EXIT_SUCCESS
                                                                                : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    const struct wg_sim_scenario *found;
    uint64_t step_s, count;

    for (size_t i = 0; argc == 1 && (found = wg_sim_scenario_at(i)); i++)
        puts(found->name);
    if (argc != 4 || wg_parse_u64(wg_span_of(argv[2]), &step_s) < 0 || step_s == 0 ||
        wg_parse_u64(wg_span_of(argv[3]), &count) < 0)
        return argc == 1 ? EXIT_SUCCESS : EXIT_FAILURE;

    char *plus = strchr(argv[1], '+');
    if (plus)
        *plus = '\0';
    found = wg_sim_scenario_find(argv[1]);
    if (!found)
        return EXIT_FAILURE;

    struct wg_sim_scenario scenario = *found;
    scenario.read_pointer = plus ? WG_SIM_PASSES_KERNEL : WG_SIM_STAYS_AT_KERNEL;
    return play(&scenario, step_s, count);
}
