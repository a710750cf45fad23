#include "collectors/kfd/pasids.h"

#include <errno.h>

#include "collectors/view.h"
#include "hw/kfd/dumps.h"
#include "wavegauge/list.h"

static int compare_serials(const void *a, const void *b)
{
    return WG_ORDER(((const struct wg_view_context *)a)->serial,
                    ((const struct wg_view_context *)b)->serial);
}

int wg_pasids_follow(struct wg_pasids *pasids, const struct wg_view *view)
{
    struct wg_view_context *fresh = calloc(view->kfd_context_count + 1, sizeof(*fresh));

    if (!fresh)
        return -ENOMEM;
    if (pasids->count > 0)
        qsort(pasids->kfd_contexts, pasids->count, sizeof(*fresh), compare_serials);

    for (size_t i = 0; i < view->kfd_context_count; i++) {
        const struct wg_view_context *earlier = NULL;

        fresh[i] = view->kfd_contexts[i];
        if (fresh[i].pasid == 0 && pasids->count > 0)
            earlier = bsearch(&fresh[i], pasids->kfd_contexts, pasids->count, sizeof(*fresh),
                              compare_serials);
        if (earlier)
            fresh[i].pasid = earlier->pasid;
    }

    free(pasids->kfd_contexts);
    *pasids = (struct wg_pasids){ fresh, view->kfd_context_count };
    return 0;
}

void wg_pasids_release(struct wg_pasids *pasids)
{
    free(pasids->kfd_contexts);
}

struct wg_runlist_node wg_pasids_node(const struct wg_pasids *pasids, struct wg_context *context,
                                      const struct wg_record_partition *partition,
                                      struct wg_span dump)
{
    const struct wg_view_gpu *gpu = &context->view->gpus[partition->gpu];
    struct wg_runlist_node node = { context, partition, gpu->device.generation };
    const struct wg_view_context *first;

    node.kfd_context_count = wg_view_contexts_of(gpu, partition->partition, &first);
    if (first)
        node.kfd_contexts = pasids->kfd_contexts + (first - context->view->kfd_contexts);
    if (!wg_dump_find_node(dump, partition->gpu_id, &node.text))
        node.text = wg_span_of("");
    return node;
}

const struct wg_view_context *wg_pasids_find(const struct wg_runlist_node *node, uint32_t pasid)
{
    for (size_t i = 0; pasid != 0 && i < node->kfd_context_count; i++)
        if (node->kfd_contexts[i].pasid == pasid)
            return &node->kfd_contexts[i];
    return NULL;
}

static bool lacks_pasid(const struct wg_view_context *kfd_context)
{
    return kfd_context->pasid == 0 && wg_view_has_queue(kfd_context);
}

uint32_t wg_pasids_count_missing(const struct wg_runlist_node *node)
{
    uint32_t count = 0;

    for (size_t i = 0; i < node->kfd_context_count; i++)
        count += lacks_pasid(&node->kfd_contexts[i]);
    return count;
}

/* Gives the PASID to the only context without one in a process, or in the partition if `pid` is 0.
 * The process is checked again, because another may have replaced it since the scan. */
static void assign_if_unique(const struct wg_runlist_node *node, uint32_t pid, uint32_t pasid)
{
    struct wg_view_context *match = NULL;

    for (size_t i = 0; i < node->kfd_context_count; i++) {
        struct wg_view_context *candidate = &node->kfd_contexts[i];

        if (!lacks_pasid(candidate) || (pid != 0 && candidate->pid != pid))
            continue;
        if (match)
            return;
        match = candidate;
    }
    if (match && wg_recheck_context(node->context->io, node->context->view, match))
        match->pasid = pasid;
}

struct walk {
    const struct wg_runlist_node *node;
    const struct wg_mqds *mqds; /* to learn from, or NULL */
    struct wg_unmatched_processes unmatched;
};

static void visit_queue(void *context, uint32_t pasid, uint32_t doorbell)
{
    struct walk *walk = context;

    if (wg_pasids_find(walk->node, pasid))
        return;
    walk->unmatched.mapped_queues++;

    uint32_t pid =
        walk->mqds ? wg_mqds_find_pid(walk->mqds, walk->node->partition->gpu_id, doorbell) : 0;
    if (pid != 0)
        assign_if_unique(walk->node, pid, pasid);
}

static void visit_process(void *context, uint32_t pasid, uint32_t mapped_queues)
{
    struct walk *walk = context;

    if (wg_pasids_find(walk->node, pasid))
        return;
    walk->unmatched.count++;
    walk->unmatched.evicted += mapped_queues == 0;
    walk->unmatched.last_pasid = pasid;
}

static struct wg_unmatched_processes walk_list(const struct wg_runlist_node *node,
                                               const struct wg_mqds *mqds)
{
    struct walk walk = { node, mqds };
    const struct wg_runlist_visitor visitor = { &walk, visit_queue, visit_process, visit_queue };
    struct wg_runlist list;

    if (wg_runlist_parse_node(node->text, node->generation->layout, &visitor, &list) < 0)
        return (struct wg_unmatched_processes){ 0 };
    return walk.unmatched;
}

struct wg_unmatched_processes wg_pasids_find_unmatched(const struct wg_runlist_node *node)
{
    return walk_list(node, NULL);
}

bool wg_pasids_learn(const struct wg_runlist_node *node, const struct wg_mqds *mqds)
{
    /* Nothing is learnt from a list that does not parse to its end. */
    if (wg_pasids_count_missing(node) == 0 || walk_list(node, NULL).count == 0)
        return false;
    if (wg_mqds_are_current(mqds, node->context->view))
        walk_list(node, mqds);

    struct wg_unmatched_processes left = walk_list(node, NULL);
    if (left.count == 1)
        assign_if_unique(node, 0, left.last_pasid);
    return left.mapped_queues > 0 && wg_pasids_count_missing(node) > 0;
}
