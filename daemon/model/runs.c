/* Decides what a run may speak of, and keeps each collector's status. */
#include "daemon/model/internal.h"

#include <string.h>

struct wg_gpu *wg_incoming_gpu(const struct wg_incoming_run *incoming, uint8_t gpu_index)
{
    struct wg_gpu *gpu = gpu_index < WG_MAX_GPUS ? incoming->model->gpus[gpu_index] : NULL;
    uint32_t incarnation = incoming->reader.header.incarnation;

    if (incoming->gpu)
        return gpu == incoming->gpu ? gpu : NULL;
    if (!gpu || !gpu->present || incarnation < gpu->record.incarnation ||
        incarnation > incoming->model->incarnation)
        return NULL;
    return gpu;
}

struct wg_partition *wg_incoming_partition(const struct wg_incoming_run *incoming,
                                           uint8_t gpu_index, uint8_t number)
{
    struct wg_gpu *gpu = wg_incoming_gpu(incoming, gpu_index);

    return gpu && gpu->partitions[number] && gpu->partitions[number]->exists
               ? gpu->partitions[number]
               : NULL;
}

struct wg_partition *wg_next_partition(const struct wg_incoming_run *incoming, size_t *cursor)
{
    const struct wg_list *gpus = &incoming->model->gpus_by_address;

    while (*cursor < (incoming->gpu ? 1 : gpus->count) * WG_MAX_PARTITIONS) {
        struct wg_gpu *gpu =
            incoming->gpu ? incoming->gpu : gpus->items[*cursor / WG_MAX_PARTITIONS];
        struct wg_partition *partition = gpu->partitions[(*cursor)++ % WG_MAX_PARTITIONS];

        if (partition && partition->exists)
            return partition;
    }
    return NULL;
}

void wg_collector_states_init(struct wg_collector_state *collector_states, struct wg_gpu *gpu,
                              uint64_t now_ns)
{
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++) {
        collector_states[i].gpu = gpu;
        collector_states[i].collector = (enum wg_collector)i;
        collector_states[i].good_ns = now_ns;
    }
}

void wg_collector_states_release(struct wg_collector_state *collector_states)
{
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++)
        free(collector_states[i].detail);
}

static void set_cause(struct wg_collector_state *state, enum wg_cause cause)
{
    state->entity.version += wg_cause_describe(cause)->status != wg_status_of(state);
    state->cause = cause;
    free(WG_STEAL(state->detail));
}

void wg_collector_state_set_detail(struct wg_collector_state *state, const char *text)
{
    free(state->detail);
    state->detail = strdup(text);
}

void wg_collector_state_begin_run(struct wg_incoming_run *incoming)
{
    const struct wg_run_header *header = &incoming->reader.header;
    struct wg_collector_state *state = incoming->state;

    set_cause(state, header->cause);
    state->run_cause = header->cause;
    state->window = incoming->window;
    state->period_ns = header->period_ns;
    state->reporting = true;
    state->runs++;

    enum wg_status status = wg_status_of(state);
    bool is_error = status == WG_STATUS_ERROR || status == WG_STATUS_STUCK;
    state->failing =
        (is_error || status == WG_STATUS_DENIED) && header->probe != WG_PROBE_RESETTING;
    state->skipped = status == WG_STATUS_IDLE || status == WG_STATUS_ASLEEP ||
                     header->cause == WG_CAUSE_RESETTING || header->probe == WG_PROBE_RESETTING;
    state->has_read |= status == WG_STATUS_OK;
    state->error_count += is_error;
    if (status == WG_STATUS_OK || status == WG_STATUS_IDLE || status == WG_STATUS_ASLEEP)
        state->good_ns = header->end_ns;

    if (incoming->gpu && header->probe != WG_PROBE_NOT_MADE)
        incoming->gpu->resetting_until_ns =
            header->probe == WG_PROBE_RESETTING ? incoming->window.expires_ns : 0;
}

struct wg_collector_state *wg_model_set_stuck(struct wg_model *model, uint8_t gpu_index,
                                              enum wg_collector before, enum wg_collector collector)
{
    struct wg_gpu *gpu = gpu_index == WG_NO_GPU ? NULL : model->gpus[gpu_index];
    struct wg_collector_state *collector_states =
        gpu ? gpu->collector_states : model->collector_states;
    enum wg_cause cause = gpu ? WG_CAUSE_STUCK : WG_CAUSE_BLOCKED;

    if (gpu_index != WG_NO_GPU && !gpu)
        return NULL;
    if (gpu)
        gpu->stuck = collector != WG_COLLECTOR_COUNT;

    if (before != collector && before != WG_COLLECTOR_COUNT &&
        collector_states[before].cause != collector_states[before].run_cause)
        set_cause(&collector_states[before], collector_states[before].run_cause);
    if (collector == WG_COLLECTOR_COUNT || collector_states[collector].cause == cause)
        return NULL;

    set_cause(&collector_states[collector], cause);
    collector_states[collector].error_count++;
    return &collector_states[collector];
}

void wg_collector_states_check_time(const struct wg_model *model,
                                    struct wg_collector_state *collector_states)
{
    for (struct wg_collector_state *state = collector_states;
         state < collector_states + WG_COLLECTOR_COUNT; state++)
        state->current =
            wg_is_fresh(model, &state->window) && (!state->gpu || wg_gpu_answers(state->gpu));
}

/* The long period of a GPU with nothing to read must not hide that of one at work. */
static void note_period(struct wg_collector_totals *totals, const struct wg_collector_state *state)
{
    if (!state->skipped && !totals->at_work) {
        totals->at_work = true;
        totals->period_seconds = NAN;
    }
    if (!state->skipped || !totals->at_work)
        totals->period_seconds = fmax(totals->period_seconds, wg_seconds(state->period_ns));
}

static void settle_collector_state(struct wg_model *model, struct wg_collector_state *state)
{
    struct wg_collector_totals *totals = &model->collectors[state->collector];
    enum wg_status status = wg_status_of(state);

    if (!state->reporting && status != WG_STATUS_STUCK)
        return;

    state->info = 1;
    state->up = state->age_seconds = state->errors = NAN;
    if (status != WG_STATUS_UNSUPPORTED) {
        uint64_t age_ns = model->now_ns - WG_MIN(state->good_ns, model->now_ns);

        state->up = wg_is_fresh(model, &state->window) && status != WG_STATUS_DENIED &&
                    status != WG_STATUS_ERROR && status != WG_STATUS_STUCK;
        state->age_seconds = wg_seconds(age_ns - age_ns % WG_MILLISECOND);
        state->errors = (double)state->error_count;
        if (state->reporting)
            note_period(totals, state);
    }
    wg_serve(model, WG_ENTITY_COLLECTOR_STATE, state);
}

void wg_collector_states_settle(struct wg_model *model)
{
    for (size_t i = 0; i < WG_COLLECTOR_COUNT; i++) {
        if (!model->config->enabled[i] && i != WG_COLLECTOR_TOPOLOGY)
            continue;

        model->collectors[i].period_seconds = NAN;
        model->collectors[i].at_work = false;
        settle_collector_state(model, &model->collector_states[i]);
        WG_EACH(struct wg_gpu *, gpu, &model->gpus_by_address)
            if (gpu->present)
                settle_collector_state(model, &gpu->collector_states[i]);
        if (!isnan(model->collectors[i].period_seconds))
            wg_serve(model, WG_ENTITY_COLLECTOR, &model->collectors[i]);
    }
}

bool wg_collector_skips(const struct wg_model *model, const struct wg_partition *partition,
                        enum wg_collector collector)
{
    const struct wg_collector_state *state = &partition->gpu->collector_states[collector];

    return state->current && state->skipped && wg_is_fresh(model, &partition->scan) &&
           !partition->queues_unknown;
}
