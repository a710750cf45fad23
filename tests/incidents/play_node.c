/* Plays one node in virtual time, through the real sampler and stages. Standard input has JSON:
 *
 *     node        the plan, as scenario_json.h reads it
 *     rings       whether that collector is on
 *     scrapes     the second of each scrape
 *     away        [second, seconds] for a time without a daemon, after which a new one starts
 *     metrics     an object whose keys are the metrics to keep
 *
 * It prints JSON. `series` has a value or null for each scrape, and `stalled` the seconds at which
 * some workload was in that state. */
#include <err.h>

#include "daemon/activity/activity.h"
#include "daemon/export/exposition.h"
#include "tests/incidents/scenario_json.h"
#include "tests/support/restart.h"
#include "wavegauge/text.h"

static void add_scrape(struct wg_span text, const json_t *metrics, size_t index, json_t *series)
{
    for (struct wg_span line; wg_span_next_line(&text, &line);) {
        if (line.data[0] == '#' || !json_object_getn(metrics, line.data, strcspn(line.data, "{ ")))
            continue;

        const char *value = memrchr(line.data, ' ', line.size);
        size_t key_size = (size_t)(value - line.data);
        json_t *values = json_object_getn(series, line.data, key_size);

        if (!values)
            json_object_setn_new(series, line.data, key_size, values = json_array());
        while (json_array_size(values) < index)
            json_array_append_new(values, json_null());
        json_array_append_new(values, json_real(strtod(value, NULL)));
    }
}

static uint64_t second_at(const json_t *array, size_t index)
{
    return (uint64_t)json_integer_value(json_array_get(array, index));
}

static json_t *play(struct wg_rig *rig, const json_t *order)
{
    const json_t *scrapes = json_object_get(order, "scrapes");
    const json_t *away = json_object_get(order, "away");
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    json_t *series = json_object(), *stalled = json_array();

    for (uint64_t second = 1, index = 0; index < json_array_size(scrapes); second++) {
        if (second == second_at(away, 0)) {
            wg_rig_restart(rig, 1000 * second_at(away, 1));
            second += second_at(away, 1);
        }
        wg_rig_run_until(rig, 1000 * second);

        const struct wg_output *output = wg_rig_poll(rig);
        if (output->activities->stalled_count > 0)
            json_array_append_new(stalled, json_integer((json_int_t)second));
        for (; index < json_array_size(scrapes) && second_at(scrapes, index) <= second; index++) {
            wg_buffer_clear(&text);
            if (second_at(scrapes, index) == second &&
                wg_exposition_write(output, WG_EXPOSITION_TEXT, &text) == 0)
                add_scrape((struct wg_span){ text.data, text.size },
                           json_object_get(order, "metrics"), index, series);
        }
    }
    return json_pack("{so so}", "series", series, "stalled", stalled);
}

int main(void)
{
    static struct wg_planned_node node;
    struct wg_config config = wg_config_default();
    json_error_t error;
    json_auto_t *order = json_loadf(stdin, 0, &error);

    if (!order)
        errx(EXIT_FAILURE, "%s", error.text);
    wg_read_planned_node(json_object_get(order, "node"), &node);

    /* Waves are sampled as seldom as the budget allows on a crowded node, which is ten times as
     * fast to play. The other periods are the defaults. */
    config.period_ns[WG_PERIOD_WAVES] = WG_SECOND;
    config.enabled[WG_COLLECTOR_RINGS] = json_is_true(json_object_get(order, "rings"));

    struct wg_rig *rig = wg_rig_new(&node.scenario, &config);
    rig->server_stalls = true;
    json_auto_t *result = play(rig, order);
    wg_rig_free(rig);
    return json_dumpf(result, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15)) < 0 ? EXIT_FAILURE
                                                                                  : EXIT_SUCCESS;
}
