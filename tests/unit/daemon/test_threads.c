/* The sampler's real threads against the receiver, on the simulator. Meant for ThreadSanitizer too.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/model/entities.h"
#include "daemon/sampler/sampler.h"
#include "daemon/service/receiver.h"
#include "sim/simulator.h"
#include "tests/support/fixture.h"

#define PATIENCE_POLLS 20000

/* Never freed, because the threads are never joined. */
struct node {
    struct wg_io_wrapper wrapper;
    struct wg_sim *sim;
    struct wg_config config;
    struct wg_receiver *receiver;
    const struct wg_model *model;

    atomic_bool is_occupancy[WG_SIM_MAX_HANDLES];
    atomic_bool first_gpu_hangs, has_hung;
};

static int open_file(struct wg_io *io, const char *path)
{
    struct node *node = (struct node *)io;
    int handle = node->wrapper.inner->ops->open(node->wrapper.inner, path);

    if (handle >= 0)
        node->is_occupancy[handle] = strstr(path, "cu_occupancy") != NULL;
    return handle;
}

static ssize_t read_file(struct wg_io *io, int handle, void *ret, size_t size, uint64_t offset)
{
    struct node *node = (struct node *)io;

    while (node->first_gpu_hangs && node->is_occupancy[handle] &&
           wg_sim_gpu_of_handle(node->sim, handle) == 0) {
        node->has_hung = true;
        usleep(1000);
    }
    return node->wrapper.inner->ops->pread(node->wrapper.inner, handle, ret, size, offset);
}

static void *sample(void *sampler)
{
    wg_sampler_run(sampler);
    return NULL;
}

static void start(struct node *node, const char *scenario, uint64_t queues_period_ms)
{
    struct wg_sampler *sampler;
    struct wg_rings *rings;
    pthread_t host;

    node->config = wg_config_default();
    node->config.budget = 100;
    node->config.period_ns[WG_PERIOD_WAVES] = 20 * WG_MILLISECOND;
    node->config.period_ns[WG_PERIOD_QUEUES] = queues_period_ms * WG_MILLISECOND;

    assert_int_equal(wg_sim_new(wg_sim_scenario_find(scenario), WG_SIM_REAL_TIME, &node->sim), 0);
    wg_io_wrapper_init(&node->wrapper, wg_sim_io(node->sim));
    node->wrapper.ops.open = open_file;
    node->wrapper.ops.pread = read_file;

    assert_int_equal(wg_rings_new(&rings), 0);
    assert_int_equal(wg_receiver_new(&node->wrapper.io, &node->config, rings, &node->receiver), 0);
    assert_int_equal(wg_sampler_new(&node->wrapper.io, &node->config, rings, &sampler), 0);
    assert_int_equal(pthread_create(&host, NULL, sample, sampler), 0);
    pthread_detach(host);
    node->model = wg_receiver_poll(node->receiver);
}

#define AWAIT(node, condition)                                                                     \
    for (int polls = 0; !(condition); polls++) {                                                   \
        assert_true(polls < PATIENCE_POLLS);                                                       \
        usleep(3000);                                                                              \
        wg_receiver_poll((node).receiver);                                                         \
    }

static uint64_t runs(const struct node *node, size_t gpu, enum wg_collector collector)
{
    return node->model->gpus[gpu]->collector_states[collector].runs;
}

static void test_every_thread_reports_while_views_change_hands(void **state)
{
    static struct node node;

    (void)state;
    start(&node, "churn", 20);
    AWAIT(node,
          node.model->ready && node.model->collector_states[WG_COLLECTOR_PROCESS].runs >= 100);
    AWAIT(node,
          runs(&node, 0, WG_COLLECTOR_HQD) >= 100 && runs(&node, 0, WG_COLLECTOR_WAVES) >= 100);

    assert_true(wg_model_summarize(node.model).healthy);
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++)
        assert_true(node.model->collectors[i].dropped_runs == 0);
}

/* The others' own threads wake once a second, so within our patience this many samples show that
 * they have taken over. */
static void test_a_gpu_that_holds_up_the_courier_does_not_stop_the_others_waves(void **state)
{
    static struct node node;

    (void)state;
    start(&node, "oversubscription", 1000);
    AWAIT(node, node.model->ready && runs(&node, 0, WG_COLLECTOR_WAVES) >= 10);

    node.first_gpu_hangs = true;
    AWAIT(node, node.has_hung);
    uint64_t before = runs(&node, 1, WG_COLLECTOR_WAVES);
    AWAIT(node, runs(&node, 1, WG_COLLECTOR_WAVES) >= before + 100);

    node.first_gpu_hangs = false;
    before = runs(&node, 0, WG_COLLECTOR_WAVES);
    AWAIT(node, runs(&node, 0, WG_COLLECTOR_WAVES) >= before + 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_gpu_that_holds_up_the_courier_does_not_stop_the_others_waves),
        cmocka_unit_test(test_every_thread_reports_while_views_change_hands),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    /* Exit handlers must not run under the sampler's threads. */
    (void)fflush(NULL);
    _exit(failures);
}
