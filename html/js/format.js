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

/** A longer name is mostly template arguments, which hide what it says. */
const READABLE_LENGTH = 70;

/**
 * Ever shorter forms of a name: whole, without parameters, without template arguments, and without
 * scope. The first is the longest that is easy to read.
 * @param {string} name
 */
export function shorterNames(name) {
  const tokens = /operator(?:\(\)|<=>|<<|>>|[<>])|\(anonymous namespace\)|\(\*[^()]*\)\.|->|[^]/g;
  let withoutParameters = "";
  let withoutArguments = "";
  let round = 0;
  let angle = 0;
  for (const [token] of name.matchAll(tokens)) {
    if (token === "(") round++;
    if (token === "<") angle++;
    if (round === 0) withoutParameters += token;
    if (round === 0 && angle === 0) withoutArguments += token;
    if (token === ")" && round > 0) round--;
    if (token === ">" && angle > 0) angle--;
  }
  const bare = withoutArguments.replace(/^decltype +| const$/g, "");
  const last = bare.includes("::") ? bare.slice(bare.lastIndexOf("::") + 2) : bare;
  // Brackets that do not pair up are no C++, and what is left might be another function's name.
  if (round > 0 || angle > 0 || !last.trim()) return [clipped(name, 2000)];
  const readable = [name, withoutParameters].filter((each) => each.length <= READABLE_LENGTH);
  // The last part of a list of folded functions would pass for the only one.
  const shortest = name.startsWith("[folded: ") ? bare : last;
  return [...readable, bare, shortest].map((each) => clipped(each, 2000));
}
