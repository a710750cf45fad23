/** One node: all of its GPUs side by side, or the chosen ones. */
import { board, PARTITION, TO_PARTITION, TO_WORKLOAD, variable, WORKLOAD } from './board.js';
import { graph, stat, table, timeline } from './panels.js';

const COMPUTE = 'type="compute"';
const CHOSEN = 'gpu_partition="$gpu_partition"';

/** @param {string} name @param {string[]} matchers */
const metric = (name, ...matchers) =>
  `wavegauge_${name}{${['instance="$instance"', 'gpu=~"$gpu"', ...matchers].join(', ')}}`;

/** @param {string} name @param {string[]} matchers */
const rate = (name, ...matchers) => `rate(${metric(name, ...matchers)}[$__rate_interval])`;

/** @param {string} expr */
const byTenancy = (expr) => `sum by (instance, gpu, gpu_partition, workload_kind, workload_id) (${expr})`;

/**
 * A third of a row, with a line or a few for each GPU.
 * @param {string} title @param {string} description @param {string} unit @param {string} expr
 */
function perGpu(title, description, unit, expr, legend = '{{gpu}}') {
  return graph({ title, description, unit, lines: [{ legend, expr }], width: 8 });
}

/**
 * Grafana links every cell of a column, so the rows that lack an id need a table of their own.
 * @param {string} title @param {string} description @param {string} ids Matches the rows' ids.
 * @param {Record<string, import('./panels.js').Link>} links
 */
function workloads(title, description, ids, links) {
  return table({
    title,
    description,
    labels: ['workload_kind', 'workload_id', 'instance', 'gpu', 'gpu_partition', 'state'],
    listing: `group by (instance, gpu, gpu_partition, workload_kind, workload_id, state) (${metric('workload_state', ids)})`,
    columns: [
      { title: 'Compute queues', expr: byTenancy(metric('workload_queues', ids, COMPUTE)) },
      { title: 'Processes', expr: byTenancy(metric('workload_processes', ids)) },
      { title: 'Mean waves', expr: byTenancy(rate('workload_wave_seconds_total', ids)) },
      { title: 'VRAM', expr: byTenancy(metric('workload_vram_bytes', ids)), unit: 'bytes' },
      { title: 'Evicted', expr: byTenancy(rate('workload_state_seconds_total', ids, 'state="evicted"')), unit: 'percentunit' },
      { title: 'No progress', expr: byTenancy(metric('workload_no_progress_seconds', ids)), unit: 's' },
    ],
    links: { ...links, gpu: TO_PARTITION },
  });
}

const NOW = [
  stat({
    title: 'GPUs down',
    description: 'Resetting, unresponsive or lost.',
    expr: `sum(1 - ${metric('gpu_up')})`,
    alarm: 1,
  }),
  stat({
    title: 'Oversubscribed partitions',
    description: 'Partitions whose queues take turns on the hardware.',
    expr: `sum(max without (cause) (${metric('oversubscribed')}))`,
    alarm: 1,
  }),
  stat({
    title: 'Stalled ranks',
    description: 'Pairs of workload and partition that the daemon calls stalled.',
    expr: `count(${metric('workload_state', 'state="stalled"')}) or 0 * group(${metric('workload_no_progress_seconds')})`,
    alarm: 1,
  }),
  stat({
    title: 'Partitions missing',
    description: 'How many the partition modes imply, less those that exist.',
    expr: `sum(${metric('gpu_partitions_expected')} - on (instance, job, gpu) count by (instance, job, gpu) (${metric('partition_info')}) or ${metric('gpu_partitions_expected')})`,
    alarm: 1,
  }),
  stat({
    title: 'Holders',
    description: 'The most processes that block the repartition of one GPU.',
    expr: `max(${metric('gpu_holders')})`,
  }),
  stat({
    title: 'Collectors down',
    description: 'On the whole node. The last table names them.',
    expr: 'sum(1 - wavegauge_collector_up{instance="$instance"})',
    warn: 1,
  }),
];

const QUEUES = [
  graph({
    title: 'Queues by workload: $gpu, partition $gpu_partition',
    description: 'Compute queues, idle or not. Above the budget they take turns, and every workload here slows down.',
    lines: [{ legend: WORKLOAD, expr: metric('workload_queues', CHOSEN, COMPUTE) }],
    limit: { legend: 'budget', expr: metric('queue_slots', CHOSEN, COMPUTE) },
    stacked: true,
    repeat: 'gpu',
    width: 24,
    height: 9,
  }),
  workloads('Workloads', 'On every partition of the chosen GPUs.', 'workload_id!=""', { workload_id: TO_WORKLOAD }),
  workloads('Workloads without an id', 'Those whose owner is unknown, or that are beyond the series limit.', 'workload_id=""', {}),
];

const SCHEDULER = [
  timeline({
    title: 'Oversubscription',
    description: 'For any cause: queues, processes, GWS or XNACK.',
    line: { legend: PARTITION, expr: `max without (cause) (${metric('oversubscribed')})` },
    states: [['within budget', 'green'], ['oversubscribed', 'red']],
  }),
  graph({
    title: 'Budgets used',
    description: 'Queues against slots of their type, and processes against those that can be mapped at once. The twelve highest.',
    lines: [
      { legend: `${PARTITION} {{type}}`, expr: `topk(8, ${metric('queues')} / ${metric('queue_slots')})` },
      { legend: `${PARTITION} processes`, expr: `topk(4, ${metric('processes')} / ${metric('vmid_slots')})` },
    ],
    limit: { legend: 'budget', expr: 'vector(1)' },
    unit: 'percentunit',
  }),
  graph({
    title: 'Waves by workload',
    description: 'Mean waves in flight. Each sample is rounded up to whole compute units.',
    lines: [{ legend: WORKLOAD, expr: `sum by (workload_kind, workload_id) (${rate('workload_wave_seconds_total')})` }],
    limit: { legend: 'capacity', expr: `sum(${metric('wave_capacity')})` },
    stacked: true,
  }),
  graph({
    title: 'Waves of capacity',
    description: 'Mean waves over the time in which they were sampled.',
    lines: [{
      legend: PARTITION,
      expr: `${rate('wave_seconds_total')} / (${rate('wave_sampled_seconds_total')} > 0) / ${metric('wave_capacity')}`,
    }],
    unit: 'percentunit',
  }),
  perGpu('Slots occupied', 'Compute slots with a queue mapped, busy or not.', 'short', metric('hqd_slots_occupied'), PARTITION),
  perGpu('Fullest ring', 'Unread commands. At 100% the application waits.', 'percentunit', metric('hqd_backlog_max_ratio'), PARTITION),
  perGpu('Copy slots occupied', 'SDMA slots with a queue mapped, busy or not.', 'short', metric('sdma_slots_occupied'), PARTITION),
  perGpu('Copy backlog', 'Unread SDMA commands, not data. They may be waiting for a kernel.', 'bytes', metric('sdma_backlog_bytes'), PARTITION),
  perGpu('Eviction', 'The mean number of processes whose queues are off the GPU.', 'short', rate('evicted_seconds_total'), PARTITION),
];

const DEVICE = [
  perGpu('Busy', 'One wave is enough to make a GPU 100% busy.', 'percentunit', metric('gpu_busy_ratio')),
  perGpu('Memory busy', 'Near 0 on a busy GPU suggests waves that only wait.', 'percentunit', metric('gpu_memory_busy_ratio')),
  perGpu('VRAM used', 'Of the whole GPU.', 'percentunit', `${metric('gpu_memory_used_bytes', 'pool="vram"')} / ${metric('gpu_memory_size_bytes')}`),
  perGpu('Graphics clock', 'Compare GPUs that do the same work.', 'hertz', metric('gpu_clock_hertz', 'domain="graphics"')),
  perGpu('Power', 'Drawn by each GPU.', 'watt', metric('gpu_power_watts')),
  perGpu('Temperature', 'The hottest sensor of each GPU.', 'celsius', `max without (sensor) (${metric('gpu_temperature_celsius')})`),
  perGpu('Throttling', 'Share of time, by cause. Power throttling is normal under load.', 'percentunit',
    `${rate('gpu_throttled_seconds_total')} or ${metric('gpu_throttled')}`, '{{gpu}} {{cause}}'),
  perGpu('PCIe link', 'Lanes times speed, of the most that the link can do.', 'percentunit',
    `${metric('gpu_pcie_lanes')} * ${metric('gpu_pcie_transfers_per_second')} / ${metric('gpu_pcie_max_lanes')} / ${metric('gpu_pcie_max_transfers_per_second')}`),
  perGpu('XGMI traffic', 'Read and written, on all links.', 'Bps', `sum by (gpu) (${rate('gpu_xgmi_bytes_total')})`),
];

const STATES = ['active', 'suspended', 'resetting', 'unresponsive', 'lost'];

const HEALTH = [
  timeline({
    title: 'State',
    description: 'Active and suspended count as up.',
    line: {
      legend: '{{gpu}}',
      expr: `sum by (gpu) (${STATES.map((state, index) => `${index} * ${metric('gpu_state', `state="${state}"`)}`).join(' or ')})`,
    },
    states: STATES.map((state, index) => [state, ['green', 'blue'][index] ?? 'red']),
  }),
  timeline({
    title: 'Peak Tops Limiter',
    description: 'Only some chips have one. It should be the same on all GPUs of a node.',
    line: { legend: '{{gpu}}', expr: metric('ptl_state', 'state="enabled"') },
    states: [['off', 'blue'], ['on', 'orange']],
  }),
  graph({
    title: 'Driver events',
    description: 'Resets, faults and timeouts from the kernel log.',
    lines: [{ legend: '{{kind}}', expr: `sum by (kind) (increase(${metric('gpu_events_total')}[$__rate_interval]))` }],
  }),
  graph({
    title: 'ECC errors',
    description: 'Since the driver was loaded.',
    lines: [{ legend: '{{gpu}} {{severity}}', expr: `sum by (gpu, severity) (${metric('gpu_ecc_errors_total')})` }],
  }),
  table({
    title: 'GPUs',
    description: 'Identity and partition modes.',
    labels: ['gpu', 'index', 'model', 'architecture', 'compute_partition', 'memory_partition', 'serial', 'vbios'],
    listing: metric('gpu_info'),
  }),
  table({
    title: 'Collectors that deliver nothing',
    description: '`wavegauge doctor` on the node gives the reason and the remedy.',
    labels: ['collector', 'gpu', 'status'],
    listing: 'wavegauge_collector_status{instance="$instance", status!~"ok|idle"}',
  }),
];

export default board({
  uid: 'wavegauge-node',
  title: 'wavegauge: node and GPU',
  description: 'Who holds the queues of each GPU, and how the GPUs of one node differ.',
  variables: [
    variable('instance', 'Node', 'wavegauge_gpus'),
    variable('gpu', 'GPU', 'wavegauge_gpu_up{instance="$instance"}', { many: true }),
    variable('gpu_partition', 'Partition', metric('partition_info')),
  ],
  sections: { Now: NOW, Queues: QUEUES, Scheduler: SCHEDULER, Device: DEVICE, Health: HEALTH },
});
