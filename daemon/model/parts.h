/* How the files of the model call each other. Nothing outside this directory includes it. */
#pragma once

#include "daemon/model/entities.h"

/* A run being applied. */
struct wg_incoming_run {
    struct wg_model *model;
    struct wg_collector_state *state;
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
bool wg_incoming_next(struct wg_incoming_run *incoming, struct wg_record *ret);

/* model.c: lists an entity among those that are served. */
void wg_serve(struct wg_model *model, enum wg_entity_kind kind, void *entity);

/* collector_states.c */
void wg_collector_states_init(struct wg_collector_state *collector_states, struct wg_gpu *gpu,
                              uint64_t now_ns);
void wg_collector_states_release(struct wg_collector_state *collector_states);
void wg_collector_state_begin_run(struct wg_incoming_run *incoming);
void wg_collector_state_set_detail(struct wg_collector_state *state, const char *text);
void wg_collector_states_check_time(const struct wg_model *model,
                                    struct wg_collector_state *collector_states);
void wg_collector_states_settle(struct wg_model *model);

/* devices.c */
void wg_apply_topology(struct wg_incoming_run *incoming);
void wg_gpu_take_identity(struct wg_gpu *gpu, const struct wg_record_identity *identity);
void wg_gpu_settle(struct wg_model *model, struct wg_gpu *gpu);
void wg_gpu_free(void *item);

/* These give NULL for what does not exist, is not the run's, or has changed since the run began. */
struct wg_gpu *wg_incoming_gpu(const struct wg_incoming_run *incoming, uint8_t gpu_index);
struct wg_partition *wg_incoming_partition(const struct wg_incoming_run *incoming,
                                           uint8_t gpu_index, uint8_t number);

/* Each partition that exists, from `*cursor`, which starts at 0. */
struct wg_partition *wg_next_partition(const struct wg_incoming_run *incoming, size_t *cursor);

/* readings.c */
void wg_take_reading(struct wg_incoming_run *incoming, const struct wg_record_reading *record);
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
struct wg_partition_workload *wg_partition_workload_get(struct wg_model *model,
                                                        struct wg_partition *partition,
                                                        struct wg_workload *workload);
void wg_partition_workloads_begin(struct wg_model *model);
void wg_partition_workload_add(struct wg_partition_workload *partition_workload,
                               const struct wg_partition_process *process, bool waves_failed);
void wg_partition_workloads_settle(struct wg_model *model);

/* partition_processes.c */
extern const struct wg_usage wg_no_usage;
struct wg_partition_process *wg_partition_process_find(const struct wg_partition *partition,
                                                       uint32_t pid);
struct wg_partition_process *wg_partition_process_get(struct wg_model *model,
                                                      struct wg_partition *partition,
                                                      const struct wg_record_process *process,
                                                      bool from_kfd);
void wg_partition_process_set_pasid(struct wg_partition_process *process, uint32_t pasid);
void wg_partition_process_join(struct wg_model *model, struct wg_partition_process *process);
void wg_partition_process_leave(struct wg_model *model, struct wg_partition_process *process);
void wg_partition_process_free(void *process);
void wg_partition_processes_clear(struct wg_model *model, struct wg_partition *partition);
void wg_partition_processes_settle(struct wg_model *model, struct wg_partition *partition);
bool wg_partition_process_holds_kfd(const struct wg_partition_process *process);
bool wg_partition_process_has_queue(const struct wg_partition_process *process);

/* Adds to a counter of a process that has joined, and to its workload's. */
#define WG_CREDIT(process, counter, amount)                                                        \
    do {                                                                                           \
        wg_count(&(process)->usage.counter, amount);                                               \
        wg_count(&(process)->partition_workload->usage.counter, amount);                           \
    } while (0)

/* processes.c */
void wg_apply_processes(struct wg_incoming_run *incoming);
void wg_apply_sdma(struct wg_incoming_run *incoming);

/* clients.c */
void wg_apply_clients(struct wg_incoming_run *incoming);
void wg_clients_forget_old(const struct wg_model *model, struct wg_partition *partition);

/* runlists.c */
void wg_apply_runlist(struct wg_incoming_run *incoming);
void wg_judge(struct wg_model *model, struct wg_partition *partition, uint64_t at_ns);
void wg_verdict_settle(const struct wg_model *model, struct wg_partition *partition);

/* samples.c */
struct wg_buffer *wg_samples_begin(struct wg_samples *samples, const struct wg_window *window);
bool wg_samples_confirm(struct wg_samples *samples, uint64_t scan_start_ns);
void wg_samples_release(struct wg_samples *samples);

/* slots.c */
void wg_apply_slots(struct wg_incoming_run *incoming);
void wg_join_slots(struct wg_partition *partition);
void wg_slots_settle(const struct wg_model *model, struct wg_partition *partition);
double wg_partition_process_no_progress(const struct wg_partition_process *process);
struct wg_partition_process *wg_doorbell_owner(const struct wg_partition *partition,
                                               uint32_t doorbell, const struct wg_window *read);

/* waves.c */
void wg_apply_waves(struct wg_incoming_run *incoming);
void wg_waves_note_no_queue(struct wg_partition *partition, uint64_t at_ns);
void wg_join_waves(struct wg_partition *partition, bool is_new);
