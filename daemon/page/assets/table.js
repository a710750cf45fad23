/** A table that the reader can sort and page through. */
import { actionButton, choices } from './controls.js';
import { html } from './dom.js';
import { count } from './format.js';

/** @import { Child } from './dom.js' */

const ROWS_PER_PAGE = 25;
const TEXT_ORDER = new Intl.Collator('en', { numeric: true });

/**
 * A column with a `value` can be sorted by it: numbers from the largest, text from the first.
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child | Child[]} cell
 * @property {(row: Row) => string | number | null | undefined} [value]
 * @property {'number' | 'prose'} [style]
 */

/** Unknown values come last either way. @template Row @param {string} id @param {Row[]} rows @param {Column<Row>[]} columns */
function sorted(id, rows, columns) {
  const order = choices.order.get(id);
  const value = columns.find((column) => column.title === order?.column)?.value;
  if (!order || !value) {
    return rows;
  }

  const sign = order.reversed ? -1 : 1;
  return rows.map((row) => ({ row, by: value(row) ?? null })).sort(({ by: one }, { by: other }) => {
    if (one === null || other === null) {
      return Number(one === null) - Number(other === null);
    }
    return sign * (typeof one === 'number' ? Number(other) - one : TEXT_ORDER.compare(one, String(other)));
  }).map(({ row }) => row);
}

/** @template Row @param {string} id @param {Column<Row>} column */
function columnHead(id, { title, value, style }) {
  const order = choices.order.get(id);
  const descends = (style === 'number') !== order?.reversed;
  const direction = order?.column === title ? (descends ? 'descending' : 'ascending') : undefined;

  return html('th', { 'class': style, 'scope': 'col', 'aria-sort': direction },
    value ? actionButton('sort', id, title, title) : title);
}

/** @param {string} id @param {number} page @param {number} pages */
function pager(id, page, pages) {
  return html('nav', { 'class': 'pager', 'aria-label': 'Pages' },
    actionButton('turn', id, String(Math.max(page - 1, 0)), '← Previous'),
    html('span', { class: 'quiet' }, `${page + 1} of ${pages}`),
    actionButton('turn', id, String(Math.min(page + 1, pages - 1)), 'Next →'));
}

/**
 * @template Row
 * @param {{id: string, title: string, empty: string, key: (row: Row) => unknown[]}} section
 * @param {Row[]} rows @param {Column<Row>[]} columns
 */
export function tableSection({ id, title, empty, key }, rows, columns) {
  const heading = html('h2', {}, `${title} `, rows.length > 0 && html('span', { class: 'quiet' }, count(rows.length)));
  if (rows.length === 0) {
    return html('section', { id }, heading, html('p', { class: 'quiet' }, empty));
  }

  const pages = Math.ceil(rows.length / ROWS_PER_PAGE);
  const page = Math.min(choices.page.get(id) ?? 0, pages - 1);
  const body = sorted(id, rows, columns).slice(page * ROWS_PER_PAGE, (page + 1) * ROWS_PER_PAGE)
    .map((row) => html('tr', { 'data-key': key(row).join('/') },
      columns.map((column) => html('td', { class: column.style }, column.cell(row)))));

  return html('section', { id }, heading,
    html('div', { 'class': 'scroller', 'tabindex': 0, 'role': 'region', 'aria-label': title },
      html('table', {},
        html('thead', {}, html('tr', {}, columns.map((column) => columnHead(id, column)))),
        html('tbody', {}, body))),
    pages > 1 && pager(id, page, pages));
}
