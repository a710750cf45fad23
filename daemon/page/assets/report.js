/** One job report in full: its causes as the daemon has ranked them, and its figures on each partition. */
import { ageLabel, findingBadge } from './badges.js';
import { numberColumn, placeColumn, placeLabel, textColumn } from './columns.js';
import { folded } from './controls.js';
import { html } from './dom.js';
import * as format from './format.js';
import { grouped } from './model.js';
import { tableOf } from './table.js';
import { keyOf, workloadLabel } from './workloads.js';

/**
 * @import { Column } from './table.js'
 * @import { NodeView, Report, ReportRow, ReportView } from '../types.js'
 */

// The pace is a mean over the time in which the job had a process.
export const NO_PACE = 'not read, or the job had no process';

/** @type {Column<ReportRow>[]} */
const FIGURES = [
  numberColumn('Held', (row) => row.allocated_seconds, format.duration),
  numberColumn('Packets/s', (row) => row.packets_per_second, format.rate, NO_PACE),
  numberColumn('Occupancy', (row) => row.occupancy_mean_ratio, format.percent),
  numberColumn('Idle', (row) => row.idle_seconds, format.duration),
  numberColumn('Stalled', (row) => row.stalled_seconds, format.duration),
  numberColumn('Evicted', (row) => row.evicted_seconds, format.duration),
  numberColumn('Oversubscribed', (row) => row.oversubscribed_seconds, format.duration),
  numberColumn('Throttled', (row) => row.throttled_seconds, format.duration),
  numberColumn('Clock', (row) => row.clock_mean_hertz, format.hertz, NO_PACE),
  {
    ...numberColumn('Power', (row) => row.power_mean_watts, format.count, NO_PACE),
    cell: (row) => format.wattsOutOf(row.power_mean_watts, row.power_cap_watts),
  },
  numberColumn('Energy', (row) => row.energy_joules, format.energy, 'not measured, or the GPU was shared'),
  numberColumn('Peak VRAM', (row) => row.vram_peak_bytes, format.bytes),
  numberColumn('Peak queues', (row) => row.queues_peak),
];

/** @type {Column<ReportRow>[]} A report has these columns only if it has a value for them. */
const RANK_COLUMNS = [
  textColumn('Rank', (row) => row.rank?.toString()),
  textColumn('Host', (row) => row.host_state && format.words(row.host_state)),
];

/** A workload may have run more than once. @param {Report} report */
export const keyOfReport = (report) => [keyOf(report), report.end_timestamp_seconds];

/** @param {Report} report */
function runText({ start_timestamp_seconds: start, end_timestamp_seconds: end, duration_seconds: seconds }) {
  return end === null
    ? `running for ${format.duration(seconds)}, since ${format.moment(start)}`
    : `ended at ${format.moment(end)}, after ${format.duration(seconds)}`;
}

/** @param {Report} report @param {NodeView} node */
function causeList({ causes, summary }, node) {
  if (causes.length === 0) {
    return html('p', { class: 'causes' }, format.capitalized(summary));
  }
  return html('ol', { class: 'causes' }, causes.map((cause) => html('li', {},
    html('strong', {}, format.capitalized(cause.summary)), ' ',
    cause.gpu && placeLabel(node, cause),
    html('p', {}, format.capitalized(cause.advice)))));
}

/** Names each kernel of a stall once, unless a cause already does. @param {Report} report @param {NodeView} node */
function kernelList({ gpus, causes }, node) {
  return [...grouped(gpus, (row) => row.stalled_kernel ?? '')]
    .filter(([kernel]) => kernel && !causes.some((cause) => cause.summary.includes(kernel)))
    .map(([kernel, rows]) => html('p', { class: 'kernel' }, 'Stalled in or near ', html('code', {}, kernel), ' on ',
      rows.length === 1 ? placeLabel(node, rows[0]) : format.plural(rows.length, 'partition')));
}

/** @param {Report} report */
function findingList(report) {
  const [shown, more] = folded(`report ${keyOfReport(report)}`, report.findings, 0, `${format.plural(report.findings.length, 'finding')} during its run`);

  return [
    html('ul', { class: 'past-findings' }, shown.map((found) => html('li', {},
      findingBadge(found), ' ', found.summary, ' ',
      html('span', { class: 'quiet' }, `from ${format.moment(found.since_timestamp_seconds)}, for ${format.duration(found.duration_seconds)}`)))),
    more,
  ];
}

/** @param {ReportView} report @param {NodeView} node */
export function reportCard(report, node) {
  const limits = [
    !report.complete && 'Incomplete: wavegauge did not see all of this run.',
    report.not_watched.length > 0 && `Not watched: ${report.not_watched.map(format.words).join(', ')}.`,
  ].filter(Boolean);
  /** @type {Column<ReportRow>[]} */
  const columns = [placeColumn(node), ...RANK_COLUMNS.filter(({ cell }) => report.gpus.some(cell)), ...FIGURES];

  return html('article', { 'class': 'report', 'data-key': keyOfReport(report).join('/') },
    html('header', {},
      html('h3', {}, workloadLabel(report, report.user)),
      html('span', {}, format.jobName(report)),
      html('span', { class: 'quiet' }, runText(report), ageLabel(report.end_timestamp_seconds === null ? format.ago(report.ageSeconds) : ''))),
    causeList(report, node),
    kernelList(report, node),
    limits.length > 0 && html('p', { class: 'limits quiet' }, limits.join(' ')),
    report.gpus.length > 0 && tableOf({ id: 'report', title: 'Figures', key: (row) => [row.gpu, row.gpu_partition], columns }, report.gpus),
    findingList(report));
}
