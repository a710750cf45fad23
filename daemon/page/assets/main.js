/** Polls the daemon and draws the page. */
import { fetchReplies } from './api.js';
import { attentionSection, pressing } from './findings.js';
import { cardsSection } from './cards.js';
import { act, choices } from './controls.js';
import { html, patch } from './dom.js';
import { clock, plural } from './format.js';
import { eventsSection, jobsSection, processesSection, slotsSection, unavailableSection } from './lists.js';
import { gpuViews, noProcessText } from './model.js';
import { chosenAddress, followFragment } from './navigation.js';
import { assignLetters, distinct } from './workloads.js';
import { matcher, narrowed } from './search.js';

/** @import { GpuView, Replies } from '../types.js' */

const REFRESH_MS = 1000;
const HIDDEN_REFRESH_MS = 15000; // for the sign in the tab's title
const OLD_AFTER_MS = 4000;

/** @type {{replies: Replies, views: GpuView[], receivedMs: number} | undefined} */
let latest;
let complaint = '';
let paused = false;
let timer = 0;
let drawnFor = '';

/** @param {string} selector */
const element = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const search = /** @type {HTMLInputElement} */ (element('#search'));

/** Old figures must not pass for present ones. Returns why these may be, or nothing. */
function doubt() {
  if (complaint) {
    return 'wavegauge does not answer';
  }
  if (paused) {
    return 'the page is paused';
  }
  return latest && Date.now() - latest.receivedMs > OLD_AFTER_MS ? 'waiting for fresh figures' : '';
}

/** @param {string} address @param {boolean} exists */
function wayBack(address, exists) {
  return html('p', { 'class': 'back', 'data-key': 'back' }, html('a', { href: '#' }, '← All GPUs'),
    !exists && html('strong', {}, ` This node has no GPU ${address}.`));
}

/** @param {Replies} replies @param {GpuView[]} all */
function sections({ snapshot, events }, all) {
  const address = chosenAddress();
  const chosen = address ? all.filter((view) => view.gpu.gpu === address) : all;
  const gpus = chosen.map((view) => view.gpu);
  const workloads = chosen.flatMap((view) => view.workloads);
  const wanted = matcher(search.value, workloads, snapshot.processes);
  const matches = wanted ?? (() => true);
  const empty = wanted ? 'None matches the search.' : `${noProcessText(gpus)}.`;

  /** @param {{gpu: string | null}} row */
  const isHere = (row) => !address || !row.gpu || row.gpu === address;
  const findings = snapshot.findings.filter((found) => isHere(found)
    && (!wanted || found.subject === 'monitoring' || found.workloads.some(wanted)));

  const cards = cardsSection(wanted ? narrowed(chosen, wanted) : chosen, Boolean(address), Boolean(doubt()));
  const jobs = jobsSection(workloads.filter(matches), findings, gpus, empty);
  return [
    address && wayBack(address, chosen.length > 0),
    attentionSection(snapshot, findings, doubt()),
    ...(wanted ? [jobs, cards] : [cards, jobs]),
    processesSection(snapshot.processes.filter((row) => isHere(row) && matches(row)), gpus, empty),
    address && slotsSection(chosen.flatMap((view) => view.partitions).flatMap((view) => view.slots).filter(matches), gpus),
    eventsSection(events.filter((row) => isHere(row) && (!wanted || row.workloads.some(wanted))), gpus, snapshot.collectors),
    unavailableSection(snapshot.collectors, gpus),
  ].filter((section) => typeof section !== 'string');
}

/** The cards stay where they are when a finding ends: its room is kept until the reader changes the view. */
function keepRoomOfFindings() {
  const section = element('#attention');
  const view = [chosenAddress(), search.value, window.innerWidth, ...choices.unfolded].join('\n');

  if (view !== drawnFor) {
    section.style.minHeight = '';
  }
  section.style.minHeight = `${section.getBoundingClientRect().height}px`;
  drawnFor = view;
}

/** @param {Replies['snapshot']} snapshot */
function titleSign({ verdict, findings }) {
  if (doubt() || verdict === 'unknown') {
    return '(?) ';
  }
  return pressing(findings).length > 0 ? `(${pressing(findings).length}) ` : '';
}

function draw() {
  const banner = element('#offline');
  const since = latest ? ` The figures below are from ${clock(latest.replies.snapshot.timestamp_seconds)}.` : '';
  patch(banner, complaint ? [new Text(`wavegauge does not answer (${complaint}).${since}`)] : []);
  banner.hidden = !complaint;
  if (!latest) {
    return;
  }

  const { replies, replies: { snapshot }, views } = latest;
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  document.title = `${titleSign(snapshot)}wavegauge · ${location.hostname}`;
  element('#simulated').hidden = snapshot.backend !== 'simulated';
  element('#summary').textContent = [
    location.hostname,
    plural(views.length, 'GPU'),
    plural(distinct(views.flatMap((view) => view.workloads)).length, 'workload'),
    ...(snapshot.own_jobs_only ? ["other users' jobs are hidden"] : []),
    `version ${snapshot.version}`,
    `${paused ? 'paused' : 'updated'} at ${clock(snapshot.timestamp_seconds)}`,
  ].join(' · ');

  element('main').classList.toggle('stale', Boolean(doubt()) && !paused);
  patch(element('main'), sections(replies, views));
  keepRoomOfFindings();
  if (focused?.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true }); // it was moved to another place in its list
  }
}

async function refresh() {
  try {
    const replies = await fetchReplies();
    complaint = '';
    if (!latest || !paused) {
      latest = { replies, views: gpuViews(replies), receivedMs: Date.now() };
      assignLetters(distinct(latest.views.flatMap((view) => view.workloads)));
    }
  } catch (error) {
    complaint = error instanceof Error ? error.message : String(error);
  }
}

async function poll() {
  if (!latest || !paused) {
    await refresh();
  }
  clearTimeout(timer);
  timer = setTimeout(poll, document.hidden ? HIDDEN_REFRESH_MS : REFRESH_MS);
  draw();
}

element('#pause').addEventListener('click', () => {
  paused = !paused;
  element('#pause').setAttribute('aria-pressed', String(paused));
  draw();
  poll();
});
document.addEventListener('visibilitychange', () => {
  draw();
  poll();
});
element('main').addEventListener('click', (event) => act(event) && draw());

search.value = new URLSearchParams(location.search).get('q') ?? '';
search.addEventListener('input', () => {
  const query = search.value ? `?${new URLSearchParams({ q: search.value })}` : '';
  history.replaceState(null, '', location.pathname + query + location.hash);
  choices.page.clear();
  draw();
});
followFragment(draw);
poll();
