/** The table of the collectors that deliver nothing, each with its reason and remedy. */
import { badge } from './badges.js';
import { html } from './dom.js';
import { duration } from './format.js';
import { grouped } from './model.js';
import { isOverdue } from './sources.js';
import { tableSection } from './table.js';

/**
 * @import { Column } from './table.js'
 * @import { Collector, Filter, NodeView } from '../types.js'
 */

/** @param {Collector} collector */
const deliversNothing = ({ status, up }) => up === 0 || (status !== 'ok' && status !== 'idle');

/** An overdue collector still has the status and the reason of its last run, which explain nothing. @param {Collector} collector */
function explain(collector) {
  const { status, reason, remedy, age_seconds: age } = collector;

  return isOverdue(collector)
    ? { status: 'overdue', reason: `the sampler has sent no reading for ${duration(age)}`, remedy: 'Run wavegauge doctor, and read the daemon’s log.' }
    : { status: status ?? 'not run yet', reason, remedy };
}

/** GPUs that share a collector's status and reason share a row. Those that are down come first. @param {NodeView} node @param {Filter} filter */
export function collectorsSection({ snapshot }, filter) {
  const all = [snapshot, ...snapshot.gpus].flatMap(({ collectors }) => collectors.filter(deliversNothing));
  const rows = [...grouped(all, (each) => [each.collector, each.status, each.reason].join()).values()]
    .map((alike) => alike.filter((each) => filter.hasGpu(each.gpu)))
    .sort((one, other) => (one[0]?.up ?? 1) - (other[0]?.up ?? 1));

  /** @type {Column<Collector[]>[]} */
  const columns = [
    { title: 'Collector', cell: ([first]) => first.collector },
    { title: 'Status', cell: ([first]) => (first.up === 0 ? badge('warning', explain(first).status) : explain(first).status) },
    {
      title: 'Where',
      style: 'list',
      cell: (alike) => html('div', {}, alike.length > 1 && alike.length === snapshot.gpus.length
        ? 'all GPUs'
        : alike.map(({ gpu }) => html('span', { class: 'place' }, gpu ?? 'node'))),
    },
    {
      title: 'Why',
      style: 'prose',
      cell: ([first, second]) => [explain(first).reason, first.detail && html('p', { class: 'quiet' }, second && `${first.gpu}: `, first.detail)],
    },
    { title: 'What to do', style: 'prose', cell: ([first]) => explain(first).remedy },
  ];

  return tableSection({ id: 'unavailable', title: 'Unavailable', key: ([first]) => [first.collector, first.status, first.reason], columns },
    { rows: rows.filter((alike) => alike.length > 0), leftOut: rows.some((alike) => alike.length === 0) ? 'more on other GPUs' : '' },
    'No collector that runs here reports a problem.');
}
