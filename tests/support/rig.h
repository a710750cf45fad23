/* The real sampler, rings and model on a simulated node, in one thread and in virtual time:
 *
 *     sampler -> faults -> harm detector -> simulator
 *
 * Any harm fails the test at once. Times are milliseconds from the scenario's start. */
#pragma once

#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "daemon/export/api.h"
#include "tests/support/faults.h"
#include "tests/support/fixture.h"
#include "tests/support/harm.h"
#include "tests/support/lockstep.h"
#include "tests/support/scrape.h"

/* The addresses of a scenario's GPUs, unless it chooses others. */
#define WG_GPU0 "0000:05:00.0"
#define WG_GPU1 "0000:15:00.0"

struct wg_rig {
    struct wg_sim *sim;
    struct wg_harm *harm;
    struct wg_faults *faults;
    struct wg_config config;
    char name[128];     /* for messages */
    bool races_happen;  /* reads take time, so a reset can overtake its probe: that is no failure */
    bool server_stalls; /* nothing is taken from the rings but for a scrape */

    struct wg_scrape scrape; /* the latest */
    char *log;               /* all that has been logged */
    size_t log_size;

    /* When the sampler has stepped, in order: the only moments at which anything was read. */
    uint64_t *steps_ns;
    size_t step_count, step_capacity;

    struct wg_rings *rings;
    struct wg_sampler *sampler;
    struct wg_lockstep *lockstep; /* NULL without threads */
    struct wg_receiver *receiver;
    FILE *log_stream;
    uint64_t due_ns;
    uint64_t polled_ns;
};

/* `config` may be NULL. Nothing is read before the first run. */
struct wg_rig *wg_rig_new(const struct wg_sim_scenario *scenario, const struct wg_config *config);
struct wg_rig *wg_rig_named(const char *scenario, const struct wg_config *config);

/* Makes the sampler run on its own threads, as in the daemon. Call it before the first run. */
void wg_rig_start_threads(struct wg_rig *rig);

/* Does the same with another function to run the sampler, which is given the rig. */
void wg_rig_start_threads_with(struct wg_rig *rig, void *(*run)(void *rig));

/* Fails the test if the sampler has left a handle open. */
void wg_rig_free(struct wg_rig *rig);

uint64_t wg_rig_now_ms(const struct wg_rig *rig);
void wg_rig_run_until(struct wg_rig *rig, uint64_t ms);

/* Each serves this moment. The caller releases the JSON. */
const struct wg_output *wg_rig_poll(struct wg_rig *rig);
const struct wg_scrape *wg_rig_scrape(struct wg_rig *rig);
json_t *wg_rig_json(struct wg_rig *rig, enum wg_api_document document);

/* Runs, and then scrapes. */
const struct wg_scrape *wg_rig_scrape_at(struct wg_rig *rig, uint64_t ms);

/* Returns how many lines of the log hold this text. */
size_t wg_rig_logged(const struct wg_rig *rig, const char *text);

/* Fails the test unless the latest scrape has one such series, with a value in this range. NAN for
 * both ends demands that there is none. */
#define wg_assert_between(rig, low, high, ...)                                                     \
    wg_rig_expect(rig, __FILE__, __LINE__, low, high, __VA_ARGS__)
#define wg_assert_value(rig, value, ...) wg_assert_between(rig, value, value, __VA_ARGS__)
#define wg_assert_absent(rig, ...) wg_assert_between(rig, NAN, NAN, __VA_ARGS__)

void wg_rig_expect(const struct wg_rig *rig, const char *file, int line, double low, double high,
                   const char *selector, ...) WG_PRINTF(6, 7);
