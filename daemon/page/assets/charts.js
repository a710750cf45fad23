/** The three pictures of a partition. Sizes are SVG attributes, as inline styles are forbidden. */
import { html, svg } from './dom.js';
import { STALL_SECONDS } from './findings.js';
import { bytes, count, duration } from './format.js';
import { markOf, nameOf } from './owners.js';

/** @import { History, PartitionView, Slot } from '../types.js' */

// Keeps the budget line at one place on all partitions that are not far over it.
const BAR_HEADROOM = 1.35;
const NARROWEST_LETTERED_SHARE = 0.04;
const CHART_HEIGHT = 100;

/** Compute queues, stacked by workload, with a line at the number of slots. @param {PartitionView} view */
export function queueBar({ partition, workloads }) {
  const budget = partition.queue_slots?.compute ?? 0;
  const total = partition.queues?.compute ?? 0;
  const scale = Math.max(total, budget * BAR_HEADROOM, 1);
  /** @param {number} queues */
  const share = (queues) => `${(100 * queues / scale).toFixed(2)}%`;

  let start = 0;
  const segments = workloads.map((workload) => {
    const queues = workload.queues?.compute ?? 0;
    const { letter, colour } = markOf(workload);
    const from = start;
    start += queues;
    return queues > 0 && svg('g', { class: colour },
      svg('title', {}, `${nameOf(workload)}: ${count(queues)}`),
      svg('rect', { x: share(from), width: share(queues), y: '15%', height: '70%' }),
      queues / scale > NARROWEST_LETTERED_SHARE && svg('text', { x: share(from), dx: 4, y: '50%' }, letter));
  });

  const label = `${count(partition.queues?.compute)} compute queues for ${count(partition.queue_slots?.compute)} slots`;
  return svg('svg', { 'class': 'queue-bar', 'role': 'img', 'aria-label': label },
    svg('rect', { class: 'track', width: share(budget), y: '15%', height: '70%' }),
    segments,
    budget > 0 && total > budget
      && svg('rect', { class: 'excess', x: share(budget), width: share(total - budget), y: '15%', height: '70%' }),
    budget > 0 && svg('line', { class: 'budget', x1: share(budget), x2: share(budget), y2: '100%' }));
}

/** @param {Slot} slot */
function slotCell(slot) {
  const { letter, colour } = markOf(slot);
  const stalled = (slot.no_progress_seconds ?? 0) >= STALL_SECONDS;
  const facts = [
    `Pipe ${slot.pipe}, queue ${slot.queue}: ${nameOf(slot)}`,
    slot.pid && `${slot.comm ?? 'process'} (${slot.pid})`,
    `backlog ${bytes(slot.backlog_bytes)}`,
    stalled && `no progress for ${duration(slot.no_progress_seconds)}`,
  ];
  const classes = ['slot', colour, slot.backlog_bytes && 'backlog', stalled && 'stalled'];
  return html('li', { class: classes.filter(Boolean).join(' '), title: facts.filter(Boolean).join(', ') }, letter);
}

/** A cell for each hardware slot: the occupied ones, then the free. @param {PartitionView} view */
export function slotGrid({ partition, slots }) {
  const free = Math.max((partition.queue_slots?.compute ?? 0) - slots.length, 0);
  return html('ol', { 'class': 'slots', 'aria-label': `${slots.length} slots occupied, ${free} free` },
    slots.map(slotCell),
    Array.from({ length: free }, () => html('li', { 'class': 'slot free', 'aria-hidden': 'true' })));
}

/**
 * An area for each stretch of known values, so that unsampled time shows as a gap.
 * @param {(number | null)[]} values @param {number} top
 */
function areaPath(values, top) {
  return values.map((value, x) => {
    if (value === null) {
      return '';
    }
    const opening = (values[x - 1] ?? null) === null ? `M${x} ${CHART_HEIGHT}` : '';
    const closing = (values[x + 1] ?? null) === null ? `V${CHART_HEIGHT}Z` : '';
    // A sliver at 0 tells "no waves" from "not sampled".
    const height = Math.max(CHART_HEIGHT * value / top, 2);
    return `${opening}V${(CHART_HEIGHT - height).toFixed(1)}h1${closing}`;
  }).join('');
}

/** Means and maxima of waves in flight, against the capacity. @param {History} history @param {number | null} capacity */
export function waveChart(history, capacity) {
  const peak = Math.max(...history.waves_max.map((waves) => waves ?? 0));
  const top = Math.max(peak, capacity ?? 0, 1);
  const label = `Waves over the last ${duration(history.waves_max.length * history.step_seconds)}: at most ${count(peak)}`;

  return svg('svg', {
    'class': 'wave-chart',
    'viewBox': `0 0 ${history.waves_max.length} ${CHART_HEIGHT}`,
    'preserveAspectRatio': 'none',
    'role': 'img',
  },
  svg('title', {}, label),
  svg('path', { class: 'maximum', d: areaPath(history.waves_max, top) }),
  svg('path', { class: 'mean', d: areaPath(history.waves_mean, top) }));
}
