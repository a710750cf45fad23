/** Polls the daemon and draws the page. The URL's fragment chooses one GPU. */
import { fetchReplies } from './api.js';
import { attentionSection, troubled } from './attention.js';
import { cardsSection } from './cards.js';
import { html, patch } from './dom.js';
import { clock, plural } from './format.js';
import { gpuViews } from './model.js';
import { assignLetters, distinct } from './owners.js';
import { eventsSection, processesSection, slotsSection, unavailableSection } from './tables.js';

/** @import { GpuView, Replies } from '../types.js' */

const REFRESH_MS = 1000;

/** @type {Replies | undefined} */
let latest;
let paused = false;

/** @param {string} selector */
const element = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {Replies} replies @param {GpuView[]} all */
function sections({ snapshot, events }, all) {
  const chosen = all.find((view) => `#${view.gpu.gpu}` === location.hash);
  const views = chosen ? [chosen] : all;
  const gpus = views.map((view) => view.gpu);
  /** @param {{gpu: string | null}} row */
  const shown = (row) => !chosen || row.gpu === chosen.gpu.gpu;

  return [
    chosen && html('p', { class: 'back' }, html('a', { href: '#' }, '← All GPUs')),
    attentionSection(views),
    cardsSection(views, Boolean(chosen)),
    processesSection(snapshot.processes.filter(shown), gpus),
    chosen && slotsSection(chosen.partitions.flatMap((view) => view.slots), gpus),
    eventsSection(events.filter(shown), gpus),
    unavailableSection(snapshot.collectors, gpus),
  ].filter((section) => section !== undefined);
}

function draw() {
  if (!latest) {
    return;
  }
  const { snapshot } = latest;
  const views = gpuViews(latest);
  const workloads = distinct(views.flatMap((view) => view.workloads));
  const inTrouble = troubled(views).length;

  assignLetters(workloads);
  document.title = `${inTrouble > 0 ? `(${inTrouble}) ` : ''}wavegauge · ${location.hostname}`;
  element('#simulated').hidden = snapshot.backend !== 'simulated';
  element('#summary').textContent = [
    location.hostname,
    plural(views.length, 'GPU'),
    plural(workloads.length, 'workload'),
    `version ${snapshot.version}`,
    `${paused ? 'paused' : 'updated'} at ${clock(snapshot.timestamp_seconds)}`,
  ].join(' · ');
  patch(element('main'), sections(latest, views));
}

/** Old figures must not pass for present ones. @param {string} complaint Empty if there is none. */
function showStaleness(complaint) {
  const banner = element('#offline');
  if (banner.textContent !== complaint) {
    banner.textContent = complaint;
  }
  banner.hidden = !complaint;
  element('main').classList.toggle('stale', Boolean(complaint));
}

async function refresh() {
  try {
    const replies = await fetchReplies();
    latest = paused ? latest : replies;
    showStaleness('');
  } catch (error) {
    const since = latest ? ` The figures below are from ${clock(latest.snapshot.timestamp_seconds)}.` : '';
    showStaleness(`wavegauge does not answer (${error instanceof Error ? error.message : error}).${since}`);
  }
  draw();
}

async function poll() {
  try {
    if (!latest || (!paused && !document.hidden)) {
      await refresh();
    }
  } finally {
    setTimeout(poll, REFRESH_MS);
  }
}

element('#pause').addEventListener('click', () => {
  paused = !paused;
  element('#pause').setAttribute('aria-pressed', String(paused));
  draw();
});
window.addEventListener('hashchange', () => {
  draw();
  window.scrollTo(0, 0);
});
poll();
