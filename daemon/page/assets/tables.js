/** The lists below the cards: processes, slots, events, and what cannot be read. */
import { badge, gpuLink } from './attention.js';
import { html } from './dom.js';
import { STALL_SECONDS } from './findings.js';
import * as format from './format.js';
import { ownerLabel } from './owners.js';

/**
 * @import { Child } from './dom.js'
 * @import { Collector, Gpu, GpuEvent, Process, Slot } from '../types.js'
 */

const MOST_PROCESSES = 200;
const MOST_EVENTS = 30;

/**
 * @template Row
 * @typedef {{title: string, cell: (row: Row) => Child | Child[], style?: 'number' | 'prose'}} Column
 */

/**
 * @template Row
 * @param {{id: string, title: string, empty: string, most?: number}} section
 * @param {Row[]} rows @param {Column<Row>[]} columns
 */
function tableSection({ id, title, empty, most = Infinity }, rows, columns) {
  const heading = html('h2', {}, `${title} `, rows.length > 0
    && html('span', { class: 'quiet' }, `${rows.length > most ? `${most} of ` : ''}${format.count(rows.length)}`));
  if (rows.length === 0) {
    return html('section', { id }, heading, html('p', { class: 'quiet' }, empty));
  }

  const head = html('tr', {}, columns.map((column) => html('th', { class: column.style, scope: 'col' }, column.title)));
  const body = rows.slice(0, most).map((row) => html('tr', {},
    columns.map((column) => html('td', { class: column.style }, column.cell(row)))));

  return html('section', { id }, heading,
    html('div', { 'class': 'scroller', 'tabindex': 0, 'role': 'region', 'aria-label': title },
      html('table', {}, html('thead', {}, head), html('tbody', {}, body))));
}

/** @param {{gpu: string | null, gpu_partition: number | null}} row @param {Gpu[]} gpus */
function place(row, gpus) {
  const divided = gpus.some((gpu) => gpu.gpu === row.gpu && gpu.partitions.length > 1);
  return row.gpu ? [gpuLink(row.gpu), divided && row.gpu_partition !== null && ` P${row.gpu_partition}`] : format.UNKNOWN;
}

/** @param {{evicted?: number | null, no_progress_seconds: number | null}} row */
function hindrance(row) {
  if (row.evicted) {
    return badge('warning', 'Evicted');
  }
  return (row.no_progress_seconds ?? 0) >= STALL_SECONDS
    && badge('warning', `No progress, ${format.duration(row.no_progress_seconds)}`);
}

/** @param {Process[]} processes @param {Gpu[]} gpus */
export function processesSection(processes, gpus) {
  const hindered = new Set(processes.filter(hindrance));
  const rows = [...processes].sort((one, other) => Number(hindered.has(other)) - Number(hindered.has(one))
    || one.gpu.localeCompare(other.gpu) || one.gpu_partition - other.gpu_partition || one.pid - other.pid);
  const section = { id: 'processes', title: 'Processes', empty: 'None has a queue or memory.', most: MOST_PROCESSES };

  return tableSection(section, rows, [
    { title: 'GPU', cell: (row) => place(row, gpus) },
    { title: 'Workload', cell: (row) => ownerLabel(row) },
    { title: 'Process', cell: (row) => row.comm ?? format.UNKNOWN },
    { title: 'User', cell: (row) => row.user ?? format.UNKNOWN },
    { title: 'PID', style: 'number', cell: (row) => format.identifier(row.pid) },
    { title: 'PASID', style: 'number', cell: (row) => format.identifier(row.pasid) },
    { title: 'Queues', style: 'number', cell: (row) => format.count(row.queues?.compute) },
    { title: 'Waves', style: 'number', cell: (row) => format.count(row.waves_in_flight) },
    { title: 'Backlog', style: 'number', cell: (row) => format.count(row.backlog_packets) },
    { title: 'VRAM', style: 'number', cell: (row) => format.bytes(row.vram_bytes) },
    { title: 'Trouble', cell: hindrance },
  ]);
}

/** @param {Slot[]} slots @param {Gpu[]} gpus */
export function slotsSection(slots, gpus) {
  return tableSection({ id: 'slots', title: 'Occupied slots', empty: 'None was read.' }, slots, [
    { title: 'GPU', cell: (row) => place(row, gpus) },
    { title: 'Pipe.queue', cell: (row) => `${row.pipe}.${row.queue}` },
    { title: 'Workload', cell: (row) => ownerLabel(row) },
    { title: 'Process', cell: (row) => row.comm ?? format.UNKNOWN },
    { title: 'PID', style: 'number', cell: (row) => format.identifier(row.pid) },
    { title: 'Format', cell: (row) => row.format?.toUpperCase() ?? format.UNKNOWN },
    { title: 'Ring', style: 'number', cell: (row) => format.bytes(row.ring_bytes) },
    { title: 'Unread', style: 'number', cell: (row) => format.bytes(row.backlog_bytes) },
    { title: 'Packets', style: 'number', cell: (row) => format.count(row.backlog_packets) },
    { title: 'Trouble', cell: hindrance },
  ]);
}

/** The kernel's events are instants; ours are episodes. @param {GpuEvent} event */
function lasted({ source, duration_seconds: seconds }) {
  return source === 'wavegauge' && seconds === null ? 'ongoing' : format.duration(seconds);
}

/** @param {GpuEvent[]} events @param {Gpu[]} gpus */
export function eventsSection(events, gpus) {
  return tableSection({ id: 'events', title: 'Events', empty: 'None was seen.', most: MOST_EVENTS }, events, [
    { title: 'Time', cell: (row) => format.moment(row.timestamp_seconds) },
    { title: 'GPU', cell: (row) => place(row, gpus) },
    { title: 'Kind', cell: (row) => format.words(row.kind) },
    { title: 'Lasted', style: 'number', cell: lasted },
    { title: 'Process', cell: (row) => [row.comm, row.pid && `(${row.pid})`].filter(Boolean).join(' ') || format.UNKNOWN },
    { title: 'Source', cell: (row) => row.source },
    { title: 'Message', style: 'prose', cell: (row) => row.message },
  ]);
}

/**
 * One row for each collector and reason, however many GPUs share them. Those that are down come first.
 * @param {Collector[]} hostWide @param {Gpu[]} gpus
 */
function gaps(hostWide, gpus) {
  /** @type {Map<string, {collector: Collector, places: string[]}>} */
  const rows = new Map();

  for (const { gpu, collectors } of [{ gpu: 'node', collectors: hostWide }, ...gpus]) {
    for (const collector of collectors.filter(({ status, up }) => up === 0 || (status !== 'ok' && status !== 'idle'))) {
      const key = [collector.collector, collector.status, collector.reason].join();
      rows.set(key, { collector, places: [...rows.get(key)?.places ?? [], gpu] });
    }
  }
  return [...rows.values()].sort((one, other) => (one.collector.up ?? 1) - (other.collector.up ?? 1));
}

/** @param {Collector} collector */
function statusCell({ status: name, up }) {
  if (up !== 0) {
    return name ?? 'not run yet';
  }
  return badge('warning', !name || name === 'ok' || name === 'idle' ? 'overdue' : name);
}

/** @param {Collector[]} hostWide @param {Gpu[]} gpus */
export function unavailableSection(hostWide, gpus) {
  const section = { id: 'unavailable', title: 'Unavailable', empty: 'Every collector works, or has nothing to read.' };

  return tableSection(section, gaps(hostWide, gpus), [
    { title: 'Collector', cell: ({ collector }) => collector.collector },
    { title: 'Status', cell: ({ collector }) => statusCell(collector) },
    {
      title: 'Where',
      style: 'prose',
      cell: ({ places }) => (places.length > 1 && places.length === gpus.length ? 'all GPUs' : places.join(', ')),
    },
    {
      title: 'Why',
      style: 'prose',
      cell: ({ collector, places }) => [collector.reason,
        collector.detail && html('p', { class: 'quiet' }, places.length > 1 && `${places.at(-1)}: `, collector.detail)],
    },
    { title: 'What to do', style: 'prose', cell: ({ collector }) => collector.remedy ?? format.UNKNOWN },
  ]);
}
