// These are the parts of the API that the page reads, and then its own types. docs/openapi.yaml has the whole API.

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
  gpu: Name;
  age_seconds: Value;
  status: Name;
  up: Value;
  reason: Name;
  detail: Name;
  remedy: Name;
}

export interface Partition extends Place {
  wave_capacity: Value;
  partition_memory_size_bytes: Value;
  partition_memory_used_bytes: Value;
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
  serial: Name;
  model: Name;
  architecture: Name;
  compute_partition: Name;
  state: Name;
  up: Value;
  healthy: Value;
  holders: Value;
  engines_busy: Value;
  busy_ratio: Value;
  memory_used_bytes: ByLabel;
  memory_size_bytes: ByLabel;
  temperature_celsius: ByLabel;
  power_watts: Value;
  power_cap_watts: Value;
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
  gtt_bytes: Value;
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
  host_state: Name;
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
  action: string;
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

export interface ReportRow extends Place {
  rank: Value;
  host_state: Name;
  allocated_seconds: Value;
  idle_seconds: Value;
  occupancy_mean_ratio: Value;
  vram_peak_bytes: Value;
  queues_peak: Value;
  energy_joules: Value;
  oversubscribed_seconds: Value;
  evicted_seconds: Value;
  stalled_seconds: Value;
  stalled_kernel: Name;
  throttled_seconds: Value;
  packets_per_second: Value;
  clock_mean_hertz: Value;
  power_mean_watts: Value;
  power_cap_watts: Value;
}

export interface Cause {
  cause: string;
  summary: string;
  advice: string;
  gpu: Name;
  gpu_partition: Value;
}

export interface ReportFinding extends Pick<Finding, 'finding' | 'subject' | 'level' | 'since_timestamp_seconds'> {
  duration_seconds: number;
  summary: Name;
}

export interface Report extends Named {
  job_name: Name;
  array_id: Name;
  start_timestamp_seconds: number;
  end_timestamp_seconds: Value;
  duration_seconds: number;
  complete: boolean;
  summary: string;
  causes: Cause[];
  not_watched: string[];
  findings: ReportFinding[];
  gpus: ReportRow[];
}

export interface Incident {
  finding: string;
  level: 'critical' | 'warning';
  gpu: string;
  summary: string;
  start_timestamp_seconds: number;
  end_timestamp_seconds: Value;
  kernel: Name;
  identified: boolean;
  own_fault: boolean;
  cleared: boolean;
  counts: ByLabel;
  log: { timestamp_seconds: number; message: string }[];
}

export interface Board {
  gpu: Name;
  present: boolean;
  addresses: string[];
  serial: Name;
  unique_id: Name;
  model: Name;
  part_number: Name;
  vbios: Name;
  firmware: Record<string, string>;
  first_seen_timestamp_seconds: number;
  cleared_timestamp_seconds: Value;
  incidents: Incident[];
}

/** The last good body of a route, and the error if the latest request failed. */
export interface Reply<Body> {
  body?: Body;
  error: string;
  receivedMs: number;
}

export interface Replies {
  snapshot: Snapshot;
  events: GpuEvent[];
  history: Reply<{ history: History[] }>;
  reports: Reply<{ jobs: Report[] }>;
  boards: Reply<{ boards: Board[]; store_problem: Name }>;
  /** The search for which the daemon was asked, and its answer. */
  name: string;
  namedReports?: Reply<{ jobs: Report[] }>;
  receivedMs: number;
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
  /** These are its own, and the node's findings about the monitoring. */
  findings: Finding[];
  /** These are its own and the node's, by name. */
  collectors: Map<string, Collector>;
}

export interface ReportView extends Report {
  ageSeconds: number;
}

export interface NodeView {
  replies: Replies;
  snapshot: Snapshot;
  /** The GPUs are in the order of their addresses. */
  gpus: Map<string, GpuView>;
  workloads: Workload[];
  processesAt(place: Place): Process[];
  reports: ReportView[];
}

export type Searchable = Named & Partial<Pick<Process, 'pid' | 'comm'> & Pick<Workload, 'job_name' | 'array_id' | 'alias' | 'account'>>;

export interface Selection<Row> {
  rows: Row[];
  /** This says how many rows the filter has left out. It is empty if there are none. */
  leftOut: string;
}

export interface Filter {
  isByWorkload: boolean;
  /** What concerns the whole node has no address, and always passes. */
  hasGpu(address: Name): boolean;
  hasWorkload(owned: Owned): boolean;
  hasRow(row: Owned & Place): boolean;
  matchesFirst<Row extends Owned>(rows: Row[]): Row[];
  select<Row>(rows: Row[], test: (row: Row) => boolean): Selection<Row>;
}

export interface Freshness {
  isPaused: boolean;
  /** This says why the figures may no longer hold. It is empty if they do. */
  doubt: string;
}

/** A figure comes from this collector. The collector of a backlog or of a process's VRAM varies. */
export type Source = 'sensors' | 'memory' | 'process' | 'waves' | 'hqd' | 'runlist' | 'fdinfo' | 'backlog' | 'vram';

export type Look = Finding['level'] | 'unknown' | 'fine';
