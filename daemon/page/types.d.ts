// The parts of the API that the page reads (docs/openapi.yaml has all), and the page's own shapes.

type Value = number | null;
type Name = string | null;
export type ByLabel = Record<string, Value> | null;

export interface Place {
  gpu: string;
  gpu_partition: number;
}

export interface Owned {
  workload_kind: Name;
  workload_id: Name;
  pod_namespace?: Name;
  pod_name?: Name;
}

export interface Collector {
  collector: string;
  status: Name;
  up: Value;
  reason: Name;
  detail: Name;
  remedy: Name;
}

export interface Partition extends Place {
  wave_capacity: Value;
  queues: ByLabel;
  queue_slots: ByLabel;
  processes: Value;
  vmid_slots: Value;
  waves_in_flight: Value;
  hqd_slots_occupied: Value;
}

export interface Gpu {
  gpu: string;
  vendor: Name;
  card: Name;
  model: Name;
  architecture: Name;
  compute_partition: Name;
  state: Name;
  healthy: Value;
  holders: Value;
  engines_busy: Value;
  busy_ratio: Value;
  memory_used_bytes: ByLabel;
  memory_size_bytes: ByLabel;
  temperature_celsius: ByLabel;
  power_watts: Value;
  clock_hertz: ByLabel;
  throttled: ByLabel;
  partitions: Partition[];
  collectors: Collector[];
}

export interface Usage extends Place, Owned {
  user: Name;
  queues: ByLabel;
  waves_in_flight: Value;
  vram_bytes: Value;
  evicted: Value;
  backlog_packets: Value;
  no_progress_seconds: Value;
}

export interface Process extends Usage {
  pid: number;
  pasid: Value;
  comm: Name;
}

export interface Workload extends Usage {
  processes: Value;
  state: Name;
  job_name: Name;
  account: Name;
  array_id: Name;
  alias: Name;
}

export interface Slot extends Place, Owned {
  pipe: number;
  queue: number;
  format: Name;
  ring_bytes: Value;
  backlog_bytes: Value;
  backlog_packets: Value;
  no_progress_seconds: Value;
  pid: Value;
  comm: Name;
}

export interface Named extends Owned {
  user: Name;
}

export interface Finding {
  finding: string;
  subject: 'hardware' | 'workload' | 'monitoring';
  level: 'critical' | 'warning' | 'info';
  gpu: Name;
  gpu_partition: Value;
  workloads: Named[];
  since_timestamp_seconds: number;
  summary: string;
  advice: string;
}

export interface GpuEvent {
  timestamp_seconds: number;
  gpu: Name;
  gpu_partition: Value;
  kind: string;
  source: string;
  pid: Value;
  comm: Name;
  message: Name;
  duration_seconds: Value;
  ongoing: boolean;
  finding: Name;
  workloads: Named[];
}

export interface History extends Place {
  step_seconds: number;
  waves_mean: Value[];
  waves_max: Value[];
  queues_mean: Value[];
  queues_max: Value[];
}

export interface Snapshot {
  version: string;
  backend: string;
  own_jobs_only: boolean;
  timestamp_seconds: number;
  verdict: string;
  findings: Finding[];
  collectors: Collector[];
  gpus: Gpu[];
  processes: Process[];
  workloads: Workload[];
  queues: Slot[];
}

export interface Replies {
  snapshot: Snapshot;
  history: History[];
  events: GpuEvent[];
}

/** A partition with all that is on it. Its workloads come largest first. */
export interface PartitionView {
  partition: Partition;
  workloads: Workload[];
  slots: Slot[];
  history: History | undefined;
}

export interface GpuView {
  gpu: Gpu;
  partitions: PartitionView[];
  workloads: Workload[];
  /** Its own, and the node's about what cannot be seen. */
  findings: Finding[];
  noProcess: string;
}

export type Look = Finding['level'] | 'unknown' | 'fine';
