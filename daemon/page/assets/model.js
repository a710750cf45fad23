/** Joins the API's flat lists into one view for each GPU. */
import { findingsOf } from './findings.js';

/** @import { GpuView, Place, Replies, Workload } from '../types.js' */

/** @template {Place} T @param {T[]} rows @param {Place} place */
function at(rows, place) {
  return rows.filter((row) => row.gpu === place.gpu && row.gpu_partition === place.gpu_partition);
}

/** @param {Workload} one @param {Workload} other */
function largestFirst(one, other) {
  return (other.queues?.compute ?? 0) - (one.queues?.compute ?? 0) || (other.vram_bytes ?? 0) - (one.vram_bytes ?? 0);
}

/** @param {Replies} replies @returns {GpuView[]} In the order of their addresses. */
export function gpuViews(replies) {
  const { snapshot, history } = replies;
  // The API lists a workload for a while after its last process, for the sake of its counters.
  const running = snapshot.workloads.filter((workload) => workload.processes).sort(largestFirst);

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
