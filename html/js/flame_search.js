// Finds the match that the flame graph brings into view.
import { layOutBoxes } from "./flame_boxes.js";

/** @import { Branch } from "./branch.js" */
/** @import { Report } from "./report.js" */

/**
 * The functions that lead from the graph's root to a match, along the heaviest stack with one.
 * Searching the graph itself would have to build all of it.
 * @param {Report} report
 * @param {boolean[]} matches
 */
function pathToMatch({ flameSums, focus, view }, matches) {
  const { stacks, self, total } = flameSums;
  const { functions, parents, ends } = stacks;
  const tops = focus >= 0 ? stacks.outermost((fn) => fn === focus) : [0];
  const path = [];
  let best = { weight: 0, node: 0, top: 0 };
  /** @type {(weight: number, node: number, top: number) => void} */
  const consider = (weight, node, top) => {
    if (weight > best.weight) best = { weight, node, top };
  };
  if (!view.invert) {
    for (const top of tops)
      for (let node = top + 1; node < ends[top]; node++)
        if (matches[functions[node]]) consider(total.weights[node], node, top);
    for (let node = best.node; node !== best.top; node = parents[node]) path.push(functions[node]);
    return path.reverse();
  }
  const hasMatch = stacks.atOrBelow((fn) => matches[fn]);
  if (focus >= 0) {
    for (const top of tops)
      if (hasMatch[parents[top]]) consider(total.weights[top], parents[top], 0);
  } else {
    hasMatch.forEach((has, node) => has && consider(self.weights[node], node, 0));
  }
  for (let node = best.node; node !== 0; node = parents[node]) {
    path.push(functions[node]);
    if (matches[functions[node]]) break;
  }
  return path;
}

/**
 * The widest match, and the zoom at which it can be seen: the present one, if that will do.
 * @param {Report} report
 * @param {Branch} zoomed
 * @param {number} width
 * @returns {{match: Branch, zoomed: Branch} | null}
 */
export function seekMatch(report, zoomed, width) {
  const [noticeable, readable] = [6, 100]; // Pixels.
  const { matches } = report.search;
  if (!matches) return null;
  const widestAt = (/** @type {Branch} */ top) => {
    const boxes = layOutBoxes(top, width)
      .slice(top.lineage.length - 1)
      .flat();
    const seen = boxes.filter((box) => matches[box.branch.fn] && box.width >= noticeable);
    const [widest] = seen.sort((a, b) => b.width - a.width);
    return widest && { match: widest.branch, zoomed: top };
  };
  const root = report.flameRoot;
  const found = widestAt(zoomed) ?? (zoomed === root ? undefined : widestAt(root));
  if (found) return found;
  const match = root.follow(pathToMatch(report, matches));
  if (!matches[match.fn]) return null;
  const isWideEnough = (/** @type {Branch} */ top) => match.weight * width >= readable * top.weight;
  return { match, zoomed: match.lineage.find(isWideEnough) ?? match };
}
