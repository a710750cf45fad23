/** The table of recent events. */
import { listCell, placeColumn, textColumn, timeColumn } from './columns.js';
import { duration, processName, titleOf } from './format.js';
import { tableSection } from './table.js';
import { workloadLabel } from './workloads.js';

/**
 * @import { Column } from './table.js'
 * @import { Filter, GpuEvent, NodeView } from '../types.js'
 */

/** @param {GpuEvent} event */
const keyOfEvent = (event) => [event.timestamp_seconds, event.gpu, event.gpu_partition, event.finding ?? event.kind];

/** @param {NodeView} node @param {Filter} filter */
export function eventsSection(node, filter) {
  const log = node.snapshot.collectors.find(({ collector }) => collector === 'events');
  const empty = log?.status === 'ok' && log.up ? 'None was seen.' : 'None was seen, but the kernel’s log is not being read.';

  /** @type {Column<GpuEvent>[]} */
  const columns = [
    textColumn('Kind', (row) => titleOf(row.finding ?? row.kind)),
    timeColumn('Time', (row) => row.timestamp_seconds),
    placeColumn(node),
    { title: 'Message', style: 'prose', cell: (row) => row.message },
    {
      title: 'Lasted',
      style: 'number',
      value: (row) => row.duration_seconds,
      cell: (row) => (row.ongoing ? 'ongoing' : row.duration_seconds !== null && duration(row.duration_seconds)),
    },
    {
      title: 'Workload',
      style: 'list',
      cell: (row) => listCell(`event ${keyOfEvent(row)}`, filter.matchesFirst(row.workloads), (workload) => workloadLabel(workload), 1),
    },
    textColumn('Process', processName),
    textColumn('Source', (row) => row.source),
  ];
  const selection = filter.select(node.replies.events,
    (row) => filter.hasGpu(row.gpu) && (!filter.isByWorkload || row.workloads.some(filter.hasWorkload)));

  return tableSection({ id: 'events', title: 'Events', key: keyOfEvent, columns }, selection, empty);
}
