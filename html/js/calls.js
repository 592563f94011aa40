// The chosen function between its callers and its callees.
import { byId, element, nameCell, nameText, shareCell } from "./dom.js";
import { percentText, weightText } from "./format.js";
import { RowList } from "./list.js";
import { memo } from "./memo.js";
import { confidence, statedError, sumCalls } from "./sums.js";
import { changeView, choosing } from "./view.js";

/** @import { Report } from "./report.js" */
/** @import { Call, SelectedRows } from "./sums.js" */

/**
 * @param {Report} report
 * @param {number} weight
 */
function shareWithInterval({ selected, event }, weight) {
  const share = percentText(weight, selected.weight);
  if (!event.hasSamplingError || selected.weight === 0) return share;
  const { low, high } = confidence(weight, selected);
  return `${share} (${(100 * low).toFixed(1)} to ${(100 * high).toFixed(1)})`;
}

/**
 * @param {Report} report
 * @param {number} fn
 * @param {number} total Its weight with its callees.
 */
function totalWithError({ profile, selected, event }, fn, total) {
  const isWithin = profile.stacks.atOrBelow((each) => each === fn);
  const error = statedError(profile, selected, (node) => Boolean(isWithin[node]));
  return `: ${weightText(total, event)} ±${weightText(error, event)}`;
}

/** @param {Report} report */
export function callsPart(report) {
  const { profile } = report;
  const [callers, callees] = ["callers", "callees"].map((id) => {
    /** @type {RowList<Call>} */
    const list = new RowList(byId(id), {
      rowHeight: 22,
      onOpen: ({ fn }) => changeView(choosing(fn, id === "callers" ? report.chosen : -1)),
      opensOn: "click",
    });
    return list;
  });
  const callRow = (/** @type {Call} */ { fn, weight }) => {
    const share = shareCell(weight, report.selected.weight, report.event);
    return element("div", "row call", share, nameCell(profile.functions[fn]));
  };
  const copy = byId("copy", HTMLButtonElement);
  copy.hidden = !navigator.clipboard;
  copy.addEventListener("click", () =>
    navigator.clipboard.writeText(profile.functions[report.chosen].name),
  );
  const focus = byId("focus", HTMLButtonElement);
  focus.addEventListener("click", () => {
    const chosen = String(report.chosen);
    changeView({ focus: report.focus === report.chosen ? "" : chosen, function: chosen, zoom: "" });
  });
  byId("function-share").title = "In brackets: the 95% interval, for sampling error only";

  /** @type {(selected: SelectedRows, fn: number, withInlined: boolean) => void} */
  const showCalls = (selected, fn, withInlined) => {
    const { self, total } = report.functionSums(withInlined);
    const calls = fn < 0 ? null : sumCalls(profile, selected, report.nodeSums(withInlined), fn);
    byId("function-name").replaceChildren(fn < 0 ? "No function" : nameText(profile.functions[fn]));
    const shares = [
      element("span", "", `Self ${shareWithInterval(report, self[fn])} ·`),
      " ",
      element("span", "", `total ${shareWithInterval(report, total[fn])}`),
    ];
    if (calls && report.event.statesError) shares.push(totalWithError(report, fn, total[fn]));
    byId("function-share").replaceChildren(...(calls ? shares : []));
    const hasCalls = profile.stackCount > 0 || profile.arcs.length > 0;
    const none = hasCalls ? "None." : "The profile has no call stacks.";
    callers.show(calls?.callers ?? [], callRow, none);
    callees.show(calls?.callees ?? [], callRow, none);
  };
  const show = memo(showCalls);
  return () => {
    const { chosen, selected, view } = report;
    focus.disabled = copy.disabled = chosen < 0;
    focus.ariaPressed = String(chosen >= 0 && report.focus === chosen);
    show(selected, chosen, Boolean(view.listinline || profile.functions[chosen]?.isInlined));
  };
}
