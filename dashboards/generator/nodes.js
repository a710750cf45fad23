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
 * @typedef {object} Source
 * @property {string} series Is 1 for each GPU that has the property.
 * @property {string} label Holds the value.
 * @property {string} name The property's name, in which `${1}` stands for the label `part`.
 * @property {string} [part] Tells apart the properties that one metric holds.
 * @property {boolean} [hasModel] The series have the label `model`.
 */

/** @param {Select} select @returns {Source[]} */
function sources(select) {
  /** @param {string} name @param {string[]} matchers */
  const metric = (name, ...matchers) => select(`wavegauge_${name}`, ...matchers);

  /** @param {string} name */
  const ofInfo = (name) => ({ name, label: name, series: metric('gpu_info', `${name}!=""`), hasModel: true });

  /** @param {string} name @param {string} expr */
  const number = (name, expr) => ({ name, label: 'value', series: `count_values by (${GPU}) ("value", ${expr})` });

  /** @param {string} label @param {string[]} matchers */
  const driver = (label, ...matchers) => relabel(metric('driver_info', 'driver="amdgpu"', ...matchers), 'value', '$1', label);

  /** @param {string} name @param {string} expr */
  const ofNode = (name, expr) => ({ name, label: 'value', hasModel: true, series: lines(metric('gpu_info', 'vendor="amd"'),
    `* on (${NODE}) group_left (value) ${by('group', `${NODE}, value`, expr)}`) });

  return [
    ofInfo('vbios'),
    ofInfo('compute_partition'),
    ofInfo('memory_partition'),
    ofNode('driver', relabel(driver('version'), 'value', 'in-tree', 'value', '')),
    ofNode('kernel', driver('kernel', 'kernel!=""')),
    number('power_cap_watts', metric('gpu_power_cap_watts')),
    // A Radeon narrows its link when it is idle, and any GPU slows it.
    number('pcie_lanes', `${metric('gpu_pcie_lanes')} unless on (${GPU}) ${metric('gpu_info', 'architecture=~"gfx1..."')}`),
    number('pcie_max_transfers_per_second', metric('gpu_pcie_max_transfers_per_second')),
    number('xgmi_lanes', metric('gpu_xgmi_lanes')),
    { name: '${1}_firmware', part: 'component', label: 'version', series: metric('gpu_firmware_info') },
  ];
}

/** Gives series of a source the labels `property` and `value`. @param {Source} source @param {string} expr */
const named = ({ name, label, part }, expr) =>
  relabel(label === 'value' ? expr : relabel(expr, 'value', '$1', label), 'property', name, part);

/** @param {Select} select @param {string} expr */
const withModel = (select, expr) =>
  lines(expr, `* on (${GPU}) group_left (model) ${by('group', `${GPU}, model`, select('wavegauge_gpu_info'))}`);

/**
 * Is 1 for each property of each GPU, with the labels `model`, `property` and `value`.
 * @param {Select} select
 */
const properties = (select) => withModel(select,
  by('group', `${GPU}, property, value`, sources(select).map((source) => named(source, source.series)).join('\nor\n')));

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

/**
 * Gives what `unlike` gives, with no recorded tally. It compares each source by its own labels and
 * renames only the result, because renaming every series is most of the cost.
 * @param {Select} select
 */
export function unlikeBySource(select) {
  return by('group', `${PROPERTY}, instance, gpu, value, usual`, sources(select).map((source) => {
    const peers = ['cluster, model', source.part].filter(Boolean).join(', ');
    const gpus = source.hasModel ? source.series : withModel(select, source.series);
    const counts = by('count', `${peers}, ${source.label}`, gpus);
    const usual = relabel(`topk by (${peers}) (1, ${counts})`, 'usual', '$1', source.label);

    return named(source, `${gpus} * on (${peers}, ${source.label}) group_left (usual)
      (${counts} < on (${peers}) group_left (usual) ${usual})`);
  }).join(' or '));
}
