#include "tests/support/rig.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/export/exposition.h"
#include "daemon/receiver/receiver.h"
#include "daemon/sampler/sampler.h"
#include "wavegauge/text.h"

struct wg_rig *wg_rig_new(const struct wg_sim_scenario *scenario, const struct wg_config *config)
{
    struct wg_rig *rig = calloc(1, sizeof(*rig));
    if (!rig)
        abort();

    rig->config = config ? *config : wg_config_default();
    wg_text_format(rig->name, sizeof(rig->name), "%s (%s, %s)",
                   scenario->name ? scenario->name : "a node",
                   scenario->gpus[0].chip ? wg_sim_chip_name(scenario->gpus[0].chip) : "no GPU",
                   wg_sim_kernel_release(scenario->kernel));
    assert_int_equal(wg_sim_new(scenario, WG_SIM_VIRTUAL_TIME, &rig->sim), 0);
    assert_non_null(rig->harm = wg_harm_new(rig->sim));
    assert_non_null(rig->faults = wg_faults_new(wg_harm_io(rig->harm), rig->sim));
    assert_non_null(rig->log_stream = open_memstream(&rig->log, &rig->log_size));
    assert_int_equal(fflush(rig->log_stream), 0);

    struct wg_io *io = wg_faults_io(rig->faults);
    assert_int_equal(wg_rings_new(&rig->rings), 0);
    assert_int_equal(wg_sampler_new(io, &rig->config, rig->rings, &rig->sampler), 0);
    assert_int_equal(wg_receiver_new(io, &rig->config, rig->rings, &rig->receiver), 0);
    return rig;
}

struct wg_rig *wg_rig_named(const char *scenario, const struct wg_config *config)
{
    const struct wg_sim_scenario *found = wg_sim_scenario_find(scenario);

    assert_non_null(found);
    return wg_rig_new(found, config);
}

void wg_rig_start_threads_with(struct wg_rig *rig, void *(*run)(void *rig))
{
    rig->lockstep = wg_lockstep_new(wg_sim_io(rig->sim));

    struct wg_threading *threading = wg_lockstep_threading(rig->lockstep);
    wg_sampler_use_threading(rig->sampler, threading);
    assert_int_equal(threading->start(threading, run, rig), 0);
}

static void *supervise(void *rig)
{
    wg_sampler_run(((struct wg_rig *)rig)->sampler);
    abort();
}

void wg_rig_start_threads(struct wg_rig *rig)
{
    wg_rig_start_threads_with(rig, supervise);
}

void wg_rig_free(struct wg_rig *rig)
{
    wg_lockstep_free(rig->lockstep);
    wg_receiver_free(rig->receiver);
    wg_sampler_free(rig->sampler);
    wg_rings_free(rig->rings);

    size_t left_open = wg_sim_open_handles(rig->sim);
    wg_io_free(wg_faults_io(rig->faults));
    wg_scrape_free(&rig->scrape);
    (void)fclose(rig->log_stream);
    free(rig->log);
    free(rig->steps_ns);
    free(rig);
    assert_int_equal(left_open, 0);
}

uint64_t wg_rig_now_ms(const struct wg_rig *rig)
{
    return wg_sim_elapsed_ns(rig->sim) / WG_MILLISECOND;
}

const struct wg_output *wg_rig_poll(struct wg_rig *rig)
{
    FILE *usual = stderr;

    /* The receiver is the only part that logs. */
    stderr = rig->log_stream;
    const struct wg_output *output = wg_receiver_poll(rig->receiver);
    stderr = usual;

    assert_int_equal(fflush(rig->log_stream), 0);
    rig->polled_ns = wg_sim_elapsed_ns(rig->sim);
    return output;
}

static void fail_on_harm(const struct wg_rig *rig)
{
    const struct wg_harm_report *report = wg_harm_report(rig->harm);

    if (report->total > (rig->races_happen ? report->counts[WG_HARM_RESET] : 0))
        fail_msg("%s: %u harmful calls; the first %s", rig->name, report->total, report->first);
}

static void step(struct wg_rig *rig)
{
    uint64_t began_ns = wg_sim_elapsed_ns(rig->sim);
    uint64_t start_ns = wg_io_now(wg_sim_io(rig->sim)) - began_ns;

    assert_int_equal(wg_reserve(&rig->steps_ns, &rig->step_capacity, rig->step_count + 1,
                                sizeof(*rig->steps_ns)),
                     0);
    rig->steps_ns[rig->step_count++] = began_ns;
    rig->due_ns =
        (rig->lockstep ? wg_lockstep_run(rig->lockstep) : wg_sampler_step(rig->sampler)) - start_ns;
    if (rig->due_ns <= began_ns && wg_sim_elapsed_ns(rig->sim) == began_ns &&
        rig->step_count > 100 && rig->steps_ns[rig->step_count - 100] == began_ns)
        fail_msg("%s: the sampler spins at %" PRIu64 " ms", rig->name, wg_rig_now_ms(rig));
    fail_on_harm(rig);
}

static void wait_until(struct wg_rig *rig, uint64_t ns)
{
    if (ns > wg_sim_elapsed_ns(rig->sim))
        wg_sim_seek(rig->sim, ns);
}

void wg_rig_run_until(struct wg_rig *rig, uint64_t ms)
{
    while (rig->due_ns <= ms * WG_MILLISECOND) {
        uint64_t second = wg_rig_now_ms(rig) / 1000;

        wait_until(rig, rig->due_ns);
        step(rig);
        if (rig->step_count == 1 || wg_rig_now_ms(rig) / 1000 != second)
            wg_harm_inspect(rig->harm);
        if (!rig->server_stalls && wg_sim_elapsed_ns(rig->sim) - rig->polled_ns >= WG_SECOND)
            wg_rig_poll(rig);
    }
    wait_until(rig, ms * WG_MILLISECOND);
    wg_harm_inspect(rig->harm);
    fail_on_harm(rig);
}

const struct wg_scrape *wg_rig_scrape(struct wg_rig *rig)
{
    wg_buffer_clear(&rig->scrape.text);
    assert_int_equal(wg_exposition_write(wg_rig_poll(rig), WG_EXPOSITION_TEXT, &rig->scrape.text),
                     0);
    wg_scrape_parse(&rig->scrape);
    return &rig->scrape;
}

const struct wg_scrape *wg_rig_scrape_at(struct wg_rig *rig, uint64_t ms)
{
    wg_rig_run_until(rig, ms);
    return wg_rig_scrape(rig);
}

json_t *wg_rig_json(struct wg_rig *rig, enum wg_api_document document)
{
    struct wg_buffer text = { 0 };
    int r = wg_api_write(wg_rig_poll(rig), document, NULL, &text);
    json_t *json = r < 0 ? NULL : json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, NULL);

    wg_buffer_free(&text);
    assert_non_null(json);
    return json;
}

size_t wg_rig_logged(const struct wg_rig *rig, const char *text)
{
    struct wg_span rest = { rig->log, rig->log_size };
    size_t count = 0;

    for (struct wg_span line; wg_span_next_line(&rest, &line);)
        count += memmem(line.data, line.size, text, strlen(text)) != NULL;
    return count;
}

void wg_rig_expect(const struct wg_rig *rig, const char *file, int line, double low, double high,
                   const char *selector, ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, selector);
    (void)vsnprintf(text, sizeof(text), selector, arguments);
    va_end(arguments);

    double value = wg_scrape_value(&rig->scrape, "%s", text);
    if (isnan(low) ? isnan(value) : value >= low && value <= high)
        return;
    print_error("%s at %" PRIu64 " ms: %s is %.12g, not between %.12g and %.12g\n%s", rig->name,
                wg_rig_now_ms(rig), text, value, low, high, rig->log);
    _fail(file, line);
}
