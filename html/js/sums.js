// Adds up the selected samples: by row, by node, by function and by call.

/** @import { Profile } from "./profile.js" */
/** @import { Stacks } from "./stacks.js" */
/** @typedef {{from: number, to: number}} TickRange `to` is the first tick after it. */
/** @typedef {ReturnType<typeof selectRows>} SelectedRows */
/** @typedef {ReturnType<typeof sumNodes>} NodeSums */
/** @typedef {ReturnType<typeof sumFunctions>} FunctionSums */
/** @typedef {{fn: number, weight: number}} Call */

/**
 * A wait that crosses an end of the range counts with the part that is inside.
 * @param {Profile} profile
 * @param {boolean[]} keepsTrack
 * @param {TickRange | null} range
 */
export function selectRows({ rows, tracks, tick }, keepsTrack, range) {
  /** How much of each row is selected, from 0 to 1. */
  const parts = new Float64Array(rows.count);
  let weight = 0;
  let samples = 0;
  let squares = 0;
  for (let row = 0; row < rows.count; row++) {
    if (!keepsTrack[rows.tracks[row]]) continue;
    const start = rows.ticks[row];
    const whole = rows.weights[row];
    let part = 1;
    if (range && tracks[rows.tracks[row]].lasts && whole > 0) {
      const length = whole / tick;
      part = (Math.min(start + length, range.to) - Math.max(start, range.from)) / length;
    } else if (range && (start < range.from || start >= range.to)) {
      part = 0;
    }
    if (part <= 0) continue;
    parts[row] = part;
    weight += part * whole;
    samples += part * rows.samples[row];
    squares += (part * whole * whole) / Math.max(rows.samples[row], 1);
  }
  return { keepsTrack, parts, weight, samples, squares };
}

/**
 * @param {Profile} profile
 * @param {SelectedRows} selected
 * @param {Stacks} stacks
 */
export function sumNodes({ rows }, { parts }, stacks) {
  const self = { weights: new Float64Array(stacks.count), samples: new Float64Array(stacks.count) };
  for (let row = 0; row < rows.count; row++) {
    const node = stacks.nodeFor(rows.nodes[row]);
    self.weights[node] += parts[row] * rows.weights[row];
    self.samples[node] += parts[row] * rows.samples[row];
  }
  const total = { weights: self.weights.slice(), samples: self.samples.slice() };
  for (let node = stacks.count - 1; node > 0; node--) {
    total.weights[stacks.parents[node]] += total.weights[node];
    total.samples[stacks.parents[node]] += total.samples[node];
  }
  return { stacks, self, total };
}

/**
 * Sums the totals of nodes by a key, counting a sample once however often its stack has the key.
 * @param {NodeSums} sums
 * @param {number} keyCount
 * @param {(node: number) => number} keyOf Negative to leave a node out.
 */
function sumOnce({ stacks, total }, keyCount, keyOf) {
  const weights = new Float64Array(keyCount);
  const countedUntil = new Int32Array(keyCount);
  for (let node = 1; node < stacks.count; node++) {
    const key = keyOf(node);
    if (key < 0 || node < countedUntil[key]) continue;
    weights[key] += total.weights[node];
    countedUntil[key] = stacks.ends[node];
  }
  return weights;
}

/**
 * @param {Profile} profile
 * @param {NodeSums} sums
 */
export function sumFunctions(profile, sums) {
  const count = profile.functions.length;
  const { functions } = sums.stacks;
  const self = new Float64Array(count);
  const samples = new Float64Array(count);
  for (let node = 1; node < functions.length; node++) {
    self[functions[node]] += sums.self.weights[node];
    samples[functions[node]] += sums.self.samples[node];
  }
  return { self, samples, total: sumOnce(sums, count, (node) => functions[node]) };
}

/**
 * @param {Float64Array} weights By function.
 * @returns {Call[]}
 */
function heaviestFirst(weights) {
  return Array.from(weights, (weight, fn) => ({ fn, weight }))
    .filter((each) => each.weight > 0)
    .sort((a, b) => b.weight - a.weight);
}

/**
 * @param {Profile} profile
 * @param {SelectedRows} selected
 * @param {NodeSums} sums
 * @param {number} fn
 */
export function sumCalls(profile, selected, sums, fn) {
  const count = profile.functions.length;
  const { functions, parents } = sums.stacks;
  const callers = sumOnce(sums, count, (n) => (functions[n] === fn ? functions[parents[n]] : -1));
  const callees = sumOnce(sums, count, (n) => (functions[parents[n]] === fn ? functions[n] : -1));
  for (const arc of profile.arcs) {
    if (!selected.keepsTrack[arc.track]) continue;
    if (arc.callee === fn) callers[arc.caller] += arc.weight;
    if (arc.caller === fn) callees[arc.callee] += arc.weight;
  }
  return { callers: heaviestFirst(callers), callees: heaviestFirst(callees) };
}

/**
 * The functions that hold copies of an inlined one.
 * @param {Profile} profile
 * @param {NodeSums} sums Of the profile's own tree.
 * @param {Stacks} holders The tree without inlined functions.
 * @param {number} fn
 */
export function sumHolders(profile, sums, holders, fn) {
  const holderOf = (/** @type {number} */ node) =>
    sums.stacks.functions[node] === fn ? holders.functions[holders.nodeFor(node)] : -1;
  return heaviestFirst(sumOnce(sums, profile.functions.length, holderOf));
}

/**
 * By how much the selected weight may be off (95%), for an event that states its errors.
 * @param {Profile} profile
 * @param {SelectedRows} selected
 * @param {(node: number) => boolean} counts Which stacks to count.
 */
export function statedError({ rows }, { parts }, counts = () => true) {
  const variance = rows.errors.reduce(
    (sum, error, row) => (counts(rows.nodes[row]) ? sum + parts[row] * error * error : sum),
    0,
  );
  return Math.hypot(1.959964 * Math.sqrt(variance), rows.unseen);
}

/**
 * Wilson's 95% interval for a share, as `tally::confidence_in` has it.
 * @param {number} weight
 * @param {SelectedRows} whole
 */
export function confidence(weight, whole) {
  const z = 1.959964;
  const n = whole.weight ** 2 / whole.squares;
  const p = Math.min(weight / whole.weight, 1);
  const centre = p + (z * z) / (2 * n);
  const reach = z * Math.sqrt((p * (1 - p)) / n + (z * z) / (4 * n * n));
  const scale = 1 + (z * z) / n;
  return { low: Math.max(0, (centre - reach) / scale), high: (centre + reach) / scale };
}

/**
 * Half the width of the widest such interval, which is that of 50%, in points.
 * @param {SelectedRows} whole
 */
export function samplingError(whole) {
  const { low, high } = confidence(whole.weight / 2, whole);
  return 50 * (high - low);
}
