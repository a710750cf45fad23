/** The ranks of a job that differ from their peers, by the rules of `wavegauge job --prometheus`. */

const PLACE = 'instance, gpu, gpu_partition';
const HEAT = 'cause=~"thermal|memory_thermal|vr_thermal|prochot"';

/**
 * A series for each odd place, with the label `state`.
 * @param {(name: string, ...matchers: string[]) => string} metric selects the job's series
 */
export function oddRanks(metric) {
  const running = `(${metric('workload_processes')} > 0)`;
  const wait = `(${metric('workload_no_progress_seconds')} and ${running})`;
  const hung = `(avg(${wait} > bool 30) >= 0.5 and count(${metric('finding', 'finding="stalled"')}))`;
  const notWaiting = `(${wait} <= 30 and on () ${hung} unless ${metric('workload_evicted')} == 1)`;
  const waves = `irate(${metric('workload_wave_seconds_total')}[5m])`;
  const dispatching = `irate(${metric('workload_dispatched_packets_total')}[5m]) > 0`;

  /** @param {string} causes */
  const throttling = (causes) => `(0 * ${running} + on (instance, gpu) group_left () max by (instance, gpu) (`
    + `rate(wavegauge_gpu_throttled_seconds_total{${causes}}[5m]) or avg_over_time(wavegauge_gpu_throttled{${causes}}[5m])))`;

  /** The median of two would lie between them, so the peers are a lower quantile. @param {string} share */
  const abovePeers = (share) => `${share} >= scalar(clamp_min(3 * quantile(0.3, ${share}), 0.1))`;

  const states = {
    'stuck on host': `${notWaiting} and ${waves} == 0 unless ${dispatching}`,
    'spinning': `${notWaiting} and ${waves} > 0 unless ${dispatching}`,
    'still working': `${notWaiting} and ${dispatching}`,
    'gone': `max_over_time(${metric('workload_processes')}[30m]) > 0 and on () ${hung} unless ${running}`,
    'throttled': `${abovePeers(throttling(HEAT))} or ${abovePeers(throttling(''))}`,
    'evicted': abovePeers(`avg_over_time(${metric('workload_evicted')}[5m])`),
  };
  return Object.entries(states)
    .map(([state, expr]) => `label_replace(group by (${PLACE}) (${expr}), "state", "${state}", "", "")`)
    .join(' or ');
}
