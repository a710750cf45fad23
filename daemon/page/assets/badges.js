/** The colours and symbols of the daemon's findings and states. */
import { html } from './dom.js';
import { duration, titleOf, words } from './format.js';
import { grouped } from './model.js';

/** @import { Finding, Look, Workload } from '../types.js' */

/** @type {Record<Look, string>} Each has a shape, so that colour is not the only sign. */
const SYMBOLS = { critical: '✖', warning: '▲', info: '●', unknown: '?', fine: '✔' };

// A workload's states are listed in this order.
const STATES = ['stalled', 'evicted', 'waiting', 'idle', 'unknown', 'working'];

/** @param {Look} look @param {string} text */
export function badge(look, text) {
  return html('span', { class: `badge ${look}` }, html('span', { 'role': 'img', 'aria-label': look }, SYMBOLS[look]), text);
}

/**
 * A finding that wavegauge cannot see is grey, because it is neither good news nor a fault of the node.
 * @param {Pick<Finding, 'subject' | 'level'>} found @returns {Look}
 */
export const lookOf = (found) => (found.subject === 'monitoring' && found.level !== 'warning' ? 'unknown' : found.level);

/** @param {Pick<Finding, 'finding' | 'subject' | 'level'>} found */
export const findingBadge = (found) => badge(lookOf(found), titleOf(found.finding));

/** Sorts workloads by the first of their states in STATES. @param {Workload[]} parts */
export const stateRank = (parts) => Math.min(...parts.map((part) => STATES.indexOf(part.state ?? '')));

/** Shows a workload's state. Where its partitions differ, it counts those in each state. @param {Workload[]} parts */
export function stateLabels(parts) {
  const groups = [...grouped(parts, (part) => part.state ?? '')].sort(([, one], [, other]) => stateRank(one) - stateRank(other));

  return groups.map(([state, alike]) => {
    const seconds = ['stalled', 'waiting'].includes(state) && Math.max(...alike.map((part) => part.no_progress_seconds ?? 0));
    // The host's side explains why a workload is idle.
    const onHost = state === 'idle' ? [...new Set(alike.flatMap((part) => part.host_state ?? []))].map(words) : [];
    const text = [groups.length > 1 && alike.length, state, seconds && duration(seconds), onHost.length > 0 && `(host: ${onHost.join(', ')})`];
    return html('span', { 'class': 'state', 'data-state': state }, text.filter(Boolean).join(' '));
  });
}

/** @param {string} age It is empty for a recent figure, which gets no label. */
export const ageLabel = (age) => age && html('span', { class: 'age' }, ` ${age}`);
