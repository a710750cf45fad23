/* One snapshot of the node, with the indexes that keep `top`'s cost linear in its size. */
#pragma once

#include "cli/clients/table.h"
#include "cli/clients/verdict.h"

/* It owns its references. All zeroes means that there is no snapshot. */
struct wg_top_snapshot {
    json_t *document;
    const json_t *gpus, *processes, *findings;
    enum wg_node_verdict verdict;
    double seconds;

    json_t *workloads;        /* by kind, id, GPU and partition */
    json_t *workloads_by_gpu; /* lists, by address */
    json_t *processes_by_gpu; /* likewise */
    json_t *findings_by_gpu;  /* likewise; those about the whole node are under "" */
    json_t *worst_findings;   /* by the workload that they are about, and its place */

    /* True if the sampler is `top`'s own, and nothing but the lack of root keeps it from reading.
     */
    bool lacks_only_root;
    char root_hint[192]; /* says what root would add; empty if nothing */
};

/* Takes over `document`. Returns 0, or -ENOMEM and leaves no snapshot. */
int wg_top_snapshot_set(struct wg_top_snapshot *snapshot, json_t *document,
                        bool is_sampled_by_user);
void wg_top_snapshot_clear(struct wg_top_snapshot *snapshot);

/* Each of these returns NULL if there is none. */
const json_t *wg_top_workload_of(const struct wg_top_snapshot *snapshot, const json_t *process);
const json_t *wg_top_finding_of(const struct wg_top_snapshot *snapshot, const json_t *process);
const json_t *wg_top_collector(const struct wg_top_snapshot *snapshot, const char *name);

/* Returns why the list of processes may be incomplete, or NULL. */
const char *wg_top_why_processes_unknown(const struct wg_top_snapshot *snapshot);

/* Returns whether a finding is news about the node, and not a standing limit of what can be read.
 * The limits are shown only in the list of all findings. */
bool wg_top_finding_is_news(const struct wg_top_snapshot *snapshot, const json_t *finding);

enum wg_style wg_top_finding_style(const json_t *finding);

/* Returns a number that is larger for a worse finding, and 0 for NULL. */
int wg_top_finding_rank(const json_t *finding);

/* A GPU without partitions counts as one. */
size_t wg_top_count_partitions(const struct wg_top_snapshot *snapshot);

/* In these two, a `partition` of NAN means all of the GPU's. `label` may be NULL. */
bool wg_top_is_in_partition(const json_t *object, double partition);
double wg_top_sum(const json_t *gpu, double partition, const char *key, const char *label);

double wg_top_hottest_celsius(const json_t *gpu, const char **ret_sensor);

/* Returns whether GTT holds enough of the GPU's data that VRAM alone would mislead. */
bool wg_top_gtt_matters(const json_t *gpu);

/* Writes the causes of throttling that apply now. Returns false if the GPU does not tell. */
bool wg_top_describe_throttling(const json_t *gpu, char *ret, size_t size);

/* Writes a link such as "4.0x16". Returns false if it is unknown. */
bool wg_top_describe_link(double transfers_per_second, double lanes, char *ret, size_t size);
