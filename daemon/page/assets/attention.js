/** The top of the page: which GPU is in trouble, and whose job is on it. */
import { ADVICE } from './advice.js';
import { html } from './dom.js';
import { worstFirst } from './findings.js';
import { plural } from './format.js';
import { distinct, ownerLabel } from './owners.js';

/** @import { Finding, GpuView, Level } from '../types.js' */

const FINDINGS_UNFOLDED = 6;
const OWNERS_NAMED = 3;

/** @type {Record<Level | 'fine', string>} Shapes, so that colour is not the only sign. */
const SYMBOLS = { alarm: '✖', warning: '▲', note: '●', fine: '✔' };

/** @param {Level | 'fine'} level @param {string} text */
export function badge(level, text) {
  return html('span', { class: `badge ${level}` },
    html('span', { 'role': 'img', 'aria-label': level }, SYMBOLS[level]), text);
}

/** A link to the view of one GPU. @param {string} address */
export function gpuLink(address) {
  return html('a', { class: 'address', href: `#${address}` }, address);
}

/** @param {GpuView} view @param {Finding} found @param {string | false} advice */
function findingRow(view, found, advice) {
  const owners = distinct(found.workloads);
  const partitioned = view.partitions.length > 1 && found.partition !== undefined;

  return html('li', { class: `finding ${found.level}` },
    badge(found.level, found.title),
    html('span', {}, gpuLink(view.gpu.gpu), partitioned && ` P${found.partition}`),
    html('span', {}, found.detail),
    html('span', { class: 'owners' },
      owners.slice(0, OWNERS_NAMED).map((workload) => ownerLabel(workload, workload.user)),
      owners.length > OWNERS_NAMED && html('span', { class: 'quiet' }, `and ${owners.length - OWNERS_NAMED} more`)),
    advice && html('p', { class: 'advice' }, advice));
}

/** The GPUs with more than a note. @param {GpuView[]} views */
export function troubled(views) {
  return views.filter((view) => view.findings.some((found) => found.level !== 'note'));
}

/** @param {GpuView[]} views */
function headline(views) {
  const inTrouble = troubled(views).length;
  if (views.length === 0) {
    return 'No GPU was found on this node';
  }
  if (inTrouble === 0) {
    return badge('fine', `No trouble seen on ${views.length === 1 ? 'this GPU' : plural(views.length, 'GPU')}`);
  }
  const subject = views.length === 1 ? 'This GPU' : `${inTrouble} of ${views.length} GPUs`;
  return `${subject} ${inTrouble === 1 ? 'needs' : 'need'} attention`;
}

/** @param {GpuView[]} views */
export function attentionSection(views) {
  const rows = views.flatMap((view) => view.findings.map((found) => ({ view, found })))
    .sort((one, other) => worstFirst(one.found, other.found))
    .map(({ view, found }, index, all) => {
      const first = index === all.findIndex((entry) => entry.found.title === found.title);
      return findingRow(view, found, first && (found.level === 'alarm' || views.length === 1) && ADVICE[found.title]);
    });
  const folded = rows.slice(FINDINGS_UNFOLDED);

  return html('section', { id: 'attention' },
    html('h2', {}, headline(views)),
    html('ul', { class: 'findings' }, rows.slice(0, FINDINGS_UNFOLDED)),
    folded.length > 0 && html('details', {},
      html('summary', {}, `${folded.length} more`),
      html('ul', { class: 'findings' }, folded)));
}
