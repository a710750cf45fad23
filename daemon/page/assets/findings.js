/** Lists the daemon's findings, worst first, each with its action and advice. */
import { findingBadge, lookOf } from './badges.js';
import { folded } from './controls.js';
import { html } from './dom.js';
import { moment, processName, titleOf } from './format.js';
import { gpuLink } from './navigation.js';
import { isSameWorkload, workloadLabel } from './workloads.js';

/** @import { Filter, Finding, NodeView } from '../types.js' */

const FINDINGS_UNFOLDED = 6;
const NAMES_UNFOLDED = 3;

/** Returns the processes of a finding's only workload. Those that have stood still longest come first. @param {Finding} found @param {NodeView} node */
function processesOf({ subject, gpu, gpu_partition, workloads }, node) {
  if (subject !== 'workload' || workloads.length !== 1 || gpu === null || gpu_partition === null) {
    return [];
  }
  return node.processesAt({ gpu, gpu_partition }).filter((process) => isSameWorkload(process, workloads[0]))
    .sort((one, other) => (other.no_progress_seconds ?? 0) - (one.no_progress_seconds ?? 0));
}

/** @param {Finding} found @param {boolean} withAdvice @param {NodeView} node @param {Filter} filter */
function findingRow(found, withAdvice, node, filter) {
  const [culprit] = found.workloads;
  const key = [found.finding, found.gpu, found.gpu_partition, culprit?.workload_id].join('/');
  const [workloads, moreWorkloads] = folded(key, filter.matchesFirst(found.workloads), NAMES_UNFOLDED);
  const [processes, moreProcesses] = folded(`${key} processes`, processesOf(found, node), NAMES_UNFOLDED);

  return html('li', { 'class': `finding ${lookOf(found)}`, 'data-key': key },
    findingBadge(found),
    html('span', {}, found.gpu ? gpuLink(found.gpu) : 'node'),
    html('span', {}, found.summary, ' ', html('span', { class: 'quiet since' }, `since ${moment(found.since_timestamp_seconds)}`)),
    html('span', { class: 'owners' },
      workloads.map((workload) => html('span', { class: workload === culprit ? 'culprit' : undefined }, workloadLabel(workload, workload.user))),
      moreWorkloads,
      processes.map((process) => html('span', { class: 'process quiet' }, processName(process))),
      moreProcesses),
    withAdvice && html('p', { class: 'advice' },
      found.action !== 'none' && html('strong', { class: 'action' }, titleOf(found.action)), ' ', found.advice));
}

/** The same advice is given only once. @param {Finding[]} findings @param {NodeView} node @param {Filter} filter */
function findingList(findings, node, filter) {
  const advised = new Set();

  return html('ul', {}, findings.map((found) => {
    const isFirstOfItsKind = !advised.has(found.finding);
    advised.add(found.finding);
    return findingRow(found, isFirstOfItsKind, node, filter);
  }));
}

/**
 * Returns the findings that the filter admits, and the others behind a button, because they may be the
 * reason for the verdict. No search hides that wavegauge cannot see.
 * @param {NodeView} node @param {Filter} filter
 */
export function findingSections(node, filter) {
  /** @param {Finding} found */
  const isWanted = (found) => filter.hasGpu(found.gpu)
    && (!filter.isByWorkload || found.subject === 'monitoring' || found.workloads.some(filter.hasWorkload));
  const { findings } = node.snapshot;
  const { rows, leftOut } = filter.select(findings, isWanted);
  const [wanted, moreWanted] = folded('findings', rows, FINDINGS_UNFOLDED);
  const [others, moreOthers] = folded('other findings', findings.filter((found) => !isWanted(found)), 0, `Findings: ${leftOut}`);

  return [
    html('section', { 'id': 'findings', 'aria-label': 'Findings' }, findingList(wanted, node, filter), moreWanted),
    moreOthers && html('section', { id: 'other-findings' }, moreOthers, findingList(others, node, filter)),
  ];
}
