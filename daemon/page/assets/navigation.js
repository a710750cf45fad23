/** Links between the views. Each view keeps its scroll position and its focus for the Back button. */
import { html } from './dom.js';
import { chosenAddress, queryWith, searchText, setParameter } from './url.js';

/** @import { Child } from './dom.js' */

/** Tells the views apart. */
export const viewKey = () => `${chosenAddress()}\n${searchText()}`;

/** @type {Map<string, {top: number, focused?: string}>} */
const positions = new Map();
let shownView = viewKey();

/** @param {string} address @param {string} [text] */
export function gpuLink(address, text = address) {
  return html('a', { 'class': 'address', 'href': `#${address}`, 'data-key': address }, text);
}

/** @param {string} text @param {Child} label */
export function searchLink(text, label) {
  return html('a', { 'class': 'name', 'href': `?${queryWith('q', text)}`, 'data-key': text }, label);
}

/** Returns the links that leave a GPU or a search, if the reader is in one. @param {boolean} gpuExists */
export function backLinks(gpuExists) {
  const address = chosenAddress();

  return Boolean(address || searchText()) && html('p', { 'class': 'back', 'data-key': 'back' },
    address && html('a', { href: '#' }, '← All GPUs'),
    searchText() && html('a', { href: `?${queryWith('q', '')}${location.hash}` }, '← Clear the search'),
    address && !gpuExists && html('strong', {}, ` This node has no GPU ${address}.`));
}

/** @param {string} text */
export function searchFor(text) {
  setParameter('q', text);
  shownView = viewKey();
}

/** The browser scrolls before it announces a new fragment, so the position is saved all along. */
function savePosition() {
  const link = document.activeElement?.closest('main a');
  const section = link?.closest('section');

  if (shownView === viewKey()) {
    const href = CSS.escape(link?.getAttribute('href') ?? '');
    positions.set(shownView, { top: window.scrollY, focused: section ? `#${section.id} a[href="${href}"]` : undefined });
  }
}

/** @param {() => void} draw */
function showView(draw) {
  const { top = 0, focused = '.back a' } = positions.get(viewKey()) ?? {};

  shownView = viewKey();
  draw();
  /** @type {HTMLElement | null} */ (document.querySelector(focused))?.focus({ preventScroll: true });
  window.scrollTo(0, top);
}

/** Draws the page whenever a link or the history leads to another view. @param {() => void} draw */
export function followNavigation(draw) {
  history.scrollRestoration = 'manual';
  for (const event of ['scroll', 'focusin', 'click']) {
    window.addEventListener(event, savePosition, { capture: true, passive: true });
  }
  window.addEventListener('popstate', () => showView(draw));

  // The browser would load the whole page again for a link that changes the query.
  window.addEventListener('click', (event) => {
    const link = /** @type {Element} */ (event.target).closest('a[href^="?"]');

    if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
      event.preventDefault();
      history.pushState(null, '', link.getAttribute('href'));
      showView(draw);
    }
  });
}
