/** The tables of the processes and of the hardware slots that they occupy. */
import { USAGE_FIGURES, WORKLOAD_COLUMN, figureColumn, placeColumn, textColumn } from './columns.js';
import * as format from './format.js';
import { tableSection } from './table.js';

/**
 * @import { Figure } from './columns.js'
 * @import { Value } from './format.js'
 * @import { Column } from './table.js'
 * @import { Filter, NodeView, Place, Process, Slot } from '../types.js'
 */

/** @template {Place} Row @param {NodeView} node @param {Figure & {value: (row: Row) => Value}} figure @returns {Column<Row>} */
const column = (node, figure) => figureColumn(node, figure, figure.value, (row) => row);

/** @template Row @param {string} title @param {(row: Row) => number | null} value @returns {Column<Row>} */
const idColumn = (title, value) => ({ title, value, style: 'number', cell: (row) => String(value(row) ?? '') });

/** @param {NodeView} node @param {Filter} filter @param {string} empty */
export function processesSection(node, filter, empty) {
  /** @type {(Figure & {value: (row: Process) => Value})[]} */
  const figures = [
    ...USAGE_FIGURES,
    { title: 'No progress', source: 'backlog', value: (row) => row.no_progress_seconds, text: format.duration, otherwise: 'its queues were not read' },
    { title: 'Evicted', source: 'runlist', value: (row) => row.evicted, text: format.yesOrNo },
  ];
  /** @type {Column<Process>[]} */
  const columns = [
    WORKLOAD_COLUMN,
    placeColumn(node),
    textColumn('Process', (row) => row.comm),
    textColumn('User', (row) => row.user),
    idColumn('PID', (row) => row.pid),
    idColumn('PASID', (row) => row.pasid),
    ...figures.map((figure) => column(node, figure)),
  ];

  return tableSection({ id: 'processes', title: 'Processes', key: (row) => [row.gpu, row.gpu_partition, row.pid], columns },
    filter.select(node.snapshot.processes, filter.hasRow), empty);
}

/** @param {NodeView} node @param {Filter} filter */
export function slotsSection(node, filter) {
  /** @type {(Omit<Figure, 'source'> & {value: (row: Slot) => Value})[]} */
  const figures = [
    { title: 'Ring', value: (row) => row.ring_bytes, text: format.bytes },
    { title: 'Unread', value: (row) => row.backlog_bytes, text: format.bytes },
    { title: 'Packets', value: (row) => row.backlog_packets, otherwise: 'only an AQL queue that was read whole has a count' },
    { title: 'No progress', value: (row) => row.no_progress_seconds, text: format.duration, otherwise: 'its owner is not known' },
  ];
  /** @type {Column<Slot>[]} */
  const columns = [
    WORKLOAD_COLUMN,
    placeColumn(node),
    textColumn('Pipe.queue', (row) => `${row.pipe}.${row.queue}`),
    textColumn('Process', (row) => row.comm),
    idColumn('PID', (row) => row.pid),
    textColumn('Format', (row) => row.format?.toUpperCase()),
    ...figures.map((figure) => column(node, { source: 'hqd', otherwise: 'the queue changed while it was read', ...figure })),
  ];
  const slots = node.snapshot.queues.filter((slot) => filter.hasGpu(slot.gpu));

  return tableSection({ id: 'slots', title: 'Occupied slots', key: (row) => [row.gpu_partition, row.pipe, row.queue], columns },
    filter.select(slots, filter.hasWorkload), 'None was read.');
}
