/* Reads how long the command processor waits before it retries a blocked queue. These are settings,
 * not measured delays. */
#include "collectors/kfd/registers.h"

static const char *const wait_names[WG_IQ_WAIT_COUNT] = {
    [WG_IQ_IB_OFFLOAD] = "ib_offload",   [WG_IQ_ATOMIC_OFFLOAD] = "atomic_offload",
    [WG_IQ_WRM_OFFLOAD] = "wrm_offload", [WG_IQ_GWS] = "gws",
    [WG_IQ_QUE_SLEEP] = "que_sleep",     [WG_IQ_SCH_WAVE] = "sch_wave",
    [WG_IQ_SEM_REARM] = "sem_rearm",     [WG_IQ_DEQ_RETRY] = "deq_retry",
};

static void collect(struct wg_context *context, void *state)
{
    bool *was_in_use = state;
    uint8_t waits[WG_IQ_WAIT_COUNT];
    struct wg_regs2 regs;

    *was_in_use = context->gpu->in_use;
    if (!wg_register_session_begin(context, WG_SOURCE_QUEUE_REGISTERS, &regs))
        return;

    int r = wg_regs2_read_iq_waits(&regs, waits);
    for (size_t i = 0; r == 0 && i < WG_IQ_WAIT_COUNT; i++)
        if (i != WG_IQ_SEM_REARM || !context->gpu->device.generation->no_sem_rearm)
            wg_run_add_reading(&context->run, WG_READING_IQ_WAIT_SETTING, waits[i], wait_names[i],
                               NULL);
    wg_register_session_end(context, &regs, r);
}

static bool is_urgent(const struct wg_context *context, const void *was_in_use)
{
    return context->gpu->in_use && !*(const bool *)was_in_use;
}

const struct wg_task wg_iq_task = {
    .collector = WG_COLLECTOR_IQ,
    .thread = WG_THREAD_GPU,
    .vendor = WG_VENDOR_AMD,
    .period = WG_PERIOD_SLOW,
    .state_size = sizeof(bool),
    .collect = collect,
    .is_urgent = is_urgent,
};
