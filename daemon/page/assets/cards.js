/** A card for each GPU. */
import { lookOf } from './badges.js';
import { html } from './dom.js';
import { gpuLink } from './navigation.js';
import { partitionsOf } from './partitions.js';
import { readingsList } from './readings.js';
import { gpuBadge } from './verdict.js';

/**
 * @import { Card } from './partitions.js'
 * @import { Filter, Freshness, GpuView } from '../types.js'
 */

const LEGEND = 'A letter is a workload. The line across a bar is its budget of hardware slots. An underlined slot has a '
  + 'backlog, a red-edged one belongs to a stalled workload, and ? has no known owner. Waves are drawn against capacity.';

/** @param {Card} card @param {Freshness} freshness */
function cardElement(card, freshness) {
  const { gpu, findings: [worst] } = card.view;
  const facts = [gpu.model, gpu.architecture, gpu.compute_partition, gpu.state !== 'active' && gpu.state];
  const body = gpu.state === 'lost'
    ? [html('p', { class: 'absent gone' }, 'This GPU is gone, so nothing can be read from it.')]
    : [readingsList(card.view), partitionsOf(card)];

  return html('article', { 'class': `card ${worst?.gpu ? lookOf(worst) : ''}`, 'data-gpu': gpu.gpu, 'data-key': gpu.gpu },
    html('header', {},
      html('h3', {}, gpuLink(gpu.gpu)),
      html('span', { class: 'card-name quiet' }, gpu.card),
      gpuBadge(card.view, freshness),
      html('p', { class: 'quiet' }, facts.filter(Boolean).join(' · '))),
    ...body);
}

/**
 * @param {GpuView[]} gpus Those that the filter admits. @param {Filter} filter
 * @param {boolean} isOpen Whether the reader has opened this one GPU. @param {Freshness} freshness
 */
export function cardsSection(gpus, filter, isOpen, freshness) {
  const views = gpus.filter((view) => !filter.isByWorkload || view.workloads.some(filter.hasWorkload));
  const isDivided = views.some((view) => view.partitions.length > 1);
  const layout = isOpen ? 'open' : (isDivided ? 'divided' : '');

  return views.length > 0 && html('section', { 'id': 'gpus', 'aria-label': 'GPUs' },
    html('div', { class: `cards ${layout}` }, views.map((view) => cardElement({ view, filter, isOpen }, freshness))),
    views.some((view) => view.partitions.length > 0) && html('p', { class: 'legend quiet' }, LEGEND));
}
