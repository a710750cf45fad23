/** Puts the daemon's verdict on the node, and on each GPU, into words. */
import { badge, findingBadge } from './badges.js';
import { html } from './dom.js';
import { clock, plural, titleOf } from './format.js';

/** @import { Finding, Freshness, Gpu, GpuView, Look, Snapshot } from '../types.js' */

/** @type {Map<string, [Look, string]>} */
const VERDICTS = new Map([
  ['critical', ['critical', 'This node is not well']],
  ['warning', ['warning', 'This node needs a look']],
]);
const CANNOT_TELL = 'Cannot tell whether this node is well';
const AND = new Intl.ListFormat('en-GB');

/** @param {Finding} found */
const isPressing = (found) => found.level !== 'info';

/** @param {Gpu[]} gpus @param {string} condition */
function gpusAre(gpus, condition) {
  return gpus.length > 0 && `${gpus.length === 1 ? `${gpus[0].gpu} is` : `${gpus.length} GPUs are`} ${condition}`;
}

/** Says what the verdict `ok` does not cover. @param {Snapshot} snapshot */
function blindSpots({ gpus, findings }) {
  const unjudged = gpus.filter((gpu) => gpu.healthy !== 1);
  const clauses = [
    gpusAre(unjudged.filter((gpu) => gpu.state === 'lost'), 'gone'),
    gpusAre(unjudged.filter((gpu) => gpu.state !== 'lost'), 'not judged yet'),
  ].filter((clause) => clause !== false);

  const isPartlyBlind = clauses.length === 0 && findings.some((found) => found.subject === 'monitoring');
  return isPartlyBlind ? ['wavegauge cannot tell everything here'] : clauses;
}

/** The verdict `ok` is green only if every GPU is healthy and there is no finding. @param {Snapshot} snapshot @returns {[Look, string]} */
function describeOk(snapshot) {
  const { gpus, findings } = snapshot;
  const ofJobs = findings.filter((found) => found.subject === 'workload');
  const isTroubled = ofJobs.some(isPressing);
  const unseen = blindSpots(snapshot);
  const clauses = [
    ofJobs.length > 0 && (isTroubled ? 'a job is in trouble' : 'a job needs a look'),
    findings.some((found) => found.subject === 'hardware') && 'there is a note on its hardware',
    ...unseen,
  ].filter((clause) => clause !== false);

  if (gpus.length === 0) {
    return ['unknown', 'No GPU was found on this node'];
  }
  if (clauses.length === 0) {
    return ['fine', `No trouble seen on ${gpus.length === 1 ? 'this GPU' : plural(gpus.length, 'GPU')}`];
  }
  return unseen.length > 0
    ? [isTroubled ? 'warning' : 'unknown', `No hardware fault seen, but ${AND.format(clauses)}`]
    : [isTroubled ? 'warning' : 'info', `The node is well, but ${AND.format(clauses)}`];
}

/** @param {Snapshot} snapshot @param {Freshness} freshness @returns {[Look, string]} */
function describe(snapshot, { doubt }) {
  if (doubt) {
    return ['unknown', `${CANNOT_TELL}: ${doubt}`];
  }
  return snapshot.verdict === 'ok' ? describeOk(snapshot) : VERDICTS.get(snapshot.verdict) ?? ['unknown', CANNOT_TELL];
}

/** @param {Snapshot} snapshot @param {Freshness} freshness */
export function headline(snapshot, freshness) {
  return html('h2', { id: 'verdict' }, badge(...describe(snapshot, freshness)),
    freshness.isPaused && html('span', { class: 'quiet' }, ` as of ${clock(snapshot.timestamp_seconds)}, paused`));
}

/** Returns the sign in front of the tab's title. @param {Snapshot} snapshot @param {Freshness} freshness */
export function titleSign({ verdict, findings }, { doubt, isPaused }) {
  const pressing = findings.filter(isPressing).length;

  if (isPaused) {
    return '(paused) ';
  }
  if (doubt || verdict === 'unknown') {
    return '(?) ';
  }
  return pressing > 0 ? `(${pressing}) ` : '';
}

/** A GPU is green only if it is healthy and wholly in sight. @param {GpuView} view @param {Freshness} freshness */
export function gpuBadge({ gpu, findings }, { doubt }) {
  const pressing = findings.find(isPressing);
  const note = findings.find((found) => found.subject !== 'monitoring');

  if (doubt) {
    return badge('unknown', 'Cannot tell');
  }
  if (pressing) {
    return findingBadge(pressing);
  }
  if (gpu.healthy !== 1) {
    return badge('unknown', gpu.state === 'lost' ? 'Gone' : titleOf(gpu.up ? 'not judged yet' : gpu.state ?? 'cannot tell'));
  }
  if (gpu.state === 'suspended') {
    return badge('info', 'Asleep');
  }
  if (note) {
    return findingBadge(note);
  }
  return findings.length > 0 ? badge('info', 'No fault seen') : badge('fine', 'OK');
}
