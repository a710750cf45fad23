/* The runlist names processes by PASID, and some drivers give that in no file that we may read. It
 * is then learnt: from a doorbell that both rls and mqds show, or because only one process of the
 * partition is left to match. A PASID holds for as long as its process uses the partition. */
#pragma once

#include "collectors/kfd/mqds.h"
#include "hw/gfx/generation.h"

/* A copy of the view's KFD contexts, with what has been learnt filled in. */
struct wg_pasids {
    struct wg_view_context *kfd_contexts;
    size_t count;
};

/* One partition's part of rls, beside its processes. */
struct wg_runlist_node {
    struct wg_context *context;
    const struct wg_record_partition *partition;
    const struct wg_generation *generation;
    struct wg_span text; /* empty if the dump lacks the node */
    struct wg_view_context *kfd_contexts;
    size_t kfd_context_count;
};

/* The processes of a runlist whose PASID is nobody's that we know. */
struct wg_strangers {
    uint32_t count;
    uint32_t evicted;
    uint32_t mapped_queues;
    uint32_t last_pasid;
};

/* Moves on to another view, and forgets the processes that it lacks. */
int wg_pasids_follow(struct wg_pasids *pasids, const struct wg_view *view);
void wg_pasids_release(struct wg_pasids *pasids);

/* For a partition of the view that was last followed. */
struct wg_runlist_node wg_pasids_node(const struct wg_pasids *pasids, struct wg_context *context,
                                      const struct wg_record_partition *partition,
                                      struct wg_span dump);

/* Fills in what PASIDs it can. Returns whether a fresh mqds could give more. */
bool wg_pasids_learn(const struct wg_runlist_node *node, const struct wg_mqds *mqds);

/* NULL if the PASID is not known to be anyone's. */
const struct wg_view_context *wg_pasids_find(const struct wg_runlist_node *node, uint32_t pasid);

/* How many contexts have a queue, and so a place in the runlist, but no known PASID. */
uint32_t wg_pasids_count_unnamed(const struct wg_runlist_node *node);

/* None if the list cannot be read. */
struct wg_strangers wg_pasids_find_strangers(const struct wg_runlist_node *node);
