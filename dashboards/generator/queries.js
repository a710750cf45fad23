/** The definitions as C macros, for the commands that ask Prometheus and need no recording rule. */
import * as jobs from './jobs.js';
import * as nodes from './nodes.js';
import { by, oneLine } from './promql.js';

/** @param {string} variable @returns {jobs.Scope['own']} */
const metricsOf = (variable) => (name, ...matchers) => `wavegauge_${name}{${variable}${matchers.join(',')}}`;

const own = metricsOf('$k');
const live = by('group', jobs.RANK, jobs.hasProcess({ own }));

/** @type {jobs.Scope} */
const ONE_JOB = {
  own,
  nodes: metricsOf('$i'),
  anywhere: metricsOf('$m'),
  job: '',
  live,
  gone: `0 * ${by('group', jobs.RANK, jobs.hadProcess({ own }, '$ds'))} unless ${live}`,
  among: (expr) => by('group', jobs.RANK, expr),
  once: (_, expr) => `(${expr})`,
  whole: (expr) => `(${expr}) and on () vector($h) == 1`,
};

/** @type {nodes.Select} */
const matching = (name, ...matchers) => `${name}{$m${matchers.join(',')}}`;

const shares = Object.entries(jobs.slowedShares(ONE_JOB, '$ds'));

const MACROS = {
  STALLED: ONE_JOB.among(jobs.waitsForOthers(ONE_JOB)),
  MOSTLY_STALLED: jobs.mostlyStalled(ONE_JOB),
  RECOVERED: jobs.recovered(ONE_JOB, '$ds'),
  HUNG: jobs.hung(ONE_JOB),
  ...Object.fromEntries(Object.entries(jobs.oddRanks(ONE_JOB)).map(([kind, ranks]) => [kind.toUpperCase(), ranks])),
  ...Object.fromEntries(shares.flatMap(([name, share]) => [
    [`${name.toUpperCase()}_SHARE`, share],
    [`${name.toUpperCase()}_ABOVE_PEERS`, jobs.abovePeers(share)],
  ])),
  POD_JOBS: jobs.podJobs('$ds', '$n').replaceAll('$n, ', '$n'),
  SICK: nodes.sick(matching),
  SILENT: nodes.silent(matching),
  UNLIKE: nodes.unlikeBySource(matching),
};

export const QUERIES_C = `/* Made by "npm run dashboards" from dashboards/generator, which explains each query. Do not edit.
 *
 * $m is the user's matchers. $k selects one job and $i its nodes. $h is 1 if every rank of the job
 * is known. $d is the number of seconds to look back, and $n narrows the search for pods. */
#define WG_BATCH_KINDS ${jobs.BATCH_KINDS.split('|').map((kind) => `"${kind}"`).join(', ')}
#define WG_SPANNING_KINDS "${jobs.BATCH_KINDS}|pod"
#define WG_TIMES_THE_PEERS ${jobs.TIMES_THE_PEERS}
#define WG_CHECKPOINT_SECONDS ${60 * jobs.CHECKPOINT_MINUTES}
${Object.entries(MACROS).map(([name, expr]) => `#define WG_QUERY_${name} ${JSON.stringify(oneLine(expr))}\n`).join('')}`;
