#include "tests/support/ledger.h"

#include <inttypes.h>
#include <string.h>

#include "sim/timeline.h"

/* Once a process has been readable for this many entries, its earlier usage has been served. */
#define LAG_ENTRIES 3

enum item {
    EVICTED,
    FAULTS,
    SDMA,
    PACKETS,
    ITEM_COUNT
};

static const struct {
    const char *name;
    double slack; /* for the millisecond at the end of each life */
} items[ITEM_COUNT] = {
    [EVICTED] = { "workload_evicted_seconds_total", 1e-6 },
    [FAULTS] = { "workload_page_faults_total", 1e-6 },
    [SDMA] = { "workload_sdma_seconds_total", 0.01 },
    [PACKETS] = { "workload_dispatched_packets_total", 500 },
};

struct usage {
    double used;
    double used_before[LAG_ENTRIES]; /* at the latest entries, the newest first */
    unsigned entries_readable;
    bool anchored;
    double anchor; /* `used`, up to where `least` has been settled */
    double least;
};

/* One process, through all its lives, on one partition. */
struct line {
    size_t process;
    unsigned gpu, partition;
    struct wg_sim_process_truth last;

    struct usage items[ITEM_COUNT];
};

struct wg_ledger {
    struct wg_rig *rig;
    const char *const *workload_ids;
    struct line *lines;
    size_t line_count;
    uint64_t followed_ms;
    uint64_t resets;
    bool owners_hidden;

    json_t *last_values; /* by series */
    json_t *bills;       /* by bill_key */
};

static bool has_line(const struct wg_ledger *ledger, size_t process, const struct wg_sim_work *work)
{
    for (const struct line *line = ledger->lines; line < ledger->lines + ledger->line_count; line++)
        if (line->process == process && line->gpu == work->gpu &&
            line->partition == work->partition)
            return true;
    return false;
}

struct wg_ledger *wg_ledger_new(struct wg_rig *rig, const char *const *workload_ids)
{
    size_t most = wg_sim_process_count(rig->sim) * WG_SIM_MAX_WORK;
    struct wg_ledger *ledger = malloc(sizeof(*ledger));
    struct line *lines = calloc(most, sizeof(*lines));

    if (!ledger || !lines)
        abort();
    *ledger = (struct wg_ledger){ rig, workload_ids, lines, .last_values = json_object(),
                                  .bills = json_object() };

    for (size_t i = 0; i < most; i++) {
        size_t process = i / WG_SIM_MAX_WORK;
        const struct wg_sim_work *work =
            &wg_sim_process_at(rig->sim, process)->work[i % WG_SIM_MAX_WORK];

        if (work->kind && !has_line(ledger, process, work))
            lines[ledger->line_count++] = (struct line){ process, work->gpu, work->partition };
    }
    return ledger;
}

void wg_ledger_free(struct wg_ledger *ledger)
{
    json_decref(ledger->last_values);
    json_decref(ledger->bills);
    free(ledger->lines);
    free(ledger);
}

/* Changes whenever the process or one of its queues begins or ends. */
static uint64_t shape_at(const struct wg_sim_process *plan, uint64_t ms)
{
    uint64_t shape = wg_sim_span_active(&plan->life, ms);
    uint64_t age = ms - wg_sim_span_last_start(&plan->life, ms);

    for (size_t i = 0; shape && i < WG_SIM_MAX_WORK && plan->work[i].kind; i++)
        shape = shape * 2 + wg_sim_span_active(&plan->work[i].life, age);
    return shape;
}

static double amount_of(const struct wg_sim_process_truth *truth, enum item item)
{
    const double amounts[ITEM_COUNT] = {
        [EVICTED] = (double)truth->evicted_ms / 1000,
        [FAULTS] = (double)truth->page_faults,
        [SDMA] = (double)truth->sdma_us / 1e6,
        [PACKETS] = (double)truth->consumed_packets,
    };

    return amounts[item];
}

static void look(const struct wg_ledger *ledger, struct line *line, uint64_t ms)
{
    struct wg_sim_process_truth truth = { 0 };

    wg_sim_seek(ledger->rig->sim, ms * WG_MILLISECOND);
    wg_sim_process_truth(ledger->rig->sim, line->process, line->gpu, line->partition, &truth);

    for (enum item item = 0; item < ITEM_COUNT; item++) {
        line->items[item].used += fmax(0, amount_of(&truth, item) - amount_of(&line->last, item));
        if (truth.queues[1] == 0 && (item == SDMA || truth.queues[0] == 0))
            line->items[item].entries_readable = 0;
        if (truth.pid == 0)
            line->items[item].anchored = false;
    }
    line->last = truth;
}

/* Between two changes of shape the true counts only rise, so it is enough to look at each. */
static void follow_truth(const struct wg_ledger *ledger, struct line *line, uint64_t until_ms)
{
    const struct wg_sim_process *plan = wg_sim_process_at(ledger->rig->sim, line->process);
    const uint64_t shortest_span_ms = 50;

    for (uint64_t ms = ledger->followed_ms; ms < until_ms;) {
        uint64_t shape = shape_at(plan, ms), next_ms = WG_MIN(ms + shortest_span_ms, until_ms);

        if (shape_at(plan, next_ms) == shape) {
            ms = next_ms;
            continue;
        }
        while (shape_at(plan, ms + 1) == shape)
            ms++;
        look(ledger, line, ms);
        look(ledger, line, ++ms);
    }
    look(ledger, line, until_ms);
}

/* A NULL workload stands for all on the partition. The key lasts until the next call. */
static const char *bill_key(const char *name, const char *gpu, unsigned partition,
                            const char *workload)
{
    static char key[256];

    (void)snprintf(key, sizeof(key), "%s gpu=%s gpu_partition=%u workload_id=%s", name, gpu,
                   partition, workload ? workload : "*");
    return key;
}

/* The ledger's own tallies start at 0. */
static double number_at(const json_t *object, const char *key)
{
    return json_object_get(object, key) ? wg_number_or_nan(json_object_get(object, key)) : 0;
}

static void add_to_bill(struct wg_ledger *ledger, const char *key, double amount)
{
    json_object_set_new(ledger->bills, key, json_real(number_at(ledger->bills, key) + amount));
}

static bool has_limit(const struct wg_ledger *ledger)
{
    return ledger->rig->config.workload_limit < wg_config_default().workload_limit;
}

/* This is stricter than Prometheus, because it counts the first value of a series too. */
static void bill(struct wg_ledger *ledger, const struct wg_series *series)
{
    const char *key = wg_series_describe(series), *gpu = wg_series_label(series, "gpu");
    unsigned partition = strtoul(wg_series_label(series, "gpu_partition"), NULL, 10);
    double last = number_at(ledger->last_values, key);
    double increase = series->value < last ? series->value : series->value - last;

    json_object_set_new(ledger->last_values, key, json_real(series->value));
    add_to_bill(ledger, bill_key(series->name, gpu, partition, NULL), increase);
    add_to_bill(ledger,
                bill_key(series->name, gpu, partition, wg_series_label(series, "workload_id")),
                increase);
}

static const char *address_of(const struct wg_ledger *ledger, const struct line *line)
{
    return wg_sim_gpu_truth(ledger->rig->sim, line->gpu).pci;
}

/* Eviction time is also the partition's, which is there even if the workload has no series. */
static bool is_served(const struct wg_ledger *ledger, const struct line *line, enum item item)
{
    const struct wg_scrape *scrape = &ledger->rig->scrape;
    const char *gpu = address_of(ledger, line);

    if (item == EVICTED)
        return wg_scrape_find(scrape, "evicted_seconds_total gpu=%s gpu_partition=%u", gpu,
                              line->partition);
    return wg_scrape_find(
        scrape, "%s",
        bill_key(items[item].name, gpu, line->partition, ledger->workload_ids[line->process]));
}

static void settle_least(const struct wg_ledger *ledger, struct line *line, enum item item,
                         bool calm)
{
    struct usage *own = &line->items[item];
    double served_by_now = own->used_before[LAG_ENTRIES - 1];

    own->entries_readable = calm ? own->entries_readable + 1 : 0;
    memmove(own->used_before + 1, own->used_before, sizeof(double) * (LAG_ENTRIES - 1));
    own->used_before[0] = own->used;

    /* A queue is followed only while it is in a slot, so no number of packets is certain. */
    if (item == PACKETS || own->entries_readable <= LAG_ENTRIES || !is_served(ledger, line, item))
        return;

    if (!own->anchored) {
        own->anchored = true;
        own->anchor = own->used;
    } else if (served_by_now > own->anchor) {
        own->least += served_by_now - own->anchor;
        own->anchor = served_by_now;
    }
}

/* Returns whether the bill had a lower bound to check. */
static bool check_bill(const struct wg_ledger *ledger, const struct line *of, const char *name,
                       enum item item, const char *workload, bool with_least)
{
    const char *key = bill_key(name, address_of(ledger, of), of->partition, workload);
    double billed = number_at(ledger->bills, key), least = 0, most = 0;

    for (const struct line *line = ledger->lines; line < ledger->lines + ledger->line_count;
         line++) {
        if (line->gpu != of->gpu || line->partition != of->partition ||
            (workload && strcmp(ledger->workload_ids[line->process], workload) != 0))
            continue;
        least += with_least ? line->items[item].least : 0;
        most += line->items[item].used;
    }

    if (!(billed <= most + items[item].slack && billed >= least - items[item].slack))
        fail_msg("%s at %" PRIu64 " ms: %s has increased by %.12g, not by %.12g to %.12g\n%s",
                 ledger->rig->name, wg_rig_now_ms(ledger->rig), key, billed, least, most,
                 ledger->rig->log);
    return least > 0;
}

static size_t check_bills(const struct wg_ledger *ledger, bool with_least)
{
    bool by_name = with_least && !has_limit(ledger) && !ledger->owners_hidden;
    size_t held = 0;

    for (const struct line *line = ledger->lines; line < ledger->lines + ledger->line_count;
         line++) {
        held += check_bill(ledger, line, "evicted_seconds_total", EVICTED, NULL, with_least);
        for (enum item item = 0; item < ITEM_COUNT; item++) {
            check_bill(ledger, line, items[item].name, item, NULL, false);
            held += check_bill(ledger, line, items[item].name, item,
                               ledger->workload_ids[line->process], by_name);
        }
    }
    return held;
}

static bool is_billed(const struct wg_series *series)
{
    for (enum item item = 0; item < ITEM_COUNT; item++)
        if (strcmp(series->name, items[item].name) == 0)
            return true;
    return strcmp(series->name, "evicted_seconds_total") == 0;
}

void wg_ledger_enter(struct wg_ledger *ledger, bool calm)
{
    struct wg_rig *rig = ledger->rig;
    uint64_t now_ns = wg_sim_elapsed_ns(rig->sim), resets = 0;

    for (unsigned i = 0; i < wg_sim_gpu_count(rig->sim); i++) {
        struct wg_sim_gpu_truth gpu = wg_sim_gpu_truth(rig->sim, i);

        resets += 2 * gpu.resets - gpu.resetting;
        calm &= !gpu.resetting;
    }
    calm &= resets == ledger->resets;
    ledger->resets = resets;

    for (size_t i = 0; i < ledger->line_count; i++)
        follow_truth(ledger, &ledger->lines[i], now_ns / WG_MILLISECOND);
    ledger->followed_ms = now_ns / WG_MILLISECOND;
    wg_sim_seek(rig->sim, now_ns);

    for (size_t i = 0; i < rig->scrape.count; i++)
        if (is_billed(&rig->scrape.series[i]))
            bill(ledger, &rig->scrape.series[i]);
    for (size_t i = 0; i < ledger->line_count * ITEM_COUNT; i++)
        settle_least(ledger, &ledger->lines[i / ITEM_COUNT], i % ITEM_COUNT, calm);
    check_bills(ledger, false);
}

void wg_ledger_note_restart(struct wg_ledger *ledger)
{
    for (size_t i = 0; i < ledger->line_count * ITEM_COUNT; i++) {
        struct usage *usage = &ledger->lines[i / ITEM_COUNT].items[i % ITEM_COUNT];

        usage->anchored = false;
        usage->entries_readable = 0;
    }
}

void wg_ledger_note_owners_hidden(struct wg_ledger *ledger)
{
    ledger->owners_hidden = true;
}

size_t wg_ledger_close(const struct wg_ledger *ledger)
{
    return check_bills(ledger, true);
}
