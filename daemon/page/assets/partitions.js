/** The partitions on a GPU's card. Several get a line each, unless the reader has opened their GPU. */
import { ageLabel, badge, findingBadge, lookOf, stateLabels } from './badges.js';
import { queueBar, queueChart, slotGrid, slotStrip, spanOf, waveChart } from './charts.js';
import { folded } from './controls.js';
import { html } from './dom.js';
import { bytes, count, noProcessText, plural } from './format.js';
import { gpuLink } from './navigation.js';
import { partitionAges } from './readings.js';
import { ageOf } from './sources.js';
import { shortNameOf, workloadLabel } from './workloads.js';

/**
 * @import { Child } from './dom.js'
 * @import { Value } from './format.js'
 * @import { Filter, Finding, GpuView, PartitionView, Workload } from '../types.js'
 * @typedef {{view: GpuView, filter: Filter, isOpen: boolean}} Card
 */

const WORKLOADS_UNFOLDED = 4;

// Every client has a few MiB of GTT. A card names it once it is this large, or larger than the VRAM.
const LARGE_GTT_BYTES = 2 ** 30;

/** @param {Value} used @param {Value} limit */
const outOf = (used, limit) => `${count(used)} / ${count(limit)}`;

/** The card's notes give the reason. */
const notRead = () => html('p', { class: 'absent' }, 'not read');

/** @param {PartitionView} each @param {typeof slotGrid} picture */
const slotsPicture = (each, picture) => (each.partition.hqd_slots_occupied === null ? notRead() : picture(each));

/** @param {PartitionView} each */
function wavesPicture({ partition, history }) {
  return history?.waves_max.some((value) => value !== null) ? waveChart(history, partition.wave_capacity) : notRead();
}

/** @param {Workload} workload */
function usageText({ processes, queues, vram_bytes: vram, gtt_bytes: gtt }) {
  if (processes === 0) {
    return 'allocated, no process';
  }

  const hasGtt = (gtt ?? 0) > Math.min(vram ?? 0, LARGE_GTT_BYTES);
  return [queues?.compute && plural(queues.compute, 'queue'), vram !== null && bytes(vram), hasGtt && `${bytes(gtt)} GTT`]
    .filter(Boolean).join(' · ');
}

/** The overview has little room, so it leaves out the states that need no attention. @param {Workload} workload @param {boolean} isOpen */
const stateOnCard = (workload, isOpen) => (isOpen || !['working', 'unknown'].includes(workload.state ?? '')) && stateLabels([workload]);

/** @param {Card} card @param {Workload[]} workloads */
function workloadList({ view: { gpu }, filter, isOpen }, workloads) {
  const [shown, more] = folded(`holders ${gpu.gpu} ${workloads[0]?.gpu_partition}`, filter.matchesFirst(workloads), WORKLOADS_UNFOLDED);

  return html('ul', { class: 'holders' },
    workloads.length === 0 && html('li', { class: 'quiet' }, noProcessText([gpu])),
    shown.map((workload) => html('li', {},
      workloadLabel(workload, isOpen ? workload.user : null),
      stateOnCard(workload, isOpen),
      html('span', { class: 'usage quiet' }, usageText(workload)))),
    more && html('li', { 'data-key': 'more' }, more));
}

/** @param {{name: string, figure?: string, age?: string, aside?: string}} caption @param {Child} picture */
function gauge({ name, figure, age = '', aside }, picture) {
  return html('div', { class: 'gauge' },
    html('p', {}, `${name} `, html('strong', {}, figure), ageLabel(age), aside && html('span', { class: 'quiet' }, aside)),
    picture);
}

/** @param {Card} card @param {PartitionView} each @param {Child} [heading] */
function wholePartition(card, each, heading) {
  const { partition, history } = each;
  const { queues, queue_slots: budget } = partition;
  const span = history && spanOf(history);
  // The list of slots waits for their owners, so it can be a sample behind the partition's count.
  const occupied = partition.hqd_slots_occupied === null ? null : each.slots.length;
  const otherBudgets = [
    partition.vmid_slots && partition.processes !== null && `processes ${outOf(partition.processes, partition.vmid_slots)}`,
    budget?.sdma && queues && `SDMA ${outOf(queues.sdma, budget.sdma)}`,
  ].filter(Boolean).join(' · ');
  const views = [card.view];

  return html('div', { class: 'partition' },
    heading,
    gauge({ name: 'Queues', figure: outOf(queues?.compute, budget?.compute), age: ageOf(views, 'process'), aside: otherBudgets }, queueBar(each)),
    html('div', { class: 'pictures' },
      gauge({ name: 'Slots', figure: outOf(occupied, budget?.compute), age: ageOf(views, 'hqd') }, slotsPicture(each, slotGrid)),
      gauge({ name: 'Waves', figure: count(partition.waves_in_flight), age: ageOf(views, 'waves'), aside: span }, wavesPicture(each)),
      card.isOpen && history && gauge({ name: 'Queues over time', aside: span }, queueChart(history, budget?.compute ?? 0))),
    workloadList(card, each.workloads));
}

/** @param {Card} card @param {PartitionView} each @param {Finding | undefined} worst */
function partitionLine({ view: { gpu }, filter }, each, worst) {
  const { partition } = each;
  const [first, ...others] = filter.matchesFirst(each.workloads);

  return html('div', { class: `partition line ${worst ? lookOf(worst) : ''}` },
    html('strong', {}, `P${partition.gpu_partition}`),
    html('p', { class: 'largest' },
      first ? workloadLabel(first, null, shortNameOf(first)) : html('span', { class: 'quiet name' }, partition.processes === 0 ? 'No queue' : ''),
      first && stateOnCard(first, false),
      others.length > 0 && gpuLink(gpu.gpu, `+${others.length}`)),
    html('span', { class: 'figure' }, outOf(partition.queues?.compute, partition.queue_slots?.compute)),
    queueBar(each),
    slotsPicture(each, slotStrip),
    wavesPicture(each),
    html('span', { class: 'sign', title: worst?.summary }, worst && badge(lookOf(worst), '')));
}

/** @param {Card} card */
export function partitionsOf(card) {
  const { view, isOpen } = card;
  const { gpu, partitions, findings } = view;
  /** @param {PartitionView} each */
  const worstOn = (each) => findings.find((found) => found.gpu_partition === each.partition.gpu_partition);

  if (partitions.every((each) => !each.partition.queue_slots?.compute)) {
    const lacksPartitions = gpu.vendor === 'amd' && gpu.up === 1 && partitions.length === 0;
    return [lacksPartitions && html('p', {}, 'It has no compute partition at present.'), workloadList(card, view.workloads)];
  }
  if (partitions.length === 1) {
    return wholePartition(card, partitions[0]);
  }
  if (isOpen) {
    return html('div', { class: 'partitions' }, partitions.map((each) => {
      const worst = worstOn(each);
      return wholePartition(card, each, html('h4', {}, `Partition ${each.partition.gpu_partition}`, worst && findingBadge(worst)));
    }));
  }

  const { history } = partitions[0];
  const titles = ['Largest workload', 'Queues', 'Slots', history ? `Waves, ${spanOf(history)}` : 'Waves'];
  return html('div', { class: 'lines' },
    partitionAges(view),
    html('p', { class: 'line titles quiet' }, titles.map((title) => html('span', {}, title))),
    partitions.map((each) => partitionLine(card, each, worstOn(each))));
}
