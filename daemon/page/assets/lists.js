/** The lists below the cards: jobs, processes, slots, events, and what cannot be read. */
import { html } from './dom.js';
import { badge, findingBadge, names, titleOf } from './badges.js';
import * as format from './format.js';
import { grouped } from './model.js';
import { gpuLink } from './navigation.js';
import { keyOf, nameOf, ownerLabel } from './workloads.js';
import { tableSection } from './table.js';

/**
 * @import { Value } from './format.js'
 * @import { Collector, Finding, Gpu, GpuEvent, Owned, Process, Slot, Workload } from '../types.js'
 */

const PLACES_NAMED = 2;

/** @template Row @typedef {import('./table.js').Column<Row>} Column */

/** @template Row @param {string} title @param {(row: Row) => Value} value @param {(value: Value) => string} [text] @returns {Column<Row>} */
const numberColumn = (title, value, text = format.count) => ({ title, value, style: 'number', cell: (row) => text(value(row)) });

/** @template Row @param {string} title @param {(row: Row) => string | null | undefined} value @returns {Column<Row>} */
const textColumn = (title, value) => ({ title, value, cell: (row) => value(row) ?? format.UNKNOWN });

/** @type {Column<Owned>} */
const WORKLOAD_COLUMN = { title: 'Workload', value: nameOf, cell: (row) => ownerLabel(row) };

/** @param {{gpu: string | null, gpu_partition: number | null}} row @param {Gpu[]} gpus */
function place(row, gpus) {
  const divided = gpus.some((gpu) => gpu.gpu === row.gpu && gpu.partitions.length > 1);
  return row.gpu ? [gpuLink(row.gpu), divided && row.gpu_partition !== null && ` P${row.gpu_partition}`] : [format.UNKNOWN];
}

/** @param {Gpu[]} gpus @returns {Column<{gpu: string | null, gpu_partition: number | null}>} */
const placeColumn = (gpus) => ({ title: 'GPU', value: (row) => row.gpu && `${row.gpu} ${row.gpu_partition}`, cell: (row) => place(row, gpus) });

/** A sum that lacks a part is unknown. @param {Workload[]} parts @param {(part: Workload) => Value} pick */
function total(parts, pick) {
  const sum = parts.reduce((before, part) => before + (pick(part) ?? NaN), 0);
  return Number.isNaN(sum) ? null : sum;
}

/** The same for what processes use: nothing, where it has only been given the partition. @param {Workload[]} parts @param {(part: Workload) => Value} pick */
const used = (parts, pick) => total(parts, (part) => (part.processes === 0 ? 0 : pick(part)));

/**
 * One row for each workload, over all its partitions. Those that the worst findings name come first.
 * @param {Workload[]} workloads @param {Finding[]} findings @param {Gpu[]} gpus @param {string} empty
 */
export function jobsSection(workloads, findings, gpus, empty) {
  /** @type {Map<string, number>} */
  const ranks = new Map();
  findings.forEach((found, rank) => found.workloads.map(keyOf).forEach((key) => ranks.has(key) || ranks.set(key, rank)));
  /** @param {Workload[]} parts */
  const rankOf = (parts) => ranks.get(keyOf(parts[0])) ?? findings.length;
  const rows = [...grouped(workloads, keyOf).values()]
    .sort((one, other) => rankOf(one) - rankOf(other) || (keyOf(one[0]) < keyOf(other[0]) ? -1 : 1));

  return tableSection({ id: 'jobs', title: 'Jobs', empty, key: ([first]) => [keyOf(first)] }, rows, [
    { title: 'Workload', value: ([first]) => nameOf(first), cell: ([first]) => ownerLabel(first) },
    textColumn('Name', ([first]) => [first.job_name, first.array_id].filter(Boolean).join(' ') || null),
    textColumn('User', ([first]) => first.user),
    {
      title: 'Where',
      value: ([first]) => first.gpu,
      cell: (parts) => [...parts.slice(0, PLACES_NAMED).flatMap((part) => [...place(part, gpus), ' ']),
        parts.length > PLACES_NAMED && `+${parts.length - PLACES_NAMED}`],
    },
    numberColumn('Processes', (parts) => total(parts, (part) => part.processes)),
    numberColumn('Queues', (parts) => used(parts, (part) => part.queues?.compute)),
    numberColumn('Waves', (parts) => used(parts, (part) => part.waves_in_flight)),
    numberColumn('Backlog', (parts) => used(parts, (part) => part.backlog_packets)),
    numberColumn('VRAM', (parts) => used(parts, (part) => part.vram_bytes), format.bytes),
    {
      title: 'Findings',
      cell: ([first]) => [...grouped(findings.filter((found) => names(found, first)), (found) => found.finding).values()]
        .flatMap(([found]) => [findingBadge(found), ' ']),
    },
  ]);
}

/** @param {Process[]} processes @param {Gpu[]} gpus @param {string} empty */
export function processesSection(processes, gpus, empty) {
  const section = { id: 'processes', title: 'Processes', empty };

  return tableSection({ ...section, key: (row) => [row.gpu, row.gpu_partition, row.pid] }, processes, [
    placeColumn(gpus),
    WORKLOAD_COLUMN,
    textColumn('Process', (row) => row.comm),
    textColumn('User', (row) => row.user),
    numberColumn('PID', (row) => row.pid, format.identifier),
    numberColumn('PASID', (row) => row.pasid, format.identifier),
    numberColumn('Queues', (row) => row.queues?.compute),
    numberColumn('Waves', (row) => row.waves_in_flight),
    numberColumn('Backlog', (row) => row.backlog_packets),
    numberColumn('VRAM', (row) => row.vram_bytes, format.bytes),
    numberColumn('No progress', (row) => row.no_progress_seconds, format.duration),
    numberColumn('Evicted', (row) => row.evicted, format.yesOrNo),
  ]);
}

/** @param {Slot[]} slots @param {Gpu[]} gpus */
export function slotsSection(slots, gpus) {
  const section = { id: 'slots', title: 'Occupied slots', empty: 'None was read.' };

  return tableSection({ ...section, key: (row) => [row.gpu_partition, row.pipe, row.queue] }, slots, [
    placeColumn(gpus),
    textColumn('Pipe.queue', (row) => `${row.pipe}.${row.queue}`),
    WORKLOAD_COLUMN,
    textColumn('Process', (row) => row.comm),
    numberColumn('PID', (row) => row.pid, format.identifier),
    textColumn('Format', (row) => row.format?.toUpperCase()),
    numberColumn('Ring', (row) => row.ring_bytes, format.bytes),
    numberColumn('Unread', (row) => row.backlog_bytes, format.bytes),
    numberColumn('Packets', (row) => row.backlog_packets),
    numberColumn('No progress', (row) => row.no_progress_seconds, format.duration),
  ]);
}

/** @param {GpuEvent[]} events @param {Gpu[]} gpus @param {Collector[]} hostWide */
export function eventsSection(events, gpus, hostWide) {
  const log = hostWide.find(({ collector }) => collector === 'events');
  const empty = log?.status === 'ok' && log.up ? 'None was seen.' : 'None was seen, but the kernel’s log is not being read.';

  return tableSection({ id: 'events', title: 'Events', empty, key: (row) => [row.timestamp_seconds, row.gpu, row.kind] }, events, [
    { title: 'Time', value: (row) => row.timestamp_seconds, cell: (row) => format.moment(row.timestamp_seconds) },
    placeColumn(gpus),
    textColumn('Kind', (row) => titleOf(row.kind === 'finding' ? row.finding ?? row.kind : row.kind)),
    {
      ...numberColumn('Lasted', (row) => row.duration_seconds),
      cell: (row) => (row.ongoing ? 'ongoing' : format.duration(row.duration_seconds)),
    },
    {
      title: 'Workload',
      cell: ({ workloads: [first, ...rest] }) => (first ? [ownerLabel(first), rest.length > 0 && ` +${rest.length}`] : format.UNKNOWN),
    },
    textColumn('Process', (row) => [row.comm, row.pid && `(${row.pid})`].filter(Boolean).join(' ') || null),
    textColumn('Source', (row) => row.source),
    { title: 'Message', style: 'prose', cell: (row) => row.message },
  ]);
}

/**
 * One row for each collector and reason, however many GPUs share them. Those that are down come first.
 * @param {Collector[]} hostWide @param {Gpu[]} gpus
 */
function gaps(hostWide, gpus) {
  const all = [{ gpu: 'node', collectors: hostWide }, ...gpus].flatMap(({ gpu, collectors }) => collectors
    .filter(({ status, up }) => up === 0 || (status !== 'ok' && status !== 'idle')).map((collector) => ({ gpu, collector })));

  return [...grouped(all, ({ collector }) => [collector.collector, collector.status, collector.reason].join()).entries()]
    .map(([key, alike]) => ({ key, collector: alike[0].collector, places: alike.map(({ gpu }) => gpu) }))
    .sort((one, other) => (one.collector.up ?? 1) - (other.collector.up ?? 1));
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
  const section = { id: 'unavailable', title: 'Unavailable', empty: 'No collector that runs here reports a problem.' };

  return tableSection({ ...section, key: (row) => [row.key] }, gaps(hostWide, gpus), [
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
        collector.detail && html('p', { class: 'quiet' }, places.length > 1 && `${places[0]}: `, collector.detail)],
    },
    { title: 'What to do', style: 'prose', cell: ({ collector }) => collector.remedy ?? format.UNKNOWN },
  ]);
}
