/** Polls the daemon, listens to the reader, and draws the page. */
import { fetchReplies, messageOf } from './api.js';
import { handleClick, pageNumbers, unfolded } from './controls.js';
import { patch } from './dom.js';
import { clock, plural } from './format.js';
import { sections } from './layout.js';
import { nodeView } from './model.js';
import { followNavigation, searchFor, viewKey } from './navigation.js';
import { searchText } from './url.js';
import { titleSign } from './verdict.js';
import { assignLetters, keyOf } from './workloads.js';

/** @import { Freshness, NodeView } from '../types.js' */

const REFRESH_MS = 1000;
const OLD_AFTER_MS = 4000;

// A hidden tab is still polled, for the sign in its title.
const HIDDEN_REFRESH_MS = 15000;

/** @type {NodeView | undefined} */
let node;
let fetchError = '';
let isPaused = false;
let isFetching = false;
let timer = 0;
let heightKeptFor = '';

/** @param {string} selector */
const element = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const searchBox = /** @type {HTMLInputElement} */ (element('#search'));

/** Old figures must not pass for present ones. A paused page gives their time instead. @param {NodeView} shown @returns {Freshness} */
function freshnessOf({ replies }) {
  const isOld = Date.now() - replies.receivedMs > OLD_AFTER_MS;
  const doubt = fetchError ? 'wavegauge does not answer' : (isOld ? 'waiting for fresh figures' : '');
  return { isPaused, doubt: isPaused ? '' : doubt };
}

/** The findings keep their height until the reader changes the view, so that the cards do not jump when one ends. */
function keepHeightOfFindings() {
  const section = element('#findings');
  const view = [viewKey(), window.innerWidth, ...unfolded].join('\n');

  if (view !== heightKeptFor) {
    section.style.minHeight = '';
  }
  section.style.minHeight = `${section.getBoundingClientRect().height}px`;
  heightKeptFor = view;
}

function drawOfflineBanner() {
  const banner = element('#offline');
  const since = node ? ` The figures below are from ${clock(node.snapshot.timestamp_seconds)}.` : '';

  patch(banner, fetchError ? [new Text(`wavegauge does not answer (${fetchError}).${since}`)] : []);
  banner.hidden = !fetchError;
}

/** @param {NodeView} shown @param {Freshness} freshness */
function drawMasthead({ snapshot, workloads }, freshness) {
  document.title = `${titleSign(snapshot, freshness)}wavegauge · ${location.hostname}`;
  element('#simulated').hidden = snapshot.backend !== 'simulated';
  element('#summary').textContent = [
    location.hostname,
    plural(snapshot.gpus.length, 'GPU'),
    plural(new Set(workloads.map(keyOf)).size, 'workload'),
    ...(snapshot.own_jobs_only ? ["other users' jobs are hidden"] : []),
    `version ${snapshot.version}`,
    `${isPaused ? 'paused' : 'updated'} at ${clock(snapshot.timestamp_seconds)}`,
  ].join(' · ');
}

function draw() {
  drawOfflineBanner();
  if (!node) {
    return;
  }

  const freshness = freshnessOf(node);
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  drawMasthead(node, freshness);
  element('main').classList.toggle('stale', Boolean(freshness.doubt));
  patch(element('main'), sections(node, freshness));
  keepHeightOfFindings();

  // An element loses the focus when it is moved within its list.
  if (focused?.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

async function refresh() {
  isFetching = true;
  try {
    const replies = await fetchReplies(searchText().trim());
    fetchError = '';
    if (!node || !isPaused) {
      node = nodeView(replies);
      assignLetters(node.workloads);
    }
  } catch (error) {
    fetchError = messageOf(error);
  }
  isFetching = false;
}

async function poll() {
  if (isFetching || (node && isPaused)) {
    return;
  }
  clearTimeout(timer);
  await refresh();
  timer = setTimeout(poll, document.hidden ? HIDDEN_REFRESH_MS : REFRESH_MS);
  draw();
}

function followUrl() {
  searchBox.value = searchText();
  pageNumbers.clear();
  draw();
}

element('#pause').addEventListener('click', () => {
  isPaused = !isPaused;
  element('#pause').setAttribute('aria-pressed', String(isPaused));
  draw();
  poll();
});
document.addEventListener('visibilitychange', () => {
  draw();
  poll();
});
element('main').addEventListener('click', (event) => handleClick(event) && draw());
searchBox.addEventListener('input', () => {
  searchFor(searchBox.value);
  pageNumbers.clear();
  draw();
});
followNavigation(followUrl);
followUrl();
poll();
