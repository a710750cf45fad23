/** Checks units, which the schema types as any string, against Grafana's own list. */
import { createRequire } from 'node:module';

/** @import { Dashboard } from '@grafana/schema' */

// The package's entry point needs a browser, so only this module of it is loaded.
const load = createRequire(createRequire(import.meta.url).resolve('@grafana/data'));

// Node.js has no navigator before version 21, and the module asks it for the language.
if (!('navigator' in globalThis)) {
  Object.assign(globalThis, { navigator: { languages: ['en-US'] } });
}

// One of its dependencies would print an advertisement.
process.env.I18NEXT_NO_SUPPORT_NOTICE = '1';

/** @type {Record<string, unknown>} */
const KNOWN = load('./valueFormats/valueFormats.cjs').getValueFormatterIndex();

/** @param {Dashboard} board @returns {string[]} */
export function unknownUnits(board) {
  const configs = (board.panels ?? []).flatMap((panel) => ('fieldConfig' in panel && panel.fieldConfig) || []);
  const units = configs.flatMap(({ defaults, overrides }) => [
    defaults.unit ?? 'none',
    ...overrides.flatMap(({ properties }) => properties).filter(({ id }) => id === 'unit').map(({ value }) => String(value)),
  ]);
  return units.filter((unit) => !Object.hasOwn(KNOWN, unit));
}
