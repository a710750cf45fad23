/** What the reader has chosen. A button names its action in `data-action`, so it needs no listener of its own. */
import { html } from './dom.js';

/** @import { Child } from './dom.js' */

export const choices = {
  /** @type {Set<string>} */
  unfolded: new Set(),
  /** @type {Map<string, {column: string, reversed: boolean}>} By table. */
  order: new Map(),
  /** @type {Map<string, number>} By table. */
  page: new Map(),
};

/** @type {Record<string, (subject: string, value: string) => void>} */
const ACTIONS = {
  fold(subject) {
    if (!choices.unfolded.delete(subject)) {
      choices.unfolded.add(subject);
    }
  },
  sort(subject, column) {
    const before = choices.order.get(subject);
    choices.order.set(subject, { column, reversed: before?.column === column && !before.reversed });
    choices.page.delete(subject);
  },
  turn(subject, page) {
    choices.page.set(subject, Number(page));
  },
};

/** @param {'fold' | 'sort' | 'turn'} action @param {string} subject @param {string} value @param {Child[]} label */
export function actionButton(action, subject, value, ...label) {
  return html('button', {
    'type': 'button',
    'class': 'plain',
    'data-action': action,
    'data-subject': subject,
    'data-value': value,
    'aria-expanded': action === 'fold' ? String(choices.unfolded.has(subject)) : undefined,
  }, label);
}

/**
 * The first few items, and a button for the rest.
 * @template T @param {string} subject @param {T[]} items @param {number} most
 * @returns {[T[], Element | false]}
 */
export function folded(subject, items, most) {
  const open = choices.unfolded.has(subject);
  const rest = items.length - most;
  return [open ? items : items.slice(0, most), rest > 0 && actionButton('fold', subject, '', open ? 'fewer' : `and ${rest} more`)];
}

/** Returns whether the click was on such a button. @param {Event} event */
export function act({ target }) {
  const { action = '', subject = '', value = '' } = /** @type {Element} */ (target).closest('button')?.dataset ?? {};
  ACTIONS[action]?.(subject, value);
  return action in ACTIONS;
}
