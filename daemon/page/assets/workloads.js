/** Gives each workload a letter and a colour. The letter alone is enough to tell them apart. */
import { html } from './dom.js';

/** @import { Owned, Workload } from '../types.js' */

const COLOURS = 8;
const LETTERS = 'ABCDEFGHJKLMNPQRSTUVWXYZ';

/** @type {Record<string, string>} */
const KINDS = { slurm: 'Slurm job', pbs: 'PBS job', flux: 'Flux job', spur: 'Spur job', user: 'uid' };

/** @type {Map<string, {number: number, workload: Workload}>} */
const known = new Map();

/** @param {Owned} owned */
export const keyOf = (owned) => `${owned.workload_kind}/${owned.workload_id ?? ''}`;

/**
 * A workload keeps its letter while it lasts, and newcomers take the first free ones.
 * @param {Workload[]} workloads
 */
export function assignLetters(workloads) {
  const present = new Map(workloads.map((workload) => [keyOf(workload), workload]));
  [...known.keys()].filter((key) => !present.has(key)).forEach((key) => known.delete(key));

  const taken = new Set([...known.values()].map(({ number }) => number));
  let free = 0;
  for (const [key, workload] of present) {
    while (taken.has(free)) {
      free += 1;
    }
    const number = known.get(key)?.number ?? free;
    taken.add(number);
    known.set(key, { number, workload });
  }
}

/** @param {number} number @returns {string} */
function letters(number) {
  const before = number < LETTERS.length ? '' : letters(Math.floor(number / LETTERS.length) - 1);
  return before + LETTERS[number % LETTERS.length];
}

/** @param {Owned} owned @returns {{letter: string, colour: string}} */
export function markOf(owned) {
  const number = known.get(keyOf(owned))?.number;
  return number === undefined
    ? { letter: '?', colour: 'owner-unknown' }
    : { letter: letters(number), colour: `owner-${number % COLOURS}` };
}

/** What tells it from others of its kind. @param {Owned} owned */
export function shortNameOf(owned) {
  const pod = owned.pod_name ? owned : known.get(keyOf(owned))?.workload;
  const id = owned.workload_id ?? 'unknown owner';

  return pod?.pod_name ? `${pod.pod_namespace}/${pod.pod_name}` : id.replace(/^([0-9a-f]{12})[0-9a-f]{52}$/, '$1');
}

/** @param {Owned} owned */
export function nameOf(owned) {
  const kind = owned.workload_kind ?? 'unknown';
  return owned.workload_id ? `${KINDS[kind] ?? kind} ${shortNameOf(owned)}` : 'unknown owner';
}

/** The letter and the name, then the user if there is one. @param {Owned} owned @param {string | null} [user] */
export function ownerLabel(owned, user, name = nameOf(owned)) {
  const { letter, colour } = markOf(owned);
  return html('span', { class: 'owner', title: `${nameOf(owned)} (${keyOf(owned)})` },
    html('span', { class: `mark ${colour}` }, letter),
    html('span', { class: 'name' }, name, user && html('span', { class: 'quiet' }, ` · ${user}`)));
}

/** One entry for each workload, however many partitions it is on. @param {Workload[]} workloads */
export function distinct(workloads) {
  return [...new Map(workloads.map((workload) => [keyOf(workload), workload])).values()];
}
