/** All nodes at once. It reads only recorded series and alerts, so its cost is a few series a node. */
import { board, TO_NODE, TO_WORKLOAD } from './board.js';
import { graph, stat, table } from './panels.js';

/** @param {string} name */
const node = (name) => `instance:wavegauge_${name}`;

/** @param {string} name */
const byNode = (name) => `max by (instance) (${node(name)})`;

/** @param {string} aggregate @param {string} name */
const byWorkload = (aggregate, name) =>
  `${aggregate} by (workload_kind, workload_id) (instance_workload:wavegauge_${name})`;

const LARGEST = `topk(100, ${byWorkload('sum', 'vram_bytes:sum')})`;

export default board({
  uid: 'wavegauge-fleet',
  title: 'wavegauge: fleet',
  description: 'Which nodes are in trouble, and which workloads are largest. Needs the recording rules.',
  variables: [],
  sections: {
    'Now': [
      stat({ title: 'GPUs', description: 'On all nodes that answer.', expr: `sum(${node('gpus:count')})` }),
      stat({
        title: 'GPUs down',
        description: 'Resetting, unresponsive or lost. A sleeping GPU is up.',
        expr: `sum(${node('gpus_down:count')})`,
        alarm: 1,
      }),
      stat({
        title: 'Oversubscribed partitions',
        description: 'Partitions whose queues take turns on the hardware.',
        expr: `sum(${node('partitions_oversubscribed:count')})`,
        alarm: 1,
      }),
      stat({
        title: 'Longest without progress',
        description: 'The oldest backlog that stands still: a hang, or one long kernel.',
        expr: 'max(instance_workload:wavegauge_no_progress_seconds:max)',
        unit: 's',
      }),
      stat({
        title: 'Collectors down',
        description: 'Denied, failing or stuck. Their metrics are absent.',
        expr: `sum(${node('collectors_down:count')})`,
        warn: 1,
      }),
      stat({
        title: 'Power',
        description: 'Drawn by all GPUs that report it.',
        expr: `sum(${node('gpu_power_watts:sum')})`,
        unit: 'watt',
      }),
      table({
        title: 'Firing alerts',
        description: 'docs/alerts.md has a runbook for each.',
        labels: ['alertname', 'severity', 'instance', 'gpu', 'gpu_partition', 'workload_kind', 'workload_id'],
        listing: 'ALERTS{alertname=~"Wavegauge.+", alertstate="firing"}',
        links: { instance: TO_NODE, workload_id: TO_WORKLOAD },
        height: 7,
      }),
    ],
    'Scheduler': [
      graph({
        title: 'Most crowded nodes',
        description: 'Compute queues for each slot, on the fullest partition of the ten fullest nodes.',
        lines: [{ legend: '{{instance}}', expr: `topk(10, ${byNode('compute_queues_per_slot:max')})` }],
        limit: { legend: 'budget', expr: 'vector(1)' },
        unit: 'percentunit',
      }),
      graph({
        title: 'Compute queues in the fleet',
        description: 'All queues, idle or not, and all hardware slots for them.',
        lines: [{ legend: 'queues', expr: `sum(${node('compute_queues:sum')})` }],
        limit: { legend: 'slots', expr: `sum(${node('compute_queue_slots:sum')})` },
        stacked: true,
      }),
      graph({
        title: 'Busy, and really occupied',
        description: 'A GPU is "busy" with one wave in flight. Waves show how much of it is used.',
        lines: [
          { legend: 'busy', expr: `avg(${node('gpu_busy_ratio:avg')})` },
          { legend: 'waves of capacity', expr: `avg(${node('waves_per_capacity:ratio_rate5m')})` },
        ],
        unit: 'percentunit',
      }),
      graph({
        title: 'Nodes that evict most',
        description: 'The mean number of processes whose queues are off the GPU.',
        lines: [{ legend: '{{instance}}', expr: `topk(10, ${byNode('evicted_seconds:rate5m')})` }],
      }),
    ],
    'Nodes and workloads': [
      table({
        title: 'Nodes',
        description: 'The most crowded first.',
        labels: ['instance'],
        columns: [
          { title: 'Fullest partition', expr: byNode('compute_queues_per_slot:max'), unit: 'percentunit', warn: 0.85, alarm: 1.001 },
          { title: 'Oversubscribed', expr: byNode('partitions_oversubscribed:count'), alarm: 1 },
          { title: 'GPUs', expr: byNode('gpus:count') },
          { title: 'Down', expr: byNode('gpus_down:count'), alarm: 1 },
          { title: 'Busy', expr: byNode('gpu_busy_ratio:avg'), unit: 'percentunit' },
          { title: 'Waves', expr: byNode('waves_per_capacity:ratio_rate5m'), unit: 'percentunit' },
          { title: 'VRAM', expr: `${byNode('vram_used_bytes:sum')} / ${byNode('vram_size_bytes:sum')}`, unit: 'percentunit' },
          { title: 'Hottest', expr: byNode('gpu_temperature_celsius:max'), unit: 'celsius' },
          { title: 'Collectors down', expr: byNode('collectors_down:count'), warn: 1 },
        ],
        links: { instance: TO_NODE },
        height: 11,
      }),
      table({
        title: 'Workloads',
        description: 'The hundred with most VRAM, summed over nodes. Much VRAM and no waves is an idle holder.',
        labels: ['workload_kind', 'workload_id'],
        columns: [
          { title: 'VRAM', expr: LARGEST, unit: 'bytes' },
          { title: 'Mean waves', expr: `${byWorkload('sum', 'waves:rate5m')} and ${LARGEST}` },
          { title: 'Compute queues', expr: `${byWorkload('sum', 'compute_queues:sum')} and ${LARGEST}` },
          { title: 'No progress', expr: `${byWorkload('max', 'no_progress_seconds:max')} and ${LARGEST}`, unit: 's' },
        ],
        links: { workload_id: TO_WORKLOAD },
        height: 11,
      }),
    ],
  },
});
