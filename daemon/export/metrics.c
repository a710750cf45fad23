#include "daemon/export/metrics.h"

#include "daemon/export/output.h"
#include "daemon/findings/finding.h"
#include "daemon/model/names.h"

#define FIELD(kind, type, field) .entity = WG_ENTITY_##kind, .offset = offsetof(struct type, field)
#define NODE(field) FIELD(NODE, wg_model, field)
#define GPU(field) FIELD(GPU, wg_gpu, field)
#define PARTITION(field) FIELD(PARTITION, wg_partition, field)
#define PARTITION_PROCESS(field) FIELD(PARTITION_PROCESS, wg_partition_process, field)
#define PARTITION_WORKLOAD(field) FIELD(PARTITION_WORKLOAD, wg_partition_workload, field)
#define COLLECTOR_STATE(field) FIELD(COLLECTOR_STATE, wg_collector_state, field)
#define COLLECTOR(field) FIELD(COLLECTOR, wg_collector_totals, field)

#define COUNTER .counter = true
#define BY(label, names) .labels = { label }, .values = (names)
#define INFO(label_count) .shape = WG_SHAPE_INFO, .extra_labels = (label_count)

static const struct wg_metric findings[] = {
    { "wavegauge_finding",
      "1 while a finding holds. It has the labels of its place, and no others.",
      FIELD(FINDING, wg_finding, info), INFO(0) },
    { "wavegauge_gpu_healthy",
      "0 with a critical hardware finding. Absent while that cannot be told.", GPU(healthy) },
};

static const struct wg_metric scheduler[] = {
    { "wavegauge_partition_info", "A partition's KFD node and how it is scheduled.",
      PARTITION(info), INFO(4) },
    { "wavegauge_compute_units", "Compute units of the partition.", PARTITION(compute_units) },
    { "wavegauge_wave_capacity", "Waves that the partition can hold at once.",
      PARTITION(wave_capacity) },
    { "wavegauge_queues", "User queues that exist, idle or not.", PARTITION(queues),
      BY("type", wg_queue_type_names) },
    { "wavegauge_queue_slots", "Hardware slots for user queues.", PARTITION(queue_slots),
      BY("type", wg_queue_type_names) },
    { "wavegauge_processes", "Processes with a queue, as the scheduler counts them.",
      PARTITION(processes) },
    { "wavegauge_vmid_slots", "Processes that can be mapped at once. Absent under MES.",
      PARTITION(vmid_slots) },
    { "wavegauge_oversubscribed", "1 if queues must take turns, by cause.",
      PARTITION(oversubscribed), BY("cause", wg_oversubscription_names) },
    { "wavegauge_oversubscribed_exact",
      "1 if the verdict is from the driver's runlist, 0 if it is an estimate.",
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
};

static const struct wg_metric processes[] = {
    { "wavegauge_process_info", "A process with a queue or memory on the partition.",
      PARTITION_PROCESS(info), INFO(3) },
    { "wavegauge_process_waves_in_flight",
      "Waves in the latest sample, rounded up to wavegauge_wave_resolution.",
      PARTITION_PROCESS(usage.waves_in_flight), .extra_labels = 1 },
    { "wavegauge_process_wave_seconds_total", "The integral of its sampled waves.",
      PARTITION_PROCESS(usage.wave_seconds), COUNTER },
    { "wavegauge_process_queues", "Its queues, idle or not.", PARTITION_PROCESS(usage.queues),
      BY("type", wg_queue_type_names) },
    { "wavegauge_process_vram_bytes", "Device memory that it holds.",
      PARTITION_PROCESS(usage.vram_bytes) },
    { "wavegauge_process_sdma_seconds_total",
      "Copy engine time, as the driver reports it. Some firmware leaves it at 0.",
      PARTITION_PROCESS(usage.sdma_seconds), COUNTER },
    { "wavegauge_process_page_faults_total", "Recoverable GPU page faults.",
      PARTITION_PROCESS(usage.page_faults), COUNTER },
    { "wavegauge_process_evicted_seconds_total",
      "Time that its queues were evicted, added when they are restored.",
      PARTITION_PROCESS(usage.evicted_seconds), COUNTER },
    { "wavegauge_process_evicted", "1 while its queues are missing from a complete runlist.",
      PARTITION_PROCESS(usage.evicted) },
    { "wavegauge_process_backlog_packets", "Unread AQL packets in its mapped queues.",
      PARTITION_PROCESS(usage.backlog_packets) },
    { "wavegauge_process_dispatched_packets_total",
      "AQL packets consumed, up to when each queue was last seen in a slot.",
      PARTITION_PROCESS(usage.dispatched_packets), COUNTER },
    { "wavegauge_process_no_progress_seconds",
      "The longest that a queue with a backlog has not moved: a hang, or one long kernel.",
      PARTITION_PROCESS(usage.no_progress_seconds) },
    { "wavegauge_process_engine_seconds_total", "Time of kernel-scheduled work, once it has any.",
      PARTITION_PROCESS(usage.engine_seconds), COUNTER, BY("engine", wg_engine_names) },
    { "wavegauge_omitted_processes", "Pairs of process and partition beyond the series limit.",
      FIELD(OUTPUT, wg_output, omitted_processes) },
};

static const struct wg_metric workloads[] = {
    { "wavegauge_workload_info", "A job, pod, container, unit or user that uses a GPU.",
      FIELD(WORKLOAD, wg_workload, info), INFO(3) },
    { "wavegauge_workload_processes", "Its processes with a queue or memory on the partition.",
      PARTITION_WORKLOAD(processes) },
    { "wavegauge_workload_waves_in_flight", "Its processes' waves in the latest sample.",
      PARTITION_WORKLOAD(usage.waves_in_flight) },
    { "wavegauge_workload_wave_seconds_total", "The integral of its sampled waves.",
      PARTITION_WORKLOAD(usage.wave_seconds), COUNTER },
    { "wavegauge_workload_queues", "Its queues, idle or not.", PARTITION_WORKLOAD(usage.queues),
      BY("type", wg_queue_type_names) },
    { "wavegauge_workload_vram_bytes", "Device memory that it holds.",
      PARTITION_WORKLOAD(usage.vram_bytes) },
    { "wavegauge_workload_sdma_seconds_total", "Its processes' copy engine time.",
      PARTITION_WORKLOAD(usage.sdma_seconds), COUNTER },
    { "wavegauge_workload_page_faults_total", "Its processes' recoverable GPU page faults.",
      PARTITION_WORKLOAD(usage.page_faults), COUNTER },
    { "wavegauge_workload_evicted_seconds_total", "Its processes' eviction time, summed.",
      PARTITION_WORKLOAD(usage.evicted_seconds), COUNTER },
    { "wavegauge_workload_evicted", "1 while one of its processes is evicted.",
      PARTITION_WORKLOAD(usage.evicted) },
    { "wavegauge_workload_backlog_packets", "Unread AQL packets in its mapped queues.",
      PARTITION_WORKLOAD(usage.backlog_packets) },
    { "wavegauge_workload_dispatched_packets_total", "AQL packets consumed from its queues.",
      PARTITION_WORKLOAD(usage.dispatched_packets), COUNTER },
    { "wavegauge_workload_no_progress_seconds",
      "The longest that one of its queues with a backlog has not moved.",
      PARTITION_WORKLOAD(usage.no_progress_seconds) },
    { "wavegauge_workload_engine_seconds_total", "Time of its kernel-scheduled work.",
      PARTITION_WORKLOAD(usage.engine_seconds), COUNTER, BY("engine", wg_engine_names) },
};

static const struct wg_metric devices[] = {
    { "wavegauge_gpus", "Devices that are present.", NODE(gpu_count) },
    { "wavegauge_gpu_info", "What the device is.", GPU(info), INFO(10) },
    { "wavegauge_gpu_up", "1 if it is active or suspended.", GPU(up) },
    { "wavegauge_gpu_state", "The state that it is in.", GPU(state), .shape = WG_SHAPE_STATE,
      BY("state", wg_gpu_state_names) },
    { "wavegauge_gpu_events_total", "Events that the driver has reported since wavegauge started.",
      GPU(events), COUNTER, BY("kind", wg_event_kind_names) },
    { "wavegauge_gpu_last_event_timestamp_seconds", "When the latest of them was, in Unix time.",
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
    { "wavegauge_collector_dropped_runs_total", "Runs that found their ring full.",
      COLLECTOR(dropped_runs), COUNTER },
    { "process_cpu_seconds_total", "CPU time of both of wavegauge's processes.", NODE(cpu_seconds),
      COUNTER },
    { "process_resident_memory_bytes", "Their resident memory, with shared pages counted in each.",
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
