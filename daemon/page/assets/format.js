/** Turns the API's values into text. An unknown number is a dash, never 0. */

/** @import { Gpu } from '../types.js' */

export const UNKNOWN = '–';

/** @typedef {number | null | undefined} Value */

/** @param {(value: number) => string} format @returns {(value: Value) => string} */
const orUnknown = (format) => (value) => (value === null || value === undefined ? UNKNOWN : format(value));

const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const TWO_DIGITS = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 2 });
const DAY = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium' });
const TIME = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

// With the default periods, each figure is read again within this time.
const RECENT_SECONDS = 10;

export const count = orUnknown((value) => WHOLE.format(value));
export const rate = orUnknown((value) => (value < 10 ? TWO_DIGITS : WHOLE).format(value));
export const yesOrNo = orUnknown((value) => (value ? 'yes' : 'no'));
export const percent = orUnknown((ratio) => `${Math.round(ratio * 100)}%`);
export const energy = orUnknown((joules) => (joules < 3.6e7 ? `${rate(joules / 3600)} Wh` : `${count(joules / 3.6e6)} kWh`));
export const celsius = orUnknown((value) => `${Math.round(value)} °C`);
export const hertz = orUnknown((value) => `${Math.round(value / 1e6)} MHz`);
export const clock = orUnknown((seconds) => TIME.format(seconds * 1000));

/** Gives the time of day, and the date unless that is today. */
export const moment = orUnknown((seconds) => {
  const day = DAY.format(seconds * 1000);
  return day === DAY.format() ? clock(seconds) : `${day} ${clock(seconds)}`;
});

export const bytes = orUnknown((value) => {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), BYTE_UNITS.length - 1);
  const scaled = value / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 10 ? 1 : 0)} ${BYTE_UNITS[power]}`;
});

/** Names the unit once if both share it. @param {Value} used @param {Value} size */
export function bytesOutOf(used, size) {
  if (bytes(used) === UNKNOWN || bytes(size) === UNKNOWN) {
    return bytes(used);
  }

  const [amount, unit] = bytes(used).split(' ');
  return `${bytes(size).endsWith(` ${unit}`) ? amount : bytes(used)} / ${bytes(size)}`;
}

/** @param {Value} power @param {Value} cap */
export const wattsOutOf = (power, cap) => orUnknown((value) => `${count(value)}${cap ? ` / ${count(cap)}` : ''} W`)(power);

export const duration = orUnknown((seconds) => {
  if (seconds < 120) {
    return `${Math.floor(seconds)} s`;
  }

  const minutes = Math.floor(seconds / 60);
  return minutes < 120 ? `${minutes} min` : `${count(Math.floor(minutes / 60))} h ${minutes % 60} min`;
});

/** Gives a figure's age, or an empty text if it is recent. @param {number} seconds */
export const ago = (seconds) => (seconds < RECENT_SECONDS ? '' : `${duration(seconds)} ago`);

/** A sum that lacks a part is unknown. @param {Value[]} values */
export function sum(values) {
  const total = values.reduce((/** @type {number} */ before, value) => before + (value ?? NaN), 0);
  return Number.isNaN(total) ? null : total;
}

/** @param {number} amount @param {string} one */
export function plural(amount, one) {
  return `${count(amount)} ${amount === 1 ? one : `${one}s`}`;
}

/** Turns a label value such as `vm_fault` into words. @param {string} label */
export function words(label) {
  return label.replaceAll('_', ' ').replace(/\b(vm|sdma|xgmi|gpu|ecc|oom|io|rdma|iommu|ptl)\b/g, (short) => short.toUpperCase())
    .replace('gpus', 'GPUs').replace('pcie', 'PCIe');
}

/** @param {string} text */
export const capitalized = (text) => text.replace(/^./, (initial) => initial.toUpperCase());

/** @param {string} label */
export const titleOf = (label) => capitalized(words(label));

/** @param {{comm: string | null, pid: Value}} process */
export const processName = ({ comm, pid }) => [comm, pid && `(${pid})`].filter(Boolean).join(' ') || null;

/** @param {{job_name: string | null, array_id: string | null}} job */
export const jobName = (job) => [job.job_name, job.array_id].filter(Boolean).join(' ') || null;

/** Only the daemon's count of 0 shows that there is no process. @param {Gpu[]} gpus */
export function noProcessText(gpus) {
  return gpus.length > 0 && gpus.every((gpu) => gpu.holders === 0) ? 'No compute process' : 'No process was seen';
}
