/** Narrows the page to the workloads that the reader looks for. */
import { keyOf, nameOf } from './workloads.js';

/** @import { GpuView, Owned, Process, Workload } from '../types.js' */

/**
 * Each word must be a part of a workload's name, id, account or user, or of a process's name, or be a pid.
 * A word that is some workload's whole id finds that one alone, so that job 42 is not lost among 420 to 429.
 * @param {string} text @param {Workload[]} workloads @param {Process[]} processes
 * @returns {((owned: Owned) => boolean) | undefined} Nothing if there is nothing to look for.
 */
export function matcher(text, workloads, processes) {
  const wanted = text.toLowerCase().split(/\s+/).filter(Boolean);
  if (wanted.length === 0) {
    return undefined;
  }

  const ids = new Set(workloads.map((workload) => workload.workload_id?.toLowerCase()));
  /** @param {Workload | Process} row @param {string} word */
  const holds = (row, word) => (ids.has(word)
    ? row.workload_id?.toLowerCase() === word
    : ('pid' in row && String(row.pid) === word)
      || [nameOf(row), row.workload_id, row.user, ...('comm' in row ? [row.comm] : [row.job_name, row.array_id, row.alias, row.account])]
        .join(' ').toLowerCase().includes(word));
  const found = new Set([...workloads, ...processes].filter((row) => wanted.every((word) => holds(row, word))).map(keyOf));

  // A workload that has ended is still named by its events.
  return (owned) => found.has(keyOf(owned)) || (wanted.length === 1 && owned.workload_id?.toLowerCase() === wanted[0]);
}

/** The GPUs that have a match, with their matches named first. @param {GpuView[]} views @param {(owned: Owned) => boolean} matches */
export function narrowed(views, matches) {
  /** @param {Workload[]} workloads */
  const matchesFirst = (workloads) => [...workloads].sort((one, other) => Number(matches(other)) - Number(matches(one)));

  return views.filter((view) => view.workloads.some(matches)).map((view) => ({
    ...view,
    workloads: matchesFirst(view.workloads),
    partitions: view.partitions.map((each) => ({ ...each, workloads: matchesFirst(each.workloads) })),
  }));
}
