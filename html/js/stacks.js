/** @import { ProfiledFunction } from "./profile.js" */

/**
 * All stacks as one tree, numbered depth first, so that the nodes below `n` are those from `n + 1`
 * up to `ends[n]`. Node 0 is the root and has no function. Siblings may share a function.
 */
export class Stacks {
  /**
   * @param {Int32Array} parents
   * @param {Int32Array} functions
   * @param {Int32Array} [standIns] The node here for each node of the profile's own tree.
   */
  constructor(parents, functions, standIns) {
    this.count = parents.length;
    this.parents = parents;
    this.functions = functions;
    this.standIns = standIns;
    this.ends = new Int32Array(this.count).fill(1);
    for (let node = this.count - 1; node > 0; node--) {
      this.ends[node] = Math.max(this.ends[node], node + 1);
      this.ends[parents[node]] = Math.max(this.ends[parents[node]], this.ends[node]);
    }
  }

  /** @param {number} node One of the profile's own tree. */
  nodeFor(node) {
    return this.standIns ? this.standIns[node] : node;
  }

  /**
   * Charges inlined code to the function that holds it.
   * @param {ProfiledFunction[]} known
   * @param {boolean[] | null} spared The functions that keep their frames all the same.
   */
  withoutInlined(known, spared = null) {
    const goes = known.map((each, fn) => each.isInlined && !spared?.[fn]);
    if (!goes.includes(true)) return this;
    const standIns = new Int32Array(this.count);
    const parents = new Int32Array(this.count);
    const functions = new Int32Array(this.count).fill(-1);
    let kept = 1;
    for (let node = 1; node < this.count; node++) {
      standIns[node] = standIns[this.parents[node]];
      if (goes[this.functions[node]]) continue;
      parents[kept] = standIns[node];
      functions[kept] = this.functions[node];
      standIns[node] = kept++;
    }
    return new Stacks(parents.slice(0, kept), functions.slice(0, kept), standIns);
  }

  /**
   * The nodes whose function passes a test, but not those below another such node.
   * @param {(fn: number) => boolean} passes
   */
  outermost(passes) {
    const found = [];
    for (let node = 1; node < this.count; node++) {
      if (!passes(this.functions[node])) continue;
      found.push(node);
      node = this.ends[node] - 1;
    }
    return found;
  }

  /**
   * @param {(fn: number) => boolean} passes
   * @returns {Uint8Array} 1 for each node that has a function which passes anywhere in its stack.
   */
  atOrBelow(passes) {
    const found = new Uint8Array(this.count);
    for (const node of this.outermost(passes)) found.fill(1, node, this.ends[node]);
    return found;
  }
}
