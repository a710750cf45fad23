/** The pictures of a partition. Sizes are SVG attributes, because the content policy forbids inline styles. */
import { html, svg } from './dom.js';
import { bytes, count, duration, processName } from './format.js';
import { isSameWorkload, markOf, nameOf } from './workloads.js';

/** @import { History, PartitionView, Slot, Workload } from '../types.js' */

// This keeps the budget line at one place on all partitions that are not far over it.
const BAR_HEADROOM = 1.35;
const NARROWEST_LETTERED_SHARE = 0.03;
const CHART_HEIGHT = 100;
const CHART_HEADROOM = 1.05;

/** Stacks the compute queues by workload, with a line at the number of slots. @param {PartitionView} view */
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
      queues / scale > NARROWEST_LETTERED_SHARE * letter.length
        && svg('text', { x: share(from + Math.min(queues, budget) / 2), y: '50%' }, letter));
  });

  const label = `${count(partition.queues?.compute)} compute queues for ${count(partition.queue_slots?.compute)} slots`;
  return svg('svg', { 'class': 'queue-bar', 'role': 'img', 'aria-label': label },
    svg('rect', { class: 'track', width: share(budget), y: '15%', height: '70%' }),
    segments,
    budget > 0 && total > budget
      && svg('rect', { class: 'excess', x: share(budget), width: share(total - budget), y: '15%', height: '70%' }),
    budget > 0 && svg('line', { class: 'budget', x1: share(budget), x2: share(budget), y2: '100%' }));
}

/** @param {Slot} slot @param {Workload[]} workloads */
const isStalled = (slot, workloads) => workloads.some((each) => each.state === 'stalled' && isSameWorkload(each, slot));

/** @param {Slot} slot @param {Workload[]} workloads */
function slotCell(slot, workloads) {
  const { letter, colour } = markOf(slot);
  const stalled = isStalled(slot, workloads);
  const facts = [
    `Pipe ${slot.pipe}, queue ${slot.queue}: ${nameOf(slot)}`,
    processName(slot),
    `backlog ${bytes(slot.backlog_bytes)}`,
    slot.no_progress_seconds && `no progress for ${duration(slot.no_progress_seconds)}`,
  ];
  const classes = ['slot', colour, slot.backlog_bytes && 'backlog', stalled && 'stalled'];
  return html('li', { class: classes.filter(Boolean).join(' '), title: facts.filter(Boolean).join(', ') }, letter);
}

/** Draws a cell for each hardware slot, the occupied ones first. @param {PartitionView} view */
export function slotGrid({ partition, slots, workloads }) {
  const free = Math.max((partition.queue_slots?.compute ?? 0) - slots.length, 0);
  return html('ol', { 'class': 'slots', 'aria-label': `${slots.length} slots occupied, ${free} free` },
    slots.map((slot) => slotCell(slot, workloads)),
    Array.from({ length: free }, () => html('li', { 'class': 'slot free', 'aria-hidden': 'true' })));
}

/**
 * Draws the slots in one line, without letters. Each colour is one path, so that 64 strips stay cheap.
 * @param {PartitionView} view
 */
export function slotStrip({ partition, slots, workloads }) {
  const width = Math.max(partition.queue_slots?.compute ?? 0, slots.length);
  const styles = Array.from({ length: width }, (_, x) => (slots[x]
    ? `${markOf(slots[x]).colour}${isStalled(slots[x], workloads) ? ' stalled' : ''}`
    : 'free'));

  return svg('svg', { 'class': 'slot-strip', 'viewBox': `0 0 ${width} 1`, 'preserveAspectRatio': 'none', 'role': 'img' },
    svg('title', {}, `${slots.length} of ${width} slots occupied`),
    [...new Set(styles)].map((style) => svg('path', {
      class: style,
      d: styles.map((each, x) => (each === style ? `M${x} 0h.8v1h-.8z` : '')).join(''),
    })));
}

/**
 * Draws an area for each stretch of known values, so that unsampled time shows as a gap.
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

/** Returns the time that a chart covers. @param {History} history */
export const spanOf = (history) => duration(history.waves_max.length * history.step_seconds);

/**
 * @param {'waves' | 'queues'} track @param {History} history
 * @param {number} least The top of the scale, unless a value is higher. @param {number} [budget]
 */
function historyChart(track, history, least, budget) {
  const maxima = history[`${track}_max`];
  const peak = Math.max(...maxima.map((value) => value ?? 0));
  const top = Math.max(peak, least, 1) * CHART_HEADROOM;
  const level = budget && CHART_HEIGHT * (1 - budget / top);

  return svg('svg', {
    'class': `chart ${track}`,
    'viewBox': `0 0 ${maxima.length} ${CHART_HEIGHT}`,
    'preserveAspectRatio': 'none',
    'role': 'img',
  },
  svg('title', {}, `At most ${count(peak)} ${track} in the last ${spanOf(history)}`),
  svg('path', { class: 'maximum', d: areaPath(maxima, top) }),
  svg('path', { class: 'mean', d: areaPath(history[`${track}_mean`], top) }),
  level ? svg('line', { class: 'budget', x2: maxima.length, y1: level, y2: level }) : null);
}

/** Draws the means and maxima of waves in flight against the capacity. @param {History} history @param {number | null} capacity */
export const waveChart = (history, capacity) => historyChart('waves', history, capacity ?? 0);

/** Draws the compute queues over time, with a line at the number of slots. @param {History} history @param {number} budget */
export const queueChart = (history, budget) => historyChart('queues', history, budget * BAR_HEADROOM, budget);
