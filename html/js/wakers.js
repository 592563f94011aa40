// Who ended the waits of the chosen function and its callees.
import { byId, element, shareCell } from "./dom.js";
import { clipped } from "./format.js";
import { RowList } from "./list.js";
import { memo } from "./memo.js";

/** @import { Profile } from "./profile.js" */
/** @import { Report } from "./report.js" */
/** @import { SelectedRows } from "./sums.js" */
/** @typedef {Profile["wakers"][number] & {weight: number}} Waker */

/**
 * One for each function and thread, heaviest first, with the heaviest of its stacks.
 * @param {Profile} profile
 * @param {SelectedRows} selected
 * @param {number} fn
 */
function sumWakers({ rows, tracks, stacks, wakers }, { parts }, fn) {
  const isWithin = stacks.atOrBelow((each) => each === fn);
  const byStack = wakers.map((each) => ({ ...each, weight: 0 }));
  for (let row = 0; row < rows.count; row++) {
    const { waker } = tracks[rows.tracks[row]];
    if (waker >= 0 && isWithin[rows.nodes[row]])
      byStack[waker].weight += parts[row] * rows.weights[row];
  }
  const heaviestFirst = (/** @type {Waker[]} */ list) =>
    list.filter((each) => each.weight > 0).sort((a, b) => b.weight - a.weight);
  /** @type {Map<string, Waker>} */
  const merged = new Map();
  for (const each of heaviestFirst(byStack)) {
    const key = `${each.name}\n${each.thread}`;
    const first = merged.get(key);
    merged.set(key, first ? { ...first, weight: first.weight + each.weight } : each);
  }
  return heaviestFirst([...merged.values()]);
}

/** @param {Report} report */
export function wakersPart(report) {
  const { profile } = report;
  /** @type {RowList<Waker>} */
  const list = new RowList(byId("wakers"), { rowHeight: 22 });
  const wakerRow = (/** @type {Waker} */ { name, thread, stack, weight }) => {
    const cell = element(
      "span",
      "name",
      clipped(name, 2000),
      " ",
      element("span", "quiet", thread),
    );
    cell.title = stack.map((each) => clipped(profile.wakerFunctions[each], 200)).join("\n");
    const share = shareCell(weight, report.selected.weight, report.event);
    return element("div", "row call", share, cell);
  };
  const none =
    profile.wakers.length > 0 ? "It was never blocked." : "Unknown: record as root for wakers.";
  const show = memo((/** @type {SelectedRows} */ selected, /** @type {number} */ fn) =>
    list.show(sumWakers(profile, selected, fn), wakerRow, none),
  );
  return () => {
    byId("wakers").hidden = byId("wakers-title").hidden = !report.event.isWall;
    if (report.event.isWall) show(report.selected, report.chosen);
  };
}
