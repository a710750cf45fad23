import js from '@eslint/js';
import globals from 'globals';

// The page shows names that any user of the node can choose, so it must never parse a string.
const MARKUP_SINKS = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'srcdoc', 'write'];

export default [
  { ignores: ['build/'] },
  js.configs.recommended,
  {
    rules: {
      'curly': 'error',
      'eqeqeq': 'error',
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  {
    files: ['daemon/page/assets/*.js'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-properties': ['error', ...MARKUP_SINKS.map((property) => ({ property }))],
    },
  },
  {
    files: ['dashboards/generator/*.js'],
    languageOptions: { globals: globals.node },
  },
];
