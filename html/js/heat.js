// Charges the selected samples to a function's instructions and source lines.

/** @import { Listing } from "./profile.js" */
/** @import { Report } from "./report.js" */

/** The cost of an instruction, a line or a function. A stack counts once, even in a recursion. */
export class Heat {
  weight = 0;
  samples = 0;
  /** The part of `weight` that is not in calls made from there. */
  ownWeight = 0;
  ownSamples = 0;
  #countedUntil = 0;

  /**
   * Costs must come in the order of their nodes.
   * @param {Cost} cost
   */
  add({ node, end, weight, samples, isOwn }) {
    if (isOwn) {
      this.ownWeight += weight;
      this.ownSamples += samples;
    }
    if (node < this.#countedUntil) return;
    this.weight += weight;
    this.samples += samples;
    if (!isOwn) this.#countedUntil = end;
  }
}

/**
 * @typedef {object} Cost Samples taken at an instruction, or all those below a call that it made.
 * @property {number} position In the listing; -1 if it is not known.
 * @property {number} node Where the samples' stack ends, or the callee.
 * @property {number} end The first node that is not below the callee.
 * @property {number} weight
 * @property {number} samples
 * @property {boolean} isOwn
 * @property {number} level How deep the function is inlined at the instruction.
 */

/**
 * For each node whose code is in the listing and belongs to `fn`, how many inlined calls lie between
 * the listing's function and `fn`. For the others, -1.
 * @param {Report} report
 * @param {Listing} listing
 * @param {number} fn
 */
function inliningLevels({ profile: { stacks, functions } }, listing, fn) {
  const depths = new Int16Array(stacks.count).fill(-1);
  const levels = new Int16Array(stacks.count).fill(-1);
  for (let node = 1; node < stacks.count; node++) {
    const [own, parent] = [stacks.functions[node], stacks.parents[node]];
    if (own === listing.fn) {
      depths[node] = 0;
    } else if (functions[own].isInlined && depths[parent] >= 0) {
      depths[node] = depths[parent] + 1;
      levels[node] = levels[parent];
    }
    if (own === fn && levels[node] < 0) levels[node] = depths[node];
  }
  return levels;
}

/**
 * Visits the selected costs of a function, in the order of their nodes.
 * @param {Report} report
 * @param {Listing} listing
 * @param {number} fn The listing's function, or one inlined into it, whose samples alone count.
 * @param {(cost: Cost) => void} visit
 */
export function forEachCost(report, listing, fn, visit) {
  const { rows, stacks, sites, functions } = report.profile;
  const { parts } = report.selected;
  const { total } = report.nodeSums(true);
  const levels = inliningLevels(report, listing, fn);
  // The rows are in the order of their nodes too.
  for (let node = 1, row = 0; node < stacks.count; node++) {
    const end = stacks.ends[node];
    const callerLevel = levels[stacks.parents[node]];
    const isCall = callerLevel >= 0 && !functions[stacks.functions[node]].isInlined;
    if (isCall && !report.view.nocalls && total.weights[node] > 0) {
      const [weight, samples] = [total.weights[node], total.samples[node]];
      visit({
        position: sites[node] - 1,
        node,
        end,
        weight,
        samples,
        isOwn: false,
        level: callerLevel,
      });
    }
    for (; row < rows.count && rows.nodes[row] === node; row++) {
      if (levels[node] < 0 || parts[row] === 0) continue;
      const [weight, samples] = [parts[row] * rows.weights[row], parts[row] * rows.samples[row]];
      visit({
        position: rows.places[row] - 1,
        node,
        end,
        weight,
        samples,
        isOwn: true,
        level: levels[node],
      });
    }
  }
}

/**
 * Whether a cost is in a function that its instruction calls, or that is inlined at it.
 * @param {Report} report
 * @param {Cost} cost
 * @param {number} callee
 */
export function leadsTo({ profile: { stacks, functions } }, { node, isOwn }, callee) {
  if (!isOwn && stacks.functions[node] === callee) return true;
  let at = isOwn ? node : stacks.parents[node];
  for (; functions[stacks.functions[at]].isInlined; at = stacks.parents[at])
    if (stacks.functions[at] === callee) return true;
  return false;
}
