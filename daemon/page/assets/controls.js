/** The buttons that fold a list, sort a table or turn its page. A button names its action, so it needs no listener. */
import { html } from './dom.js';
import { count } from './format.js';
import { parameter, setParameter } from './url.js';

/** @import { Child } from './dom.js' */

/** @type {Set<string>} The lists that the reader has opened. */
export const unfolded = new Set();

/** @type {Map<string, number>} The page that each table shows. */
export const pageNumbers = new Map();

/** The URL has `sort.TABLE=COLUMN`, with a minus sign for the reverse order. @param {string} table */
export function orderOf(table) {
  const order = parameter(`sort.${table}`);
  return { column: order.replace(/^-/, ''), reversed: order.startsWith('-') };
}

/** @type {Record<string, (subject: string, value: string) => void>} */
const ACTIONS = {
  fold(list) {
    if (!unfolded.delete(list)) {
      unfolded.add(list);
    }
  },
  sort(table, column) {
    const before = orderOf(table);
    setParameter(`sort.${table}`, before.column === column && !before.reversed ? `-${column}` : column);
    pageNumbers.delete(table);
  },
  turn(table, page) {
    pageNumbers.set(table, Number(page));
  },
};

/** @param {'fold' | 'sort' | 'turn'} action @param {string} subject @param {string} value @param {Child} label */
export function actionButton(action, subject, value, label) {
  // An attribute shows control characters as escapes, and a subject may hold a job's name.
  const encoded = encodeURIComponent(subject);

  return html('button', {
    'type': 'button',
    'class': 'plain',
    'data-action': action,
    'data-subject': encoded,
    'data-value': value,
    'aria-expanded': action === 'fold' ? String(unfolded.has(subject)) : undefined,
  }, label);
}

/**
 * Returns the first few items, and a button for the rest.
 * @template T @param {string} list @param {T[]} items @param {number} most @param {string} [label]
 * @returns {[T[], Element | false]}
 */
export function folded(list, items, most, label = `and ${count(items.length - most)} more`) {
  const isOpen = unfolded.has(list);
  const button = items.length > most && actionButton('fold', list, '', isOpen ? 'fewer' : label);
  return [isOpen ? items : items.slice(0, most), button];
}

/** Carries out the action of the button that was clicked. Returns whether there was one. @param {Event} event */
export function handleClick({ target }) {
  const { action = '', subject = '', value = '' } = /** @type {Element} */ (target).closest('button')?.dataset ?? {};
  ACTIONS[action]?.(decodeURIComponent(subject), value);
  return action in ACTIONS;
}
