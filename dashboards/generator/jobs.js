/**
 * Defines which pods are one job, when a job is hung, and which of its ranks are odd. The rules, the
 * dashboards and the commands are all made from these expressions. docs/alerts.md explains them.
 */
import { by, lines, parens, relabel, selector } from './promql.js';

/**
 * The jobs that an expression looks at: all of a fleet's in the rules, or one in a command.
 * @typedef {object} Scope
 * @property {(name: string, ...matchers: string[]) => string} own Selects the jobs' series.
 * @property {(name: string, ...matchers: string[]) => string} nodes Selects their nodes' series.
 * @property {(name: string, ...matchers: string[]) => string} anywhere Selects series that are rare
 *   and only filter others. Naming the job each time would make a query too long for some stores.
 * @property {string} job The labels that tell the jobs apart.
 * @property {string} live Is 1 for each rank that has a process.
 * @property {string} gone Is 0 for each rank that had a process shortly before the stall.
 * @property {(expr: string) => string} among The ranks for which `expr` has a series, as 1.
 * @property {(name: string, expr: string) => string} once Stands for an expression that reads a series
 *   of every rank. The rules record it under that name, so that it is read once in a round.
 * @property {(expr: string) => string} whole Keeps the ranks of jobs whose every rank is known.
 */

/** A rank is one workload on one partition. */
export const RANK = 'cluster, job, instance, gpu, gpu_partition, workload_kind, workload_id';
export const GPU = 'cluster, job, instance, gpu';

/** These have one id on all of their nodes. */
export const BATCH_KINDS = 'slurm|pbs|flux|spur';

/** These may be a part of a job whose other ranks are not known. */
export const PART_KINDS = 'pod|container';

/** A failed scrape or a restart of the daemon is shorter, so it makes no rank count as gone. */
export const GRACE = '90s';

/** A checkpoint by one rank stalls all the others, and may take four minutes. */
export const CHECKPOINT_MINUTES = 5;

/** An evaluation by one rank does so too. PyTorch ends a collective after ten minutes by default. */
const EVALUATION_MINUTES = 10;

/** @param {Pick<Scope, 'own'>} scope @param {string} states */
export const inState = ({ own }, states) =>
  own('workload_state', `state${states.includes('|') ? '=~' : '='}"${states}"`);

const CRITICAL = ['subject="hardware"', 'level="critical"'];

/** Ranks in one collective differ by so many packets, as their hosts run ahead. */
const FEW_PACKETS = 4;

/** The daemon tells a stall from a long kernel only after this long without progress, at most. */
const SECONDS_TO_JUDGE = 30;

/** A collective has up to 128 workgroups of four waves, which fill a twentieth of an MI300X. */
const MOST_COLLECTIVE_OCCUPANCY = 0.1;

/** @param {Pick<Scope, 'own'>} scope @param {string} states */
const onHost = ({ own }, states) => own('workload_host_state', `state=~"${states}"`);

/** @param {Scope['own']} select @param {string} name */
const finding = (select, name) => select('finding', `finding="${name}"`);

/**
 * Where progress cannot be read, a rank can only seem stalled. That is enough to look for the odd
 * rank, and never enough for a page.
 * @param {Pick<Scope, 'own'>} scope
 */
export const waitsForOthers = (scope) => `${inState(scope, 'stalled')} or ${finding(scope.own, 'seems_stalled')}`;

/**
 * A rank that sleeps may be waiting for a service, so only one that is stopped or blocked is stuck
 * for certain.
 * @param {Scope} scope
 */
const stuckForCertain = (scope) =>
  `${finding(scope.anywhere, 'host_stuck')} and on (${RANK}) ${onHost(scope, 'stopped|blocked')}`;

/**
 * The ranks that give their GPU no work because they have some on the host. A write waits for the
 * storage too, so a blocked rank counts until the daemon finds it stuck.
 * @param {Scope} scope
 */
const busyOnHost = (scope) => scope.once('busy_on_host:info', scope.among(lines(
  inState(scope, 'idle'),
  `and on (${RANK}) ${onHost(scope, 'running|io|throttled|blocked')}`,
  `unless on (${RANK}) last_over_time(${finding(scope.anywhere, 'host_stuck')}[2m])`)));

/** @param {Scope} scope */
const busyOnGpu = (scope) => scope.once('busy_on_gpu:info', scope.among(
  `${inState(scope, 'working|waiting')} unless on (${RANK}) ${finding(scope.anywhere, 'seems_stalled')}`));

/** @param {Pick<Scope, 'own'>} scope */
export const wasStopped = (scope) => `last_over_time(${onHost(scope, 'stopped')}[${GRACE}])`;

/** @param {Pick<Scope, 'own'>} scope */
export const hasProcess = ({ own }) => `last_over_time(${own('workload_processes')}[${GRACE}]) > 0`;

/** @param {Pick<Scope, 'own'>} scope @param {string} window */
export const hadProcess = ({ own }, window) => `max_over_time(${own('workload_processes')}[${window}]) > 0`;

/** @param {Pick<Scope, 'own'>} scope @param {string} state */
const secondsIn = ({ own }, state) => own('workload_state_seconds_total', `state="${state}"`);

/**
 * increase() would extrapolate, and so take four minutes for five where scrapes are rare.
 * @param {Pick<Scope, 'own'>} scope @param {number} minutes
 */
export function stalledFor(scope, minutes) {
  const seconds = secondsIn(scope, 'stalled');
  return lines(seconds, `- ${seconds} offset ${minutes}m > ${60 * minutes - 5}`, `and ${inState(scope, 'stalled')}`);
}

/**
 * Nodes are scraped at different instants. Ranks that were all stalled from one scrape to the next
 * were stalled at the same time, which the stages of a pipeline never are. The counter leaps when a
 * stall is first recognised, and that says nothing yet of the scrape before.
 * @param {Scope} scope
 */
const stalledBetweenScrapes = (scope) =>
  lines(`irate(${secondsIn(scope, 'stalled')}[3m]) > 0.8 < 1.2`, `and ${inState(scope, 'stalled')}`);

/** @param {Scope} scope @param {string} ranks @param {number} least */
const makeUp = ({ job, live }, ranks, least) =>
  lines(by('count', job, ranks), `/ ${by('count', job, live)} >= ${least}`);

/**
 * The number of stalled ranks, for each job in which they are half or more. A job whose ranks are
 * all stopped has been suspended, and the collectives that it had begun wait for it to be resumed.
 * @param {Scope} scope
 */
export function mostlyStalled(scope) {
  return lines(
    by('count', scope.job, scope.among(waitsForOthers(scope))),
    `>= ${by('count', scope.job, scope.live)} / 2`,
    `unless ${parens(makeUp(scope, scope.among(wasStopped(scope)), 1))}`);
}

/**
 * The ranks that were stalled at the start of `window`, and have worked since. When a rank that only
 * seems stalled is killed, its state `working` can outlast the finding by one scrape.
 * @param {Scope} scope @param {string} window
 */
export function recovered(scope, window) {
  const seems = finding(scope.own, 'seems_stalled');
  const [worked, onlySeemed] = [inState(scope, 'working'), seems]
    .map((series) => by('sum', RANK, `count_over_time(${series}[${window}])`));

  return lines(`${worked} and on (${RANK}) ${inState(scope, 'stalled')} offset ${window}`, 'or',
    `(${worked} > 1 unless ${worked} <= ${onlySeemed} + 1) and on (${RANK}) ${seems} offset ${window}`);
}

/**
 * The ranks at which a finding says that the job cannot go on. A fault from before the stall does
 * not say so, as the job has been working beside it.
 * @param {Scope} scope
 */
function faultyRanks(scope) {
  const { anywhere, live } = scope;
  const faults = [CRITICAL, ['finding="gpu_reset"']]
    .map((matchers) => anywhere('finding', ...matchers))
    .map((fault) => lines(fault, `unless ${fault} offset ${CHECKPOINT_MINUTES}m`));

  return lines(`${live} and on (${GPU}) ${parens(faults.join('\nor\n'))}`, 'or', scope.among(stuckForCertain(scope)));
}

/**
 * Has a series for each hung job. A job is hung as soon as no rank is left that could release the
 * others. Otherwise it is given the time that a healthy rank could need.
 * @param {Scope} scope
 */
export function hung(scope) {
  const { job, among } = scope;
  const stalled = among(stalledBetweenScrapes(scope));
  const overdue = lines(
    among(stalledFor(scope, EVALUATION_MINUTES)),
    'or',
    among(stalledFor(scope, CHECKPOINT_MINUTES)),
    `unless on (${job}) ${parens(lines(busyOnGpu(scope), 'or', busyOnHost(scope)))}`,
    'or',
    stalled,
    `and on (${job}) ${parens(faultyRanks(scope))}`);

  return lines(makeUp(scope, scope.whole(stalled), 1), 'or', makeUp(scope, overdue, 0.5));
}

/**
 * For each kind, the ranks that differ in that way from a job's stalled ones. The kinds that are
 * more often the cause come first, and a rank gets the first that fits it.
 * @param {Scope} scope
 */
export function oddRanks(scope) {
  const { own, nodes, anywhere, job, live, gone, among } = scope;
  const busy = busyOnHost(scope);

  // Few ranks are stalled, so dropping the others first spares Prometheus most of the work.
  /** @param {string} name */
  const ofStalled = (name) => lines(parens(among(waitsForOthers(scope))),
    `* on (${RANK}) group_left () ${by('max', RANK, `${own(name)} and on (${RANK}) ${parens(waitsForOthers({ own: anywhere }))}`)}`);
  const backlog = scope.once('stalled_backlog:max', ofStalled('workload_backlog_packets'));
  const occupancy = scope.once('stalled_waves_per_capacity:ratio', lines(ofStalled('workload_waves_in_flight'),
    `/ on (${GPU}, gpu_partition) group_left () ${by('max', `${GPU}, gpu_partition`, nodes('wave_capacity'))}`));

  /**
   * The stalled ranks whose value is `odd`, in jobs where half are stalled with a `usual` one.
   * @param {string} value @param {string} odd @param {string} usual
   */
  const unlikeMost = (value, odd, usual) =>
    lines(`(${value} ${odd}) ^ 0`, `and on (${job}) ${parens(makeUp(scope, `${value} ${usual}`, 0.5))}`);

  // A broken GPU may seem to be at work only because its sensors give no sign of a hang.
  const unlessBroken = `unless on (${GPU}) ${anywhere('finding', ...CRITICAL)}`;

  // Where its queues cannot be read, an evicted rank is idle too, and spins or sleeps on the host.
  const mayBeEvicted = scope.once('idle_unseen:info', among(lines(
    `${inState(scope, 'idle')} and on (${GPU}) ${finding(anywhere, 'hangs_unseen')}`,
    `unless on (${RANK}) ${onHost({ own: anywhere }, 'stopped|blocked|io|throttled')}`)));

  // While one rank is at work on the host, those that sleep wait for it.
  const waitsOnHost = lines(among(onHost(scope, 'sleeping')), `and on (${job}) ${parens(busy)}`);

  // So do those that have just left the host, although their GPU does not count as stalled yet.
  const wasIdle = scope.once('idle_lately:info', among(`last_over_time(${inState(scope, 'idle')}[1m])`));
  const hasJustArrived = lines(wasIdle, `and on (${job}) ${parens(busy)}`);

  // Without its queues, only the sensors tell of a rank's work, and on a crowded GPU that may be anyone's.
  const unlessCrowded = `unless on (${GPU}, gpu_partition) ${parens(
    `${finding(anywhere, 'oversubscribed')} and on (${GPU}) ${finding(anywhere, 'hangs_unseen')}`)}`;

  // A rank whose queues cannot be read takes a minute to seem stalled, and until then seems at work.
  const earlyWaiters = among(`${inState(scope, 'stalled')} offset ${GRACE} or ${finding(own, 'seems_stalled')} offset ${GRACE}`);
  const unlessTooEarly = `unless ${parens(lines(`${live} and on (${GPU}) ${finding(anywhere, 'hangs_unseen')}`,
    `unless on (${job}) ${parens(earlyWaiters)}`))}`;

  const inLongKernel = scope.once('in_long_kernel:info', among(lines(inState(scope, 'waiting'),
    `unless on (${RANK}) ${own('workload_no_progress_seconds')} < ${SECONDS_TO_JUDGE}`)));

  return {
    gone: `1 + ${parens(gone)}`,
    stuck_on_host: lines(`${live} and on (${RANK}) ${inState(scope, 'idle')}`, `unless ${parens(lines(busy, 'or', waitsOnHost, 'or', mayBeEvicted))}`,
      'or', among(stuckForCertain(scope))),
    evicted: among(inState(scope, 'evicted')),
    spinning: lines(unlikeMost(backlog, '== 0', `> ${FEW_PACKETS}`), 'or',
      unlikeMost(occupancy, `> ${MOST_COLLECTIVE_OCCUPANCY}`, `<= ${MOST_COLLECTIVE_OCCUPANCY}`)),
    no_waves: lines(unlikeMost(occupancy, '== 0', '> 0'),
      `unless on (${GPU}, gpu_partition) ${finding(anywhere, 'oversubscribed')}`),
    busy_on_host: `${busy} unless ${mayBeEvicted}`,
    working: lines(busyOnGpu(scope), `unless ${inLongKernel}`,
      `unless ${parens(hasJustArrived)}`, unlessBroken, unlessCrowded, unlessTooEarly),
    waiting: lines(inLongKernel, unlessBroken),
    unseen: lines(`${live} unless on (${RANK}) ${parens(`${inState(scope, 'idle')} or ${waitsForOthers(scope)}`)}`,
      `unless ${parens(hasJustArrived)}`, 'or', mayBeEvicted),
  };
}

/**
 * For each way in which a rank is slowed, the share of `window` that it was. Heat is apart from
 * other throttling, since all of a busy job's GPUs may be at their power cap.
 * @param {Pick<Scope, 'own' | 'nodes'>} scope @param {string} window
 */
export function slowedShares({ own, nodes }, window) {
  const ranks = `0 * ${by('group', RANK, hadProcess({ own }, window))}`;

  /** @param {string} labels @param {string} share */
  const atRanks = (labels, share) => `${ranks} + on (${labels}) group_left () ${by('max', labels, share)}`;

  /** @param {string[]} causes */
  const throttled = (...causes) => atRanks(GPU, `rate(${nodes('gpu_throttled_seconds_total', ...causes)}[${window}])`
    + ` or avg_over_time(${nodes('gpu_throttled', ...causes)}[${window}])`);

  return {
    hot: throttled('cause=~"thermal|memory_thermal|vr_thermal|prochot"'),
    throttled: throttled(),
    evicted: `${atRanks(RANK, `rate(${secondsIn({ own }, 'evicted')}[${window}])`)} or ${ranks}`,
    oversubscribed: atRanks(`${GPU}, gpu_partition`, `rate(${nodes('oversubscribed_seconds_total')}[${window}])`),
  };
}

export const TIMES_THE_PEERS = 3;

/**
 * Keeps the shares of one job that are a tenth or more, and far above the median. It takes the
 * lower median, so that one GPU of two, or one node of two, can differ.
 * @param {string} shares
 */
export const abovePeers = (shares) =>
  `(${shares}) >= 0.1 >= ${TIMES_THE_PEERS} * scalar(max((${shares}) <= scalar(quantile(0.5, ${shares}))))`;

/**
 * Is 1 for each pod that trains together with others. Its labels are `workload_id`, `pod_name`,
 * `job_kind` and `job_id`. The series of kube-state-metrics name only an object's direct owner.
 * @param {string} window @param {string[]} matchers
 */
export function podJobs(window, ...matchers) {
  const OWNER = 'cluster, namespace, owner_name';
  const POD = `${OWNER}, owner_kind, pod, uid`;

  /** @param {string} name @param {string} kinds @param {string[]} more */
  const owned = (name, kinds, ...more) =>
    `last_over_time(${selector(name, ...matchers, ...more, `owner_kind=~"${kinds}"`, 'owner_is_controller="true"')}[${window}])`;

  /** @param {string} kinds @param {string[]} more */
  const podsOf = (kinds, ...more) => by('group', POD, owned('kube_pod_owner', kinds, ...more));

  // A JobSet owns Jobs, which own the pods.
  const inJobSets = lines(
    relabel(podsOf('Job'), 'job_name', '$1', 'owner_name'),
    '* on (cluster, namespace, job_name) group_left (owner_kind, owner_name)',
    by('group', `${OWNER}, owner_kind, job_name`, owned('kube_job_owner', 'JobSet')));

  // No series says that a Job is indexed, but only then are its pods named JOB-INDEX-RANDOM.
  const INDEXED = '(.+)-[0-9]+-[a-z0-9]{5}';
  const inIndexedJobs = lines(podsOf('Job'),
    `and ${relabel(podsOf('Job', `pod=~"${INDEXED}"`), 'owner_name', '$1', 'pod', INDEXED)}`);

  // A LeaderWorkerSet puts its leaders into one StatefulSet, and each leader's workers into
  // another that has the leader's name. Each such group is a job of its own.
  const workers = podsOf('StatefulSet');
  const leaders = relabel(workers, 'owner_name', '$1', 'pod');
  const inGroups = relabel(
    lines(workers, `and on (${OWNER}) ${leaders}`, 'or on (uid)', leaders, `and on (${OWNER}) ${workers}`),
    'owner_kind', 'LeaderWorkerSet');

  const pods = [podsOf('PyTorchJob|RayCluster'), inJobSets, inIndexedJobs, inGroups].join('\nor on (uid)\n');
  const named = Object.entries({ workload_id: 'uid', pod_name: 'pod', job_kind: 'owner_kind' })
    .map(([label, source]) => `"${label}", "$1", "${source}", "(.*)")`);

  return by('group', 'workload_id, pod_name, job_kind, job_id', lines(
    `label_replace(label_replace(label_replace(label_join(${parens(pods)},`,
    '"job_id", "/", "namespace", "owner_name"),', named.join(',\n')));
}
