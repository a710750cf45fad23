/** Narrows the page to the GPU that the reader has opened, and to what the search names. */
import { count } from './format.js';
import { keyOf, nameOf } from './workloads.js';

/** @import { Filter, Gpu, NodeView, Owned, Searchable } from '../types.js' */

/** A part of an address needs its colon, or any short number would name a GPU. @param {Gpu} gpu @param {string} word */
function namesGpu(gpu, word) {
  return (word.includes(':') && gpu.gpu.includes(word)) || [gpu.card, gpu.serial].some((name) => name?.toLowerCase() === word);
}

/** @param {Searchable} row */
const idsOf = (row) => [row.workload_id, row.array_id, row.alias, keyOf(row)].map((id) => id?.toLowerCase());

/** @param {Searchable} row */
const textOf = (row) => [nameOf(row), row.workload_id, row.user, row.comm, row.job_name, row.array_id, row.alias, row.account].join(' ').toLowerCase();

/**
 * Each word must be a pid, or a part of a name, an id, an account or a user. A whole id finds only
 * its own workload, so that job 42 is not lost among 420 to 429.
 * @param {string[]} words @param {Searchable[]} rows @param {Set<string | undefined>} ids
 */
function matchingKeys(words, rows, ids) {
  /** @param {Searchable} row @param {string} word */
  const holds = (row, word) => (ids.has(word) ? idsOf(row).includes(word) : String(row.pid ?? '') === word || textOf(row).includes(word));

  return rows.filter((row) => words.every((word) => holds(row, word))).map(keyOf);
}

/** Returns the GPUs and the workloads that a search names. Either is undefined if it names none. @param {NodeView} node @param {string} text */
function search({ snapshot, workloads, reports, replies }, text) {
  const rows = [...workloads, ...snapshot.processes, ...reports, ...replies.events.flatMap((event) => event.workloads)];
  const ids = new Set(rows.flatMap(idsOf));
  const whole = text.toLowerCase();
  const words = ids.has(whole) ? [whole] : whole.split(/\s+/);

  const gpuWords = words.filter((word) => !ids.has(word) && snapshot.gpus.some((gpu) => namesGpu(gpu, word)));
  const otherWords = words.filter((word) => !gpuWords.includes(word));
  // The daemon knows further forms of a name, and older reports.
  const named = (replies.name === text && !ids.has(whole) && replies.namedReports?.body?.jobs) || [];

  return {
    addresses: gpuWords.length === 0
      ? undefined
      : snapshot.gpus.filter((gpu) => gpuWords.some((word) => namesGpu(gpu, word))).map((gpu) => gpu.gpu),
    keys: otherWords.length === 0 ? undefined : new Set([...matchingKeys(otherWords, rows, ids), ...named.map(keyOf)]),
  };
}

/** @param {NodeView} node @param {string} address The GPU that is open, or an empty text. @param {string} text @returns {Filter} */
export function newFilter(node, address, text) {
  const { addresses, keys } = text ? search(node, text) : {};
  /** @param {string | null} gpu */
  const hasGpu = (gpu) => !gpu || ((!address || gpu === address) && (!addresses || addresses.includes(gpu)));
  /** @param {Owned} owned */
  const hasWorkload = (owned) => !keys || keys.has(keyOf(owned));

  return {
    isByWorkload: Boolean(keys),
    hasGpu,
    hasWorkload,
    hasRow: (row) => hasGpu(row.gpu) && hasWorkload(row),
    matchesFirst: (rows) => (keys ? [...rows.filter(hasWorkload), ...rows.filter((row) => !hasWorkload(row))] : rows),
    select(all, test) {
      const rows = all.filter(test);
      const others = all.length - rows.length;
      return { rows, leftOut: others > 0 ? `${count(others)} more ${keys ? 'outside the search' : 'on other GPUs'}` : '' };
    },
  };
}
