/* What the model's files call of each other, by file and in the order of order.txt. The model owns
 * every entity that these return. Nothing outside daemon/model may include this. */
#pragma once

#include "daemon/model/events.h"
#include "daemon/model/model.h"
#include "daemon/model/readings.h"
#include "daemon/model/slots.h"

/* A process or a client is given up after scans that worked have missed it for this long. */
#define WG_REMEMBER_NS (60 * WG_SECOND)

/* A run that is being applied. */
struct wg_incoming_run {
    struct wg_model *model;
    struct wg_collector_state *state;
    struct wg_gpu *gpu; /* It is NULL for a host-wide run. */
    struct wg_window window;
    struct wg_run_reader reader;
};

/* Each of these takes in the run of one collector. */
void wg_apply_logs(struct wg_incoming_run *incoming);
void wg_apply_allocations(struct wg_incoming_run *incoming);
void wg_apply_clients(struct wg_incoming_run *incoming);
void wg_apply_runlist(struct wg_incoming_run *incoming);
void wg_apply_aql(struct wg_incoming_run *incoming);
void wg_apply_ranks(struct wg_incoming_run *incoming);
void wg_apply_slots(struct wg_incoming_run *incoming);
void wg_apply_waves(struct wg_incoming_run *incoming);
void wg_apply_processes(struct wg_incoming_run *incoming);
void wg_apply_sdma(struct wg_incoming_run *incoming);
void wg_apply_topology(struct wg_incoming_run *incoming);

/* runs.c. The first two return NULL for what does not exist, is not the run's, or has changed since
 * the run began. The third returns each existing partition; `*cursor` starts at 0. */
struct wg_gpu *wg_incoming_gpu(const struct wg_incoming_run *incoming, uint8_t gpu_index);
struct wg_partition *wg_incoming_partition(const struct wg_incoming_run *incoming,
                                           uint8_t gpu_index, uint8_t number);
struct wg_partition *wg_next_partition(const struct wg_incoming_run *incoming, size_t *cursor);

void wg_collector_states_init(struct wg_collector_state *collector_states, struct wg_gpu *gpu,
                              uint64_t now_ns);
void wg_collector_states_release(struct wg_collector_state *collector_states);
void wg_collector_state_begin_run(struct wg_incoming_run *incoming);
void wg_collector_state_set_detail(struct wg_collector_state *state, const char *text);
void wg_collector_states_check_time(const struct wg_model *model,
                                    struct wg_collector_state *collector_states);
void wg_collector_states_settle(struct wg_model *model);

/* Returns whether a collector of the partition's GPU reads nothing and yet misses nothing, so that
 * its counters stay. A collector also finds a GPU idle when its queues could not be listed. */
bool wg_collector_skips(const struct wg_model *model, const struct wg_partition *partition,
                        enum wg_collector collector);

/* readings.c. After a reset or a reload, each counter accepts even a lower value. */
void wg_readings_may_start_anew(struct wg_readings *readings);
void wg_take_reading(struct wg_incoming_run *incoming, const struct wg_record_reading *record);
void wg_readings_release(struct wg_readings *readings);

/* gpu_events.c. Call the first for each GPU after a run of the topology, which ended at `at_ns`.
 * The second begins and ends a reset by the probe, which works where there is no kernel log. */
void wg_gpu_follow_topology(struct wg_model *model, struct wg_gpu *gpu, uint64_t at_ns);
void wg_gpu_follow_probe(struct wg_model *model, struct wg_gpu *gpu);

/* The counters start at 0 as soon as a run shows that something would count them. */
void wg_event_counters_start(const struct wg_incoming_run *incoming);
void wg_event_counters_settle(struct wg_model *model);
void wg_take_event(struct wg_model *model, const struct wg_record_event *record);

/* users.c. A name lasts until wg_users_settle, or longer if it is asked for again. */
void wg_take_user(struct wg_model *model, const struct wg_record_user *record);
void wg_user_update(struct wg_model *model, uint32_t uid, const char **name,
                    struct wg_entity *entity);
void wg_users_settle(struct wg_model *model);

/* common_records.c takes in the records that any collector may send, and gives the others. */
bool wg_incoming_next(struct wg_incoming_run *incoming, struct wg_record *ret);

/* gpu_logs.c. Call this before the GPUs are settled, because it decides which of them are dead. */
void wg_gpu_logs_settle(struct wg_model *model);

/* workloads.c. These two make what they do not find, and return NULL if memory ran out. */
struct wg_workload *wg_workload_get(struct wg_model *model, enum wg_workload_kind kind,
                                    const char *id, const char *pod_namespace,
                                    const char *pod_name);
struct wg_partition_workload *wg_partition_workload_get(struct wg_model *model,
                                                        struct wg_partition *partition,
                                                        struct wg_workload *workload);

/* A workload without a reference is freed when the model next settles. */
void wg_workload_unref(struct wg_workload *workload);
void wg_workload_free(void *item);
void wg_partition_workload_free(void *item);

/* The model settles in these steps: it clears the sums, adds each process, and serves them. */
void wg_partition_workloads_begin(struct wg_model *model);
void wg_partition_workload_add(const struct wg_partition_process *process);
void wg_partition_workloads_settle(struct wg_model *model);

/* partition_processes.c. Call the first for each process of a scan, and the second if it worked. */
void wg_kfd_pids_note(struct wg_model *model, const struct wg_record_process *identity);
void wg_kfd_pids_end_scan(struct wg_model *model);

/* This finds only a process that has joined its workload. */
struct wg_partition_process *wg_partition_process_find(const struct wg_partition *partition,
                                                       uint32_t pid);

/* This does the same on a partition that a record names, if the run may speak of that. */
struct wg_partition_process *wg_incoming_process(const struct wg_incoming_run *incoming,
                                                 uint8_t gpu_index, uint8_t number, uint32_t pid);

/* This makes a process that it does not find. It returns NULL for an earlier owner of the pid. */
struct wg_partition_process *wg_partition_process_get(struct wg_model *model,
                                                      struct wg_partition *partition,
                                                      const struct wg_record_process *identity,
                                                      bool from_kfd);
void wg_partition_process_set_pasid(struct wg_partition_process *process, uint32_t pasid);
void wg_partition_process_join(struct wg_model *model, struct wg_partition_process *process);
void wg_partition_process_leave(struct wg_model *model, struct wg_partition_process *process);

/* A process that is out of sight keeps its counters, in case it is still alive. */
void wg_partition_process_lose(struct wg_model *model, struct wg_partition_process *process);
void wg_partition_processes_forget_dead(struct wg_model *model, struct wg_partition *partition);
void wg_partition_process_free(void *item);
bool wg_partition_process_holds_kfd(const struct wg_partition_process *process);
bool wg_partition_process_has_queue(const struct wg_partition_process *process);

/* The next three count for a process that has joined, and for its workload. This one adds an amount
 * that we have measured ourselves. */
void wg_usage_add(struct wg_partition_process *process, enum wg_usage_index used, double amount,
                  uint64_t now_ns);

/* Takes in the driver's count for the whole process, or NAN. Returns what the workload got. */
double wg_usage_follow(struct wg_partition_process *process, enum wg_usage_index used, double raw,
                       enum wg_fall fall, uint64_t now_ns);

/* Does the same for a part, such as a queue or a client, whose highest count stands. What the part
 * had at its first read goes to the workload only if the part started after the daemon. */
void wg_usage_follow_part(struct wg_partition_process *process, enum wg_usage_index used,
                          struct wg_counter *part, double raw, bool started_after_daemon,
                          uint64_t now_ns);

/* clients.c and oversubscription.c */
void wg_clients_forget_old(const struct wg_model *model, struct wg_partition *partition);
void wg_oversubscription_follow(struct wg_model *model, struct wg_partition *partition,
                                uint64_t at_ns);
void wg_oversubscription_settle(const struct wg_model *model, struct wg_partition *partition);

/* aql_progress.c. Returns whether the latest run has all of this process's compute queues. */
bool wg_aql_progress_is_known(const struct wg_model *model,
                              const struct wg_partition_process *process);

/* Sets a process's backlog and progress, if its queues are known or it has none. Says if it did. */
bool wg_aql_progress_settle(const struct wg_model *model, struct wg_partition_process *process);

/* ranks.c sets the host side of each pair from its processes. */
void wg_ranks_settle(struct wg_model *model);

/* slots.c. A join credits the confirmed slots to their owners, and can safely be repeated. */
void wg_join_slots(struct wg_partition *partition);
void wg_slots_settle(const struct wg_model *model, struct wg_partition *partition);

/* Counts what the queue with this doorbell has consumed, unless that is NAN. Returns the queue, or
 * NULL if the reading is to be ignored. */
struct wg_progress *wg_progress_follow(struct wg_partition_process *process,
                                       enum wg_usage_index used, uint32_t doorbell,
                                       double consumed);

/* Sets the backlog and the progress of a process whose slots are known. */
void wg_progress_settle(const struct wg_model *model, struct wg_partition_process *process);

/* A process maps whole pages of doorbells, so the second also places a queue that no scan saw. */
struct wg_partition_process *wg_doorbell_owner(const struct wg_partition *partition,
                                               uint32_t doorbell, const struct wg_window *read);
struct wg_partition_process *wg_doorbell_page_owner(const struct wg_partition *partition,
                                                    uint32_t doorbell,
                                                    const struct wg_window *read);

/* sdma_slots.c. The backlog is NAN unless every SDMA queue of the process was found in a slot. */
void wg_join_sdma_slots(struct wg_partition *partition);
void wg_sdma_slots_settle(const struct wg_model *model, struct wg_partition *partition);
bool wg_partition_process_copies(const struct wg_partition_process *process);
double wg_partition_process_sdma_backlog(const struct wg_model *model,
                                         const struct wg_partition_process *process);

/* waves.c, process_usage.c and devices.c */
void wg_waves_note_no_queue(struct wg_partition *partition, uint64_t at_ns);
void wg_join_waves(struct wg_partition *partition, bool is_new);
void wg_partition_processes_settle(struct wg_model *model, struct wg_partition *partition);
void wg_gpu_settle(struct wg_model *model, struct wg_gpu *gpu);
void wg_gpu_free(void *item);
