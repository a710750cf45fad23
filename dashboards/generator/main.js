/** Writes dashboards/grafana/*.json, or with --check fails if they are not what it would write. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

import fleet from './fleet.js';
import idle from './idle.js';
import node from './node.js';
import { unknownUnits } from './units.js';
import workload from './workload.js';

const OUTPUT = new URL('../grafana/', import.meta.url);

const boards = new Map(Object.entries({ fleet, idle, node, workload }).map(([name, board]) => [`${name}.json`, board]));
const present = readdirSync(OUTPUT);
const problems = present.filter((file) => !boards.has(file)).map((file) => `${file} has no generator`);

for (const [file, board] of boards) {
  const path = new URL(file, OUTPUT);
  const text = `${JSON.stringify(board, null, 2)}\n`;

  problems.push(...unknownUnits(board).map((unit) => `${file}: Grafana has no unit "${unit}"`));
  if (!process.argv.includes('--check')) {
    writeFileSync(path, text);
  } else if (!present.includes(file) || readFileSync(path, 'utf8') !== text) {
    problems.push(`${file} is out of date: run "npm run dashboards"`);
  }
}

problems.forEach((problem) => console.error(problem));
process.exitCode = problems.length > 0 ? 1 : 0;
