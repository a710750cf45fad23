/** The list of job reports, running and ended. A search that finds only a few shows them in full. */
import { numberColumn, textColumn, WORKLOAD_COLUMN } from './columns.js';
import { folded } from './controls.js';
import { html } from './dom.js';
import * as format from './format.js';
import { NO_PACE, keyOfReport, reportCard } from './report.js';
import { sectionHeading, tableSection } from './table.js';
import { keyOf } from './workloads.js';

/**
 * @import { Value } from './format.js'
 * @import { Column } from './table.js'
 * @import { Filter, NodeView, ReportRow, ReportView } from '../types.js'
 */

const MOST_IN_FULL = 3;
const TITLE = 'Job reports';

/**
 * Shows the lowest and the highest value of a job's partitions, and sorts by the lowest.
 * @param {string} title @param {(row: ReportRow) => Value} pick @param {(value: Value) => string} text
 * @param {string} [reason] Why a value may be absent. @returns {Column<ReportView>}
 */
function rangeColumn(title, pick, text, reason) {
  /** @param {ReportView} report */
  const known = (report) => report.gpus.map(pick).filter((value) => typeof value === 'number').sort((one, other) => one - other);

  return {
    ...numberColumn(title, (report) => known(report)[0], text, reason),
    cell: (report) => [...new Set([text(known(report)[0]), text(known(report).at(-1))])].join(' to '),
  };
}

/** @type {Column<ReportView>[]} */
const COLUMNS = [
  WORKLOAD_COLUMN,
  textColumn('Name', format.jobName),
  textColumn('User', (report) => report.user),
  {
    title: 'Status',
    value: (report) => report.end_timestamp_seconds,
    cell: ({ end_timestamp_seconds: end }) => (end === null ? 'running' : `ended ${format.moment(end)}`),
  },
  {
    title: 'What held it back',
    style: 'prose',
    value: (report) => report.causes[0]?.cause,
    cell: ({ causes: [first, ...others], summary }) => (first
      ? [first.summary, others.length > 0 && html('span', { class: 'quiet' }, `; then ${others.map(({ cause }) => format.words(cause)).join(', ')}`)]
      : html('span', { class: 'quiet' }, summary)),
    age: (reports) => format.ago(Math.max(...reports.map((report) => report.ageSeconds))),
  },
  numberColumn('Ran', (report) => report.duration_seconds, format.duration),
  numberColumn('GPUs', (report) => new Set(report.gpus.map((row) => row.gpu)).size),
  rangeColumn('Packets/s', (row) => row.packets_per_second, format.rate, NO_PACE),
  rangeColumn('Occupancy', (row) => row.occupancy_mean_ratio, format.percent),
];

/** @param {NodeView} node @param {Filter} filter */
export function reportsSection(node, filter) {
  const { body, error } = node.replies.reports;
  const selection = filter.select(node.reports,
    (report) => filter.hasWorkload(report) && (report.gpus.length === 0 || report.gpus.some((row) => filter.hasGpu(row.gpu))));
  const workloads = new Set(selection.rows.map(keyOf)).size;
  const problem = error && html('p', { class: 'problem' }, `The latest reports could not be fetched (${error}).`);

  if (filter.isByWorkload && workloads > 0 && workloads <= MOST_IN_FULL) {
    const [shown, more] = folded('reports', selection.rows, MOST_IN_FULL);
    return html('section', { id: 'reports' }, sectionHeading(TITLE, selection), problem, shown.map((report) => reportCard(report, node)), more);
  }
  return tableSection({ id: 'reports', title: TITLE, key: keyOfReport, columns: COLUMNS }, selection,
    body ? 'No job has been seen.' : 'They have not arrived yet.', problem);
}
