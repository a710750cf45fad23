/** Builds PromQL that is laid out for people to read. */

/** @param {string} text */
const indent = (text) => text.replace(/^/gm, '  ');

/**
 * Puts an expression between parentheses, on lines of its own if it is long.
 * @param {string} expr
 */
export const parens = (expr) => (expr.includes('\n') || expr.length > 90 ? `(\n${indent(expr)}\n)` : `(${expr})`);

/** @param {string} operator @param {string} labels @param {string} expr */
export const by = (operator, labels, expr) => `${operator} by (${labels}) ${parens(expr)}`;

/** @param {string[]} parts */
export const lines = (...parts) => parts.join('\n');

/**
 * Sets a label. `value` may refer to the groups that `pattern` finds in the label `source`.
 * @param {string} expr @param {string} label @param {string} value
 */
export const relabel = (expr, label, value, source = '', pattern = source && '(.*)') =>
  `label_replace${parens(`${expr},${expr.length > 50 ? '\n' : ' '}"${label}", "${value}", "${source}", "${pattern}"`)}`;

/** @param {string} name @param {string[]} matchers */
export function selector(name, ...matchers) {
  const present = matchers.filter(Boolean);
  return present.length > 0 ? `${name}{${present.join(', ')}}` : name;
}

/** @param {string} expr */
export const oneLine = (expr) => expr.replace(/\s+/g, ' ').replaceAll('( ', '(').replaceAll(' )', ')');
