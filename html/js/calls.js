// The chosen function between its callers and its callees.
import { byId, element, nameCell, shareCell } from "./dom.js";
import { clipped, percentText, shorterNames } from "./format.js";
import { RowList } from "./list.js";
import { memo } from "./memo.js";
import { confidence, sumCalls } from "./sums.js";
import { changeView } from "./view.js";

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

/** @param {Report} report */
export function callsPart(report) {
  const { profile } = report;
  const [callers, callees] = ["callers", "callees"].map((id) => {
    /** @type {RowList<Call>} */
    const list = new RowList(byId(id), {
      rowHeight: 22,
      makeRow: ({ fn, weight }) => {
        const share = shareCell(weight, report.selected.weight, report.event);
        return element("div", "row call", share, nameCell(profile.functions[fn]));
      },
      onOpen: ({ fn }) => changeView({ function: String(fn) }),
      opensOn: "click",
    });
    return list;
  });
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
    const name = profile.functions[fn]?.name ?? "No function";
    byId("function-name").textContent = shorterNames(name)[0];
    byId("function-name").title = clipped(name, 2000);
    byId("function-share").textContent =
      calls &&
      `Self ${shareWithInterval(report, self[fn])} · total ${shareWithInterval(report, total[fn])}`;
    const hasCalls = profile.stackCount > 0 || profile.arcs.length > 0;
    const none = hasCalls ? "None." : "The profile has no call stacks.";
    callers.show(calls?.callers ?? [], none);
    callees.show(calls?.callees ?? [], none);
  };
  const show = memo(showCalls);
  return () => {
    const { chosen, selected, view } = report;
    focus.disabled = chosen < 0;
    focus.ariaPressed = String(chosen >= 0 && report.focus === chosen);
    show(selected, chosen, Boolean(view.listinline || profile.functions[chosen]?.isInlined));
  };
}
