/** A table that the reader can sort and page through. A note below it explains each dash. */
import { ageLabel } from './badges.js';
import { actionButton, orderOf, pageNumbers } from './controls.js';
import { html } from './dom.js';
import { count } from './format.js';
import { notesOn } from './sources.js';

/**
 * @import { Child } from './dom.js'
 * @import { Selection } from '../types.js'
 */

const ROWS_PER_PAGE = 25;
const TEXT_ORDER = new Intl.Collator('en', { numeric: true });

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child | Child[]} cell
 * @property {(row: Row) => string | number | null | undefined} [value] It sorts numbers from the largest, and text from the first.
 * @property {'number' | 'prose' | 'list'} [style]
 * @property {(row: Row) => string} [whyAbsent] It is asked about each row that has no value.
 * @property {(rows: Row[]) => string} [age] It says how old the values are, unless they are recent.
 */

/**
 * @template Row
 * @typedef {{id: string, title: string, key: (row: Row) => unknown[], columns: Column<Row>[]}} Table
 */

/** Unknown values come last in both directions. @template Row @param {Table<Row>} table @param {Row[]} rows */
function sorted({ id, columns }, rows) {
  const order = orderOf(id);
  const value = columns.find((column) => column.title === order.column)?.value;
  if (!value) {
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

/** @template Row @param {string} id @param {Column<Row>} column @param {Row[]} rows */
function columnHead(id, { title, value, style, age }, rows) {
  const order = orderOf(id);
  const descends = (typeof rows.map((row) => value?.(row)).find((each) => each !== null) === 'number') !== order.reversed;
  const direction = order.column === title ? (descends ? 'descending' : 'ascending') : undefined;

  return html('th', { 'class': style, 'scope': 'col', 'aria-sort': direction },
    value ? actionButton('sort', id, title, title) : title, ageLabel(age?.(rows) ?? ''));
}

/** @template Row @param {Column<Row>[]} columns @param {Row[]} rows */
function dashNotes(columns, rows) {
  const absent = columns.flatMap(({ title, value, whyAbsent }) => (value && whyAbsent
    ? rows.filter((row) => (value(row) ?? null) === null).map((row) => ({ name: title, reason: whyAbsent(row) }))
    : []));

  return absent.length > 0 && html('ul', { class: 'notes quiet' }, notesOn(absent).map((note) => html('li', {}, note)));
}

/** @param {string} id @param {number} page @param {number} pages */
function pager(id, page, pages) {
  return html('nav', { 'class': 'pager', 'aria-label': 'Pages' },
    actionButton('turn', id, String(Math.max(page - 1, 0)), '← Previous'),
    html('span', { class: 'quiet' }, `${page + 1} of ${pages}`),
    actionButton('turn', id, String(Math.min(page + 1, pages - 1)), 'Next →'));
}

/** @template Row @param {Table<Row>} table @param {Row[]} all */
export function tableOf(table, all) {
  const { id, title, key, columns } = table;
  const pages = Math.ceil(all.length / ROWS_PER_PAGE);
  const page = Math.min(pageNumbers.get(id) ?? 0, pages - 1);
  const rows = sorted(table, all).slice(page * ROWS_PER_PAGE, (page + 1) * ROWS_PER_PAGE);

  // A narrow window has no room for columns, so each cell carries its title.
  const body = rows.map((row) => html('tr', { 'data-key': key(row).join('/') },
    columns.map((column) => html('td', { 'class': column.style, 'data-title': column.title }, column.cell(row)))));

  return [
    html('div', { 'class': 'scroller', 'tabindex': 0, 'role': 'region', 'aria-label': title },
      html('table', {},
        html('thead', {}, html('tr', {}, columns.map((column) => columnHead(id, column, rows)))),
        html('tbody', {}, body))),
    dashNotes(columns, rows),
    pages > 1 && pager(id, page, pages),
  ];
}

/** @param {string} title @param {Selection<unknown>} selection */
export function sectionHeading(title, { rows, leftOut }) {
  return html('h2', {}, `${title} `,
    rows.length > 0 && html('span', { class: 'quiet' }, count(rows.length), leftOut && html('small', {}, ` and ${leftOut}`)));
}

/**
 * @template Row
 * @param {Table<Row>} table @param {Selection<Row>} selection
 * @param {string} empty What to say if there is no row, even without the filter. @param {Child} [remark]
 */
export function tableSection(table, selection, empty, remark) {
  const { rows, leftOut } = selection;

  return html('section', { id: table.id }, sectionHeading(table.title, selection), remark,
    rows.length > 0 ? tableOf(table, rows) : html('p', { class: 'quiet' }, leftOut ? `None here; ${leftOut}.` : empty));
}
