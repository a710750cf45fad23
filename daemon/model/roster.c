#include "daemon/model/roster.h"

static int compare_pid(const void *pid, const void *life)
{
    return WG_ORDER(*(const uint32_t *)pid, ((const struct wg_life *)life)->pid);
}

const struct wg_life *wg_roster_find(const struct wg_model *model, uint32_t pid)
{
    return wg_list_find(&model->roster, &pid, compare_pid, NULL);
}

void wg_roster_name(struct wg_model *model, const struct wg_record_process *identity)
{
    size_t index;
    struct wg_life *life = wg_list_find(&model->roster, &identity->pid, compare_pid, &index);

    if (!life)
        life = wg_list_insert_new(&model->roster, index, sizeof(*life));
    if (!life)
        return;

    bool can_tell = life->start_ticks != 0 && identity->start_ticks != 0;
    bool is_new = life->serial == 0 || (can_tell && life->start_ticks != identity->start_ticks);
    bool was_missed = life->scan + 1 < model->roster_scans;

    /* One that may or may not be new starts afresh, but its past is not counted. */
    if (is_new || (was_missed && !can_tell))
        *life = (struct wg_life){
            .serial = ++model->roster_lives,
            .pid = identity->pid,
            .born_watched = model->has_no_past || (is_new && model->roster_scans > 0),
        };
    life->start_ticks = WG_MAX(life->start_ticks, identity->start_ticks);
    life->scan = model->roster_scans;
    life->named_ns = model->now_ns;
}

void wg_roster_end_scan(struct wg_model *model)
{
    model->roster_scans++;
    for (size_t i = 0; i < model->roster.count; i++)
        if (model->now_ns > ((struct wg_life *)model->roster.items[i])->named_ns + WG_REMEMBER_NS)
            free(WG_STEAL(model->roster.items[i]));
    wg_list_compact(&model->roster);
}
