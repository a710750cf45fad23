#include "tests/support/truth.h"

#include <inttypes.h>
#include <string.h>

#include "tests/support/offers.h"
#include "wavegauge/text.h"

#define MOST_FACTS 32

/* How old a value may be: its period, and for a join the scan that confirms it. */
#define SECOND_MS 1100
#define WAVES_MS 2000
#define TWO_SECONDS_MS 2100
#define FIVE_SECONDS_MS 5100
#define SLOW_MS 31100

/* After a change, owners may have to wait for the next mqds, and then for a scan. */
#define SETTLING_MS 8000
#define FIRST_SETTLED_MS 2000

enum presence {
    ABSENT,
    OPTIONAL,
    PRESENT
};

struct fact {
    const char *selector;
    double value; /* NAN while there is no such thing */
    unsigned age_ms;
    enum presence presence;
};

struct facts {
    struct fact items[MOST_FACTS];
    size_t count;
};

struct subject {
    struct wg_rig *rig;
    uint64_t now_ns;
    char labels[96];
    unsigned gpu, partition;
    uint32_t pid;
    struct wg_sim_gpu_truth device;
    struct wg_offers offers;
    bool settled;
    bool idle;  /* the partition has no compute queue */
    bool exact; /* what is served claims to be the driver's verdict */
};

static void add(struct facts *facts, const char *selector, double value, unsigned age_ms,
                enum presence presence)
{
    facts->items[facts->count++] = (struct fact){ selector, value, age_ms, presence };
}

static double known_if(bool known, double value)
{
    return known ? value : NAN;
}

static enum presence offered(const struct subject *subject, bool is_offered)
{
    return !subject->settled ? OPTIONAL : is_offered ? PRESENT : ABSENT;
}

/* Some values need no source while there is nothing to count. */
static enum presence offered_or_zero(const struct subject *subject, bool is_offered)
{
    return subject->settled && is_offered ? PRESENT : OPTIONAL;
}

/* A collector with costly samples reports by how much it has slowed down. */
static unsigned slowed_ms(const struct subject *subject, const char *collector)
{
    double period =
        wg_scrape_value(&subject->rig->scrape, "collector_period_seconds collector=%s", collector);

    return period > 1 ? (unsigned)(1000 * (period - 1)) : 0;
}

static unsigned slot_age_ms(const struct subject *subject, unsigned usual_ms)
{
    bool may_be_dumped = subject->offers.slots_from_dump || !subject->offers.iq_settings;

    return may_be_dumped ? SLOW_MS + usual_ms : usual_ms + slowed_ms(subject, "hqd");
}

/* With jitter, two samples can be two periods apart. */
static unsigned waves_age_ms(const struct subject *subject)
{
    return (subject->offers.exact_waves ? TWO_SECONDS_MS : WAVES_MS) +
           2 * slowed_ms(subject, "waves");
}

static void describe_gpu(const struct subject *subject, struct facts *facts)
{
    const struct wg_sim *sim = subject->rig->sim;
    struct wg_sim_gpu_truth gpu = wg_sim_gpu_truth(sim, subject->gpu);
    bool amd = gpu.gfx_target != 0;
    bool can_suspend = wg_sim_scenario_of(sim)->gpus[subject->gpu].can_suspend;
    unsigned age_ms = amd ? TWO_SECONDS_MS : FIVE_SECONDS_MS;
    enum presence bound = offered(subject, gpu.bound);
    enum presence sensors =
        offered(subject, gpu.bound && !gpu.resetting && !wg_shares_its_gpu(sim, subject->gpu));
    bool has_ptl = gpu.bound && gpu.ptl != WG_SIM_PTL_ABSENT;
    unsigned ptl_ms = gpu.virtual_function ? SLOW_MS : TWO_SECONDS_MS;
    enum presence iq = gpu.in_use ? offered(subject, subject->offers.iq_settings) : OPTIONAL;

    add(facts, "gpu_up", gpu.bound && !gpu.resetting, can_suspend ? SLOW_MS : age_ms,
        gpu.bound ? bound : OPTIONAL);
    add(facts, "gpu_memory_used_bytes pool=vram",
        known_if(wg_sim_scenario_of(sim)->gpus[subject->gpu].chip != WG_SIM_MI300A,
                 (double)gpu.vram_used_bytes),
        age_ms, bound);
    add(facts, "gpu_power_watts", known_if(gpu.sensors.watts > 0, gpu.sensors.watts),
        can_suspend ? SLOW_MS : age_ms, can_suspend ? OPTIONAL : sensors);
    if (!amd)
        return;

    add(facts, "gpu_holders", known_if(gpu.partitions, gpu.holders), SECOND_MS, bound);
    add(facts, "ptl_state state=enabled", known_if(has_ptl, gpu.ptl == WG_SIM_PTL_ENABLED), ptl_ms,
        bound);
    add(facts, "ptl_state state=disabled", known_if(has_ptl, gpu.ptl == WG_SIM_PTL_DISABLED),
        ptl_ms, bound);
    add(facts, "ptl_format_info first=VECTOR second=F8", known_if(has_ptl, 1), ptl_ms, bound);

    static const char *const waits[] = {
        "iq_wait_setting wait=ib_offload",  "iq_wait_setting wait=atomic_offload",
        "iq_wait_setting wait=wrm_offload", "iq_wait_setting wait=gws",
        "iq_wait_setting wait=que_sleep",   "iq_wait_setting wait=sch_wave",
        "iq_wait_setting wait=sem_rearm",   "iq_wait_setting wait=deq_retry",
    };
    for (unsigned i = 0; i < WG_ARRAY_LEN(waits); i++)
        add(facts, waits[i], gpu.iq_wait_time[i / 4] >> i % 4 * 8 & 0xff, SLOW_MS,
            strstr(waits[i], "sem_rearm") && gpu.gfx_target >= 120000 ? ABSENT : iq);
}

static void describe_verdict(const struct subject *subject, bool exists,
                             const struct wg_sim_partition_truth *truth, struct facts *facts)
{
    bool mes = exists && strcmp(truth->scheduler, "mes") == 0;
    struct wg_sim_oversubscription over = truth->oversubscribed;

    /* The driver withdraws its runlist for a reset, and has no verdict without one. */
    if (!truth->has_runlist || wg_sim_gpu_truth(subject->rig->sim, subject->gpu).resetting)
        over = (struct wg_sim_oversubscription){ 0 };
    if (!subject->exact) {
        over.queues = truth->queues[0] > truth->queue_slots[0];
        over.processes = truth->processes > truth->process_limit;
    }

    unsigned age_ms = subject->exact ? FIVE_SECONDS_MS + SECOND_MS : SECOND_MS;
    bool alone = !over.queues && !over.processes && !over.gws;

    /* Under MES a count above its limit leaves it to the work, which test_mes.c varies. */
    if (mes && (over.queues || over.processes))
        return;
    add(facts, "oversubscribed cause=queues", known_if(exists, over.queues), age_ms,
        subject->exact || !over.queues ? PRESENT : offered(subject, true));
    add(facts, "oversubscribed cause=processes", known_if(exists, over.processes), age_ms, PRESENT);
    add(facts, "oversubscribed cause=gws", over.gws, age_ms, subject->exact ? PRESENT : ABSENT);
    add(facts, "oversubscribed cause=xnack", over.xnack, age_ms,
        !subject->exact ? ABSENT
        : alone         ? offered(subject, true)
                        : OPTIONAL);
    add(facts, "oversubscribed cause=unknown", NAN, 0, ABSENT);
    if (subject->settled && !subject->idle)
        add(facts, "oversubscribed_exact", subject->offers.verdict, 0, PRESENT);
}

/* Where gfx12.1 has its copy engines is not known. */
static bool offers_sdma_slots(const struct subject *subject)
{
    return subject->offers.slots && subject->device.gfx_target < 120500;
}

static void describe_sdma(const struct subject *subject,
                          const struct wg_sim_partition_truth *partition, struct facts *facts)
{
    struct wg_sim_sdma_truth truth =
        wg_sim_sdma_truth(subject->rig->sim, subject->gpu, subject->partition, 0);
    enum presence presence =
        truth.slots_occupied == 0 ? OPTIONAL : offered(subject, offers_sdma_slots(subject));
    unsigned age_ms = slot_age_ms(subject, TWO_SECONDS_MS);

    if (partition->queues[1] + partition->queues[2] == 0)
        presence = offered_or_zero(subject, subject->offers.slots && !subject->idle);
    add(facts, "sdma_slots_occupied", truth.slots_occupied, age_ms, presence);
    add(facts, "sdma_backlog_bytes", (double)truth.backlog_bytes, age_ms, presence);
}

static void describe_partition(const struct subject *subject, struct facts *facts)
{
    static const char *const queues[][2] = {
        { "queues type=compute", "queue_slots type=compute" },
        { "queues type=sdma", "queue_slots type=sdma" },
        { "queues type=sdma_xgmi", "queue_slots type=sdma_xgmi" },
    };
    const struct wg_offers *offers = &subject->offers;
    struct wg_sim_partition_truth truth = { 0 };
    bool exists =
        wg_sim_partition_truth(subject->rig->sim, subject->gpu, subject->partition, &truth);

    add(facts, "compute_units", known_if(exists, truth.compute_units), SECOND_MS, PRESENT);
    add(facts, "wave_capacity", known_if(exists, truth.compute_units * truth.waves_per_unit),
        SECOND_MS, PRESENT);
    add(facts, "vmid_slots", known_if(exists, truth.process_limit), SECOND_MS, PRESENT);
    add(facts, "processes", known_if(exists, truth.processes), SECOND_MS, PRESENT);
    for (size_t i = 0; i < WG_SIM_QUEUE_KINDS; i++) {
        add(facts, queues[i][0], known_if(truth.queue_slots[i] + truth.queues[i], truth.queues[i]),
            SECOND_MS, PRESENT);
        add(facts, queues[i][1], known_if(truth.queue_slots[i], truth.queue_slots[i]), SECOND_MS,
            PRESENT);
    }
    describe_verdict(subject, exists, &truth, facts);

    enum presence slots = subject->idle ? OPTIONAL : offered(subject, offers->slots);
    unsigned age_ms = slot_age_ms(subject, TWO_SECONDS_MS);
    double fullest = 0;
    for (size_t i = 0; i < truth.slots_occupied; i++)
        fullest = fmax(fullest, (double)truth.slots[i].backlog_packets * WG_SIM_PACKET_BYTES /
                                    truth.slots[i].ring_bytes);
    add(facts, "hqd_slots_occupied", truth.slots_occupied, age_ms, slots);
    add(facts, "hqd_slots_waiting", truth.slots_waiting, age_ms, slots);
    add(facts, "hqd_backlog_bytes", (double)truth.backlog_bytes, age_ms, slots);
    add(facts, "hqd_backlog_max_ratio", fullest, age_ms, slots);
    describe_sdma(subject, &truth, facts);

    /* While processes come and go, the total is of those that were known: see wg_assert_sums. */
    if (!subject->settled || !exists)
        return;
    enum presence waves = subject->idle
                              ? offered_or_zero(subject, offers->waves && !offers->exact_waves)
                              : offered(subject, offers->waves);
    add(facts, "waves_in_flight", offers->exact_waves ? truth.waves : truth.rounded_waves,
        waves_age_ms(subject), waves);
    if (!subject->idle)
        add(facts, "wave_resolution", offers->exact_waves ? 1 : truth.waves_per_unit, 0, waves);
}

static bool find_process(const struct subject *subject, struct wg_sim_process_truth *ret)
{
    const struct wg_sim *sim = subject->rig->sim;

    for (size_t i = 0; i < wg_sim_process_count(sim); i++)
        if (wg_sim_process_at(sim, i)->pid == subject->pid &&
            wg_sim_process_truth(sim, i, subject->gpu, subject->partition, ret))
            return true;
    return false;
}

static void describe_process(const struct subject *subject, struct facts *facts)
{
    const struct wg_offers *offers = &subject->offers;
    struct wg_sim_process_truth truth = { 0 };
    bool exists = find_process(subject, &truth);
    bool alive = truth.pid != 0;
    bool has_queue = truth.queues[0] + truth.queues[1] + truth.queues[2] > 0;
    bool resetting = wg_sim_gpu_truth(subject->rig->sim, subject->gpu).resetting;
    bool by_owner = offers->exact_waves;

    /* The gauges of a process that has just gone may be 0 or absent. Its counters may not be 0. */
    add(facts, "process_info", known_if(exists, 1), FIVE_SECONDS_MS, PRESENT);
    add(facts, "process_queues type=compute", truth.queues[0], SECOND_MS, PRESENT);
    add(facts, "process_queues type=sdma", truth.queues[1], SECOND_MS, PRESENT);
    add(facts, "process_vram_bytes", (double)truth.vram_bytes, FIVE_SECONDS_MS, PRESENT);
    add(facts, "process_evicted_seconds_total", known_if(alive, (double)truth.evicted_ms / 1000),
        FIVE_SECONDS_MS, offered(subject, true));
    add(facts, "process_page_faults_total", known_if(alive, (double)truth.page_faults),
        subject->settled ? SECOND_MS : FIVE_SECONDS_MS + SECOND_MS,
        offered(subject, subject->device.gfx_target >= 90000));

    /* The daemon may withhold a 0. It reads the file less often without an SDMA queue, and where
     * the driver takes long to find the queues: on XGMI engines, or on those of later partitions.
     */
    bool is_quick = truth.queues[1] > 0 && truth.queues[2] == 0 && subject->device.partitions == 1;
    unsigned sdma_ms = (is_quick ? SECOND_MS : FIVE_SECONDS_MS) + slowed_ms(subject, "sdma");
    add(facts, "process_sdma_seconds_total", known_if(alive, (double)truth.sdma_us / 1e6),
        subject->settled ? sdma_ms : SLOW_MS,
        offered_or_zero(subject,
                        offers->sdma && (truth.sdma_us > 0 || !subject->device.partitionable)));
    add(facts, "process_evicted", has_queue && (truth.evicted || resetting),
        FIVE_SECONDS_MS + SECOND_MS, offered_or_zero(subject, offers->verdict && has_queue));
    add(facts, "process_waves_in_flight", by_owner ? truth.waves : truth.rounded_waves,
        waves_age_ms(subject),
        offered_or_zero(subject, offers->waves && (!by_owner || offers->owners)));
    add(facts, "process_backlog_packets",
        known_if(truth.mapped_queues == truth.queues[0] || truth.backlog_packets > 0,
                 (double)truth.backlog_packets),
        slot_age_ms(subject, TWO_SECONDS_MS), offered_or_zero(subject, offers->owners));

    struct wg_sim_sdma_truth sdma =
        wg_sim_sdma_truth(subject->rig->sim, subject->gpu, subject->partition, subject->pid);
    bool all_mapped = sdma.slots_occupied == truth.queues[1] + truth.queues[2];
    add(facts, "process_sdma_backlog_bytes", known_if(all_mapped, (double)sdma.backlog_bytes),
        slot_age_ms(subject, TWO_SECONDS_MS),
        offered_or_zero(subject,
                        sdma.slots_occupied > 0 && offers->owners && offers_sdma_slots(subject)));
}

static bool agree(double served, const struct fact *fact)
{
    if (isnan(served))
        return fact->presence != PRESENT || isnan(fact->value);
    return fact->presence != ABSENT && fabs(served - fact->value) <= 1e-6 + 1e-9 * fabs(served);
}

/* Takes the simulator back to the step before the one that `*cursor` counts, which starts at 0.
 * The first moment is the present. Returns how long ago that was, or UINT64_MAX. */
static uint64_t step_back(const struct subject *subject, size_t *cursor)
{
    const struct wg_rig *rig = subject->rig;
    size_t back = (*cursor)++;

    if (back > rig->step_count)
        return UINT64_MAX;

    uint64_t then_ns = back == 0 ? subject->now_ns : rig->steps_ns[rig->step_count - back];
    wg_sim_seek(rig->sim, then_ns);
    return (subject->now_ns - then_ns) / WG_MILLISECOND;
}

static size_t check(const struct subject *subject,
                    void (*describe)(const struct subject *, struct facts *))
{
    struct wg_rig *rig = subject->rig;
    struct facts now = { .count = 0 };
    double served[MOST_FACTS];
    size_t cursor = 0, found = 0;

    describe(subject, &now);
    for (size_t i = 0; i < now.count; i++) {
        served[i] = wg_scrape_value(&rig->scrape, "%s %s", now.items[i].selector, subject->labels);
        found += !isnan(served[i]);
    }

    for (uint64_t open = (UINT64_C(1) << now.count) - 1; open != 0;) {
        uint64_t ago_ms = step_back(subject, &cursor);
        struct facts then = { .count = 0 };

        describe(subject, &then);
        for (size_t i = 0; i < now.count; i++) {
            const struct fact *fact = &now.items[i];

            if (open >> i & 1 && ago_ms > fact->age_ms)
                fail_msg("%s at %" PRIu64 " ms: %s %s is %.12g, but should be %.12g%s\n%s",
                         rig->name, subject->now_ns / WG_MILLISECOND, fact->selector,
                         subject->labels, served[i], fact->presence == ABSENT ? NAN : fact->value,
                         subject->settled ? "" : " (after a change)", rig->log);
            if (i < then.count && agree(served[i], &then.items[i]))
                open &= ~(UINT64_C(1) << i);
        }
    }
    wg_sim_seek(rig->sim, subject->now_ns);
    return found;
}

static bool has_number(const json_t *object, const char *key, double value)
{
    return json_is_number(json_object_get(object, key)) &&
           wg_number_or_nan(json_object_get(object, key)) == value;
}

static bool has_text(const json_t *object, const char *key, const char *text)
{
    const char *value = json_string_value(json_object_get(object, key));

    return value && strcmp(value, text) == 0;
}

static bool is_slot(const json_t *queue, const struct wg_sim_slot_truth *slot, bool needs_owner)
{
    return has_number(queue, "pipe", slot->pipe) && has_number(queue, "queue", slot->queue) &&
           has_number(queue, "vmid", slot->vmid) && has_number(queue, "doorbell", slot->doorbell) &&
           has_number(queue, "ring_bytes", slot->ring_bytes) &&
           has_number(queue, "backlog_bytes", slot->backlog_packets * WG_SIM_PACKET_BYTES) &&
           has_text(queue, "format", slot->pm4 ? "pm4" : "aql") &&
           (has_number(queue, "pid", slot->pid) ||
            (!needs_owner && json_is_null(json_object_get(queue, "pid"))));
}

/* The partition's slots, owners included, must all have been so at one and the same moment. */
static size_t check_slots(const struct subject *subject, const json_t *queues)
{
    const json_t *served[WG_SIM_MAX_SLOTS];
    size_t count = 0, cursor = 0;

    for (size_t i = 0; i < json_array_size(queues); i++) {
        const json_t *queue = json_array_get(queues, i);

        if (has_text(queue, "gpu", subject->device.pci) &&
            has_number(queue, "gpu_partition", subject->partition)) {
            assert_true(count < WG_SIM_MAX_SLOTS);
            served[count++] = queue;
        }
    }

    for (bool same = count == 0 && !(subject->settled && subject->offers.slots); !same;) {
        struct wg_sim_partition_truth truth = { 0 };

        if (step_back(subject, &cursor) > slot_age_ms(subject, 2 * SECOND_MS + SECOND_MS))
            fail_msg("%s at %" PRIu64 " ms: the slots of %s were never as served: %s",
                     subject->rig->name, subject->now_ns / WG_MILLISECOND, subject->labels,
                     json_dumps(queues, 0));
        wg_sim_partition_truth(subject->rig->sim, subject->gpu, subject->partition, &truth);
        same = count == truth.slots_occupied;
        for (size_t i = 0; same && i < count; i++)
            same = is_slot(served[i], &truth.slots[i], subject->settled && subject->offers.owners);
    }
    wg_sim_seek(subject->rig->sim, subject->now_ns);
    return count;
}

static bool uses_kfd(const struct subject *subject)
{
    const struct wg_sim *sim = subject->rig->sim;

    for (size_t i = 0; i < wg_sim_process_count(sim); i++) {
        const struct wg_sim_process *process = wg_sim_process_at(sim, i);

        if (process->pid == subject->pid)
            return process->work[0].kind != WG_SIM_GRAPHICS &&
                   process->work[0].kind != WG_SIM_VIDEO;
    }
    fail_msg("%s: there never was a process %u", subject->rig->name, subject->pid);
    return false;
}

static size_t check_processes(const struct subject *partition)
{
    const struct wg_scrape *scrape = &partition->rig->scrape;
    struct subject subject = *partition;
    size_t found = 0;

    for (const struct wg_series *info = scrape->series; info < scrape->series + scrape->count;
         info++) {
        struct wg_sim_process_truth truth;

        if (strcmp(info->name, "process_info") != 0 ||
            strcmp(wg_series_label(info, "gpu"), subject.device.pci) != 0 ||
            strtoul(wg_series_label(info, "gpu_partition"), NULL, 10) != subject.partition)
            continue;

        subject.pid = strtoul(wg_series_label(info, "pid"), NULL, 10);
        wg_text_format(subject.labels, sizeof(subject.labels), "%s pid=%u", partition->labels,
                       subject.pid);
        if (!uses_kfd(&subject))
            continue;
        found += check(&subject, describe_process);
        if (subject.settled && subject.offers.pasid && find_process(&subject, &truth))
            wg_assert_value(subject.rig, 1, "process_info %s pasid=%u", subject.labels,
                            truth.pasid);
    }
    return found;
}

static uint64_t digest_node(const struct subject *subject)
{
    uint64_t digest = 0;

    for (unsigned i = 0; i < wg_sim_gpu_count(subject->rig->sim); i++) {
        struct wg_sim_gpu_truth gpu = wg_sim_gpu_truth(subject->rig->sim, i);

        digest = wg_mix(digest + (gpu.bound | gpu.resetting << 1 | gpu.in_use << 2 |
                                  (gpu.holders > 0) << 3 | gpu.partitions << 4 | gpu.resets << 8));
    }
    return digest;
}

static uint64_t digest_partition(const struct subject *subject)
{
    struct wg_sim_partition_truth truth = { 0 };

    wg_sim_partition_truth(subject->rig->sim, subject->gpu, subject->partition, &truth);
    return truth.queues_digest;
}

static bool has_stayed(const struct subject *subject, uint64_t (*digest)(const struct subject *),
                       uint64_t for_ms)
{
    uint64_t now_ms = subject->now_ns / WG_MILLISECOND, present = digest(subject);
    bool same = now_ms >= FIRST_SETTLED_MS;

    /* This checks each scan, and each recent step too, because a process can start and end between
     * two scans. */
    for (size_t cursor = 0; same;) {
        uint64_t ago_ms = step_back(subject, &cursor);

        if (ago_ms > for_ms)
            break;
        if (ago_ms <= WAVES_MS || wg_sim_elapsed_ns(subject->rig->sim) % WG_SECOND == 0)
            same = digest(subject) == present;
    }
    wg_sim_seek(subject->rig->sim, subject->now_ns);
    return same;
}

static size_t check_partition(struct subject subject, const json_t *queues)
{
    struct wg_sim_partition_truth truth = { 0 };

    wg_sim_partition_truth(subject.rig->sim, subject.gpu, subject.partition, &truth);
    wg_text_format(subject.labels, sizeof(subject.labels), "gpu=%s gpu_partition=%u",
                   subject.device.pci, subject.partition);
    subject.idle = truth.queues[0] == 0;
    subject.exact =
        wg_scrape_value(&subject.rig->scrape, "oversubscribed_exact %s", subject.labels) == 1;
    subject.settled = subject.settled && subject.partition < subject.device.partitions &&
                      has_stayed(&subject, digest_partition, slot_age_ms(&subject, SETTLING_MS));
    if (subject.settled)
        wg_assert_value(subject.rig, 1, "partition_info %s gpu_id=%u scheduler=%s", subject.labels,
                        truth.gpu_id, truth.scheduler);
    return check(&subject, describe_partition) + check_slots(&subject, queues) +
           check_processes(&subject);
}

size_t wg_assert_truth(struct wg_rig *rig)
{
    json_t *document = wg_rig_json(rig, WG_API_QUEUES);
    struct subject subject = { .rig = rig, .now_ns = wg_sim_elapsed_ns(rig->sim) };
    bool node_settled = has_stayed(&subject, digest_node, SETTLING_MS);
    size_t found = 0;

    wg_rig_scrape(rig);
    for (subject.gpu = 0; subject.gpu < wg_sim_gpu_count(rig->sim); subject.gpu++) {
        subject.device = wg_sim_gpu_truth(rig->sim, subject.gpu);
        subject.offers = wg_offers_of(rig->sim, &rig->config, subject.gpu);
        subject.settled = node_settled && !subject.device.resetting;
        wg_text_format(subject.labels, sizeof(subject.labels), "gpu=%s", subject.device.pci);
        found += check(&subject, describe_gpu);

        const struct wg_sim_gpu *plan = &wg_sim_scenario_of(rig->sim)->gpus[subject.gpu];
        unsigned most = WG_MAX(1, WG_MAX(plan->partitions, plan->other_partitions));
        for (unsigned i = 0; subject.device.gfx_target && i < most; i++) {
            subject.partition = i;
            found += check_partition(subject, json_object_get(document, "queues"));
        }
    }
    json_decref(document);
    wg_assert_sums(rig);
    return found;
}

static void check_sum(const struct wg_rig *rig, const struct wg_series *total, const char *parts,
                      bool whole)
{
    const char *type = wg_series_label(total, "type");
    double sum =
        wg_scrape_sum(&rig->scrape, "%s gpu=%s gpu_partition=%s type=%s", parts,
                      wg_series_label(total, "gpu"), wg_series_label(total, "gpu_partition"), type);

    /* A partition that nobody uses has a total of 0, and no parts. */
    sum = isnan(sum) ? 0 : sum;
    if (whole ? sum != total->value : !(sum <= total->value))
        fail_msg("%s at %" PRIu64 " ms: %s is %g, but %s adds up to %g", rig->name,
                 wg_rig_now_ms(rig), wg_series_describe(total), total->value, parts, sum);
}

void wg_assert_sums(const struct wg_rig *rig)
{
    const struct wg_scrape *scrape = &rig->scrape;
    bool all_listed = wg_scrape_value(scrape, "omitted_processes") == 0;

    for (const struct wg_series *total = scrape->series; total < scrape->series + scrape->count;
         total++) {
        if (strcmp(total->name, "queues") == 0) {
            check_sum(rig, total, "workload_queues", true);
            check_sum(rig, total, "process_queues", all_listed);
        } else if (strcmp(total->name, "waves_in_flight") == 0) {
            /* Exact waves count even when their owner is unknown. */
            bool owned = wg_scrape_value(scrape, "wave_resolution gpu=%s gpu_partition=%s",
                                         wg_series_label(total, "gpu"),
                                         wg_series_label(total, "gpu_partition")) > 1;

            check_sum(rig, total, "workload_waves_in_flight", owned);
            check_sum(rig, total, "process_waves_in_flight", owned && all_listed);
        }
    }
}
