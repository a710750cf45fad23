/* Works out the state of one GPU at a given time. */
#include "sim/world.h"

#define IDLE_POWER_SHARE 0.18
#define SPINNING_POWER_SHARE 0.25
#define XGMI_KILOBYTES_PER_BUSY_SECOND 2e7
#define XCC_STRIDE_DWORDS 0x10000

bool wg_sim_device_bound(const struct wg_sim_device *device, uint64_t now)
{
    return wg_sim_span_active(&device->plan.life, now);
}

bool wg_sim_device_resetting(const struct wg_sim_device *device, uint64_t now)
{
    return wg_sim_span_active(&device->plan.reset, now);
}

bool wg_sim_device_ails(const struct wg_sim_device *device, enum wg_sim_ailment ailment,
                        uint64_t now)
{
    return device->plan.ailment == ailment && wg_sim_span_active(&device->plan.ailing, now);
}

/* This counts from when the driver was loaded. */
uint64_t wg_sim_device_ailed_ms(const struct wg_sim_device *device, enum wg_sim_ailment ailment,
                                uint64_t now)
{
    const struct wg_sim_gpu *plan = &device->plan;

    if (plan->ailment != ailment)
        return 0;
    return wg_sim_span_total(&plan->ailing, now) -
           wg_sim_span_total(&plan->ailing, wg_sim_span_last_start(&plan->life, now));
}

/* This is for damage that the driver forgets only when it is loaded anew. */
bool wg_sim_device_has_ailed(const struct wg_sim_device *device, enum wg_sim_ailment ailment,
                             uint64_t now)
{
    return wg_sim_device_ails(device, ailment, now) ||
           wg_sim_device_ailed_ms(device, ailment, now) > 0;
}

uint64_t wg_sim_device_replays(const struct wg_sim_device *device, uint64_t now)
{
    return wg_sim_device_counters(device, now).errors +
           wg_sim_device_ailed_ms(device, WG_SIM_REPLAY_STORM, now) / 100;
}

bool wg_sim_device_suspended(const struct wg_sim *sim, const struct wg_sim_device *device,
                             uint64_t now)
{
    if (!device->plan.can_suspend)
        return false;

    uint64_t needed =
        WG_MAX(atomic_load(&device->touched_ms), wg_sim_span_last_start(&device->plan.life, now));
    for (size_t i = 0; i < sim->task_count; i++) {
        const struct wg_sim_task *task = &sim->tasks[i];

        if (!(task->gpu_mask >> device->index & 1))
            continue;
        if (wg_sim_task_alive(task, now))
            return false;
        needed = WG_MAX(needed, wg_sim_span_last_end(&task->plan.life, now));
    }
    return now >= needed + WG_SIM_AUTOSUSPEND_MS;
}

void wg_sim_device_wake(const struct wg_sim *sim, struct wg_sim_device *device, uint64_t now)
{
    if (wg_sim_device_suspended(sim, device, now))
        atomic_fetch_add(&device->wakeups, 1);
    atomic_store(&device->touched_ms, now);
}

unsigned wg_sim_device_mode(const struct wg_sim_device *device, uint64_t now)
{
    return wg_sim_span_begun(&device->plan.repartition, now) % 2 ? device->plan.other_partitions
                                                                 : device->plan.partitions;
}

unsigned wg_sim_device_nodes(const struct wg_sim_device *device, uint64_t now)
{
    if (!wg_sim_is_amd(device) || !wg_sim_device_bound(device, now) ||
        wg_sim_span_active(&device->plan.repartition, now) || device->plan.no_kfd_node)
        return 0;
    return WG_MAX(1, wg_sim_device_mode(device, now) - device->plan.last_node_missing);
}

uint32_t wg_sim_device_gpu_id(const struct wg_sim_device *device, unsigned partition, uint64_t now)
{
    /* The ids are scattered as the driver's hash scatters them, but the prime modulus rules out a
     * collision. */
    unsigned key = (device->index * 9 + wg_sim_device_mode(device, now)) * 8 + partition;

    return key * 40503 % 65521;
}

unsigned wg_sim_device_board(const struct wg_sim_device *device)
{
    return device->plan.board * WG_SIM_MAX_GPUS + device->index + 1;
}

uint64_t wg_sim_device_unique_id(const struct wg_sim_device *device)
{
    return device->chip->unique_id ? wg_mix(wg_sim_device_board(device)) : 0;
}

uint32_t wg_sim_device_xcc_base(const struct wg_sim_device *device, unsigned xcc)
{
    unsigned mask = WG_MAX(1, device->chip->xcc_mask);

    while (xcc-- > 0)
        mask &= mask - 1;
    return device->chip->layout->base + XCC_STRIDE_DWORDS * __builtin_ctz(mask);
}

uint64_t wg_sim_device_register_bytes(const struct wg_sim_device *device)
{
    if (device->chip->xcc_mask)
        return 2 * WG_SIM_MIB;
    return wg_sim_is_amd(device) && device->chip->layout->major < 9 ? 0x40000 : 0x80000;
}

bool wg_sim_device_has_occupancy(const struct wg_sim *sim, const struct wg_sim_device *device)
{
    return wg_sim_is_amd(device) && (device->chip->layout->major == 9 ||
                                     (device->chip->mes && sim->plan.kernel == WG_SIM_LINUX_7_3));
}

enum wg_sim_ptl wg_sim_device_ptl(const struct wg_sim *sim, const struct wg_sim_device *device,
                                  uint64_t now)
{
    if (sim->plan.kernel != WG_SIM_LINUX_7_3)
        return WG_SIM_PTL_ABSENT;
    if (device->plan.ptl == WG_SIM_PTL_ENABLED && wg_sim_span_active(&device->plan.ptl_paused, now))
        return WG_SIM_PTL_DISABLED;
    return device->plan.ptl;
}

uint32_t wg_sim_device_iq_wait(const struct wg_sim *sim, const struct wg_sim_device *device,
                               unsigned which)
{
    /* Hardware starts with 0x40 in every field. These differ, so that a mix-up shows. */
    uint32_t value = which == 0 ? 0x43424140 : 0x47464544;
    uint32_t target = device->chip->gfx_target;

    if (which == 1 && sim->plan.kernel == WG_SIM_LINUX_7_3 && target >= 90008 && target <= 90500 &&
        target != 90012)
        value = (value & ~0xffU) | 1;
    if (which == 1 && device->plan.chip == WG_SIM_MI300A)
        value = (value & ~0xff00U) | 0x100;
    return value;
}

uint64_t wg_sim_device_vram_used(const struct wg_sim *sim, const struct wg_sim_device *device,
                                 uint64_t now)
{
    uint64_t used = wg_sim_is_amd(device) ? 284 * WG_SIM_MIB : 0;

    if (wg_sim_device_ails(device, WG_SIM_LEAKED_VRAM, now))
        used += device->chip->vram_gib * WG_SIM_GIB / 6;
    for (const struct wg_sim_task *task = sim->tasks; task < sim->tasks + sim->task_count; task++) {
        for (unsigned i = 0; task->gpu_mask >> device->index & 1 && i < task->work_count; i++) {
            const struct wg_sim_work *work = &task->plan.work[i];

            if (work->gpu == device->index && wg_sim_work_alive(sim, task, work, now))
                used += work->vram_bytes;
        }
    }
    return WG_MIN(used, device->chip->vram_gib * WG_SIM_GIB);
}

static double busy_swing(const struct wg_sim_gpu *plan)
{
    if (plan->phases[0].span.for_ms)
        return 0;
    return WG_MIN(plan->busy_swing, WG_MIN(plan->busy, 1 - plan->busy));
}

static double power_above_idle(double busy, double spinning)
{
    return (1 - IDLE_POWER_SHARE) * (busy - (1 - SPINNING_POWER_SHARE) * spinning);
}

static unsigned between(double low, double high, double share)
{
    return (unsigned)(low + (high - low) * share + 0.5);
}

struct wg_sim_gpu_phase wg_sim_device_phase(const struct wg_sim_device *device, uint64_t now)
{
    const struct wg_sim_gpu *plan = &device->plan;

    for (size_t i = 0; i < WG_SIM_MAX_PHASES; i++)
        if (wg_sim_span_active(&plan->phases[i].span, now))
            return plan->phases[i];
    return (struct wg_sim_gpu_phase){
        .busy = plan->busy + busy_swing(plan) * wg_sim_wander(device->index, now),
        .spinning = plan->spinning,
    };
}

static double die_cap_watts(const struct wg_sim_device *device)
{
    return device->chip->cap_watts / (device->chip->two_dies ? 2.0 : 1);
}

static unsigned die_watts(const struct wg_sim_device *device, uint64_t now)
{
    struct wg_sim_gpu_phase phase = wg_sim_device_phase(device, now);

    return between(0, die_cap_watts(device),
                   IDLE_POWER_SHARE + power_above_idle(phase.busy, phase.spinning * phase.busy));
}

/* A package has one sensor, on its first die. */
static unsigned reported_watts(const struct wg_sim_device *device, uint64_t now)
{
    if (device->is_second_die)
        return 0;
    return die_watts(device, now) + (device->second_die ? die_watts(device->second_die, now) : 0);
}

static bool runs_waves(const struct wg_sim_device *device, uint64_t now)
{
    for (size_t partition = 0; partition < WG_MAX_PARTITIONS; partition++) {
        const struct wg_sim_queue_list *list = &device->partitions[partition];

        for (size_t i = 0; i < list->count; i++) {
            const struct wg_sim_task *task = list->queues[i]->task;
            const struct wg_sim_work *work = list->queues[i]->work;

            if (work->kind == WG_SIM_COMPUTE && wg_sim_task_alive(task, now) &&
                wg_sim_work_phase(task, work, now).load > 0 &&
                wg_sim_span_active(&work->life, wg_sim_task_age(task, now)))
                return true;
        }
    }
    return false;
}

/* A scenario sets the load apart from the work. Where the load tells whether the graphics block is
 * powered, the two must not contradict each other. */
static unsigned busy_percent(const struct wg_sim_device *device, double busy, uint64_t now)
{
    unsigned percent = between(0, 100, busy);

    return percent == 0 && device->chip->gfxoff && runs_waves(device, now) ? 1 : percent;
}

struct wg_sim_sensors wg_sim_device_sensors(const struct wg_sim_device *device, uint64_t now)
{
    const struct wg_sim_chip_facts *chip = device->chip;
    struct wg_sim_gpu_phase phase = wg_sim_device_phase(device, now);
    double busy = phase.busy;
    bool throttled = wg_sim_span_active(&device->plan.throttled, now);

    return (struct wg_sim_sensors){
        .busy_percent = busy_percent(device, busy, now),
        .memory_busy_percent = phase.spinning ? 0 : between(0, 50, busy),
        .watts = reported_watts(device, now),
        .edge_celsius = between(33, 68, busy),
        .junction_celsius =
            wg_sim_device_ails(device, WG_SIM_OVERHEATED, now) ? 106 : between(38, 84, busy),
        .memory_celsius = between(35, 72, busy),
        .graphics_mhz = between(500, chip->graphics_mhz * (throttled ? 0.8 : 1), busy),
        .memory_mhz = chip->memory_mhz,
        .millivolts = between(700, 1050, busy),
        .fan_rpm = between(800, 2400, busy),
        .throttled = throttled,
    };
}

static struct wg_sim_totals totals_of(const struct wg_sim_device *device, double seconds,
                                      double busy_seconds, double spinning_seconds,
                                      double throttled_seconds)
{
    return (struct wg_sim_totals){
        .seconds = seconds,
        .busy_seconds = busy_seconds,
        .spinning_seconds = spinning_seconds,
        .joules = die_cap_watts(device) *
                  (IDLE_POWER_SHARE * seconds + power_above_idle(busy_seconds, spinning_seconds)),
        .throttled_seconds = throttled_seconds,
        .xgmi_kilobytes = XGMI_KILOBYTES_PER_BUSY_SECOND * busy_seconds,
    };
}

struct wg_sim_totals wg_sim_device_totals(const struct wg_sim_device *device, uint64_t now)
{
    const struct wg_sim_gpu *plan = &device->plan;
    double busy_ms =
        plan->busy * (double)now + busy_swing(plan) * wg_sim_wander_total(device->index, now);
    double spinning_ms = plan->spinning * busy_ms;

    for (size_t i = 0; i < WG_SIM_MAX_PHASES; i++) {
        const struct wg_sim_gpu_phase *phase = &plan->phases[i];
        double ms = (double)wg_sim_span_total(&phase->span, now);

        busy_ms += (phase->busy - plan->busy) * ms;
        spinning_ms += (phase->spinning * phase->busy - plan->spinning * plan->busy) * ms;
    }

    struct wg_sim_totals totals =
        totals_of(device, (double)now / 1000, busy_ms / 1000, spinning_ms / 1000,
                  (double)wg_sim_span_total(&plan->throttled, now) / 1000);

    totals.errors = plan->error_every_ms ? now / plan->error_every_ms : 0;
    return totals;
}

struct wg_sim_totals wg_sim_device_counters(const struct wg_sim_device *device, uint64_t now)
{
    const struct wg_sim_gpu *plan = &device->plan;
    uint64_t loaded = wg_sim_span_last_start(&plan->life, now);
    uint64_t since = WG_MAX(loaded, wg_sim_span_last_end(&plan->reset, now));
    double earlier = since == 0 ? (double)plan->uptime_ms / 1000 : 0;
    struct wg_sim_totals start = wg_sim_device_totals(device, since);
    struct wg_sim_totals end = wg_sim_device_totals(device, now);

    struct wg_sim_totals counters =
        totals_of(device, earlier + end.seconds - start.seconds,
                  WG_MAX(0, earlier * plan->busy + end.busy_seconds - start.busy_seconds),
                  WG_MAX(0, earlier * plan->spinning * plan->busy + end.spinning_seconds -
                                start.spinning_seconds),
                  end.throttled_seconds - start.throttled_seconds);

    /* The driver keeps this total, so it outlives a reset. */
    counters.errors = end.errors - wg_sim_device_totals(device, loaded).errors;
    return counters;
}
