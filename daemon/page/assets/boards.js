/** The tables of the boards that the node has had, and of their incidents. The daemon keeps both across reboots. */
import { badge } from './badges.js';
import { numberColumn, placeColumn, textColumn, timeColumn } from './columns.js';
import { folded } from './controls.js';
import { html } from './dom.js';
import { count, moment, titleOf, words } from './format.js';
import { gpuLink } from './navigation.js';
import { tableSection } from './table.js';

/**
 * @import { Column } from './table.js'
 * @import { Board, Filter, Incident, NodeView } from '../types.js'
 * @typedef {Incident & {board: Board}} BoardIncident
 */

/** @param {Board} board */
const idOf = (board) => board.serial ?? board.unique_id;

/** @param {Board} board */
const keyOfBoard = (board) => [idOf(board), board.addresses[0], board.first_seen_timestamp_seconds];

/** @param {BoardIncident} incident */
const keyOfIncident = (incident) => [...keyOfBoard(incident.board), incident.finding, incident.start_timestamp_seconds];

/** Hides lines behind a button. @param {string} list @param {string[]} lines @param {string} label */
function details(list, lines, label) {
  const [shown, button] = folded(list, lines, 0, label);
  return [shown.length > 0 && html('ul', { class: 'details' }, shown.map((line) => html('li', {}, line))), button];
}

/** @param {BoardIncident} incident */
function incidentCell(incident) {
  const remarks = [
    incident.own_fault && 'a fault of this board',
    !incident.identified && 'only its address ties it to this board',
    incident.cleared && 'cleared',
  ].filter(Boolean);
  const evidence = [
    incident.kernel && `Linux ${incident.kernel}`,
    Object.entries(incident.counts ?? {}).map(([name, value]) => `${words(name)} ${count(value)}`).join(', '),
    ...incident.log.map((line) => `${moment(line.timestamp_seconds)} ${line.message}`),
  ].filter((line) => line !== null && line !== '');

  return [
    incident.summary, ' ',
    remarks.length > 0 && html('span', { class: 'quiet' }, `(${remarks.join('; ')}) `),
    ...details(`incident ${keyOfIncident(incident)}`, /** @type {string[]} */ (evidence), 'evidence'),
  ];
}

/** @param {Board} board */
function versionsCell(board) {
  const versions = Object.entries({ vbios: board.vbios, ...board.firmware }).filter(([, version]) => version);
  return details(`board ${keyOfBoard(board)}`, versions.map((pair) => pair.join(' ')), 'versions');
}

/** @type {Column<Board>[]} */
const BOARD_COLUMNS = [
  { title: 'GPU', value: (board) => board.gpu, cell: (board) => (board.present && board.gpu ? gpuLink(board.gpu) : `was at ${board.addresses.join(', ')}`) },
  textColumn('Model', (board) => board.model),
  textColumn('Serial or id', idOf),
  textColumn('Part', (board) => board.part_number),
  timeColumn('First seen', (board) => board.first_seen_timestamp_seconds),
  textColumn('Cleared', ({ cleared_timestamp_seconds: cleared }) => (cleared === null ? null : moment(cleared))),
  numberColumn('Incidents', (board) => board.incidents.length),
  { title: 'Firmware', cell: versionsCell },
];

/** @param {NodeView} node @param {Filter} filter @param {Board[]} boards */
function incidentsSection(node, filter, boards) {
  const incidents = boards.flatMap((board) => board.incidents.map((incident) => ({ ...incident, board })))
    .sort((one, other) => other.start_timestamp_seconds - one.start_timestamp_seconds);

  /** @type {Column<BoardIncident>[]} */
  const columns = [
    { title: 'Incident', value: (row) => row.finding, cell: (row) => badge(row.cleared ? 'info' : row.level, titleOf(row.finding)) },
    timeColumn('Began', (row) => row.start_timestamp_seconds),
    placeColumn(node),
    { title: 'What happened', style: 'prose', cell: incidentCell },
    textColumn('Board', (row) => idOf(row.board)),
    { title: 'Ended', value: (row) => row.end_timestamp_seconds, cell: ({ end_timestamp_seconds: end }) => end !== null && moment(end) },
  ];
  return incidents.length > 0 && tableSection({ id: 'incidents', title: 'Incidents', key: keyOfIncident, columns },
    filter.select(incidents, (row) => row.board.addresses.some(filter.hasGpu)), '');
}

/** @param {NodeView} node @param {Filter} filter */
export function boardSections(node, filter) {
  const { body, error } = node.replies.boards;
  const boards = body?.boards ?? [];
  const problem = error
    ? `The latest history could not be fetched (${error}).`
    : body?.store_problem && `A restart may lose some of this history: ${body.store_problem}`;

  return [
    incidentsSection(node, filter, boards),
    tableSection({ id: 'boards', title: 'Boards', key: keyOfBoard, columns: BOARD_COLUMNS },
      filter.select(boards, (board) => board.addresses.some(filter.hasGpu)),
      body ? 'No board has been seen.' : 'They have not arrived yet.', problem && html('p', { class: 'problem' }, problem)),
  ];
}
