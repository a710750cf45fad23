/* The sampler's real threads against the station, on the simulator. Meant for ThreadSanitizer. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/sampler/sampler.h"
#include "daemon/server/model/entities.h"
#include "daemon/server/station.h"
#include "tests/support/fixture.h"
#include "wavegauge/sim.h"

#define VIEWS 100
#define PATIENCE_POLLS 20000

static void *sample(void *sampler)
{
    wg_sampler_run(sampler);
    return NULL;
}

static bool has_seen_enough(const struct wg_model *model)
{
    const struct wg_list *gpus = &model->served[WG_ENTITY_GPU];

    for (size_t i = 0; i < gpus->count; i++)
        if (((const struct wg_gpu *)gpus->items[i])->feeds[WG_COLLECTOR_HQD].runs < VIEWS)
            return false;
    return model->ready && model->feeds[WG_COLLECTOR_PROCESS].runs >= VIEWS;
}

static void test_every_thread_reports_while_views_change_hands(void **state)
{
    /* Static, because the threads are never joined. */
    static struct wg_config config;
    static struct wg_io *io;
    static struct wg_rings *rings;
    static struct wg_sampler *sampler;
    static struct wg_station *station;
    pthread_t host;

    (void)state;
    config = wg_config_default();
    config.budget = 100;
    for (size_t i = 0; i < WG_PERIOD_COUNT; i++)
        config.period_ns[i] = (i == WG_PERIOD_SLOW ? 500 : 20) * WG_MILLISECOND;

    assert_int_equal(wg_sim_open("churn", &io), 0);
    assert_int_equal(wg_rings_new(&rings), 0);
    assert_int_equal(wg_station_new(io, &config, rings, &station), 0);
    assert_int_equal(wg_sampler_new(io, &config, rings, &sampler), 0);
    assert_int_equal(pthread_create(&host, NULL, sample, sampler), 0);
    pthread_detach(host);

    const struct wg_model *model = wg_station_poll(station);
    for (int polls = 0; polls < PATIENCE_POLLS && !has_seen_enough(model); polls++) {
        usleep(3000);
        model = wg_station_poll(station);
    }

    assert_true(has_seen_enough(model));
    assert_true(wg_model_summarize(model).healthy);
    assert_true(wg_model_summarize(model).gpus > 0);
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++)
        assert_true(model->collectors[i].dropped_runs == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_thread_reports_while_views_change_hands),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    /* Exit handlers must not run under the sampler's threads. */
    (void)fflush(NULL);
    _exit(failures);
}
