/** The sensors and memory on a GPU's card, and the notes that explain each dash on the card. */
import { ageLabel } from './badges.js';
import { html } from './dom.js';
import * as format from './format.js';
import { ageOf, notesOn, whyAbsent } from './sources.js';

/**
 * @import { Gpu, GpuView, Partition, Source } from '../types.js'
 * @typedef {{name: string, text: string, source: Source}} Reading
 */

/** @type {{name: string, source: Source, value: (partition: Partition) => format.Value}[]} */
const PARTITION_FIGURES = [
  { name: 'Queues', source: 'process', value: (partition) => partition.queues?.compute },
  { name: 'Slots', source: 'hqd', value: (partition) => partition.hqd_slots_occupied },
  { name: 'Waves', source: 'waves', value: (partition) => partition.waves_in_flight },
];

/** An MI300A has no VRAM of its own, but its partitions have a size. @param {Gpu} gpu */
const hasOnlyPartitionMemory = (gpu) => gpu.memory_size_bytes?.gtt && !gpu.memory_size_bytes.vram && gpu.partitions.length > 0;

/** @param {Gpu} gpu @returns {Reading[]} */
function memoryReadings(gpu) {
  /** @param {string} pool @returns {Reading} */
  const ofPool = (pool) => ({
    name: pool.toUpperCase(),
    text: format.bytesOutOf(gpu.memory_used_bytes?.[pool], gpu.memory_size_bytes?.[pool]),
    source: 'memory',
  });

  if (hasOnlyPartitionMemory(gpu)) {
    const used = format.sum(gpu.partitions.map((partition) => partition.partition_memory_used_bytes));
    const size = format.sum(gpu.partitions.map((partition) => partition.partition_memory_size_bytes));
    return [{ name: 'Memory', text: format.bytesOutOf(used, size), source: 'process' }, ofPool('gtt')];
  }
  return gpu.vendor === 'amd' ? [ofPool('vram'), ofPool('gtt')] : [ofPool('vram')];
}

/** @param {Gpu} gpu @returns {Reading[]} */
function readingsOf(gpu) {
  const temperatures = Object.values(gpu.temperature_celsius ?? {}).filter((value) => value !== null);
  /** @param {string} name @param {string} text @returns {Reading} */
  const sensor = (name, text) => ({ name, text, source: 'sensors' });

  return [
    gpu.engines_busy === null ? sensor('Busy', format.percent(gpu.busy_ratio)) : sensor('Busy engines', format.count(gpu.engines_busy)),
    ...memoryReadings(gpu),
    sensor('Hottest', format.celsius(temperatures.length > 0 ? Math.max(...temperatures) : null)),
    sensor('Power', format.wattsOutOf(gpu.power_watts, gpu.power_cap_watts)),
    sensor('Clock', format.hertz(gpu.clock_hertz?.graphics)),
  ];
}

/** @param {Gpu} gpu */
function throttleNote({ throttled }) {
  const causes = Object.keys(throttled ?? {}).filter((cause) => throttled?.[cause]);
  return throttled && (causes.length > 0 ? `Throttled: ${causes.map(format.words).join(', ')}` : 'Not throttled');
}

/** @param {GpuView} view */
export function readingsList(view) {
  const { gpu } = view;
  const readings = readingsOf(gpu);
  const absent = [
    ...readings.filter(({ text }) => text.includes(format.UNKNOWN)),
    ...PARTITION_FIGURES.filter(({ value }) => gpu.partitions.some((partition) => (value(partition) ?? null) === null)),
  ];
  const notes = [
    throttleNote(gpu),
    hasOnlyPartitionMemory(gpu) && 'It has no VRAM of its own. Memory is what its processes hold of the host’s',
    ...notesOn(absent.map(({ name, source }) => ({ name, reason: whyAbsent(view, source, 'not reported by this device') }))),
  ];

  return [
    html('dl', { class: 'readings' }, readings.map(({ name, text, source }) => html('div', {},
      html('dt', {}, name),
      html('dd', {}, text, text !== format.UNKNOWN && ageLabel(ageOf([view], source)))))),
    html('ul', { class: 'notes quiet' }, notes.map((note) => note && html('li', {}, note))),
  ];
}

/** Lists the partitions' figures that are old, for a layout with no room beside them. @param {GpuView} view */
export function partitionAges(view) {
  const old = PARTITION_FIGURES.map(({ name, source }) => ({ name, reason: ageOf([view], source) })).filter(({ reason }) => reason);
  return old.length > 0 && html('p', { class: 'notes age' }, notesOn(old).join(' · '));
}
