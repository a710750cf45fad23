/** Numbers as text. What is unknown is a dash, never 0. */

export const UNKNOWN = '–';

/** @typedef {number | null | undefined} Value */

/** @param {(value: number) => string} format @returns {(value: Value) => string} */
const orUnknown = (format) => (value) => (value === null || value === undefined ? UNKNOWN : format(value));

const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export const count = orUnknown((value) => WHOLE.format(value));
export const identifier = orUnknown(String);
export const yesOrNo = orUnknown((value) => (value ? 'yes' : 'no'));
export const percent = orUnknown((ratio) => `${Math.round(ratio * 100)}%`);
export const watts = orUnknown((value) => `${Math.round(value)} W`);
export const celsius = orUnknown((value) => `${Math.round(value)} °C`);
export const hertz = orUnknown((value) => `${Math.round(value / 1e6)} MHz`);
export const clock = orUnknown((seconds) => new Date(seconds * 1000).toLocaleTimeString('en-GB'));

/** A time of day, with its date unless that is today. */
export const moment = orUnknown((seconds) => {
  const day = new Date(seconds * 1000).toDateString();
  return day === new Date().toDateString() ? clock(seconds) : `${day} ${clock(seconds)}`;
});

export const bytes = orUnknown((value) => {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), BYTE_UNITS.length - 1);
  const scaled = value / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 10 ? 1 : 0)} ${BYTE_UNITS[power]}`;
});

/** Names the unit once if both share it. @param {Value} used @param {Value} size */
export function bytesOutOf(used, size) {
  const [amount, unit] = bytes(used).split(' ');
  return `${bytes(size).endsWith(` ${unit}`) ? amount : bytes(used)} / ${bytes(size)}`;
}

export const duration = orUnknown((seconds) => {
  if (seconds < 120) {
    return `${Math.floor(seconds)} s`;
  }
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
});

/** @param {number} amount @param {string} one */
export function plural(amount, one) {
  return `${count(amount)} ${amount === 1 ? one : `${one}s`}`;
}

/** Turns a label value such as `vm_fault` into words. @param {string} label */
export function words(label) {
  return label.replaceAll('_', ' ').replace(/\b(vm|sdma|xgmi|gpu|ecc|ptl)\b/g, (short) => short.toUpperCase())
    .replace('gpus', 'GPUs').replace('pcie', 'PCIe');
}
