/** Tells from a figure's collector why the figure is missing, or how old it is. */
import { ago } from './format.js';
import { grouped } from './model.js';

/** @import { Collector, GpuView, Source } from '../types.js' */

/** @type {Partial<Record<Source, string>>} A Gaudi has these collectors in place of AMD's. */
const GAUDI_COLLECTORS = { sensors: 'gaudi', memory: 'gaudi', vram: 'fdinfo' };

/** @param {GpuView} view @param {Source} source */
function collectorName({ gpu, collectors }, source) {
  if (gpu.vendor !== 'amd') {
    return GAUDI_COLLECTORS[source];
  }
  if (source === 'backlog') {
    return collectors.has('rings') ? 'rings' : 'hqd';
  }
  return source === 'vram' ? 'process' : source;
}

/** A collector that is down without a fault of its own has not run in time. @param {Collector} collector */
export const isOverdue = ({ up, status }) => up === 0 && [null, 'ok', 'idle'].includes(status);

/** @param {GpuView | undefined} view @param {Source} source @param {string} otherwise The reason if the collector works. */
export function whyAbsent(view, source, otherwise) {
  if (!view || view.gpu.state === 'lost') {
    return 'the GPU is gone';
  }

  const name = collectorName(view, source);
  const collector = name && view.collectors.get(name);
  if (!collector) {
    return name ? `the collector ${name} is turned off` : 'not offered by this driver';
  }
  if (isOverdue(collector)) {
    return 'the reading is overdue';
  }
  return collector.reason ?? (collector.status ? otherwise : 'not read yet');
}

/** Returns the age of the oldest reading in words, or an empty text if all are recent. @param {(GpuView | undefined)[]} views @param {Source} source */
export function ageOf(views, source) {
  const collectors = views.map((view) => view?.collectors.get(collectorName(view, source) ?? ''));
  return ago(Math.max(0, ...collectors.map((collector) => (collector?.status === 'ok' && collector.age_seconds) || 0)));
}

/** Writes one note for each reason, with the names of its figures. @param {{name: string, reason: string}[]} figures */
export function notesOn(figures) {
  return [...grouped(figures, ({ reason }) => reason)]
    .map(([reason, alike]) => `${[...new Set(alike.map(({ name }) => name))].join(', ')}: ${reason}`);
}
