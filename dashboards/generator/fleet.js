/** All nodes at once. It reads only recorded series and alerts, so its cost is a few series a node. */
import { board, TO_NODE, TO_WORKLOAD } from './board.js';
import { graph, stat, table } from './panels.js';
import { HUNG, JOB, ODD, RANKS, SICK, SILENT, UNLIKE } from './rules.js';

/** @param {string} name */
const node = (name) => `instance:wavegauge_${name}`;

/** @param {string} name */
const byNode = (name) => `max by (instance) (${node(name)})`;

/**
 * A workload without an id is left out, since its link would select nothing.
 * @param {string} aggregate @param {string} name
 */
const byWorkload = (aggregate, name) =>
  `${aggregate} by (workload_kind, workload_id) (instance_workload:wavegauge_${name}{workload_id!=""})`;

const FIRING = 'alertname=~"Wavegauge.+", alertstate="firing"';
const LARGEST = `topk(100, ${byWorkload('sum', 'vram_bytes:sum')})`;

/** A job's row links to one of its workloads, since a job of pods has no series of its own. */
const HUNG_JOBS = `topk by (${JOB}) (1, ${RANKS} * on (${JOB}) group_left () ${HUNG})`;

export default board({
  uid: 'wavegauge-fleet',
  title: 'wavegauge: fleet',
  description: 'Which nodes are in trouble or differ, which jobs hang, and which are largest. Needs both rule files.',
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
        title: 'Firing alerts on nodes',
        description: 'docs/alerts.md has a runbook for each.',
        labels: ['alertname', 'severity', 'instance', 'gpu', 'gpu_partition'],
        listing: `ALERTS{${FIRING}, workload_id="", instance!=""}`,
        links: { instance: TO_NODE },
        width: 12,
      }),
      table({
        title: 'Firing alerts on workloads',
        description: 'A hung job of pods is listed below, under Hung jobs.',
        labels: ['alertname', 'severity', 'workload_kind', 'workload_id', 'instance', 'gpu'],
        listing: `ALERTS{${FIRING}, workload_id!="", workload_kind=~"[a-z]+"}`,
        links: { workload_id: TO_WORKLOAD },
        width: 12,
      }),
    ],
    'As wavegauge fleet lists them': [
      table({
        title: 'Sick',
        description: "The findings that count for a node's verdict.",
        labels: ['instance', 'gpu', 'finding', 'subject', 'level'],
        listing: SICK,
        links: { instance: TO_NODE },
        width: 16,
      }),
      table({
        title: 'Silent',
        description: 'Nodes of which Prometheus has no fresh sample.',
        labels: ['instance'],
        listing: SILENT,
        links: { instance: TO_NODE },
        width: 8,
      }),
      table({
        title: 'Hung jobs',
        description: 'Each with one of its workloads, whose dashboard has the whole job.',
        labels: ['job_kind', 'job_id', 'workload_kind', 'workload_id'],
        columns: [{ title: 'Stalled GPUs', expr: HUNG_JOBS }],
        links: { workload_id: TO_WORKLOAD },
        width: 12,
      }),
      table({
        title: 'Odd ranks of hung jobs',
        description: 'The ranks that differ from the stalled ones.',
        labels: ['job_id', 'kind', 'pod_name', 'instance', 'gpu', 'gpu_partition'],
        listing: `${ODD} and on (${JOB}) ${HUNG}`,
        links: { instance: TO_NODE },
        width: 12,
      }),
      table({
        title: 'Unlike the rest',
        description: 'GPUs that differ from most of their model in firmware, driver, partition mode, power cap or link.',
        labels: ['instance', 'gpu', 'model', 'property', 'value', 'usual'],
        listing: UNLIKE,
        links: { instance: TO_NODE },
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
