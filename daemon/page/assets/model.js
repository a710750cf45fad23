/** Joins the API's flat lists into one view for each GPU. */
import { findingsOf } from './findings.js';

/** @import { GpuView, History, Place, Process, Replies, Snapshot, Workload } from '../types.js' */

// A young daemon has little history, and its charts widen in these steps.
const CHART_STEPS = [30, 60, 120];

/** @template {Place} T @param {T[]} rows @param {Place} place */
function at(rows, place) {
  return rows.filter((row) => row.gpu === place.gpu && row.gpu_partition === place.gpu_partition);
}

/** @param {Workload} one @param {Workload} other */
function largestFirst(one, other) {
  return (other.queues?.compute ?? 0) - (one.queues?.compute ?? 0) || (other.vram_bytes ?? 0) - (one.vram_bytes ?? 0);
}

/** @param {Process[]} members Of one workload on one partition. @returns {Workload} */
function summed(members) {
  /** @param {(member: Process) => number | null | undefined} pick */
  const known = (pick) => members.flatMap((member) => pick(member) ?? []);
  /** @param {number[]} values */
  const sum = (values) => (values.length > 0 ? values.reduce((total, value) => total + value) : null);
  /** @param {number[]} values */
  const most = (values) => (values.length > 0 ? Math.max(...values) : null);
  const types = Object.keys(Object.assign({}, ...members.map((member) => member.queues)));

  return {
    ...members[0],
    pod_namespace: null,
    pod_name: null,
    processes: members.length,
    queues: Object.fromEntries(types.map((type) => [type, sum(known((member) => member.queues?.[type]))])),
    waves_in_flight: sum(known((member) => member.waves_in_flight)),
    vram_bytes: sum(known((member) => member.vram_bytes)),
    backlog_packets: sum(known((member) => member.backlog_packets)),
    evicted: most(known((member) => member.evicted)),
    no_progress_seconds: most(known((member) => member.no_progress_seconds)),
  };
}

/**
 * The API keeps a workload for a while after its last process, and lumps those beyond the series
 * limit together as "other". The page drops the first and rebuilds the second from their processes.
 * @param {Snapshot} snapshot
 */
function runningWorkloads({ workloads, processes }) {
  /** @param {Process | Workload} row */
  const keyOf = (row) => [row.gpu, row.gpu_partition, row.workload_kind, row.workload_id].join('/');
  const named = workloads.filter((workload) => workload.processes && workload.workload_kind !== 'other');
  const listed = new Set(named.map(keyOf));
  /** @type {Map<string, Process[]>} */
  const rest = new Map();

  for (const process of processes.filter((row) => !listed.has(keyOf(row)))) {
    rest.set(keyOf(process), [...rest.get(keyOf(process)) ?? [], process]);
  }
  return [...named, ...[...rest.values()].map(summed)];
}

/** Cuts off the time before the first sample, alike for all partitions. @param {History[]} histories */
function sinceStart(histories) {
  /** @param {(number | null)[]} values */
  const age = (values) => values.length - [...values, 0].findIndex((value) => value !== null);
  const oldest = Math.max(0, ...histories.flatMap((history) => [age(history.waves_max), age(history.queues_max)]));
  const from = -(CHART_STEPS.find((steps) => steps >= oldest) ?? Infinity);

  return histories.map((history) => ({
    ...history,
    waves_mean: history.waves_mean.slice(from),
    waves_max: history.waves_max.slice(from),
    queues_mean: history.queues_mean.slice(from),
    queues_max: history.queues_max.slice(from),
  }));
}

/** @param {Replies} replies @returns {GpuView[]} In the order of their addresses. */
export function gpuViews(replies) {
  const { snapshot } = replies;
  const history = sinceStart(replies.history);
  const running = runningWorkloads(snapshot).sort(largestFirst);

  return [...snapshot.gpus].sort((one, other) => one.gpu.localeCompare(other.gpu)).map((gpu) => {
    const workloads = running.filter((workload) => workload.gpu === gpu.gpu);
    const partitions = gpu.partitions.map((partition) => ({
      partition,
      workloads: at(workloads, partition),
      slots: at(snapshot.queues, partition).sort((one, other) => one.pipe - other.pipe || one.queue - other.queue),
      history: at(history, partition)[0],
    }));
    return { gpu, partitions, workloads, findings: findingsOf(gpu, partitions, workloads, replies) };
  });
}
