#include "collectors/kfd/pasids.h"

#include <errno.h>

#include "collectors/recheck.h"
#include "hw/kfd/dumps.h"

static int compare_serials(const void *a, const void *b)
{
    uint64_t first = ((const struct wg_view_context *)a)->serial;
    uint64_t second = ((const struct wg_view_context *)b)->serial;

    return (first > second) - (first < second);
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

static bool is_unnamed(const struct wg_view_context *kfd_context)
{
    return kfd_context->pasid == 0 && wg_view_has_queue(kfd_context);
}

uint32_t wg_pasids_count_unnamed(const struct wg_runlist_node *node)
{
    uint32_t count = 0;

    for (size_t i = 0; i < node->kfd_context_count; i++)
        count += is_unnamed(&node->kfd_contexts[i]);
    return count;
}

/* Gives the PASID to the one unnamed context of a process, or of any process if `pid` is 0. The
 * scan is older than the list, and the process may have left its place to a newcomer since. */
static void name_only_match(const struct wg_runlist_node *node, uint32_t pid, uint32_t pasid)
{
    struct wg_view_context *match = NULL;

    for (size_t i = 0; i < node->kfd_context_count; i++) {
        struct wg_view_context *candidate = &node->kfd_contexts[i];

        if (!is_unnamed(candidate) || (pid != 0 && candidate->pid != pid))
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
    struct wg_strangers strangers;
};

static void visit_queue(void *context, uint32_t pasid, uint32_t doorbell)
{
    struct walk *walk = context;

    if (wg_pasids_find(walk->node, pasid))
        return;
    walk->strangers.mapped_queues++;

    uint32_t pid =
        walk->mqds ? wg_mqds_find_pid(walk->mqds, walk->node->partition->gpu_id, doorbell) : 0;
    if (pid != 0)
        name_only_match(walk->node, pid, pasid);
}

static void visit_process(void *context, uint32_t pasid, uint32_t mapped_queues)
{
    struct walk *walk = context;

    if (wg_pasids_find(walk->node, pasid))
        return;
    walk->strangers.count++;
    walk->strangers.evicted += mapped_queues == 0;
    walk->strangers.last_pasid = pasid;
}

static struct wg_strangers walk_list(const struct wg_runlist_node *node, const struct wg_mqds *mqds)
{
    struct walk walk = { node, mqds };
    const struct wg_runlist_visitor visitor = { &walk, visit_queue, visit_process, visit_queue };
    struct wg_runlist list;

    if (wg_runlist_parse_node(node->text, node->generation->layout, &visitor, &list) < 0)
        return (struct wg_strangers){ 0 };
    return walk.strangers;
}

struct wg_strangers wg_pasids_find_strangers(const struct wg_runlist_node *node)
{
    return walk_list(node, NULL);
}

bool wg_pasids_learn(const struct wg_runlist_node *node, const struct wg_mqds *mqds)
{
    /* Nothing is learnt from a list that does not parse to its end. */
    if (wg_pasids_count_unnamed(node) == 0 || walk_list(node, NULL).count == 0)
        return false;
    if (wg_mqds_are_current(mqds, node->context->view))
        walk_list(node, mqds);

    struct wg_strangers left = walk_list(node, NULL);
    if (left.count == 1)
        name_only_match(node, 0, left.last_pasid);
    return left.mapped_queues > 0 && wg_pasids_count_unnamed(node) > 0;
}
