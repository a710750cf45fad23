/** The table of the workloads that run now. Each has one row for all its partitions. */
import { findingBadge, stateLabels, stateRank } from './badges.js';
import { USAGE_FIGURES, figureColumn, listCell, placeLabel, textColumn } from './columns.js';
import { jobName, sum } from './format.js';
import { grouped } from './model.js';
import { tableSection } from './table.js';
import { keyOf, nameOf, workloadLabel } from './workloads.js';

/**
 * @import { Figure } from './columns.js'
 * @import { Value } from './format.js'
 * @import { Column } from './table.js'
 * @import { Filter, NodeView, Workload } from '../types.js'
 */

/** @param {NodeView} node @param {Figure & {value: (part: Workload) => Value}} figure @returns {Column<Workload[]>} */
function sumColumn(node, figure) {
  // A workload uses nothing of a partition on which it has no process.
  /** @param {Workload} part */
  const valueOf = (part) => (part.processes === 0 ? 0 : figure.value(part));

  return figureColumn(node, figure, (parts) => sum(parts.map(valueOf)),
    (parts) => parts.find((part) => (valueOf(part) ?? null) === null) ?? parts[0]);
}

/** The jobs that the worst findings name come first. @param {NodeView} node @param {Filter} filter @param {string} empty */
export function jobsSection(node, filter, empty) {
  const mentions = node.snapshot.findings.filter((found) => filter.hasGpu(found.gpu))
    .flatMap((found, rank) => found.workloads.map((workload) => ({ found, rank, key: keyOf(workload) })));
  const mentionsOf = grouped(mentions, ({ key }) => key);
  /** @param {string} key */
  const rankOf = (key) => mentionsOf.get(key)?.[0].rank ?? node.snapshot.findings.length;
  /** @param {Workload} workload */
  const findingsOf = (workload) => [...grouped(mentionsOf.get(keyOf(workload)) ?? [], ({ found }) => found.finding).values()];

  const jobs = [...grouped(node.workloads, keyOf)]
    .sort(([one], [other]) => rankOf(one) - rankOf(other) || (one < other ? -1 : 1))
    .map(([, parts]) => parts.filter(filter.hasRow));

  /** @type {Column<Workload[]>[]} */
  const columns = [
    { title: 'Workload', value: ([first]) => nameOf(first), cell: ([first]) => workloadLabel(first) },
    { title: 'State', value: (parts) => -stateRank(parts), cell: stateLabels },
    textColumn('Name', ([first]) => jobName(first)),
    textColumn('User', ([first]) => first.user),
    {
      title: 'Where',
      style: 'list',
      value: ([first]) => first.gpu,
      cell: (parts) => listCell(`places ${keyOf(parts[0])}`, parts, (part) => placeLabel(node, part), 1),
    },
    sumColumn(node, { title: 'Processes', source: 'vram', value: (part) => part.processes }),
    ...USAGE_FIGURES.map((figure) => sumColumn(node, figure)),
    {
      title: 'Findings',
      style: 'list',
      cell: ([first]) => listCell(`findings ${keyOf(first)}`, findingsOf(first), ([{ found }]) => findingBadge(found)),
    },
  ];
  return tableSection({ id: 'jobs', title: 'Jobs', key: ([first]) => [keyOf(first)], columns },
    filter.select(jobs, (parts) => parts.length > 0), empty);
}
