/** Who holds GPUs without using them. It reads only recorded series. */
import { board } from './board.js';
import { graph, stat, table } from './panels.js';

const IDLE = 'instance_owner:wavegauge_idle_gpus:rate5m';
const ALLOCATED = 'instance_owner:wavegauge_allocated_gpus:rate5m';

/** GPU-hours in the time range, however often the rules are evaluated. @param {string} gpus */
const hours = (gpus) => `sum_over_time((${gpus})[$__range:1m]) / 60`;

/** @param {string} title @param {string} label @param {string} description */
function byOwner(title, label, description) {
  /** @param {string} series */
  const gpus = (series) => `sum by (${label}) (${series}{${label}!=""})`;

  return [
    table({
      title: `Idle GPU-hours by ${title}`,
      description,
      labels: [label],
      columns: [
        { title: 'Idle', expr: hours(gpus(IDLE)) },
        { title: 'Allocated', expr: hours(gpus(ALLOCATED)) },
        { title: 'Share', expr: `(${hours(gpus(IDLE))}) / (${hours(gpus(ALLOCATED))} > 0)`, unit: 'percentunit', warn: 0.25, alarm: 0.5 },
      ],
      width: 12,
    }),
    graph({
      title: `Idle GPUs by ${title}`,
      description: 'The mean of five minutes.',
      lines: [{ legend: `{{${label}}}`, expr: gpus(IDLE) }],
      stacked: true,
    }),
  ];
}

export default board({
  uid: 'wavegauge-idle',
  title: 'wavegauge: idle allocations',
  description: 'GPU time that was allocated and not used, by owner. Needs allocation files and the recording rules.',
  variables: [],
  sections: {
    'In the time range': [
      stat({ title: 'Idle GPU-hours', description: 'Known to be without work. What could not be seen is not idle.', expr: hours(`sum(${IDLE})`), unit: 'short', width: 8 }),
      stat({ title: 'Allocated GPU-hours', description: 'A partition counts as its part of a GPU.', expr: hours(`sum(${ALLOCATED})`), unit: 'short', width: 8 }),
      stat({ title: 'Idle GPUs now', description: 'The mean of the last five minutes.', expr: `sum(${IDLE})`, unit: 'short', width: 8 }),
    ],
    'Users': byOwner('user', 'user', 'The user of the job, or of its processes.'),
    'Accounts': byOwner('account', 'account', "The batch scheduler's account."),
    'Namespaces': byOwner('namespace', 'pod_namespace', "The pod's namespace."),
  },
});
