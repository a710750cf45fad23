/** How the daemon's findings look. The page adds none of its own. */
import { html } from './dom.js';
import { words } from './format.js';

/** @import { Finding, Look, Owned } from '../types.js' */

/** @type {Record<Look, string>} Shapes, so that colour is not the only sign. */
const SYMBOLS = { critical: '✖', warning: '▲', info: '●', unknown: '?', fine: '✔' };

/** @param {Look} look @param {string} text */
export function badge(look, text) {
  return html('span', { class: `badge ${look}` }, html('span', { 'role': 'img', 'aria-label': look }, SYMBOLS[look]), text);
}

/** Not being able to see is neither fine nor a fault of the node. @param {Finding} found @returns {Look} */
export const lookOf = (found) => (found.subject === 'monitoring' && found.level !== 'warning' ? 'unknown' : found.level);

/** @param {string} name */
export const titleOf = (name) => words(name).replace(/^./, (initial) => initial.toUpperCase());

/** @param {Finding} found */
export const findingBadge = (found) => badge(lookOf(found), titleOf(found.finding));

/** @param {Finding} found @param {Owned} owned */
export function names(found, owned) {
  return found.workloads.some((each) => each.workload_kind === owned.workload_kind && each.workload_id === owned.workload_id);
}
