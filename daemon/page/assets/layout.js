/** Chooses the page's sections and their order for the view that the URL names. */
import { boardSections } from './boards.js';
import { cardsSection } from './cards.js';
import { collectorsSection } from './collectors.js';
import { eventsSection } from './events.js';
import { newFilter } from './filter.js';
import { findingSections } from './findings.js';
import { noProcessText } from './format.js';
import { jobsSection } from './jobs.js';
import { backLinks } from './navigation.js';
import { processesSection, slotsSection } from './processes.js';
import { reportsSection } from './reports.js';
import { chosenAddress, searchText } from './url.js';
import { headline } from './verdict.js';

/** @import { Freshness, NodeView } from '../types.js' */

/** @param {NodeView} node @param {Freshness} freshness */
export function sections(node, freshness) {
  const address = chosenAddress();
  const filter = newFilter(node, address, searchText().trim());
  const gpus = [...node.gpus.values()].filter((view) => filter.hasGpu(view.gpu.gpu));
  const empty = `${noProcessText(gpus.map((view) => view.gpu))}.`;

  const [findings, otherFindings] = findingSections(node, filter);
  const cards = cardsSection(gpus, filter, Boolean(address), freshness);
  const jobs = jobsSection(node, filter, empty);
  const reports = reportsSection(node, filter);

  return [
    backLinks(node.gpus.has(address)),
    headline(node.snapshot, freshness),
    // A reader who searches for a job wants to see that job first.
    ...(filter.isByWorkload ? [otherFindings, jobs, reports, findings, cards] : [findings, otherFindings, cards, jobs, reports]),
    processesSection(node, filter, empty),
    Boolean(address) && slotsSection(node, filter),
    eventsSection(node, filter),
    ...(filter.isByWorkload ? [] : boardSections(node, filter)),
    collectorsSection(node, filter),
  ].filter((section) => section !== false);
}
