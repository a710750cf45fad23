/** Fetches the daemon's JSON. URLs are relative, so that the page works behind a proxy's prefix. */

/** @import { History, Replies } from '../types.js' */

const TIMEOUT_MS = 5000;

// History is by far the largest reply, so a node with many partitions is asked for it less often.
const HISTORY_MS_PER_PARTITION = 80;

/** @type {History[]} */
let history = [];
let historyDue = 0;

/** @param {string} name */
async function get(name) {
  const reply = await fetch(`api/v1/${name}`, { cache: 'no-store', signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!reply.ok) {
    throw new Error(`HTTP ${reply.status}`);
  }
  return reply.json();
}

/** @returns {Promise<History[]>} */
async function recentHistory() {
  if (performance.now() >= historyDue) {
    ({ history } = await get('history'));
    historyDue = performance.now() + history.length * HISTORY_MS_PER_PARTITION;
  }
  return history;
}

/** @returns {Promise<Replies>} */
export async function fetchReplies() {
  const [snapshot, { events }, recent] = await Promise.all([get('snapshot'), get('events'), recentHistory()]);
  return { snapshot, events, history: recent };
}
