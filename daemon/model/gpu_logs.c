/* Keeps what this boot's kernel log holds against each GPU, as the sampler has worked it out. */
#include "daemon/model/internal.h"

#include <assert.h>
#include <string.h>

static int compare_address(const void *pci, const void *log)
{
    return strcmp(pci, ((const struct wg_gpu_log *)log)->state.pci);
}

/* The log may know an address that has no GPU, because that has gone or has yet to be listed. */
static struct wg_gpu_log *find_or_add(struct wg_model *model, const char *pci)
{
    size_t index;

    if (pci[0] == '\0')
        return &model->node_log;
    if (wg_list_find(&model->logs, pci, compare_address, &index))
        return model->logs.items[index];
    return model->logs.count < WG_MAX_GPUS
               ? wg_list_insert_new(&model->logs, index, sizeof(struct wg_gpu_log))
               : NULL;
}

static void copy_to_gpu(const struct wg_model *model, struct wg_gpu *gpu)
{
    size_t index;

    if (!wg_list_find(&model->logs, gpu->record.pci, compare_address, &index))
        return;
    gpu->log = *(const struct wg_gpu_log *)model->logs.items[index];

    /* A reset from before our start has no event, but it is as recent as any other. */
    uint64_t reset_wall_ns = gpu->log.state.reset_wall_ns;
    uint64_t age_ns = model->wall_ns - WG_MIN(reset_wall_ns, model->wall_ns);
    if (gpu->lifecycle.reset_ns == 0 && reset_wall_ns != 0 && age_ns < model->now_ns)
        gpu->lifecycle.reset_ns = model->now_ns - age_ns;
}

void wg_apply_logs(struct wg_incoming_run *incoming)
{
    struct wg_model *model = incoming->model;
    struct wg_gpu_log *log = NULL;
    struct wg_record record;
    size_t lines = 0;

    assert(model);
    while (wg_incoming_next(incoming, &record)) {
        if (record.type == WG_RECORD_LOG_STATE) {
            log = find_or_add(model, record.log_state.pci);
            lines = 0;
            if (log)
                log->state = record.log_state;
        } else if (record.type == WG_RECORD_LOG_LINE && log && lines < WG_MAX_LOG_LINES) {
            log->lines[lines++] = record.log_line;
            log->line_count = lines;
        }
    }
    WG_EACH(struct wg_gpu *, gpu, &model->gpus_by_address)
        copy_to_gpu(model, gpu);

    /* The sampler sends no state while it is among the old lines, even if a read then fails. */
    model->log_has_backlog = !log;
}

static bool has_value(const struct wg_gpu *gpu, enum wg_reading reading)
{
    return wg_reading_next(&(struct wg_reading_cursor){ gpu, reading });
}

/* The power firmware misses an answer now and then. It is dead if the sensors stay away too. */
static void follow_firmware(const struct wg_model *model, struct wg_gpu *gpu)
{
    const struct wg_collector_state *sensors = &gpu->collector_states[WG_COLLECTOR_SENSORS];
    enum wg_status status = wg_status_of(sensors);
    struct wg_gpu_lifecycle *lifecycle = &gpu->lifecycle;

    wg_collector_states_check_time(model, gpu->collector_states);
    bool were_asked =
        sensors->current && gpu->resetting_until_ns == 0 &&
        (status == WG_STATUS_OK || status == WG_STATUS_ERROR || status == WG_STATUS_UNSUPPORTED);

    if (!wg_has_logged(&gpu->log, WG_LOGGED_NO_ANSWER) || has_value(gpu, WG_READING_TEMPERATURE) ||
        has_value(gpu, WG_READING_BUSY) || (!were_asked && !lifecycle->firmware_dead)) {
        lifecycle->firmware_silent_ns = 0;
        lifecycle->firmware_dead = false;
        return;
    }
    if (lifecycle->firmware_silent_ns == 0)
        lifecycle->firmware_silent_ns = model->now_ns;
    lifecycle->firmware_dead = model->one_shot || model->now_ns - lifecycle->firmware_silent_ns >=
                                                      WG_DEAD_FIRMWARE_SECONDS * WG_SECOND;
}

void wg_gpu_logs_settle(struct wg_model *model)
{
    bool awaits_first_run = model->config->enabled[WG_COLLECTOR_EVENTS] &&
                            !model->collector_states[WG_COLLECTOR_EVENTS].reporting;

    model->log_pending = model->log_has_backlog;
    WG_EACH(struct wg_gpu *, gpu, &model->gpus_by_address) {
        model->log_pending |= awaits_first_run && gpu->record.vendor == WG_VENDOR_AMD;
        follow_firmware(model, gpu);
    }
}
