/* How the files of the model call each other. Nothing outside this directory includes it. */
#pragma once

#include "daemon/model/entities.h"

/* A run being applied. */
struct wg_arrival {
    struct wg_model *model;
    struct wg_feed *feed;
    struct wg_gpu *gpu; /* NULL for a host-wide run */
    struct wg_window window;
    struct wg_run_reader reader;
};

/* A process or client that is named again within this time carries on with its counters. */
#define WG_REMEMBER_NS (60 * WG_SECOND)

/* Adds to a counter, which is absent until its first amount, even if that is 0. */
static inline void wg_count(double *counter, double amount)
{
    *counter = isnan(*counter) ? amount : *counter + amount;
}

/* The time since `last` for which a new sample may stand: none across a gap. */
static inline uint64_t wg_covered_ns(const struct wg_window *last, uint64_t end_ns)
{
    return end_ns > last->end_ns && end_ns <= last->expires_ns ? end_ns - last->end_ns : 0;
}

/* model.c: the next record that is not for the model at large. */
bool wg_arrival_next(struct wg_arrival *arrival, struct wg_record *ret);

/* model.c: lists an entity among those that are served. */
void wg_serve(struct wg_model *model, enum wg_entity_kind kind, void *entity);

/* feeds.c */
void wg_feeds_init(struct wg_feed *feeds, struct wg_gpu *gpu, uint64_t now_ns);
void wg_feeds_release(struct wg_feed *feeds);
void wg_feed_begin_run(struct wg_arrival *arrival);
void wg_feed_set_detail(struct wg_feed *feed, const char *text);
void wg_feeds_check_time(const struct wg_model *model, struct wg_feed *feeds);
void wg_feeds_settle(struct wg_model *model);

/* devices.c */
void wg_apply_topology(struct wg_arrival *arrival);
void wg_gpu_take_identity(struct wg_gpu *gpu, const struct wg_record_identity *identity);
void wg_gpu_settle(struct wg_model *model, struct wg_gpu *gpu);
void wg_gpu_free(void *item);

/* These give NULL for what does not exist, is not the run's, or has changed since the run began. */
struct wg_gpu *wg_arrival_gpu(const struct wg_arrival *arrival, uint8_t slot);
struct wg_partition *wg_arrival_partition(const struct wg_arrival *arrival, uint8_t slot,
                                          uint8_t number);

/* Each partition that exists, from `*cursor`, which starts at 0. */
struct wg_partition *wg_next_partition(const struct wg_arrival *arrival, size_t *cursor);

/* readings.c */
void wg_take_reading(struct wg_arrival *arrival, const struct wg_record_reading *record);
void wg_readings_release(struct wg_readings *readings);
double wg_reading_value(const struct wg_gpu *gpu, enum wg_reading reading, const char *label);

/* events.c */
void wg_events_start(struct wg_gpu *gpu);
void wg_take_event(struct wg_model *model, const struct wg_record_event *record);
void wg_episode_begin(struct wg_model *model, struct wg_partition *partition, uint64_t at_ns);
void wg_episode_end(struct wg_model *model, const struct wg_partition *partition, uint64_t at_ns);

/* users.c. A name lasts until wg_users_settle, or longer if it is asked for again. */
void wg_take_user(struct wg_model *model, const struct wg_record_user *record);
void wg_user_update(struct wg_model *model, uint32_t uid, const char **name,
                    struct wg_entity *entity);
void wg_users_settle(struct wg_model *model);

/* workloads.c */
struct wg_workload *wg_workload_get(struct wg_model *model, enum wg_workload_kind kind,
                                    const char *id, const char *pod_namespace,
                                    const char *pod_name);
struct wg_share *wg_share_get(struct wg_model *model, struct wg_partition *partition,
                              struct wg_workload *workload);
void wg_shares_begin(struct wg_model *model);
void wg_share_add(struct wg_share *share, const struct wg_tenancy *tenancy, bool waves_failed);
void wg_shares_settle(struct wg_model *model);

/* tenancies.c */
extern const struct wg_usage wg_no_usage;
struct wg_tenancy *wg_tenancy_find(const struct wg_partition *partition, uint32_t pid);
struct wg_tenancy *wg_tenancy_get(struct wg_model *model, struct wg_partition *partition,
                                  const struct wg_record_process *process, bool from_kfd);
void wg_tenancy_set_pasid(struct wg_tenancy *tenancy, uint32_t pasid);
void wg_tenancy_join(struct wg_model *model, struct wg_tenancy *tenancy);
void wg_tenancy_leave(struct wg_model *model, struct wg_tenancy *tenancy);
void wg_tenancy_free(void *tenancy);
void wg_tenancies_clear(struct wg_model *model, struct wg_partition *partition);
void wg_tenancies_settle(struct wg_model *model, struct wg_partition *partition);
bool wg_tenancy_holds_kfd(const struct wg_tenancy *tenancy);
bool wg_tenancy_has_queue(const struct wg_tenancy *tenancy);

/* Adds to a counter of a process that has joined, and to its workload's. */
#define WG_CREDIT(tenancy, counter, amount)                                                        \
    do {                                                                                           \
        wg_count(&(tenancy)->usage.counter, amount);                                               \
        wg_count(&(tenancy)->share->usage.counter, amount);                                        \
    } while (0)

/* processes.c */
void wg_apply_processes(struct wg_arrival *arrival);
void wg_apply_sdma(struct wg_arrival *arrival);

/* clients.c */
void wg_apply_clients(struct wg_arrival *arrival);
void wg_clients_forget_old(const struct wg_model *model, struct wg_partition *partition);

/* runlists.c */
void wg_apply_runlist(struct wg_arrival *arrival);
void wg_judge(struct wg_model *model, struct wg_partition *partition, uint64_t at_ns);
void wg_verdict_settle(const struct wg_model *model, struct wg_partition *partition);

/* samples.c */
struct wg_buffer *wg_samples_begin(struct wg_samples *samples, const struct wg_window *window);
bool wg_samples_confirm(struct wg_samples *samples, uint64_t scan_start_ns);
void wg_samples_release(struct wg_samples *samples);

/* slots.c */
void wg_apply_slots(struct wg_arrival *arrival);
void wg_join_slots(struct wg_partition *partition);
void wg_slots_settle(const struct wg_model *model, struct wg_partition *partition);
double wg_tenancy_no_progress(const struct wg_tenancy *tenancy);
struct wg_tenancy *wg_doorbell_owner(const struct wg_partition *partition, uint32_t doorbell,
                                     const struct wg_window *read);

/* waves.c */
void wg_apply_waves(struct wg_arrival *arrival);
void wg_waves_note_no_queue(struct wg_partition *partition, uint64_t at_ns);
void wg_join_waves(struct wg_partition *partition, bool is_new);
