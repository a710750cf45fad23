/** One job, pod, container or unit, on every node where it runs. */
import { board, PARTITION, TO_NODE, TO_PARTITION, variable } from './board.js';
import { abovePeers, slowedShares } from './jobs.js';
import { graph, stat, table } from './panels.js';
import { by, oneLine, relabel } from './promql.js';
import { HUNG, JOB, ODD, RANKS } from './rules.js';

const GPU = 'instance, gpu';
const PLACE = `${GPU}, gpu_partition`;

/** @param {string} name @param {string[]} matchers */
const metric = (name, ...matchers) =>
  `wavegauge_${name}{${['workload_kind="$workload_kind"', 'workload_id="$workload_id"', ...matchers].join(', ')}}`;

/**
 * Selects the series of the workload's nodes, so that a query does not load the whole fleet's.
 * @param {string} name @param {string[]} matchers
 */
const nodes = (name, ...matchers) => `wavegauge_${name}{${['instance=~"$nodes"', ...matchers].join(', ')}}`;

/** @param {string} name */
const rate = (name) => `rate(${metric(name)}[$__rate_interval])`;

/** @param {string} series */
const peak = (series) => `max_over_time(${series}[$__range])`;

/**
 * Keeps the series of the places where the workload has a process. Its count stays, at 0, after the last.
 * @param {string} expr @param {string} place
 */
const whereItRuns = (expr, place) => `${expr} and on (${place}) ${metric('workload_processes')} > 0`;

/** @param {string} expr */
const byProcess = (expr) => `sum by (${PLACE}, pid) (${expr})`;

/**
 * A third of a row, with a line for each place, so that a straggler stands out.
 * @param {string} title @param {string} description @param {string} unit @param {string} expr
 */
function perPlace(title, description, unit, expr, legend = `{{instance}} ${PARTITION}`) {
  return graph({ title, description, unit, lines: [{ legend, expr }], width: 8 });
}

/** @param {string} title @param {string} description @param {string} unit @param {string} expr */
function perGpu(title, description, unit, expr) {
  return perPlace(title, description, unit, whereItRuns(expr, GPU), '{{instance}} {{gpu}}');
}

/** A series for each rank that is odd, with the label `kind`. A pod is shown the ranks of its whole job. */
function oddRanks() {
  const ownJob = `${RANKS}{workload_kind="$workload_kind", workload_id="$workload_id"}`;

  // In a job's first minutes its shares rest on a few samples, and differ by chance.
  const settled = `${metric('workload_processes')} offset 3m > 0`;
  const slowed = Object.entries(slowedShares({ own: metric, nodes }, '10m')).map(([name, share]) =>
    relabel(`${abovePeers(share)} and on (${PLACE}) ${settled}`, 'kind', name === 'hot' ? 'throttled' : name));

  return oneLine(by('group', `${PLACE}, kind`, [`${ODD} and on (${JOB}) (${ownJob} and on (${JOB}) ${HUNG})`, ...slowed].join(' or ')));
}

const QUEUES = metric('workload_queues', 'type="compute"');
const SLOTS = nodes('queue_slots', 'type="compute"');

export default board({
  uid: 'wavegauge-workload',
  title: 'wavegauge: workload',
  description: 'Whether one workload runs, waits or hangs, and on which GPU it lags.',
  variables: [
    variable('workload_kind', 'Kind', 'wavegauge_workload_info'),
    variable('workload_id', 'Workload', 'wavegauge_workload_info{workload_kind="$workload_kind"}'),
    variable('nodes', 'Nodes', metric('workload_info'), { many: true, source: 'instance' }),
  ],
  sections: {
    'In the time range': [
      table({
        title: 'Odd ranks',
        description: 'Ranks that differed while the job hung, or were slowed while their peers were not. Hangs need alerts.yml.',
        labels: ['kind', 'instance', 'gpu', 'gpu_partition'],
        columns: [{ title: 'For', expr: `60 * count_over_time((${oddRanks()})[$__range:1m])`, unit: 's' }],
        links: { instance: TO_NODE, gpu: TO_PARTITION },
        empty: 'No rank was seen to differ.',
        height: 6,
      }),
      table({
        title: 'Owner and nodes',
        description: 'Where the workload had a queue, memory or an allocation.',
        labels: ['instance', 'user', 'pod_namespace', 'pod_name'],
        listing: peak(metric('workload_info')),
        links: { instance: TO_NODE },
        width: 12,
        height: 5,
      }),
      stat({
        title: 'Peak compute queues',
        description: "The sum of each GPU's peak.",
        expr: `sum(${peak(QUEUES)})`,
        height: 5,
      }),
      stat({
        title: 'Peak VRAM',
        description: "The sum of each GPU's peak.",
        expr: `sum(${peak(metric('workload_vram_bytes'))})`,
        unit: 'bytes',
        height: 5,
      }),
      stat({
        title: 'Stalled',
        description: 'The longest time that one of its ranks was stalled.',
        expr: `max(increase(${metric('workload_state_seconds_total', 'state="stalled"')}[$__range])) or 0 * group(${peak(metric('workload_no_progress_seconds'))})`,
        unit: 's',
        warn: 1,
        height: 5,
      }),
    ],
    'Hung, or only slow?': [
      graph({
        title: 'Ranks by state',
        description: 'What the daemons say that its ranks are doing.',
        lines: [{ legend: '{{state}}', expr: `count by (state) (${metric('workload_state')})` }],
        stacked: true,
        width: 24,
      }),
      perPlace('Packets consumed', 'Above 0 means progress, however slow.', 'ops', rate('workload_dispatched_packets_total')),
      perPlace('Without progress', 'How long a backlog has stood still.', 's', metric('workload_no_progress_seconds')),
      perPlace('Backlog', 'Packets unread in its mapped queues.', 'short', metric('workload_backlog_packets')),
      perPlace('Copy commands consumed', 'Above 0 means that its copies move on.', 'Bps', rate('workload_sdma_command_bytes_total')),
      perPlace('Copy backlog', 'Unread SDMA commands, not data. They may be waiting for a kernel.', 'bytes', metric('workload_sdma_backlog_bytes')),
      perPlace('Waves', 'Mean waves in flight.', 'short', rate('workload_wave_seconds_total')),
      perGpu('Memory busy', 'Of the whole GPU. Near 0 with waves in flight suggests waves that only wait.', 'percentunit', nodes('gpu_memory_busy_ratio')),
      perGpu('Power', 'Of the whole GPU. A long kernel draws much, a hang little.', 'watt', nodes('gpu_power_watts')),
      perGpu('Load', 'Of the whole GPU, as its firmware sees it. A hung GPU is busy too.', 'percentunit', nodes('gpu_busy_ratio')),
    ],
    'What slows it': [
      graph({
        title: 'Queues against the budget',
        description: 'Its own compute queues and those of all tenants, for each slot.',
        lines: [
          {
            legend: `own, {{instance}} ${PARTITION}`,
            expr: `${QUEUES} / ignoring (workload_kind, workload_id) ${SLOTS}`,
          },
          {
            legend: `all, {{instance}} ${PARTITION}`,
            expr: whereItRuns(`${nodes('queues', 'type="compute"')} / ${SLOTS}`, PLACE),
          },
        ],
        limit: { legend: 'budget', expr: 'vector(1)' },
        unit: 'percentunit',
        width: 8,
      }),
      perPlace('Evicted', 'The share of the time in which its queues were off the GPU.', 'percentunit',
        `rate(${metric('workload_state_seconds_total', 'state="evicted"')}[$__rate_interval])`),
      perPlace('Page faults', 'In shared virtual memory, each second.', 'short', rate('workload_page_faults_total')),
      perPlace('Copy engines', 'SDMA time. Some firmware always reports 0.', 'percentunit', rate('workload_sdma_seconds_total')),
      perPlace('VRAM', 'Held on each partition.', 'bytes', metric('workload_vram_bytes')),
      perGpu('Graphics clock', 'Of its GPUs. One that runs lower holds the others back.', 'hertz', nodes('gpu_clock_hertz', 'domain="graphics"')),
      perPlace('Throttled', 'The share of the time, by cause. The power cap is usual under load; heat is not.', 'percentunit',
        whereItRuns(`(rate(${nodes('gpu_throttled_seconds_total')}[$__rate_interval]) or ${nodes('gpu_throttled')})`, GPU), '{{instance}} {{gpu}} {{cause}}'),
      perGpu('Temperature', 'The hottest sensor of each of its GPUs.', 'celsius', `max by (${GPU}) (${nodes('gpu_temperature_celsius')})`),
      perGpu('XGMI traffic', 'Read and written, on all links of each of its GPUs.', 'Bps', `sum by (${GPU}) (rate(${nodes('gpu_xgmi_bytes_total')}[$__rate_interval]))`),
    ],
    'Processes': [
      table({
        title: 'Processes',
        description: 'Those beyond --collector.process.limit have no series of their own.',
        labels: ['instance', 'gpu', 'gpu_partition', 'pid', 'comm', 'user', 'pasid'],
        listing: `group by (${PLACE}, pid, comm, user, pasid) (${metric('process_info')})`,
        columns: [
          { title: 'No progress', expr: byProcess(metric('process_no_progress_seconds')), unit: 's' },
          { title: 'Compute queues', expr: byProcess(metric('process_queues', 'type="compute"')) },
          { title: 'Mean waves', expr: byProcess(rate('process_wave_seconds_total')) },
          { title: 'VRAM', expr: byProcess(metric('process_vram_bytes')), unit: 'bytes' },
        ],
        links: { instance: TO_NODE, gpu: TO_PARTITION },
        height: 10,
      }),
    ],
  },
});
