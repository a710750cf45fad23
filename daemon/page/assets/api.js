/** Fetches the daemon's JSON. URLs are relative, so that the page works behind a proxy's prefix. */

/** @import { Replies, Reply } from '../types.js' */

const TIMEOUT_MS = 5000;
const FEED_TIMEOUT_MS = 60000;

// A poll waits this long for the feeds. A later reply is drawn with the next poll.
const FEED_WAIT_MS = 300;

// A feed pauses in proportion to its reply, so that a thousand reports cost the daemon little.
const FEED_BYTES_PER_MS = 75;

/** @param {string} path @param {number} timeoutMs */
async function fetchText(path, timeoutMs) {
  const response = await fetch(`api/v1/${path}`, { cache: 'no-store', signal: AbortSignal.timeout(timeoutMs) });
  if (!response.ok) {
    throw new Error(`HTTP ${response.status}`);
  }
  return response.text();
}

/** @param {string} path */
const fetchJson = async (path) => JSON.parse(await fetchText(path, TIMEOUT_MS));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** A route that is polled at its own pace. Its failure costs only its own part of the page. */
class Feed {
  /** @type {Reply<any>} */
  reply = { error: '', receivedMs: 0 };
  #dueMs = 0;

  /** @param {string} path @param {number} leastPauseMs */
  constructor(path, leastPauseMs) {
    this.path = path;
    this.leastPauseMs = leastPauseMs;
  }

  async refresh() {
    if (performance.now() < this.#dueMs) {
      return;
    }

    let text = '';
    this.#dueMs = Infinity;
    try {
      text = await fetchText(this.path, FEED_TIMEOUT_MS);
      this.reply = { body: JSON.parse(text), error: '', receivedMs: Date.now() };
    } catch (error) {
      this.reply = { ...this.reply, error: messageOf(error) };
    }
    this.#dueMs = performance.now() + Math.max(this.leastPauseMs, text.length / FEED_BYTES_PER_MS);
  }
}

const history = new Feed('history', 0);
const reports = new Feed('jobs', 2500);
const boards = new Feed('boards', 4500);

/** @type {Feed | undefined} */
let namedReports;

/** The daemon searches its disk for a name, so it is asked again only while such a job runs. @param {string} name */
async function refreshNamedReports(name) {
  const path = `jobs?${new URLSearchParams({ workload_id: name })}`;
  if (namedReports?.path !== path) {
    namedReports = name ? new Feed(path, 0) : undefined;
  }

  /** @type {Replies['namedReports']} */
  const reply = namedReports?.reply;
  if (!reply?.body || reply.body.jobs.some((report) => report.end_timestamp_seconds === null)) {
    await namedReports?.refresh();
  }
}

/** @param {string} name What the reader searches for, or an empty text. @returns {Promise<Replies>} */
export async function fetchReplies(name) {
  const feeds = Promise.all([history.refresh(), reports.refresh(), boards.refresh(), refreshNamedReports(name)]);
  const [snapshot, { events }] = await Promise.all([fetchJson('snapshot'), fetchJson('events')]);

  await Promise.race([feeds, new Promise((resolve) => setTimeout(resolve, FEED_WAIT_MS))]);
  return {
    snapshot,
    events,
    history: history.reply,
    reports: reports.reply,
    boards: boards.reply,
    name,
    namedReports: namedReports?.reply,
    receivedMs: Date.now(),
  };
}
