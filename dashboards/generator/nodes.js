/** Defines which nodes are sick, silent or unlike the rest, for the rules and for `wavegauge fleet`. */
import { GPU } from './jobs.js';
import { by, lines, parens, relabel } from './promql.js';

/** @typedef {(name: string, ...matchers: string[]) => string} Select Selects a metric by its whole name. */

const NODE = 'cluster, job, instance';
const PROPERTY = 'cluster, model, property';

/** The findings that count for a node's verdict. @param {Select} select */
export const sick = (select) => by('group', 'cluster, instance, gpu, finding, subject, level',
  select('wavegauge_finding', 'subject!="workload"', 'level!="info"'));

/**
 * The targets that fail, and those that have left service discovery in the last hour.
 * @param {Select} select
 */
export function silent(select) {
  const gpus = select('wavegauge_gpus');
  const known = ['15m', '1h', '6h', '1d'].map((age) => `${gpus} offset ${age}`).join(' or ');

  return by('group', 'cluster, instance', lines(
    parens(lines(`${select('up', 'job=~".*wavegauge.*"')} == 0`, `or ${select('up')} == 0 and ${parens(known)}`,
      `or last_over_time(${gpus}[1h])`)),
    `unless on (cluster, instance) ${gpus}`));
}

/**
 * Is 1 for each property of each GPU, with the labels `model`, `property` and `value`.
 * @param {Select} select
 */
export function properties(select) {
  /** @param {string} name @param {string[]} matchers */
  const metric = (name, ...matchers) => select(`wavegauge_${name}`, ...matchers);

  /** @param {string} name @param {string} label @param {string[]} matchers */
  const text = (name, label, ...matchers) => relabel(metric(name, ...matchers), 'value', '$1', label);

  /** @param {string} expr */
  const number = (expr) => `count_values by (${GPU}) ("value", ${expr})`;

  /** @param {string} expr */
  const ofDriver = (expr) => lines(metric('gpu_info', 'vendor="amd"'),
    `* on (${NODE}) group_left (value) ${by('group', `${NODE}, value`, expr)}`);

  const AMDGPU = 'driver="amdgpu"';
  const simple = Object.entries({
    vbios: text('gpu_info', 'vbios', 'vbios!=""'),
    compute_partition: text('gpu_info', 'compute_partition', 'compute_partition!=""'),
    memory_partition: text('gpu_info', 'memory_partition', 'memory_partition!=""'),
    driver: ofDriver(relabel(text('driver_info', 'version', AMDGPU), 'value', 'in-tree', 'value', '')),
    kernel: ofDriver(text('driver_info', 'kernel', AMDGPU, 'kernel!=""')),
    power_cap_watts: number(metric('gpu_power_cap_watts')),
    // A Radeon narrows its link when it is idle, and any GPU slows it.
    pcie_lanes: number(`${metric('gpu_pcie_lanes')} unless on (${GPU}) ${metric('gpu_info', 'architecture=~"gfx1..."')}`),
    pcie_max_transfers_per_second: number(metric('gpu_pcie_max_transfers_per_second')),
    xgmi_lanes: number(metric('gpu_xgmi_lanes')),
  }).map(([name, expr]) => relabel(expr, 'property', name));
  const firmware = relabel(text('gpu_firmware_info', 'version'), 'property', '${1}_firmware', 'component');

  return lines(by('group', `${GPU}, property, value`, [...simple, firmware].join('\nor\n')),
    `* on (${GPU}) group_left (model) ${by('group', `${GPU}, model`, metric('gpu_info'))}`);
}

/** How many GPUs of each model have each value. @param {Select} select */
export const tally = (select) => by('count', `${PROPERTY}, value`, properties(select));

/**
 * The properties whose value is rarer than another among the GPUs of that model. The label `usual`
 * has the commonest value.
 * @param {Select} select @param {string} counts Gives the tally.
 */
export function unlike(select, counts) {
  const usual = relabel(`topk by (${PROPERTY}) ${parens(`1, ${counts}`)}`, 'usual', '$1', 'value');

  return by('group', `${PROPERTY}, instance, gpu, value, usual`, lines(parens(properties(select)),
    `* on (${PROPERTY}, value) group_left (usual)`,
    parens(lines(counts, `< on (${PROPERTY}) group_left (usual) ${usual}`))));
}
