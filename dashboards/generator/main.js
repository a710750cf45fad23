/** Writes the files that are generated, or with --check fails if they are not what it would write. */
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

import fleet from './fleet.js';
import idle from './idle.js';
import node from './node.js';
import { QUERIES_C } from './queries.js';
import { FLEET_RULES, HANG_RULES } from './rules.js';
import { unknownUnits } from './units.js';
import workload from './workload.js';

const GRAFANA = 'dashboards/grafana/';
const GENERATED_SECTION = /(?<=^ *# Begin of the generated.*\n)[^]*(?=^ *# End of the generated)/m;

/** @param {string} path */
const locate = (path) => new URL(`../../${path}`, import.meta.url);

/** @param {string} path */
const read = (path) => (existsSync(locate(path)) ? readFileSync(locate(path), 'utf8') : '');

/** @param {string} path @param {string} rules @returns {[string, string]} */
const withRules = (path, rules) => [path, read(path).replace(GENERATED_SECTION, () => rules)];

const files = new Map([
  withRules('dashboards/rules/alerts.yml', HANG_RULES),
  withRules('dashboards/rules/recording.yml', FLEET_RULES),
  ['cli/clients/prometheus/queries.def', QUERIES_C],
]);
const problems = [];

for (const [name, board] of Object.entries({ fleet, idle, node, workload })) {
  files.set(`${GRAFANA}${name}.json`, `${JSON.stringify(board, null, 2)}\n`);
  problems.push(...unknownUnits(board).map((unit) => `${name}: Grafana has no unit "${unit}"`));
}
problems.push(...readdirSync(locate(GRAFANA))
  .filter((file) => !files.has(GRAFANA + file)).map((file) => `${file} has no generator`));

for (const [path, text] of files) {
  if (!process.argv.includes('--check')) {
    writeFileSync(locate(path), text);
  } else if (read(path) !== text) {
    problems.push(`${path} is out of date: run "npm run dashboards"`);
  }
}

problems.forEach((problem) => console.error(problem));
process.exitCode = problems.length > 0 ? 1 : 0;
