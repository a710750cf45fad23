/** The columns that several tables have. */
import { folded } from './controls.js';
import { html } from './dom.js';
import * as format from './format.js';
import { gpuLink } from './navigation.js';
import { ageOf, whyAbsent } from './sources.js';
import { nameOf, workloadLabel } from './workloads.js';

/**
 * @import { Child } from './dom.js'
 * @import { Value } from './format.js'
 * @import { NodeView, Owned, Place, Source, Usage } from '../types.js'
 * @typedef {{gpu: string | null, gpu_partition?: number | null}} Somewhere
 * @typedef {{title: string, source: Source, text?: (value: Value) => string, otherwise?: string}} Figure
 */

/** @template Row @typedef {import('./table.js').Column<Row>} Column */

const ITEMS_UNFOLDED = 2;

/** @type {(Figure & {value: (usage: Usage) => Value})[]} What both a process and a workload use. */
export const USAGE_FIGURES = [
  { title: 'Queues', source: 'process', value: (usage) => usage.queues?.compute },
  { title: 'Waves', source: 'waves', value: (usage) => usage.waves_in_flight },
  { title: 'Backlog', source: 'backlog', value: (usage) => usage.backlog_packets, otherwise: 'its queues were not read' },
  { title: 'VRAM', source: 'vram', value: (usage) => usage.vram_bytes, text: format.bytes },
  { title: 'GTT', source: 'fdinfo', value: (usage) => usage.gtt_bytes, text: format.bytes },
];

/**
 * @template Row @param {string} title @param {(row: Row) => Value} value @param {(value: Value) => string} [text]
 * @param {string} [reason] Why a value may be absent. @returns {Column<Row>}
 */
export function numberColumn(title, value, text = format.count, reason = 'not read') {
  return { title, value, style: 'number', cell: (row) => text(value(row)), whyAbsent: () => reason };
}

/**
 * A column whose collector explains its dashes and gives its age.
 * @template Row @param {NodeView} node @param {Figure} figure @param {(row: Row) => Value} value
 * @param {(row: Row) => Place} placeOf @returns {Column<Row>}
 */
export function figureColumn(node, { title, source, text, otherwise = 'not reported for this process' }, value, placeOf) {
  /** @param {Row} row */
  const viewOf = (row) => node.gpus.get(placeOf(row).gpu);

  return {
    ...numberColumn(title, value, text),
    whyAbsent: (row) => whyAbsent(viewOf(row), source, otherwise),
    age: (rows) => ageOf(rows.map(viewOf), source),
  };
}

/** @template Row @param {string} title @param {(row: Row) => string | null | undefined} value @returns {Column<Row>} */
export const textColumn = (title, value) => ({ title, value, cell: value });

/** @template Row @param {string} title @param {(row: Row) => number} value @returns {Column<Row>} */
export const timeColumn = (title, value) => ({ title, value, cell: (row) => format.moment(value(row)) });

/** @type {Column<Owned>} */
export const WORKLOAD_COLUMN = { title: 'Workload', value: nameOf, cell: (row) => workloadLabel(row) };

/** Links to a GPU, and names the partition if the GPU has several. @param {NodeView} node @param {Somewhere} place */
export function placeLabel(node, { gpu, gpu_partition: partition = null }) {
  const hasSeveral = Boolean(partition) || (node.gpus.get(gpu ?? '')?.partitions.length ?? 0) > 1;
  return html('span', { class: 'place' }, gpu ? gpuLink(gpu) : 'node', hasSeveral && partition !== null && ` P${partition}`);
}

/** @param {NodeView} node @returns {Column<Somewhere>} */
export function placeColumn(node) {
  return { title: 'GPU', value: (row) => row.gpu && `${row.gpu} ${row.gpu_partition}`, cell: (row) => placeLabel(node, row) };
}

/** Shows the first items of a cell, and a button for the rest. @template T @param {string} list @param {T[]} items @param {(item: T) => Child} label */
export function listCell(list, items, label, most = ITEMS_UNFOLDED) {
  const [shown, more] = folded(list, items, most, `+${items.length - most}`);
  return items.length > 0 && html('div', {}, shown.map(label), more);
}
