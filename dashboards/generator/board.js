/** What the dashboards share: layout, variables and the links between them. */
import * as grafana from '@grafana/schema';

import { DATA_SOURCE } from './panels.js';

/** @import { Link } from './panels.js' */

const GRID_WIDTH = 24;
const TAG = 'wavegauge';

export const WORKLOAD = '{{workload_kind}} {{workload_id}}';
export const PARTITION = '{{gpu}}/{{gpu_partition}}';

/**
 * A link from a table's row, which hands the row's labels on as variables.
 * @param {string} title @param {string} uid @param {string[]} labels @returns {Link}
 */
function rowLink(title, uid, labels) {
  const variables = labels.map((label) => `var-${label}=\${__data.fields.${label}:percentencode}`);
  const query = ['${datasource:queryparam}', '${__url_time_range}', ...variables];
  return { title, url: `/d/${uid}?${query.join('&')}` };
}

export const TO_NODE = rowLink('Open this node', 'wavegauge-node', ['instance']);
export const TO_PARTITION = rowLink('Open this GPU', 'wavegauge-node', ['instance', 'gpu', 'gpu_partition']);
export const TO_WORKLOAD = rowLink('Open this workload', 'wavegauge-workload', ['workload_kind', 'workload_id']);

/**
 * Chooses among the values that the label `source`, by default `name`, has in `series`.
 * @param {string} name @param {string} label @param {string} series @param {{many?: boolean, source?: string}} [how]
 * @returns {grafana.VariableModel}
 */
export function variable(name, label, series, { many = false, source = name } = {}) {
  return {
    type: 'query',
    name,
    label,
    datasource: DATA_SOURCE,
    query: `label_values(${series}, ${source})`,
    refresh: grafana.VariableRefresh.onTimeRangeChanged,
    sort: grafana.VariableSort.alphabeticalAsc,
    ...(many ? { multi: true, includeAll: true, current: { text: 'All', value: '$__all' } } : {}),
  };
}

/**
 * Places the panels of each section from left to right, below a row that carries its title.
 * @param {Record<string, grafana.Panel[]>} sections
 */
function layOut(sections) {
  /** @type {(grafana.Panel | grafana.RowPanel)[]} */
  const placed = [];
  let bottom = 0;

  for (const [title, panels] of Object.entries(sections)) {
    const gridPos = { x: 0, y: bottom, w: GRID_WIDTH, h: 1 };
    placed.push({ type: 'row', id: placed.length + 1, title, collapsed: false, panels: [], gridPos });
    bottom += 1;

    let [x, y] = [0, bottom];
    for (const panel of panels) {
      const { w, h } = panel.gridPos ?? gridPos;
      if (x + w > GRID_WIDTH) {
        [x, y] = [0, bottom];
      }
      placed.push({ ...panel, id: placed.length + 1, gridPos: { x, y, w, h } });
      x += w;
      bottom = Math.max(bottom, y + h);
    }
  }
  return placed;
}

/**
 * @param {{uid: string, title: string, description: string, variables: grafana.VariableModel[],
 *   sections: Record<string, grafana.Panel[]>}} spec
 * @returns {grafana.Dashboard}
 */
export function board({ uid, title, description, variables, sections }) {
  return {
    uid,
    title,
    description,
    tags: [TAG],
    schemaVersion: 39,
    editable: true,
    graphTooltip: grafana.DashboardCursorSync.Crosshair,
    refresh: '30s',
    time: { from: 'now-1h', to: 'now' },
    links: [{
      type: 'dashboards',
      title: TAG,
      tags: [TAG],
      icon: 'dashboard',
      tooltip: '',
      asDropdown: false,
      includeVars: true,
      keepTime: true,
      targetBlank: false,
    }],
    templating: {
      list: [
        { type: 'datasource', name: 'datasource', label: 'Data source', query: 'prometheus' },
        ...variables,
        { type: 'adhoc', name: 'filters', label: 'Target labels', datasource: DATA_SOURCE },
      ],
    },
    panels: layOut(sections),
  };
}
