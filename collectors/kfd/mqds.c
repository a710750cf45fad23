#include "collectors/kfd/mqds.h"

#include <errno.h>

#include "collectors/admit.h"
#include "hw/kfd/dumps.h"

#define SHORTEST_GAP_NS (5 * WG_SECOND)
/* This fits some thousands of queues. The kernel's copy is charged to our cgroup too. */
#define LARGEST_MQDS (48 << 20)

bool wg_read_kfd_dump(struct wg_context *context, const char *name, size_t limit,
                      struct wg_buffer *ret)
{
    int r = wg_read_all(context->io, WG_KFD_DEBUGFS, name, limit, ret);

    if (r == -ENOENT)
        wg_run_explain(&context->run, WG_CAUSE_NO_DEBUGFS, "there is no /" WG_KFD_DEBUGFS "/%s",
                       name);
    else if (r < 0)
        wg_run_fail(&context->run, r, WG_KFD_DEBUGFS, name);
    return r == 0;
}

struct notes {
    const struct wg_view *view;
    struct wg_buffer *found;
};

static void note_mqd(void *context, uint32_t pid, uint32_t gpu_id, uint32_t doorbell)
{
    const struct notes *notes = context;
    struct wg_mqd mqd = { gpu_id, { doorbell, pid } };

    wg_buffer_add(notes->found, &mqd, sizeof(mqd));
}

static const struct wg_sdma_layout *find_sdma_layout(const struct wg_view *view, uint32_t gpu_id)
{
    for (size_t i = 0; i < view->gpu_count; i++) {
        const struct wg_device *device = &view->gpus[i].device;

        for (size_t j = 0; view->gpus[i].present && j < device->partition_count; j++)
            if (device->partitions[j].gpu_id == gpu_id && device->generation)
                return device->generation->sdma;
    }
    return NULL;
}

static void note_sdma_mqd(void *context, uint32_t pid, uint32_t gpu_id,
                          const uint32_t head[WG_SDMA_MQD_HEAD])
{
    const struct notes *notes = context;
    const struct wg_sdma_layout *layout = find_sdma_layout(notes->view, gpu_id);
    uint32_t doorbell =
        layout ? wg_sdma_doorbell(layout, head[layout->doorbell_offset.position]) : 0;
    struct wg_mqd mqd = { gpu_id, { doorbell, pid, .sdma = true } };

    /* The first doorbells are the kernel's, so 0 is a value that a capture has blanked. */
    if (doorbell != 0)
        wg_buffer_add(notes->found, &mqd, sizeof(mqd));
}

static void read_mqds(struct wg_mqds *mqds, struct wg_context *context,
                      const struct wg_checks *known)
{
    WG_CLEANUP(wg_buffer_free) struct wg_buffer text = { 0 };
    enum wg_cause cause = wg_admit_with(context, WG_SOURCE_MQDS, known);

    if (cause != WG_CAUSE_NONE) {
        wg_refuse(context, cause);
        return;
    }

    mqds->read_ns = context->now_ns;
    if (!wg_read_kfd_dump(context, "mqds", LARGEST_MQDS, &text) || !wg_confirm_steady(context))
        return;

    wg_buffer_free(&mqds->found);
    int r = wg_mqds_parse(wg_buffer_span(&text), note_mqd, note_sdma_mqd,
                          &(struct notes){ context->view, &mqds->found });
    if (r < 0 || mqds->found.failed)
        wg_run_fail(&context->run, r < 0 ? r : -ENOMEM, WG_KFD_DEBUGFS, "mqds");
    else
        mqds->serial = context->view->queues_serial + 1;
}

bool wg_mqds_refresh(struct wg_mqds *mqds, const struct wg_context *context,
                     bool last_engines_clear)
{
    struct wg_context scratch = *context;

    if (wg_mqds_are_current(mqds, context->view))
        return true;
    if (mqds->read_ns != 0 && context->now_ns - mqds->read_ns < SHORTEST_GAP_NS)
        return false;

    scratch.run = (struct wg_run){ 0 };
    read_mqds(mqds, &scratch, &(struct wg_checks){ .last_engines_clear = last_engines_clear });
    mqds->cause = scratch.run.header.cause;
    mqds->detail = scratch.run.detail;
    wg_run_free(&scratch.run);
    return true;
}

bool wg_mqds_are_current(const struct wg_mqds *mqds, const struct wg_view *view)
{
    return mqds->serial == view->queues_serial + 1;
}

uint32_t wg_mqds_find_pid(const struct wg_mqds *mqds, uint32_t gpu_id, uint32_t doorbell)
{
    const struct wg_mqd *found = (const void *)mqds->found.data;

    for (size_t i = 0; i < mqds->found.size / sizeof(*found); i++)
        if (found[i].gpu_id == gpu_id && found[i].record.doorbell == doorbell)
            return found[i].record.pid;
    return 0;
}

void wg_mqds_add_doorbells(const struct wg_mqds *mqds, uint32_t gpu_id, struct wg_run *run)
{
    const struct wg_mqd *found = (const void *)mqds->found.data;

    for (size_t i = 0; i < mqds->found.size / sizeof(*found); i++)
        if (found[i].gpu_id == gpu_id)
            wg_run_add(run, WG_RECORD_DOORBELL, &found[i].record);
}

void wg_mqds_release(struct wg_mqds *mqds)
{
    wg_buffer_free(&mqds->found);
}
