/** The URL's fragment chooses one GPU. Each view keeps its scroll position and its focus. */
import { html } from './dom.js';

/** @type {Map<string, {top: number, focused?: string}>} */
const places = new Map();
let shown = chosenAddress();

/** As the kernel spells it, or empty for the overview. */
export function chosenAddress() {
  const address = location.hash.slice(1).toLowerCase().replaceAll('%3a', ':');
  return /^\w\w:\w\w\.\d$/.test(address) ? `0000:${address}` : address;
}

/** @param {string} address @param {string} [text] */
export function gpuLink(address, text = address) {
  return html('a', { 'class': 'address', 'href': `#${address}`, 'data-key': address }, text);
}

/** The browser scrolls before it tells of the new fragment, so the place is noted all along. */
function notePlace() {
  const link = document.activeElement?.closest('main a');
  const section = link?.closest('section');

  if (shown === chosenAddress()) {
    const href = CSS.escape(link?.getAttribute('href') ?? '');
    places.set(shown, { top: window.scrollY, focused: section ? `#${section.id} a[href="${href}"]` : undefined });
  }
}

/** @param {() => void} draw */
export function followFragment(draw) {
  history.scrollRestoration = 'manual';
  for (const event of ['scroll', 'focusin', 'click']) {
    window.addEventListener(event, notePlace, { capture: true, passive: true });
  }
  window.addEventListener('hashchange', () => {
    const { top = 0, focused = '.back a' } = places.get(chosenAddress()) ?? {};

    shown = chosenAddress();
    draw();
    /** @type {HTMLElement | null} */ (document.querySelector(focused))?.focus({ preventScroll: true });
    window.scrollTo(0, top);
  });
}
