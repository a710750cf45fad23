/** The recording rules that are made from the definitions. Each rule file has a section of them. */
import * as jobs from './jobs.js';
import * as nodes from './nodes.js';
import { by, lines, parens, relabel, selector } from './promql.js';

const { RANK } = jobs;

export const JOB = 'cluster, job, job_kind, job_id';
export const POD_JOBS = 'pod:wavegauge_job:info';
export const RANKS = 'rank:wavegauge_has_process:bool';
export const HUNG = 'job:wavegauge_hung_ranks:count';
export const ODD = 'rank:wavegauge_odd:priority';
export const SICK = 'instance_gpu:wavegauge_sick:info';
export const SILENT = 'instance:wavegauge_silent:info';
export const UNLIKE = 'instance_gpu:wavegauge_unlike:info';
const TALLY = 'model:wavegauge_gpus_by_property:count';
const MOSTLY_STALLED = 'job:wavegauge_stalled_ranks:count';
const NUMBERS = 'rank:wavegauge_number:max';
const ALONE = 'rank:wavegauge_stalled_alone:info';

const JOB_KINDS = `workload_kind=~"${jobs.BATCH_KINDS}|${jobs.PART_KINDS}"`;

/** @param {string} name @param {string[]} matchers */
const metric = (name, ...matchers) => selector(`wavegauge_${name}`, ...matchers);

/** @type {Record<string, string>} */
const recordedOnce = {};

/** @type {jobs.Scope} */
const FLEET = {
  own: metric,
  nodes: metric,
  anywhere: metric,
  job: JOB,
  live: `${RANKS} == 1`,
  gone: `${RANKS} == 0`,
  among: (expr) => `${RANKS} and on (${RANK}) ${parens(expr)}`,
  once(name, expr) {
    recordedOnce[`rank:wavegauge_${name}`] = expr;
    return `rank:wavegauge_${name}`;
  },
  whole: (expr) => lines(expr, `and ${RANKS}{job_kind!~"${jobs.PART_KINDS}"}`),
};

/** Only jobs with a stalled rank are recorded, so that the later rules cost little. */
function ranksOfStalledJobs() {
  const stalled = `last_over_time(${metric('workload_state', 'state="stalled"', JOB_KINDS)}[${jobs.GRACE}])`;
  const members = lines(
    POD_JOBS,
    `and on (job_kind, job_id) ${parens(lines(POD_JOBS, `and on (workload_id) ${stalled}`))}`);
  const ownJobs = relabel(
    relabel(by('group', 'workload_kind, workload_id', stalled), 'job_kind', '$1', 'workload_kind'),
    'job_id', '$1', 'workload_id');

  const processes = lines(
    parens(lines(jobs.hasProcess(FLEET), `or 0 * (${jobs.hadProcess(FLEET, `${jobs.CHECKPOINT_MINUTES}m`)})`)),
    '* on (workload_kind, workload_id) group_left (job_kind, job_id, pod_name)',
    parens(lines(relabel(members, 'workload_kind', 'pod'), 'or on (workload_kind, workload_id)', ownJobs)));

  return lines(
    `${by('max', `${RANK}, job_kind, job_id, pod_name`, processes)} > bool 0`,
    '# A rank that has gone is remembered for as long as its job is stalled.',
    `or on (${RANK})`,
    `0 * ${RANKS} and on (${JOB}) ${parens(FLEET.among(stalled))}`);
}

/** The value is higher for the likelier cause. */
function oddRanks() {
  const kinds = Object.entries(jobs.oddRanks(FLEET));

  return kinds
    .map(([kind, ranks], index) => `${kinds.length - index} * ${relabel(ranks, 'kind', kind)}`)
    .join('\nor ignoring (kind)\n');
}

/** A rank that has gone keeps the number that it had. */
function rankNumbers() {
  const lately = `last_over_time(${metric('workload_rank')}[${jobs.CHECKPOINT_MINUTES}m])`;

  return lines(by('max', RANK, `${lately} and on (${RANK}) ${RANKS}`), `or ${NUMBERS} and on (${RANK}) ${RANKS}`);
}

/**
 * Adds the labels `rank` and `state`, as far as known, so that an alert's text needs one query.
 * @param {string} ranks
 */
function withHostSide(ranks) {
  const IN_JOB = 'cluster, job, workload_kind, workload_id, rank';
  const numbered = `count_values by (${RANK}) ("rank", ${NUMBERS})`;
  const known = {
    rank: lines(numbered,
      '# A number is left out if another node has it too, as under Slurm before 23.11.1.',
      `unless on (${IN_JOB}) ${by('count', IN_JOB, by('group', `${IN_JOB}, instance`, numbered))} > 1`),
    state: `topk by (${RANK}) (1, ${metric('workload_host_state')} and on (${RANK}) ${RANKS})`,
  };

  return lines(ranks, ...Object.entries(known).map(([label, series]) =>
    `* on (${RANK}) group_left (${label}) ${parens(lines(series, `or on (${RANK}) ${by('group', RANK, RANKS)}`))}`));
}

function stalledAlone() {
  const single = lines(RANKS, `and on (${JOB}) (count by (${JOB}) (${RANKS}) == 1)`);
  const covered = lines(RANKS, `and on (${JOB}) ${MOSTLY_STALLED}`, `unless ${parens(single)}`);

  return `group without (state) ${parens(lines(
    jobs.stalledFor(FLEET, jobs.CHECKPOINT_MINUTES),
    `unless on (${RANK}) ${parens(covered)}`,
    `unless on (${RANK}) ${jobs.wasStopped(FLEET)}`,
    '# vmalert shows a recorded series only rounds later, so a job gets a minute to become known.',
    `unless (${metric('workload_state', 'state="stalled"', JOB_KINDS)} unless on (${RANK}) ${RANKS} offset 1m)`,
    'or',
    jobs.inState(FLEET, 'stalled'),
    `and on (${RANK}) ${parens(lines(single, `and on (${JOB}) ${HUNG}`))}`))}`;
}

/** @param {Record<string, string>} rules */
const asYaml = (rules) => Object.entries(rules)
  .map(([name, expr]) => `      - record: ${name}\n        expr: |\n${expr.replace(/^/gm, ' '.repeat(10))}\n\n`)
  .join('');

const verdicts = {
  [MOSTLY_STALLED]: jobs.mostlyStalled(FLEET),
  [HUNG]: `${MOSTLY_STALLED} and ${parens(lines(jobs.hung(FLEET),
    '# A job stays hung through a restart of a daemon, whose seconds then start anew.',
    `or last_over_time(${HUNG}[2m])`))}`,
  [ODD]: lines(withHostSide(parens(oddRanks())), `and on (${JOB}) ${MOSTLY_STALLED}`),
  [ALONE]: stalledAlone(),
};

export const HANG_RULES = asYaml({
  [POD_JOBS]: jobs.podJobs(`${jobs.CHECKPOINT_MINUTES}m`),
  [RANKS]: ranksOfStalledJobs(),
  [NUMBERS]: rankNumbers(),
  ...recordedOnce,
  ...verdicts,
});

export const FLEET_RULES = asYaml({
  [SICK]: nodes.sick(selector),
  [SILENT]: nodes.silent(selector),
  [TALLY]: nodes.tally(selector),
  [UNLIKE]: nodes.unlike(selector, TALLY),
});
