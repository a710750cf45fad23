/** Joins the API's flat lists into one view for each GPU. */

/** @import { Gpu, GpuView, History, Place, Replies, Workload } from '../types.js' */

// A young daemon has little history, and its charts widen in these steps.
const CHART_STEPS = [30, 60, 120];

/** @template T @param {T[]} rows @param {(row: T) => string} keyOf @returns {Map<string, T[]>} */
export function grouped(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const group = groups.get(keyOf(row)) ?? [];
    group.push(row);
    groups.set(keyOf(row), group);
  }
  return groups;
}

/** @template {Place} T @param {T[]} rows @returns {(place: Place) => T[]} */
function byPlace(rows) {
  /** @param {Place} place */
  const keyOf = (place) => `${place.gpu}/${place.gpu_partition}`;
  const groups = grouped(rows, keyOf);
  return (place) => groups.get(keyOf(place)) ?? [];
}

/** What to say where no process is listed. @param {Gpu[]} gpus */
export function noProcessText(gpus) {
  const isEmpty = gpus.length > 0 && gpus.every((gpu) => gpu.holders === 0);
  return isEmpty ? 'No compute process' : 'No process was seen';
}

/** @param {Workload} one @param {Workload} other */
function largestFirst(one, other) {
  return (other.queues?.compute ?? 0) - (one.queues?.compute ?? 0) || (other.vram_bytes ?? 0) - (one.vram_bytes ?? 0);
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
  const historyAt = byPlace(sinceStart(replies.history));
  // The API keeps a workload for a while after it has ended.
  const running = snapshot.workloads.filter((workload) => workload.state).sort(largestFirst);
  const workloadsAt = byPlace(running);
  const slotsAt = byPlace(snapshot.queues);

  return [...snapshot.gpus].sort((one, other) => one.gpu.localeCompare(other.gpu)).map((gpu) => {
    const workloads = running.filter((workload) => workload.gpu === gpu.gpu);
    const partitions = gpu.partitions.map((partition) => ({
      partition,
      workloads: workloadsAt(partition),
      slots: slotsAt(partition).sort((one, other) => one.pipe - other.pipe || one.queue - other.queue),
      history: historyAt(partition)[0],
    }));
    const findings = snapshot.findings.filter((found) => found.gpu === gpu.gpu || (!found.gpu && found.subject === 'monitoring'));
    return { gpu, partitions, workloads, findings, noProcess: noProcessText([gpu]) };
  });
}
