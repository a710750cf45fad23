/* The runlist names processes by PASID, which some drivers give in no file that we may read. This
 * module then learns it: from a doorbell that both rls and mqds show, or because only one process
 * of the partition is left to match. A PASID holds for as long as its process uses the partition.
 * The struct owns its copy of the contexts. */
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

/* The processes of a runlist whose PASIDs match no known context. */
struct wg_unmatched_processes {
    uint32_t count;
    uint32_t evicted;
    uint32_t mapped_queues;
    uint32_t last_pasid;
};

/* Moves on to another view, and forgets the processes that it lacks. */
int wg_pasids_follow(struct wg_pasids *pasids, const struct wg_view *view);
void wg_pasids_release(struct wg_pasids *pasids);

/* The partition must be from the view that was last followed. */
struct wg_runlist_node wg_pasids_node(const struct wg_pasids *pasids, struct wg_context *context,
                                      const struct wg_record_partition *partition,
                                      struct wg_span dump);

/* Fills in what PASIDs it can. Returns whether a fresh mqds could give more. */
bool wg_pasids_learn(const struct wg_runlist_node *node, const struct wg_mqds *mqds);

/* Returns NULL if no context is known to have the PASID. */
const struct wg_view_context *wg_pasids_find(const struct wg_runlist_node *node, uint32_t pasid);

/* Returns how many contexts have a queue, and so a place in the runlist, but no known PASID. */
uint32_t wg_pasids_count_missing(const struct wg_runlist_node *node);

/* Finds none if the list cannot be parsed. */
struct wg_unmatched_processes wg_pasids_find_unmatched(const struct wg_runlist_node *node);
