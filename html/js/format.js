/** @import { SampledEvent } from "./profile.js" */

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const BRIEF = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} count */
export function countText(count) {
  return WHOLE.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${countText(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percentText(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} nanoseconds */
export function timeText(nanoseconds) {
  const units = ["ns", "µs", "ms", "s"];
  let value = nanoseconds;
  for (; value >= 999.5 && units.length > 1; units.shift()) value /= 1000;
  if (value === 0) return "0";
  return `${value >= 999.5 ? countText(value) : value.toPrecision(3)} ${units[0]}`;
}

/**
 * Three digits and a decimal prefix, as in "1.5 GB".
 * @param {number} amount
 * @param {string} unit
 */
function prefixedText(amount, unit) {
  const prefixes = ["", "k", "M", "G", "T", "P", "E"];
  let value = amount;
  for (; value >= 999.5 && prefixes.length > 1; prefixes.shift()) value /= 1000;
  return `${BRIEF.format(value)} ${prefixes[0]}${unit}`.trim();
}

/**
 * @param {number} weight
 * @param {SampledEvent} event
 */
export function weightText(weight, event) {
  return event.isClock ? timeText(weight) : prefixedText(weight, event.isBytes ? "B" : "");
}

/**
 * The samples and the weight, as far as each says something.
 * @param {{samples: number, weight: number}} amount
 * @param {SampledEvent} event
 */
export function amountTexts({ samples, weight }, event) {
  const isPlainCount = weight === samples && !event.isBytes;
  return {
    samples: event.isSampled ? [plural(samples, event.isBytes ? "object" : "sample")] : [],
    weight: isPlainCount ? [] : [weightText(weight, event)],
  };
}

/**
 * @param {number} weight
 * @param {SampledEvent} event
 */
export function exactWeightText(weight, event) {
  return `${countText(weight)} ${event.isClock ? "ns" : event.isBytes ? "bytes" : event.name}`;
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * @param {string} text
 * @param {number} length
 */
export function clipped(text, length) {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/** @param {string} text A notice, which has neither a capital nor a full stop. */
export function sentence(text) {
  return `${text.replace(/^./, (first) => first.toUpperCase())}.`;
}
