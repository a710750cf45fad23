/** Names each workload, and gives it a letter and a colour. The letter alone tells workloads apart. */
import { html } from './dom.js';
import { searchLink } from './navigation.js';

/** @import { Owned, Workload } from '../types.js' */

const COLOURS = 8;
const LETTERS = 'ABCDEFGHJKLMNPQRSTUVWXYZ';

/** @type {Record<string, string>} */
const KINDS = { slurm: 'Slurm job', pbs: 'PBS job', flux: 'Flux job', spur: 'Spur job', user: 'uid' };

/** @type {Map<string, {number: number, workload: Workload}>} */
const present = new Map();

/** The daemon takes this form as a job's name too. @param {Owned} owned */
export const keyOf = (owned) => `${owned.workload_kind}/${owned.workload_id ?? ''}`;

/** @param {Owned} one @param {Owned} other */
export const isSameWorkload = (one, other) => one.workload_id === other.workload_id && one.workload_kind === other.workload_kind;

/** A workload keeps its letter while it lasts, and new ones take the first free letters. @param {Workload[]} workloads */
export function assignLetters(workloads) {
  const latest = new Map(workloads.map((workload) => [keyOf(workload), workload]));
  [...present.keys()].filter((key) => !latest.has(key)).forEach((key) => present.delete(key));

  const taken = new Set([...present.values()].map(({ number }) => number));
  let free = 0;
  for (const [key, workload] of latest) {
    while (taken.has(free)) {
      free += 1;
    }
    const number = present.get(key)?.number ?? free;
    taken.add(number);
    present.set(key, { number, workload });
  }
}

/** @param {number} number @returns {string} */
function letters(number) {
  const before = number < LETTERS.length ? '' : letters(Math.floor(number / LETTERS.length) - 1);
  return before + LETTERS[number % LETTERS.length];
}

/** @param {Owned} owned @returns {{letter: string, colour: string}} */
export function markOf(owned) {
  const number = present.get(keyOf(owned))?.number;
  return number === undefined
    ? { letter: '?', colour: 'owner-unknown' }
    : { letter: letters(number), colour: `owner-${number % COLOURS}` };
}

/** Returns the name without its kind. @param {Owned} owned */
export function shortNameOf(owned) {
  const pod = owned.pod_name ? owned : present.get(keyOf(owned))?.workload;
  const id = owned.workload_id ?? 'unknown owner';

  return pod?.pod_name ? `${pod.pod_namespace}/${pod.pod_name}` : id.replace(/^([0-9a-f]{12})[0-9a-f]{52}$/, '$1');
}

/** @param {Owned} owned */
export function nameOf(owned) {
  const kind = owned.workload_kind ?? 'unknown';
  return owned.workload_id ? `${KINDS[kind] ?? kind} ${shortNameOf(owned)}` : 'unknown owner';
}

/**
 * Shows the letter, the name and the user. The name links to the workload's report.
 * @param {Owned} owned @param {string | null} [user]
 */
export function workloadLabel(owned, user, name = nameOf(owned)) {
  const { letter, colour } = markOf(owned);

  return html('span', { class: 'owner', title: `${nameOf(owned)} (${keyOf(owned)})` },
    present.has(keyOf(owned)) && html('span', { class: `mark ${colour}` }, letter),
    owned.workload_kind ? searchLink(keyOf(owned), name) : html('span', { class: 'name' }, name),
    user && html('span', { class: 'user quiet' }, user));
}
