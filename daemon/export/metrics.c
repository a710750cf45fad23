#include "daemon/export/metrics.h"

#include "daemon/export/output.h"
#include "daemon/model/names.h"

#define FIELD(kind, type, field) .entity = WG_ENTITY_##kind, .offset = offsetof(struct type, field)
#define NODE(field) FIELD(NODE, wg_model, field)
#define GPU(field) FIELD(GPU, wg_gpu, field)
#define PARTITION(field) FIELD(PARTITION, wg_partition, field)
#define PARTITION_PROCESS(field) FIELD(PARTITION_PROCESS, wg_partition_process, field)
#define PARTITION_WORKLOAD(field) FIELD(PARTITION_WORKLOAD, wg_activity, field)
#define COLLECTOR_STATE(field) FIELD(COLLECTOR_STATE, wg_collector_state, field)
#define COLLECTOR(field) FIELD(COLLECTOR, wg_collector_totals, field)

#define COUNTER .counter = true
#define BY(label, names) .labels = { label }, .values = (names)
#define INFO(label_count) .shape = WG_SHAPE_INFO, .extra_labels = (label_count)

/* These spell out the shapes of usage.def. */
#define ONE(is_process) .shape = WG_SHAPE_VALUE
#define WITH_PASID(is_process) .extra_labels = (is_process)
#define BY_QUEUE_TYPE(is_process) BY("type", wg_queue_type_names)
#define BY_ENGINE(is_process) BY("engine", wg_engine_names)
#define INTERNAL(id, rule)

static const struct wg_metric findings[] = {
    { "wavegauge_finding", "1 while a finding holds. Labels that do not apply are left out.",
      FIELD(FINDING, wg_finding, info), INFO(0) },
    { "wavegauge_gpu_healthy",
      "0 with a critical hardware finding, 1 without. Absent while unknown.",
      FIELD(GPU_HEALTH, wg_gpu_health, healthy) },
    { "wavegauge_gpu_incidents",
      "Incidents of the GPU's board in the last 30 days, across reboots. Absent if it had none.",
      FIELD(INCIDENT_COUNT, wg_incident_count, count) },
};

static const struct wg_metric scheduler[] = {
    { "wavegauge_partition_info", "A partition's KFD node and how it is scheduled.",
      PARTITION(info), INFO(4) },
    { "wavegauge_compute_units", "Compute units of the partition.", PARTITION(compute_units) },
    { "wavegauge_wave_capacity", "Waves that the partition can hold at once.",
      PARTITION(wave_capacity) },
    { "wavegauge_partition_memory_size_bytes", "The partition's share of the VRAM.",
      PARTITION(memory_size_bytes) },
    { "wavegauge_partition_memory_used_bytes",
      "VRAM in use: of a whole GPU as the driver says, else what the processes there hold.",
      PARTITION(memory_used_bytes) },
    { "wavegauge_queues", "User queues that exist, idle or not.", PARTITION(queues),
      BY("type", wg_queue_type_names) },
    { "wavegauge_queue_slots", "Hardware slots for user queues.", PARTITION(queue_slots),
      BY("type", wg_queue_type_names) },
    { "wavegauge_processes", "Processes with a queue, as the scheduler counts them.",
      PARTITION(processes) },
    { "wavegauge_vmid_slots", "Processes that can be mapped at once.", PARTITION(vmid_slots) },
    { "wavegauge_oversubscribed", "1 if queues must take turns, by cause.",
      PARTITION(oversubscribed), BY("cause", wg_oversubscription_names) },
    { "wavegauge_oversubscribed_exact",
      "1 if oversubscription is read from the runlist, 0 if it is estimated.",
      PARTITION(oversubscribed_exact) },
    { "wavegauge_oversubscribed_seconds_total", "Time spent oversubscribed.",
      PARTITION(oversubscribed_seconds), COUNTER },
    { "wavegauge_evicted_seconds_total", "Eviction time of all its processes, past ones too.",
      PARTITION(evicted_seconds), COUNTER },
    { "wavegauge_waves_in_flight", "Waves in the latest sample.", PARTITION(waves_in_flight) },
    { "wavegauge_wave_resolution", "Each process's waves are rounded up to a multiple of this.",
      PARTITION(wave_resolution) },
    { "wavegauge_wave_seconds_total", "The integral of the sampled waves: its rate is their mean.",
      PARTITION(wave_seconds), COUNTER },
    { "wavegauge_wave_sampled_seconds_total", "The time that the integral of waves covers.",
      PARTITION(wave_sampled_seconds), COUNTER },
    { "wavegauge_hqd_slots_occupied", "Compute slots with a user queue mapped.",
      PARTITION(slots_occupied) },
    { "wavegauge_hqd_backlog_bytes",
      "Unread commands in mapped rings: a lower bound when oversubscribed.",
      PARTITION(backlog_bytes) },
    { "wavegauge_hqd_backlog_max_ratio", "How full the fullest mapped ring is, from 0 to 1.",
      PARTITION(backlog_max_ratio) },
    { "wavegauge_hqd_slots_waiting", "Experimental: occupied slots whose IQ timer runs.",
      PARTITION(slots_waiting) },
    { "wavegauge_sdma_slots_occupied", "Slots of the copy engines with a queue mapped.",
      PARTITION(sdma_slots_occupied) },
    { "wavegauge_sdma_backlog_bytes",
      "Unread commands in mapped SDMA rings, not the data that they move.",
      PARTITION(sdma_backlog_bytes) },
};

static const struct wg_metric processes[] = {
    { "wavegauge_process_info", "A process with a queue or memory on the partition.",
      PARTITION_PROCESS(info), INFO(3) },
    { "wavegauge_process_task_info", "Its Slurm step and task, or its container in a pod.",
      PARTITION_PROCESS(task_info), INFO(3), .skipped_labels = 3 },
#define USAGE(id, rule, shape, name, help, workload_help)                                          \
    { "wavegauge_process_" name, help, PARTITION_PROCESS(usage[WG_USAGE_##id]), shape(true),       \
      .counter = WG_RULE_IS_COUNTER(WG_RULE_##rule) },
#include "daemon/model/usage.def"
#undef USAGE
    { "wavegauge_omitted_processes", "Pairs of process and partition beyond the series limit.",
      FIELD(OUTPUT, wg_output, omitted_processes) },
};

static const struct wg_metric workloads[] = {
    { "wavegauge_workload_info",
      "A job, pod, container, unit or user that uses or was given a GPU.",
      FIELD(WORKLOAD, wg_workload, info), INFO(3) },
    { "wavegauge_workload_job_info", "Its names, from its allocation file.",
      FIELD(WORKLOAD, wg_workload, job_info), INFO(4), .skipped_labels = 3 },
    { "wavegauge_workload_alias_info", "Its other id: a Slurm job's number or SLUID.",
      FIELD(WORKLOAD, wg_workload, alias_info), INFO(1), .skipped_labels = 7 },
    { "wavegauge_workload_allocated",
      "1 while it has been given the partition, with or without a process.",
      PARTITION_WORKLOAD(allocated) },
    { "wavegauge_workload_allocated_seconds_total", "Time for which it was given the partition.",
      PARTITION_WORKLOAD(values[WG_USAGE_ALLOCATED_SECONDS]), COUNTER },
    { "wavegauge_workload_idle_seconds_total",
      "The part of the allocated time that is known to be without work.",
      PARTITION_WORKLOAD(values[WG_VALUE_IDLE_SECONDS]), COUNTER },
    { "wavegauge_container_allocated", "1 while a pod's container has been given the partition.",
      FIELD(CONTAINER, wg_container, allocated) },
    { "wavegauge_workload_processes", "Its processes with a queue or memory on the partition.",
      PARTITION_WORKLOAD(processes) },
    { "wavegauge_workload_state", "1 for its present state. Other states have no series.",
      PARTITION_WORKLOAD(state), .shape = WG_SHAPE_PRESENT_STATE, BY("state", wg_state_names) },
    { "wavegauge_workload_state_seconds_total", "Wall time in each state that it has been in.",
      PARTITION_WORKLOAD(values[WG_VALUE_STATE_SECONDS]), COUNTER, BY("state", wg_state_names) },
    { "wavegauge_workload_rank", "The rank of its process. Absent unless certain.",
      PARTITION_WORKLOAD(rank) },
    { "wavegauge_workload_host_state", "1 for its process's present state on the host.",
      PARTITION_WORKLOAD(host_state), .shape = WG_SHAPE_PRESENT_STATE,
      BY("state", wg_host_state_names) },
#define USAGE(id, rule, shape, name, process_help, help)                                           \
    { "wavegauge_workload_" name, help, PARTITION_WORKLOAD(values[WG_USAGE_##id]), shape(false),   \
      .counter = WG_RULE_IS_COUNTER(WG_RULE_##rule) },
#include "daemon/model/usage.def"
};

static const struct wg_metric devices[] = {
    { "wavegauge_gpus", "Devices that are present.", NODE(gpu_count) },
    { "wavegauge_gpu_info", "What the device is.", GPU(info), INFO(10) },
    { "wavegauge_gpu_up", "1 if it is active or suspended.", GPU(up) },
    { "wavegauge_gpu_state", "The state that it is in.", GPU(state), .shape = WG_SHAPE_STATE,
      BY("state", wg_gpu_state_names) },
    { "wavegauge_gpu_events_total", "Events that the driver has reported since wavegauge started.",
      GPU(events), COUNTER, BY("kind", wg_event_kind_names) },
    { "wavegauge_gpu_last_event_timestamp_seconds", "Unix time of the latest such event.",
      GPU(last_event_seconds), BY("kind", wg_event_kind_names) },
    { "wavegauge_node_events_total", "Events in the kernel log that name no GPU.",
      NODE(node_events), COUNTER, BY("kind", wg_event_kind_names) },
};

static const struct wg_metric the_daemon[] = {
    { "wavegauge_build_info", "The version, and whether the data is live or simulated.",
      NODE(build_info), INFO(2) },
    { "wavegauge_collector_status", "1 for the collector's present status.", COLLECTOR_STATE(info),
      INFO(1) },
    { "wavegauge_collector_up", "0 if it is denied, in error, stuck or overdue.",
      COLLECTOR_STATE(up) },
    { "wavegauge_collector_age_seconds", "Time since its last good run, or since the start.",
      COLLECTOR_STATE(age_seconds) },
    { "wavegauge_collector_errors_total", "Runs that failed or got stuck.", COLLECTOR_STATE(errors),
      COUNTER },
    { "wavegauge_collector_period_seconds", "The longest period in force on any GPU.",
      COLLECTOR(period_seconds) },
    { "wavegauge_collector_cpu_seconds_total", "CPU time of its runs.", COLLECTOR(cpu_seconds),
      COUNTER },
    { "wavegauge_collector_dropped_runs_total", "Runs dropped for a full buffer.",
      COLLECTOR(dropped_runs), COUNTER },
    { "process_cpu_seconds_total", "CPU time of both of wavegauge's processes.", NODE(cpu_seconds),
      COUNTER },
    { "process_resident_memory_bytes", "Resident memory of both, with shared pages counted twice.",
      NODE(resident_bytes) },
    { "process_open_fds", "Their open file descriptors.", NODE(open_fds) },
    { "process_start_time_seconds", "When they started, in Unix time.", NODE(start_seconds) },
};

const struct wg_metric_group wg_metric_groups[] = {
    { "Findings", findings, WG_ARRAY_LEN(findings) },
    { "Scheduler", scheduler, WG_ARRAY_LEN(scheduler) },
    { "Processes", processes, WG_ARRAY_LEN(processes) },
    { "Workloads", workloads, WG_ARRAY_LEN(workloads) },
    { "Devices", devices, WG_ARRAY_LEN(devices) },
    { "Device readings", wg_reading_metrics, WG_READING_COUNT },
    { "The daemon", the_daemon, WG_ARRAY_LEN(the_daemon) },
    { 0 },
};
