/* The sampler's real threads against the receiver, on the simulator. Meant for ThreadSanitizer too.
 */
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/model/entities.h"
#include "daemon/receiver/receiver.h"
#include "daemon/sampler/sampler.h"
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

    _Atomic(const char *) blocked; /* a pattern of paths that do not open, or NULL */
    atomic_uint waiting;
};

static bool is_blocked(struct node *node, const char *path)
{
    const char *pattern = node->blocked;

    return pattern && fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}

static int open_file(struct wg_io *io, const char *path)
{
    struct node *node = (struct node *)io;

    if (is_blocked(node, path)) {
        node->waiting++;
        while (is_blocked(node, path))
            usleep(5000);
        node->waiting--;
    }
    return node->wrapper.inner->ops->open(node->wrapper.inner, path);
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

    assert_int_equal(wg_rings_new(&rings), 0);
    assert_int_equal(wg_receiver_new(&node->wrapper.io, &node->config, rings, &node->receiver), 0);
    assert_int_equal(wg_sampler_new(&node->wrapper.io, &node->config, rings, &sampler), 0);
    assert_int_equal(pthread_create(&host, NULL, sample, sampler), 0);
    pthread_detach(host);
    node->model = wg_receiver_poll(node->receiver)->model;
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

    /* These two keep to the limit on register accesses, whatever their periods. */
    AWAIT(node, runs(&node, 0, WG_COLLECTOR_HQD) >= 20 && runs(&node, 0, WG_COLLECTOR_WAVES) >= 20);

    assert_true(wg_model_summarize(node.model).healthy);
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++)
        assert_true(node.model->collectors[i].dropped_runs == 0);
}

static enum wg_cause cause_of(const struct node *node, enum wg_collector collector)
{
    return node->model->collector_states[collector].cause;
}

/* The abandoned threads run on beside their replacements, which is where a race would be. */
static void test_blocked_threads_are_replaced_and_end_when_their_reads_return(void **state)
{
    static struct node node = { .blocked = "@(proc/4100/cgroup|*/kfd/proc/4200/pasid)" };

    (void)state;
    start(&node, "oversubscription", 50);
    AWAIT(node, node.model->ready && cause_of(&node, WG_COLLECTOR_OWNERS) == WG_CAUSE_BLOCKED &&
                    cause_of(&node, WG_COLLECTOR_PROCESS) == WG_CAUSE_BLOCKED);
    assert_true(wg_model_summarize(node.model).healthy);

    node.blocked = NULL;
    AWAIT(node, node.waiting == 0 && cause_of(&node, WG_COLLECTOR_OWNERS) == WG_CAUSE_NONE &&
                    cause_of(&node, WG_COLLECTOR_PROCESS) == WG_CAUSE_NONE);
}

static void *ring(void *alarm)
{
    usleep(20000);
    wg_alarm_ring(alarm);
    return NULL;
}

/* Its clock stands still, a year ahead of any machine's uptime. */
static struct wg_io *clock_in_the_future(void)
{
    struct wg_sim *sim;

    assert_int_equal(wg_sim_new(wg_sim_scenario_find("spx-idle"), WG_SIM_VIRTUAL_TIME, &sim), 0);
    wg_sim_seek(sim, WG_SECOND * 365 * 86400);
    return wg_sim_io(sim);
}

static void test_a_sleep_ends_by_its_alarm_or_by_the_nodes_own_clock(void **state)
{
    static struct wg_alarm rung_later, silent;
    struct wg_threading *threading = &wg_system_threading;
    struct wg_io *io = clock_in_the_future();
    struct timespec before, after;
    pthread_t ringer;

    (void)state;
    clock_gettime(CLOCK_MONOTONIC, &before);
    assert_int_equal(pthread_create(&ringer, NULL, ring, &rung_later), 0);
    threading->sleep_until(threading, &rung_later, io, wg_io_now(io) + 60 * WG_SECOND);
    threading->sleep_until(threading, &silent, io, wg_io_now(io) + WG_MILLISECOND);
    threading->sleep_until(threading, &silent, io, wg_io_now(io) - 60 * WG_SECOND);
    clock_gettime(CLOCK_MONOTONIC, &after);
    pthread_join(ringer, NULL);
    assert_true(after.tv_sec < before.tv_sec + 50);
    wg_io_free(io);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_sleep_ends_by_its_alarm_or_by_the_nodes_own_clock),
        cmocka_unit_test(test_blocked_threads_are_replaced_and_end_when_their_reads_return),
        cmocka_unit_test(test_every_thread_reports_while_views_change_hands),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    /* Exit handlers must not run under the sampler's threads. */
    (void)fflush(NULL);
    _exit(failures);
}
