/** The top of the page: the daemon's verdict, and its findings, worst first. */
import { folded } from './controls.js';
import { html } from './dom.js';
import { badge, findingBadge, lookOf } from './badges.js';
import { moment, plural } from './format.js';
import { gpuLink } from './navigation.js';
import { ownerLabel } from './workloads.js';

/** @import { Finding, Snapshot } from '../types.js' */

const FINDINGS_UNFOLDED = 6;
const OWNERS_UNFOLDED = 3;

/** @param {Finding} found @param {boolean} withAdvice */
function findingRow(found, withAdvice) {
  const [culprit] = found.workloads;
  const key = [found.finding, found.gpu, found.gpu_partition, culprit?.workload_id].join('/');
  const [owners, more] = folded(key, found.workloads, OWNERS_UNFOLDED);

  return html('li', { 'class': `finding ${lookOf(found)}`, 'data-key': key },
    findingBadge(found),
    html('span', {}, found.gpu ? gpuLink(found.gpu) : 'node'),
    html('span', {}, found.summary,
      html('span', { class: 'quiet age' }, ` · since ${moment(found.since_timestamp_seconds)}`)),
    html('span', { class: 'owners' }, owners.map((workload) => ownerLabel(workload, workload.user)), more),
    withAdvice && html('p', { class: 'advice' }, found.advice));
}

/** The findings that somebody should act on. @param {Finding[]} findings */
export const pressing = (findings) => findings.filter((found) => found.level !== 'info');

/** Green takes a node that is well and wholly in sight. @param {Snapshot} snapshot @param {string} doubt */
function headline({ verdict, findings, gpus }, doubt) {
  if (doubt || !['ok', 'warning', 'critical'].includes(verdict)) {
    return badge('unknown', `Cannot tell whether this node is well${doubt && `: ${doubt}`}`);
  }
  if (verdict !== 'ok') {
    return verdict === 'critical' ? badge('critical', 'This node is not well') : badge('warning', 'This node needs a look');
  }

  const partlyBlind = findings.some((found) => found.subject === 'monitoring');
  const node = partlyBlind ? 'No hardware fault seen' : 'The node is well';
  if (pressing(findings).length > 0) {
    return badge('warning', `${node}, but a job is in trouble`);
  }
  if (gpus.length === 0) {
    return badge('unknown', 'No GPU was found on this node');
  }
  return partlyBlind
    ? badge('unknown', `${node}, but wavegauge cannot tell everything here`)
    : badge('fine', `No trouble seen on ${gpus.length === 1 ? 'this GPU' : plural(gpus.length, 'GPU')}`);
}

/**
 * @param {Snapshot} snapshot @param {Finding[]} findings Those of the present view.
 * @param {string} doubt Why the snapshot may not be the present, or empty.
 */
export function attentionSection(snapshot, findings, doubt) {
  const [shown, more] = folded('findings', findings, FINDINGS_UNFOLDED);
  const advised = new Set();

  return html('section', { id: 'attention' },
    html('h2', {}, headline(snapshot, doubt)),
    html('ul', { class: 'findings' }, shown.map((found) => {
      const first = !advised.has(found.finding);
      advised.add(found.finding);
      return findingRow(found, first);
    })),
    more);
}
