/** A card for each GPU. Partitions are one line each in the overview, and whole when it is chosen. */
import { badge, gpuLink } from './attention.js';
import { queueBar, queueChart, slotGrid, spanOf, waveChart } from './charts.js';
import { html } from './dom.js';
import * as format from './format.js';
import { distinct, ownerLabel } from './owners.js';

/**
 * @import { Child } from './dom.js'
 * @import { Finding, Gpu, GpuView, PartitionView, Workload } from '../types.js'
 */

const OWNERS_IN_OVERVIEW = 4;

/** @param {number | null | undefined} used @param {number | null | undefined} limit */
const outOf = (used, limit) => `${format.count(used)} / ${format.count(limit)}`;

/** Says why a collector's picture is missing. @param {Gpu} gpu @param {string} name */
function absence(gpu, name) {
  const collector = gpu.collectors.find((candidate) => candidate.collector === name);
  return html('p', { class: 'absent', title: collector?.reason ?? undefined },
    collector?.status && collector.status !== 'ok' ? `not read: ${collector.status}` : 'not read');
}

/** @param {Gpu} gpu @param {PartitionView} view */
function slots(gpu, view) {
  return view.partition.hqd_slots_occupied === null ? absence(gpu, 'hqd') : slotGrid(view);
}

/** @param {Gpu} gpu @param {PartitionView} view */
function waves(gpu, { partition, history }) {
  const sampled = history?.waves_max.some((value) => value !== null);
  return history && sampled ? waveChart(history, partition.wave_capacity) : absence(gpu, 'waves');
}

/** @param {Gpu} gpu */
function vitals(gpu) {
  const temperatures = Object.values(gpu.temperature_celsius ?? {}).filter((value) => value !== null);
  const readings = {
    Busy: format.percent(gpu.busy_ratio),
    VRAM: format.bytesOutOf(gpu.memory_used_bytes?.vram, gpu.memory_size_bytes?.vram),
    Power: format.watts(gpu.power_watts),
    Hottest: format.celsius(temperatures.length > 0 ? Math.max(...temperatures) : null),
    Clock: format.hertz(gpu.clock_hertz?.graphics),
  };
  return html('dl', { class: 'vitals' },
    Object.entries(readings).map(([name, text]) => html('div', {}, html('dt', {}, name), html('dd', {}, text))));
}

/** @param {Workload[]} workloads @param {boolean} chosen */
function tenants(workloads, chosen) {
  const most = chosen ? Infinity : OWNERS_IN_OVERVIEW;
  const rest = workloads.length - most;
  return html('ul', { class: 'tenants' },
    workloads.length === 0 && html('li', { class: 'quiet' }, 'No process'),
    workloads.slice(0, most).map((workload) => {
      const queues = workload.queues?.compute;
      const usage = `${queues ? `${format.plural(queues, 'queue')} · ` : ''}${format.bytes(workload.vram_bytes)}`;
      return html('li', {}, ownerLabel(workload, chosen ? workload.user : null), html('span', { class: 'quiet' }, usage));
    }),
    rest > 0 && html('li', { class: 'quiet' }, `and ${rest} more`));
}

/** @param {string} name @param {string} figure @param {Child} picture @param {string} [aside] */
function gauge(name, figure, picture, aside) {
  return html('div', { class: 'gauge' },
    html('p', {}, `${name} `, html('strong', {}, figure), aside && html('span', { class: 'quiet' }, aside)),
    picture);
}

/** @param {Gpu} gpu @param {PartitionView} view @param {boolean} chosen @param {Child} [heading] */
function wholePartition(gpu, view, chosen, heading) {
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
      gauge('Slots', outOf(occupied, budget?.compute), slots(gpu, view)),
      gauge('Waves', format.count(partition.waves_in_flight), waves(gpu, view), span),
      chosen && history && gauge('Queues over time', '', queueChart(history, budget?.compute ?? 0), span)),
    tenants(view.workloads, chosen));
}

/** @param {Gpu} gpu @param {PartitionView} view @param {Finding | undefined} worst */
function partitionLine(gpu, view, worst) {
  const { partition, workloads } = view;
  const [largest, ...rest] = distinct(workloads);

  return html('div', { class: `partition line ${worst?.level ?? ''}` },
    html('strong', {}, `P${partition.gpu_partition}`),
    html('p', { class: 'largest' },
      largest ? ownerLabel(largest) : html('span', { class: 'quiet' }, 'no process'),
      rest.length > 0 && `+${rest.length}`),
    html('span', { class: 'figure' }, outOf(partition.queues?.compute, partition.queue_slots?.compute)),
    queueBar(view),
    slots(gpu, view),
    waves(gpu, view),
    worst && badge(worst.level, worst.title));
}

/** @param {GpuView} view @param {boolean} chosen */
function partitions({ gpu, partitions: views, workloads, findings }, chosen) {
  if (views.every((view) => !view.partition.queue_slots?.compute)) {
    return tenants(workloads, chosen);
  }
  if (views.length === 1) {
    return wholePartition(gpu, views[0], chosen);
  }

  const { history } = views[0];
  const titles = ['Largest workload', 'Queues', 'Slots', history ? `Waves, ${spanOf(history)}` : 'Waves'];
  const head = !chosen && html('p', { class: 'line titles quiet' }, titles.map((title) => html('span', {}, title)));

  return html('div', { class: chosen ? 'partitions' : 'lines' }, head, views.map((view) => {
    const number = view.partition.gpu_partition;
    const worst = findings.find((found) => found.partition === number);
    const heading = html('h4', {}, `Partition ${number}`, worst && badge(worst.level, worst.title));
    return chosen ? wholePartition(gpu, view, chosen, heading) : partitionLine(gpu, view, worst);
  }));
}

/** @param {GpuView} view @param {boolean} chosen */
function card(view, chosen) {
  const { gpu, findings: [worst] } = view;
  const facts = [gpu.model, gpu.architecture, gpu.compute_partition, gpu.state !== 'active' && gpu.state];

  return html('article', { 'class': `card ${worst?.level ?? ''}`, 'data-gpu': gpu.gpu },
    html('header', {},
      html('h3', {}, gpuLink(gpu.gpu)),
      html('span', { class: 'card-name quiet' }, gpu.card),
      worst ? badge(worst.level, worst.title) : badge('fine', gpu.state === 'suspended' ? 'Asleep' : 'OK'),
      html('p', { class: 'quiet' }, facts.filter(Boolean).join(' · '))),
    vitals(gpu),
    partitions(view, chosen));
}

/** @param {GpuView[]} views @param {boolean} chosen Whether the reader asked for this one GPU. */
export function cardsSection(views, chosen) {
  const divided = views.some((view) => view.partitions.length > 1);
  const layout = chosen ? 'chosen' : (divided ? 'divided' : '');

  return html('section', { 'id': 'gpus', 'aria-label': 'GPUs' },
    html('div', { class: `cards ${layout}` }, views.map((view) => card(view, chosen))),
    views.some((view) => view.partitions.length > 0) && html('p', { class: 'key quiet' },
      'A letter is a workload. The line across a bar is its budget of hardware slots. ',
      'An underlined slot has a backlog, a round one has stopped, and ? has no known owner. Waves are drawn against capacity.'));
}
