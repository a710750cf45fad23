#include "daemon/model/common_records.h"

#include <string.h>

#include "daemon/model/collector_states.h"
#include "daemon/model/kernel_events.h"
#include "daemon/model/readings.h"
#include "daemon/model/users.h"

static void take_label(struct wg_gpu *gpu, char *label, const char *value, size_t size)
{
    if (value[0] && strcmp(label, value) != 0) {
        memcpy(label, value, size);
        gpu->entity.version++;
    }
}

static void take_identity(struct wg_gpu *gpu, const struct wg_record_identity *identity)
{
#define TAKE(label) take_label(gpu, gpu->identity.label, identity->label, sizeof(identity->label))
    TAKE(model);
    TAKE(architecture);
    TAKE(unique_id);
    TAKE(serial);
    TAKE(vbios);
    TAKE(compute_partition);
    TAKE(memory_partition);
#undef TAKE
}

static void take_event(struct wg_model *model, const struct wg_record_event *event)
{
    struct wg_gpu *gpu = event->gpu == WG_NO_GPU ? NULL : model->gpus[event->gpu];

    wg_take_event(model, event);
    if (gpu && event->kind == WG_EVENT_RESET)
        wg_readings_may_start_anew(&gpu->readings);
}

bool wg_incoming_next(struct wg_incoming_run *incoming, struct wg_record *ret)
{
    while (wg_run_next(&incoming->reader, ret)) {
        if (ret->type == WG_RECORD_READING)
            wg_take_reading(incoming, &ret->reading);
        else if (ret->type == WG_RECORD_DETAIL)
            wg_collector_state_set_detail(incoming->state, ret->detail.text);
        else if (ret->type == WG_RECORD_EVENT)
            take_event(incoming->model, &ret->event);
        else if (ret->type == WG_RECORD_USER)
            wg_take_user(incoming->model, &ret->user);
        else if (ret->type == WG_RECORD_IDENTITY && incoming->gpu)
            take_identity(incoming->gpu, &ret->identity);
        else
            return true;
    }
    return false;
}
