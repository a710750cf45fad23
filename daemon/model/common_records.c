/* Takes in the records that any collector may send. */
#include "daemon/model/internal.h"

#include <string.h>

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

/* The model still has a process that has just left, so the log's line may come after its end. */
static void take_oom_kill(struct wg_model *model, const struct wg_record_oom_kill *kill)
{
    WG_EACH(struct wg_partition_workload *, pair, &model->partition_workloads) {
        const struct wg_list *processes = &pair->partition->process_list;

        WG_EACH(const struct wg_partition_process *, process, processes) {
            uint32_t rank = process->host.pid != 0 ? process->host.rank : WG_NO_RANK;

            if (process->pid == kill->pid && process->workload == pair->workload)
                pair->oom_kill = (struct wg_oom_kill){
                    { WG_HOST_OOM_KILLED, rank, kill->pid, model->now_ns, model->now_ns },
                    kill->by_cgroup,
                };
        }
    }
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
        else if (ret->type == WG_RECORD_OOM_KILL)
            take_oom_kill(incoming->model, &ret->oom_kill);
        else if (ret->type == WG_RECORD_USER)
            wg_take_user(incoming->model, &ret->user);
        else if (ret->type == WG_RECORD_IDENTITY && incoming->gpu)
            take_identity(incoming->gpu, &ret->identity);
        else
            return true;
    }
    return false;
}
