/** Decides what needs attention. Unlike the alerts, it judges the present moment. */
import { bytes, count, duration, percent, plural, words } from './format.js';

/** @import { ByLabel, Finding, Gpu, GpuEvent, Level, PartitionView, Replies, Workload } from '../types.js' */

/** @type {Level[]} Worst first. */
export const LEVELS = ['alarm', 'warning', 'note'];

/** A backlog that has stood still for this long is pointed out. */
export const STALL_SECONDS = 10;

const IDLE_SECONDS = 60;
const IDLE_VRAM_BYTES = 2 ** 30;
const RECENT_EVENT_SECONDS = 900;
const BUSY_RATIO = 0.5;

/** @param {Level} level @param {string} title @param {string} detail @param {Workload[]} workloads @returns {Finding} */
const finding = (level, title, detail, workloads) => ({ level, title, detail, workloads });

/** @param {ByLabel} values @param {number} wanted */
const labelsAt = (values, wanted) => Object.keys(values ?? {}).filter((label) => values?.[label] === wanted);

/** @param {Workload} one @param {Workload} other */
const mostProcessesFirst = (one, other) => (other.processes ?? 0) - (one.processes ?? 0);

/** @param {PartitionView} view @returns {Generator<Finding>} */
function* budgetFindings({ partition, workloads }) {
  const { queues, queue_slots: slots } = partition;
  /** @param {string} type */
  const holdersOf = (type) => workloads.filter((workload) => workload.queues?.[type]);
  /** @type {Record<string, string>} */
  const excess = {
    queues: `${count(queues?.compute)} queues for ${count(slots?.compute)} slots`,
    processes: `${count(partition.processes)} processes for ${count(partition.vmid_slots)} VMIDs`,
  };

  const causes = labelsAt(partition.oversubscribed, 1);
  const excesses = causes.flatMap((cause) => excess[cause] ?? []);
  if (excesses.length > 0) {
    const estimate = partition.oversubscribed_exact ? '' : ' (estimate)';
    const culprits = causes.includes('queues') ? holdersOf('compute') : [...workloads].sort(mostProcessesFirst);
    yield finding('alarm', 'Oversubscribed', excesses.join(', ') + estimate, culprits);
  }
  for (const cause of causes.filter((name) => !excess[name])) {
    yield finding('alarm', 'Processes conflict', `over ${words(cause)}`, holdersOf('compute'));
  }
  for (const type of ['sdma', 'sdma_xgmi']) {
    if ((queues?.[type] ?? 0) >= (slots?.[type] ?? Infinity)) {
      yield finding('warning', 'Copy slots used up', `all ${count(slots?.[type])} ${words(type)} slots`, holdersOf(type));
    }
  }
  if ((partition.hqd_backlog_max_ratio ?? 0) > 0.9) {
    const waiting = workloads.filter((workload) => workload.backlog_packets);
    yield finding('warning', 'Ring nearly full', `${percent(partition.hqd_backlog_max_ratio)} unread`, waiting);
  }
  if (partition.scheduler === 'no_hws') {
    yield finding('note', 'No hardware scheduler', 'a debugging policy, except on Hawaii and Tonga', []);
  }
}

/** @param {PartitionView} view @returns {Generator<Finding>} */
function* workloadFindings({ workloads, history }) {
  const recent = history?.waves_max.slice(-IDLE_SECONDS);
  const idle = recent?.filter((waves) => waves === 0).length === IDLE_SECONDS;

  for (const workload of workloads) {
    if (workload.evicted) {
      yield finding('warning', 'Evicted', 'its queues are off the GPU', [workload]);
    } else if ((workload.no_progress_seconds ?? 0) >= STALL_SECONDS) {
      const detail = `for ${duration(workload.no_progress_seconds)}: a hang, or one long kernel`;
      yield finding('warning', 'No progress', detail, [workload]);
    } else if (idle && (workload.vram_bytes ?? 0) > IDLE_VRAM_BYTES) {
      const detail = `${bytes(workload.vram_bytes)} held, no wave seen for ${duration(IDLE_SECONDS)}`;
      yield finding('note', 'Idle holder', detail, [workload]);
    }
  }
}

/** @param {Gpu} gpu @param {Workload[]} tenants @returns {Generator<Finding>} */
function* healthFindings(gpu, tenants) {
  if (gpu.up === 0) {
    yield finding('alarm', 'Down', gpu.state ?? '', tenants);
  } else if (gpu.partitions.length < (gpu.partitions_expected ?? 0)) {
    yield finding('alarm', 'Partitions missing', `${gpu.partitions.length} of ${gpu.partitions_expected} exist`, []);
  }
  for (const [block, errors] of Object.entries(gpu.ecc_errors_total ?? {})) {
    if (errors?.uncorrectable) {
      yield finding('alarm', 'Uncorrectable ECC', `${plural(errors.uncorrectable, 'error')} in ${block}`, tenants);
    }
  }

  const failing = gpu.collectors.filter(({ up }) => up === 0).map(({ collector }) => collector);
  if (gpu.up && failing.length > 0) {
    yield finding('note', 'Partly unreadable', `no data from ${failing.join(', ')}`, []);
  }
}

/** @param {Gpu} gpu @param {Gpu[]} all @param {Workload[]} tenants @returns {Generator<Finding>} */
function* speedFindings(gpu, all, tenants) {
  const busy = (gpu.busy_ratio ?? 0) > BUSY_RATIO;

  // A busy GPU at its power cap is working as designed.
  const causes = labelsAt(gpu.throttled, 1).filter((cause) => cause !== 'power');
  if (busy && causes.length > 0) {
    yield finding('warning', 'Throttled', causes.map(words).join(', '), tenants);
  }
  if (busy && (gpu.pcie_lanes ?? Infinity) < (gpu.pcie_max_lanes ?? 0)) {
    yield finding('warning', 'Narrow PCIe link', `${gpu.pcie_lanes} of ${gpu.pcie_max_lanes} lanes`, tenants);
  }
  for (const link of labelsAt(gpu.xgmi_link_up, 0)) {
    yield finding('warning', 'XGMI link down', `link ${link}`, tenants);
  }

  const limiters = all.filter((other) => other.ptl_state);
  const alike = limiters.filter((other) => (other.ptl_state === 'enabled') === (gpu.ptl_state === 'enabled'));
  if (gpu.ptl_state && alike.length * 2 <= limiters.length) {
    yield finding('warning', 'PTL differs', `${words(gpu.ptl_state)}, unlike its siblings`, tenants);
  }
}

/** @param {Gpu} gpu @param {GpuEvent[]} events Newest first. @param {number} now @returns {Generator<Finding>} */
function* eventFindings(gpu, events, now) {
  for (const kind of ['reset', 'ring_timeout', 'preemption_failure', 'vm_fault']) {
    const last = events.find((event) => event.gpu === gpu.gpu && event.kind === kind);
    const age = Math.max(now - (last?.timestamp_seconds ?? -Infinity), 0);
    if (last && age < RECENT_EVENT_SECONDS) {
      const title = words(kind).replace(/^./, (initial) => initial.toUpperCase());
      const culprit = last.comm ? `, by ${last.comm}` : '';
      yield finding(kind === 'reset' ? 'warning' : 'note', title, `${duration(age)} ago${culprit}`, []);
    }
  }
}

/** @param {Finding} one @param {Finding} other */
export const worstFirst = (one, other) => LEVELS.indexOf(one.level) - LEVELS.indexOf(other.level);

/** @param {Gpu} gpu @param {PartitionView[]} partitions @param {Workload[]} tenants @param {Replies} replies */
export function findingsOf(gpu, partitions, tenants, { snapshot, events }) {
  return [
    ...healthFindings(gpu, tenants),
    ...partitions.flatMap((view) => [...budgetFindings(view), ...workloadFindings(view)]
      .map((found) => ({ ...found, partition: view.partition.gpu_partition }))),
    ...speedFindings(gpu, snapshot.gpus, tenants),
    ...eventFindings(gpu, events, snapshot.timestamp_seconds),
  ].sort(worstFirst);
}
