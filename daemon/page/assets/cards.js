/** A card for each GPU. Partitions are one line each in the overview, and whole when it is chosen. */
import { queueBar, queueChart, slotGrid, slotStrip, spanOf, waveChart } from './charts.js';
import { folded } from './controls.js';
import { html } from './dom.js';
import { badge, findingBadge, lookOf } from './badges.js';
import * as format from './format.js';
import { gpuLink } from './navigation.js';
import { ownerLabel, shortNameOf } from './workloads.js';

/**
 * @import { Child } from './dom.js'
 * @import { Finding, Gpu, GpuView, PartitionView, Workload } from '../types.js'
 */

const OWNERS_UNFOLDED = 4;

/** @param {number | null | undefined} used @param {number | null | undefined} limit */
const outOf = (used, limit) => `${format.count(used)} / ${format.count(limit)}`;

/** Says why a collector's picture is missing. @param {Gpu} gpu @param {string} name */
function absence(gpu, name) {
  const collector = gpu.collectors.find((candidate) => candidate.collector === name);
  return html('p', { class: 'absent', title: collector?.reason ?? undefined },
    collector?.status && collector.status !== 'ok' ? `not read: ${collector.status}` : 'not read');
}

/** @param {GpuView} whole @param {PartitionView} view @param {typeof slotGrid} picture */
function slots({ gpu }, view, picture) {
  return view.partition.hqd_slots_occupied === null ? absence(gpu, 'hqd') : picture(view);
}

/** @param {Gpu} gpu @param {PartitionView} view */
function waves(gpu, { partition, history }) {
  const sampled = history?.waves_max.some((value) => value !== null);
  return history && sampled ? waveChart(history, partition.wave_capacity) : absence(gpu, 'waves');
}

/** Says why a card has dashes. @param {Gpu} gpu @param {string[]} missing */
function excuse(gpu, missing) {
  const source = gpu.collectors.find(({ collector }) => collector === (gpu.vendor === 'amd' ? 'sensors' : 'gaudi'));
  const list = missing.join(', ');

  if (!source) {
    return `${list}: the collector is turned off`;
  }
  if (source.status === 'ok') {
    return `${list}: ${source.up ? 'not reported by this device' : 'the reading is overdue'}`;
  }
  return `${list}: ${source.reason ?? 'not read yet'}`;
}

/** @param {Gpu} gpu */
function vitals(gpu) {
  const temperatures = Object.values(gpu.temperature_celsius ?? {}).filter((value) => value !== null);
  const throttles = Object.keys(gpu.throttled ?? {}).filter((cause) => gpu.throttled?.[cause]);
  const readings = Object.entries({
    ...(gpu.engines_busy === null ? { Busy: format.percent(gpu.busy_ratio) } : { 'Busy engines': format.count(gpu.engines_busy) }),
    VRAM: format.bytesOutOf(gpu.memory_used_bytes?.vram, gpu.memory_size_bytes?.vram),
    Power: format.watts(gpu.power_watts),
    Hottest: format.celsius(temperatures.length > 0 ? Math.max(...temperatures) : null),
    Clock: format.hertz(gpu.clock_hertz?.graphics),
  });
  const missing = readings.filter(([, text]) => text === format.UNKNOWN).map(([name]) => name);
  const notes = [
    missing.length > 0 && excuse(gpu, missing),
    gpu.throttled && (throttles.length > 0 ? `Throttled: ${throttles.map(format.words).join(', ')}` : 'Not throttled'),
  ];

  return [
    html('dl', { class: 'vitals' }, readings.map(([name, text]) => html('div', {}, html('dt', {}, name), html('dd', {}, text)))),
    html('p', { class: 'notes quiet' }, notes.filter(Boolean).join(' · ')),
  ];
}

/** @param {GpuView} whole @param {Workload[]} workloads @param {boolean} chosen */
function holders(whole, workloads, chosen) {
  const [shown, more] = folded(`holders ${whole.gpu.gpu} ${workloads[0]?.gpu_partition}`, workloads, OWNERS_UNFOLDED);

  return html('ul', { class: 'holders' },
    workloads.length === 0 && html('li', { class: 'quiet' }, whole.noProcess),
    shown.map((workload) => {
      const queues = workload.queues?.compute;
      const usage = workload.processes === 0
        ? 'allocated, no process'
        : `${queues ? `${format.plural(queues, 'queue')} · ` : ''}${format.bytes(workload.vram_bytes)}`;
      return html('li', {}, ownerLabel(workload, chosen ? workload.user : null), html('span', { class: 'quiet' }, usage));
    }),
    more && html('li', { 'data-key': 'more' }, more));
}

/** @param {string} name @param {string} figure @param {Child} picture @param {string} [aside] */
function gauge(name, figure, picture, aside) {
  return html('div', { class: 'gauge' },
    html('p', {}, `${name} `, html('strong', {}, figure), aside && html('span', { class: 'quiet' }, aside)),
    picture);
}

/** @param {GpuView} whole @param {PartitionView} view @param {boolean} chosen @param {Child} [heading] */
function wholePartition(whole, view, chosen, heading) {
  const { partition, history } = view;
  const span = history && spanOf(history);
  const { queues, queue_slots: budget } = partition;
  // The list of slots waits for their owners, and so can be a sample behind the partition's count.
  const occupied = partition.hqd_slots_occupied === null ? null : view.slots.length;
  const others = [
    partition.vmid_slots && `processes ${outOf(partition.processes, partition.vmid_slots)}`,
    budget?.sdma && `SDMA ${outOf(queues?.sdma, budget.sdma)}`,
  ];

  return html('div', { class: 'partition' },
    heading,
    gauge('Queues', outOf(queues?.compute, budget?.compute), queueBar(view), others.filter(Boolean).join(' · ')),
    html('div', { class: 'pictures' },
      gauge('Slots', outOf(occupied, budget?.compute), slots(whole, view, slotGrid)),
      gauge('Waves', format.count(partition.waves_in_flight), waves(whole.gpu, view), span),
      chosen && history && gauge('Queues over time', '', queueChart(history, budget?.compute ?? 0), span)),
    holders(whole, view.workloads, chosen));
}

/** @param {GpuView} whole @param {PartitionView} view @param {Finding | undefined} worst */
function partitionLine(whole, view, worst) {
  const { partition, workloads: [largest, ...rest] } = view;

  return html('div', { class: `partition line ${worst ? lookOf(worst) : ''}` },
    html('strong', {}, `P${partition.gpu_partition}`),
    html('p', { class: 'largest' },
      largest ? ownerLabel(largest, null, shortNameOf(largest)) : html('span', { class: 'quiet name' }, whole.noProcess),
      rest.length > 0 && gpuLink(whole.gpu.gpu, `+${rest.length}`)),
    html('span', { class: 'figure' }, outOf(partition.queues?.compute, partition.queue_slots?.compute)),
    queueBar(view),
    slots(whole, view, slotStrip),
    waves(whole.gpu, view),
    html('span', { class: 'sign', title: worst?.summary }, worst && badge(lookOf(worst), '')));
}

/** @param {GpuView} whole @param {boolean} chosen */
function partitions(whole, chosen) {
  const { partitions: views, workloads, findings } = whole;
  if (views.every((view) => !view.partition.queue_slots?.compute)) {
    return holders(whole, workloads, chosen);
  }
  if (views.length === 1) {
    return wholePartition(whole, views[0], chosen);
  }

  const { history } = views[0];
  const titles = ['Largest workload', 'Queues', 'Slots', history ? `Waves, ${spanOf(history)}` : 'Waves'];
  const head = !chosen && html('p', { class: 'line titles quiet' }, titles.map((title) => html('span', {}, title)));

  return html('div', { class: chosen ? 'partitions' : 'lines' }, head, views.map((view) => {
    const number = view.partition.gpu_partition;
    const worst = findings.find((found) => found.gpu_partition === number);
    return chosen
      ? wholePartition(whole, view, chosen, html('h4', {}, `Partition ${number}`, worst && findingBadge(worst)))
      : partitionLine(whole, view, worst);
  }));
}

/** A GPU is OK only if nothing about it is out of sight. @param {GpuView} view @param {boolean} doubtful */
function condition({ gpu, findings }, doubtful) {
  const worst = findings.find((found) => found.level !== 'info' || found.subject !== 'monitoring') ?? findings[0];

  if (doubtful || (!worst && !gpu.healthy)) {
    return badge('unknown', 'Cannot tell');
  }
  if (gpu.state === 'suspended' && (worst?.level ?? 'info') === 'info') {
    return badge('info', 'Asleep');
  }
  return worst ? findingBadge(worst) : badge('fine', 'OK');
}

/** @param {GpuView} view @param {boolean} chosen @param {boolean} doubtful */
function card(view, chosen, doubtful) {
  const { gpu, findings: [worst] } = view;
  const facts = [gpu.model, gpu.architecture, gpu.compute_partition, gpu.state !== 'active' && gpu.state];

  return html('article', { 'class': `card ${worst?.gpu ? lookOf(worst) : ''}`, 'data-gpu': gpu.gpu, 'data-key': gpu.gpu },
    html('header', {},
      html('h3', {}, gpuLink(gpu.gpu)),
      html('span', { class: 'card-name quiet' }, gpu.card),
      condition(view, doubtful),
      html('p', { class: 'quiet' }, facts.filter(Boolean).join(' · '))),
    vitals(gpu),
    partitions(view, chosen));
}

/**
 * @param {GpuView[]} views @param {boolean} chosen Whether the reader asked for this one GPU.
 * @param {boolean} doubtful Whether the figures may be old.
 */
export function cardsSection(views, chosen, doubtful) {
  const divided = views.some((view) => view.partitions.length > 1);
  const layout = chosen ? 'chosen' : (divided ? 'divided' : '');

  return html('section', { 'id': 'gpus', 'aria-label': 'GPUs' },
    html('div', { class: `cards ${layout}` }, views.map((view) => card(view, chosen, doubtful))),
    views.some((view) => view.partitions.length > 0) && html('p', { class: 'key quiet' },
      'A letter is a workload. The line across a bar is its budget of hardware slots. ',
      'An underlined slot has a backlog, a red-edged one has stopped, and ? has no known owner. Waves are drawn against capacity.'));
}
