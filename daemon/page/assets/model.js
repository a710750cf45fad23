/** Joins the API's flat lists into one view of the node. It judges nothing. */
import { keyOf } from './workloads.js';

/** @import { History, NodeView, Place, Replies, ReportView, Workload } from '../types.js' */

// A young daemon has little history, and its charts widen in these steps.
const CHART_STEPS = [30, 60, 120];

/** @template T @param {T[]} rows @param {(row: T) => string} groupOf @returns {Map<string, T[]>} */
export function grouped(rows, groupOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = groupOf(row);
    const group = groups.get(key) ?? [];
    group.push(row);
    groups.set(key, group);
  }
  return groups;
}

/** @template {Place} T @param {T[]} rows @returns {(place: Place) => T[]} */
function byPlace(rows) {
  /** @param {Place} place */
  const groupOf = (place) => `${place.gpu}/${place.gpu_partition}`;
  const groups = grouped(rows, groupOf);
  return (place) => groups.get(groupOf(place)) ?? [];
}

/** @param {Workload} workload */
const memoryOf = (workload) => (workload.vram_bytes ?? 0) + (workload.gtt_bytes ?? 0);

/** @param {Workload} one @param {Workload} other */
function largestFirst(one, other) {
  return (other.queues?.compute ?? 0) - (one.queues?.compute ?? 0) || memoryOf(other) - memoryOf(one);
}

/** Cuts off the time before the first sample, alike for all partitions. @param {History[]} histories */
function sinceFirstSample(histories) {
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

/** Both replies may hold a workload's reports, and then the later one counts. @param {Replies} replies @returns {ReportView[]} */
function mergedReports({ reports, namedReports, receivedMs }) {
  const [later, earlier = []] = (namedReports ? [namedReports, reports] : [reports])
    .sort((one, other) => other.receivedMs - one.receivedMs)
    .map((reply) => (reply.body?.jobs ?? []).map((report) => ({ ...report, ageSeconds: (receivedMs - reply.receivedMs) / 1000 })));
  const inLater = new Set(later.map(keyOf));

  return [...later, ...earlier.filter((report) => !inLater.has(keyOf(report)))];
}

/** @param {Replies} replies @returns {NodeView} */
export function nodeView(replies) {
  const { snapshot } = replies;
  // The API keeps a workload for a while after it has left, without a state.
  const workloads = snapshot.workloads.filter((workload) => workload.state).sort(largestFirst);
  // A chart ends at the present, so an earlier reply cannot stand in for one that failed.
  const historyAt = byPlace(sinceFirstSample((!replies.history.error && replies.history.body?.history) || []));
  const workloadsAt = byPlace(workloads);
  const slotsAt = byPlace(snapshot.queues);

  const gpus = [...snapshot.gpus].sort((one, other) => one.gpu.localeCompare(other.gpu)).map((gpu) => ({
    gpu,
    collectors: new Map([...snapshot.collectors, ...gpu.collectors].map((each) => [each.collector, each])),
    findings: snapshot.findings.filter((found) => found.gpu === gpu.gpu || (!found.gpu && found.subject === 'monitoring')),
    workloads: workloads.filter((workload) => workload.gpu === gpu.gpu),
    partitions: gpu.partitions.map((partition) => ({
      partition,
      workloads: workloadsAt(partition),
      slots: slotsAt(partition).sort((one, other) => one.pipe - other.pipe || one.queue - other.queue),
      history: historyAt(partition)[0],
    })),
  }));

  return {
    replies,
    snapshot,
    gpus: new Map(gpus.map((view) => [view.gpu.gpu, view])),
    workloads,
    processesAt: byPlace(snapshot.processes),
    reports: mergedReports(replies),
  };
}
