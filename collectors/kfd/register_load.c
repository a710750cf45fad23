#include "collectors/kfd/registers.h"

#include "hw/gfx/generation.h"

/* These are accesses a second. The rest of the 5,000 is for hqds, the IQ settings and firmware
 * messages. */
#define ALLOWANCE 4400
#define SLOTS_ALLOWANCE 2900
#define SDMA_TIME_ALLOWANCE 1000

/* The driver selects a bank before each of our reads and clears it after. */
#define BANK_WRITES 2
#define EMPTY_SLOT (1 + BANK_WRITES)
#define LIVE_SLOT (10 + 9 * BANK_WRITES)
#define SLOT_WAVES (5 * (1 + 2 * BANK_WRITES))
#define EMPTY_SDMA_SLOT 1
#define LIVE_SDMA_SLOT 9

/* These are the queues of one partition, from which a sample's cost follows. */
struct load {
    const struct wg_device *device;
    const struct wg_record_partition *partition;
    uint64_t computing_contexts;
    uint64_t queues[WG_QUEUE_TYPE_COUNT];
};

typedef uint64_t (*sample_cost)(const struct load *load);

static uint64_t live_slots(const struct load *load, enum wg_queue_type type)
{
    return WG_MIN(load->queues[type], (uint64_t)load->partition->queue_slots[type]);
}

/* An evicted queue makes the search cover every slot of its type. */
static uint64_t slots_cost(const struct load *load)
{
    uint64_t cost = 0;

    for (enum wg_queue_type type = 0; type < WG_QUEUE_TYPE_COUNT; type++) {
        uint64_t live = live_slots(load, type), empty = load->partition->queue_slots[type] - live;

        if (live > 0 || (type == WG_QUEUE_SDMA && load->queues[WG_QUEUE_SDMA_XGMI] > 0))
            cost += type == WG_QUEUE_COMPUTE ? live * LIVE_SLOT + empty * EMPTY_SLOT
                                             : live * LIVE_SDMA_SLOT + empty * EMPTY_SDMA_SLOT;
    }
    return cost;
}

/* For each queue the driver reads two registers of every slot, from the GPU's first engine on until
 * it has found the queue, and then three more. */
static uint64_t sdma_time_cost(const struct load *load)
{
    const struct wg_generation *generation = load->device->generation;
    const uint32_t *slots = load->partition->queue_slots;
    uint64_t searched =
        (uint64_t)load->partition->partition * (slots[WG_QUEUE_SDMA] + slots[WG_QUEUE_SDMA_XGMI]);
    uint64_t cost = 0;

    if (!generation || !generation->sdma_time_in_registers)
        return 0;
    for (enum wg_queue_type type = WG_QUEUE_SDMA; type <= WG_QUEUE_SDMA_XGMI; type++) {
        searched += slots[type];
        cost += live_slots(load, type) * (2 * searched + 3);
    }
    return cost;
}

/* Each process's cu_occupancy has the driver visit every busy slot, whoever owns it, on every
 * shader engine: a selection and a read for the engine, a selection and two reads for the slot. */
static uint64_t occupancy_cost(const struct load *load)
{
    uint64_t each_engine = 2 + 3 * live_slots(load, WG_QUEUE_COMPUTE);

    return load->computing_contexts * (3 + load->partition->shader_engines * each_engine);
}

static uint64_t wave_registers_cost(const struct load *load)
{
    uint64_t live = live_slots(load, WG_QUEUE_COMPUTE);
    uint64_t engines = (uint64_t)load->partition->xccs * load->partition->shader_engines;

    return live > 0 ? engines * (1 + BANK_WRITES + live * SLOT_WAVES) : 0;
}

static uint64_t gpu_cost(const struct wg_view_gpu *gpu, sample_cost cost_of)
{
    uint64_t cost = 0;

    for (size_t i = 0; i < gpu->device.partition_count; i++) {
        struct load load = { &gpu->device, &gpu->device.partitions[i] };
        const struct wg_view_context *kfd_contexts;
        size_t count = wg_view_contexts_of(gpu, load.partition->partition, &kfd_contexts);

        for (size_t j = 0; j < count; j++) {
            load.computing_contexts += kfd_contexts[j].queues[WG_QUEUE_COMPUTE] > 0;
            for (size_t type = 0; type < WG_QUEUE_TYPE_COUNT; type++)
                load.queues[type] += kfd_contexts[j].queues[type];
        }
        cost += cost_of(&load);
    }
    return cost;
}

static uint64_t fit_period(uint64_t cost, uint64_t allowance, uint64_t period_ns)
{
    uint64_t least_ns = cost * WG_SECOND / allowance;

    return least_ns <= period_ns ? period_ns : (least_ns + period_ns - 1) / period_ns * period_ns;
}

uint64_t wg_register_load_slots_period(const struct wg_context *context, uint64_t period_ns)
{
    return fit_period(gpu_cost(context->gpu, slots_cost), SLOTS_ALLOWANCE, period_ns);
}

uint64_t wg_register_load_sdma_period(const struct wg_context *context, uint64_t period_ns)
{
    return fit_period(gpu_cost(context->gpu, sdma_time_cost), SDMA_TIME_ALLOWANCE, period_ns);
}

static uint64_t spent_by(const struct wg_context *context, enum wg_collector collector,
                         sample_cost cost_of, uint64_t allowance)
{
    uint64_t cost = context->config->enabled[collector] ? gpu_cost(context->gpu, cost_of) : 0;

    return cost * WG_SECOND /
           fit_period(cost, allowance, context->config->period_ns[WG_PERIOD_QUEUES]);
}

uint64_t wg_register_load_waves_period(const struct wg_context *context, uint64_t period_ns,
                                       bool by_queue)
{
    uint64_t left = ALLOWANCE - spent_by(context, WG_COLLECTOR_HQD, slots_cost, SLOTS_ALLOWANCE) -
                    spent_by(context, WG_COLLECTOR_SDMA, sdma_time_cost, SDMA_TIME_ALLOWANCE);

    return fit_period(gpu_cost(context->gpu, by_queue ? wave_registers_cost : occupancy_cost), left,
                      period_ns);
}
