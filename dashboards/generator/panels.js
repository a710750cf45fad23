/** The kinds of panel that the dashboards use, typed by Grafana's own schema. */
import * as grafana from '@grafana/schema';

/**
 * @import * as Stat from '@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen'
 * @import * as Table from '@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen'
 * @import * as Timeline from '@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen'
 * @import * as Series from '@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen'
 *
 * @typedef {{title: string, description: string, width?: number, height?: number}} Frame
 * @typedef {{warn?: number, alarm?: number}} Levels Values from which the colour changes.
 * @typedef {{legend: string, expr: string}} Line
 * @typedef {{title: string, expr: string, unit?: string} & Levels} Column
 * @typedef {{title: string, url: string}} Link
 * @typedef {grafana.FieldConfigSource['overrides'][number]} Override
 */

export const DATA_SOURCE = { type: 'prometheus', uid: '${datasource}' };

const LIMIT_REF = 'Limit';

/** @param {number} index */
const refId = (index) => String.fromCharCode('A'.charCodeAt(0) + index);

/** @param {string} expr @param {string} ref */
function instantQuery(expr, ref) {
  return { refId: ref, datasource: DATA_SOURCE, expr, instant: true, range: false };
}

/** @param {Line} line @param {string} ref */
function rangeQuery({ expr, legend }, ref) {
  return { refId: ref, datasource: DATA_SOURCE, expr, legendFormat: legend, range: true };
}

/** @param {string} type @param {Frame} frame @returns {grafana.Panel} */
function panel(type, { title, description, width = 12, height = 8 }) {
  const gridPos = { x: 0, y: 0, w: width, h: height };
  return { type, title, description, datasource: DATA_SOURCE, gridPos };
}

/** @param {Levels} levels @returns {grafana.ThresholdsConfig} */
function thresholds({ warn, alarm }) {
  return {
    mode: grafana.ThresholdsMode.Absolute,
    steps: [
      { color: 'text', value: null },
      ...(warn === undefined ? [] : [{ color: 'orange', value: warn }]),
      ...(alarm === undefined ? [] : [{ color: 'red', value: alarm }]),
    ],
  };
}

/** @param {string} by @param {string} name @param {Record<string, unknown>} settings @returns {Override} */
function override(by, name, settings) {
  const properties = Object.entries(settings).map(([id, value]) => ({ id, value }));
  return { matcher: { id: by, options: name }, properties };
}

/**
 * One number, as it is now.
 * @param {Frame & Levels & {expr: string, unit?: string}} spec
 * @returns {grafana.Panel}
 */
export function stat(spec) {
  return {
    ...panel('stat', { width: 4, height: 4, ...spec }),
    targets: [instantQuery(spec.expr, 'A')],
    fieldConfig: {
      defaults: { unit: spec.unit ?? 'none', noValue: 'unknown', thresholds: thresholds(spec) },
      overrides: [],
    },
    options: /** @satisfies {Stat.Options} */ ({
      colorMode: grafana.BigValueColorMode.Value,
      graphMode: grafana.BigValueGraphMode.None,
      justifyMode: grafana.BigValueJustifyMode.Auto,
      orientation: grafana.VizOrientation.Auto,
      percentChangeColorMode: grafana.PercentChangeColorMode.Standard,
      reduceOptions: { calcs: ['lastNotNull'] },
      showPercentChange: false,
      textMode: grafana.BigValueTextMode.Value,
      wideLayout: true,
    }),
  };
}

/** @param {string} ref @returns {Override} */
function drawnAsLimit(ref) {
  return override('byFrameRefID', ref, {
    'color': /** @satisfies {grafana.FieldColor} */ ({
      mode: grafana.FieldColorModeId.Fixed,
      fixedColor: 'red',
    }),
    'custom.stacking': /** @satisfies {grafana.StackingConfig} */ ({
      mode: grafana.StackingMode.None,
      group: LIMIT_REF,
    }),
    'custom.lineStyle': /** @satisfies {grafana.LineStyle} */ ({ fill: 'dash', dash: [10, 6] }),
    'custom.lineWidth': 2,
    'custom.fillOpacity': 0,
  });
}

/**
 * Lines over time. `limit` is drawn dashed and outside the stack; `repeat` names a variable.
 * Gaps stay gaps: an absent value is one that could not be read.
 * @param {Frame & {lines: Line[], unit?: string, stacked?: boolean, limit?: Line, repeat?: string}} spec
 * @returns {grafana.Panel}
 */
export function graph(spec) {
  const { lines, limit, stacked, repeat } = spec;
  const custom = /** @satisfies {Series.FieldConfig} */ ({
    drawStyle: grafana.GraphDrawStyle.Line,
    lineInterpolation: stacked ? grafana.LineInterpolation.StepAfter : grafana.LineInterpolation.Linear,
    lineWidth: 1,
    fillOpacity: stacked ? 55 : 0,
    showPoints: grafana.VisibilityMode.Never,
    spanNulls: false,
    stacking: { mode: stacked ? grafana.StackingMode.Normal : grafana.StackingMode.None, group: 'A' },
  });
  // By name, a workload has one colour in every panel.
  const color = { mode: grafana.FieldColorModeId.PaletteClassicByName };

  return {
    ...panel('timeseries', spec),
    ...(repeat ? { repeat, repeatDirection: 'h', maxPerRow: 4 } : {}),
    targets: [
      ...lines.map((line, index) => rangeQuery(line, refId(index))),
      ...(limit ? [rangeQuery(limit, LIMIT_REF)] : []),
    ],
    fieldConfig: {
      defaults: { unit: spec.unit ?? 'short', min: 0, color, custom },
      overrides: limit ? [drawnAsLimit(LIMIT_REF)] : [],
    },
    options: /** @satisfies {Series.Options} */ ({
      legend: {
        showLegend: true,
        displayMode: grafana.LegendDisplayMode.List,
        placement: 'bottom',
        calcs: [],
      },
      tooltip: { mode: grafana.TooltipDisplayMode.Multi, sort: grafana.SortOrder.Descending },
    }),
  };
}

/**
 * A band for each series. `states` gives the word and colour for the values 0, 1, 2 and so on.
 * @param {Frame & {line: Line, states: [text: string, color: string][]}} spec
 * @returns {grafana.Panel}
 */
export function timeline(spec) {
  const words = spec.states.map(([text, color], index) => [index, { text, color, index }]);

  return {
    ...panel('state-timeline', spec),
    targets: [rangeQuery(spec.line, 'A')],
    fieldConfig: {
      defaults: {
        color: { mode: grafana.FieldColorModeId.Fixed, fixedColor: 'gray' },
        mappings: [{ type: grafana.MappingType.ValueToText, options: Object.fromEntries(words) }],
        custom: /** @satisfies {Timeline.FieldConfig} */ ({ fillOpacity: 75, lineWidth: 0 }),
      },
      overrides: [],
    },
    options: /** @satisfies {Timeline.Options} */ ({
      legend: {
        showLegend: false,
        displayMode: grafana.LegendDisplayMode.List,
        placement: 'bottom',
        calcs: [],
      },
      tooltip: { mode: grafana.TooltipDisplayMode.Single, sort: grafana.SortOrder.None },
      mergeValues: true,
      perPage: 16,
      rowHeight: 0.85,
      showValue: grafana.VisibilityMode.Auto,
    }),
  };
}

/**
 * Instant queries, joined on the labels that they share. `labels` orders the label columns, and
 * `listing` is a query of which only the labels are shown. Rows are sorted by the first column.
 * @param {Frame & {labels: string[], listing?: string, columns?: Column[], links?: Record<string, Link>, empty?: string}} spec
 * @returns {grafana.Panel}
 */
export function table(spec) {
  const { labels, listing, columns = [], links = {} } = spec;
  const queries = [...columns.map((column) => column.expr), ...(listing ? [listing] : [])];
  /** @param {number} index */
  const valueField = (index) => (queries.length === 1 ? 'Value' : `Value #${refId(index)}`);
  const shown = [...labels, ...columns.map((_, index) => valueField(index))];

  const columnOverrides = columns.map((column, index) => override('byName', valueField(index), {
    'displayName': column.title,
    'unit': column.unit ?? 'short',
    'thresholds': thresholds(column),
    'custom.cellOptions': /** @satisfies {grafana.TableCellOptions} */ ({
      type: grafana.TableCellDisplayMode.ColorText,
    }),
  }));
  const linkOverrides = Object.entries(links).map(
    ([label, link]) => override('byName', label, { links: [link] }));

  return {
    ...panel('table', { width: 24, ...spec }),
    targets: queries.map((expr, index) => ({ ...instantQuery(expr, refId(index)), format: 'table' })),
    transformations: [
      { id: 'merge', options: {} },
      { id: 'filterFieldsByName', options: { include: { names: shown } } },
      { id: 'organize', options: { indexByName: Object.fromEntries(shown.map((name, at) => [name, at])) } },
    ],
    fieldConfig: {
      defaults: {
        noValue: spec.empty ?? '–',
        custom: /** @satisfies {Table.FieldConfig} */ ({
          align: 'auto',
          cellOptions: { type: grafana.TableCellDisplayMode.Auto },
          filterable: true,
          inspect: false,
        }),
      },
      overrides: [...columnOverrides, ...linkOverrides],
    },
    options: /** @satisfies {Table.Options} */ ({
      frameIndex: 0,
      showHeader: true,
      cellHeight: grafana.TableCellHeight.Sm,
      sortBy: columns.slice(0, 1).map((column) => ({ displayName: column.title, desc: true })),
    }),
  };
}
