#include "daemon/model/kfd_pids.h"

static int compare_pid(const void *pid, const void *life)
{
    return WG_ORDER(*(const uint32_t *)pid, ((const struct wg_kfd_pid *)life)->pid);
}

const struct wg_kfd_pid *wg_kfd_pids_find(const struct wg_model *model, uint32_t pid)
{
    return wg_list_find(&model->kfd_pids, &pid, compare_pid, NULL);
}

void wg_kfd_pids_note(struct wg_model *model, const struct wg_record_process *identity)
{
    struct wg_kfd_pid *life =
        wg_list_get(&model->kfd_pids, &identity->pid, compare_pid, sizeof(*life));

    if (!life)
        return;

    bool can_tell = life->start_ticks != 0 && identity->start_ticks != 0;
    bool is_new = life->serial == 0 || (can_tell && life->start_ticks != identity->start_ticks);
    bool was_missed = life->scan + 1 < model->complete_scans;

    /* One that may or may not be new starts afresh, but its past is not counted. */
    if (is_new || (was_missed && !can_tell))
        *life = (struct wg_kfd_pid){
            .serial = ++model->kfd_pid_serial,
            .pid = identity->pid,
            .started_after_daemon = model->one_shot || (is_new && model->complete_scans > 0),
        };
    life->start_ticks = WG_MAX(life->start_ticks, identity->start_ticks);
    life->scan = model->complete_scans;
    life->named_ns = model->now_ns;
}

void wg_kfd_pids_end_scan(struct wg_model *model)
{
    model->complete_scans++;
    WG_EACH(const struct wg_kfd_pid *, life, &model->kfd_pids)
        if (model->now_ns > life->named_ns + WG_REMEMBER_NS)
            free(WG_TAKE(life, &model->kfd_pids));
    wg_list_compact(&model->kfd_pids);
}
