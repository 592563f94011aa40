/** @import { ProfiledFunction } from "./profile.js" */
/** @import { NodeSums } from "./sums.js" */
/**
 * @typedef {object} Growth
 * @property {ProfiledFunction[]} known
 * @property {NodeSums} sums
 * @property {NodeSums["self"]} amounts
 * @property {boolean} isInverted
 */

/**
 * A frame of the flame graph. Its children are worked out when they are first asked for, since an
 * inverted tree can be far larger than the profile and most of it is too narrow to see. A function
 * that calls itself is one frame.
 */
export class Branch {
  weight = 0;
  samples = 0;
  #growth;
  /** @type {number[]} The nodes whose amounts it carries. */
  #nodes = [];
  /** @type {number[]} When inverted, the caller that each of those has reached. */
  #callers = [];
  /** @type {Branch[] | undefined} */
  #children;

  /**
   * @param {Growth} growth
   * @param {Branch | null} parent
   * @param {number} fn -1 for the root of everything.
   */
  constructor(growth, parent, fn) {
    this.#growth = growth;
    /** @type {Branch | null} */
    this.parent = parent;
    this.fn = fn;
  }

  /**
   * @param {ProfiledFunction[]} known
   * @param {NodeSums} sums
   * @param {boolean} isInverted
   * @param {number} focus The function to start from, or -1.
   */
  static root(known, sums, isInverted, focus) {
    const { stacks } = sums;
    const startsAtLeaves = isInverted && focus < 0;
    const amounts = startsAtLeaves ? sums.self : sums.total;
    const root = new Branch({ known, sums, amounts, isInverted }, null, focus);
    if (startsAtLeaves) {
      for (let node = 1; node < stacks.count; node++) root.#take(node, node);
    } else if (focus >= 0) {
      for (const node of stacks.outermost((fn) => fn === focus))
        root.#take(node, stacks.parents[node]);
    } else {
      root.#take(0, 0);
    }
    return root;
  }

  /**
   * @param {number} node
   * @param {number} caller
   */
  #take(node, caller) {
    const { amounts, isInverted } = this.#growth;
    if (amounts.weights[node] === 0) return;
    this.weight += amounts.weights[node];
    this.samples += amounts.samples[node];
    this.#nodes.push(node);
    if (isInverted) this.#callers.push(caller);
  }

  /**
   * Whether a function is this frame's own. Compilers also inline a function into itself.
   * @param {number} fn
   */
  #isOwn(fn) {
    const [own, other] = [this.#growth.known[this.fn], this.#growth.known[fn]];
    if (fn === this.fn || !own) return fn === this.fn;
    return (
      (own.isInlined || other.isInlined) && own.image === other.image && own.name === other.name
    );
  }

  /** @returns {Branch[]} Heaviest first. */
  get children() {
    if (this.#children) return this.#children;
    const { functions, parents, ends } = this.#growth.sums.stacks;
    /** @type {Map<number, Branch>} */
    const found = new Map();
    const childAt = (/** @type {number} */ node) => {
      let child = found.get(functions[node]);
      if (!child)
        found.set(functions[node], (child = new Branch(this.#growth, this, functions[node])));
      return child;
    };
    if (this.#growth.isInverted) {
      this.#callers.forEach((nearest, i) => {
        let caller = nearest;
        while (caller !== 0 && this.#isOwn(functions[caller])) caller = parents[caller];
        if (caller !== 0) childAt(caller).#take(this.#nodes[i], parents[caller]);
      });
    } else {
      for (const node of this.#nodes) {
        for (let below = node + 1; below < ends[node];) {
          const isRecursion = this.#isOwn(functions[below]);
          if (!isRecursion) childAt(below).#take(below, 0);
          below = isRecursion ? below + 1 : ends[below];
        }
      }
    }
    this.#nodes = this.#callers = [];
    this.#children = [...found.values()]
      .filter((each) => each.weight > 0)
      .sort((a, b) => b.weight - a.weight || a.fn - b.fn);
    return this.#children;
  }

  /** From the root down to this one. */
  get lineage() {
    /** @type {Branch[]} */
    const line = [this];
    for (let each = this.parent; each; each = each.parent) line.push(each);
    return line.reverse();
  }

  /**
   * Goes down by those functions for as long as there are any.
   * @param {number[]} path
   */
  follow(path) {
    /** @type {Branch} */
    let reached = this;
    for (const fn of path) {
      if (reached.#isOwn(fn)) continue;
      const next = reached.children.find((each) => each.fn === fn);
      if (!next) break;
      reached = next;
    }
    return reached;
  }
}
