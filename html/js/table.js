// The table of functions.
import { byId, element, nameCell, shareCell } from "./dom.js";
import { baseName, countText } from "./format.js";
import { RowList } from "./list.js";
import { memo } from "./memo.js";
import { changeView, choosing, endGesture } from "./view.js";

/** @import { Profile } from "./profile.js" */
/** @import { Report } from "./report.js" */
/** @import { FunctionSums } from "./sums.js" */

const TEXT_COLUMNS = ["name", "image"];

/** @param {string} sort A column, with a minus sign before it for the reverse of its usual order. */
function parseSort(sort) {
  const column = ["total", "samples", ...TEXT_COLUMNS].find((each) => sort.endsWith(each));
  return { column: column ?? "self", isReversed: sort.startsWith("-") };
}

/**
 * @param {Profile} profile
 * @param {FunctionSums} sums
 * @param {boolean[] | null} matches
 * @param {string} sort
 */
function listFunctions({ functions, images, arcs }, { self, total, samples }, matches, sort) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const imageNames = images.map((each) => baseName(each.path));
  /** @type {Record<string, (a: number, b: number) => number>} */
  const orders = {
    self: (a, b) => self[b] - self[a] || total[b] - total[a],
    total: (a, b) => total[b] - total[a] || self[b] - self[a],
    samples: (a, b) => samples[b] - samples[a],
    name: (a, b) => compare(functions[a].shortName, functions[b].shortName),
    image: (a, b) => compare(imageNames[functions[a].image], imageNames[functions[b].image]),
  };
  const { column, isReversed } = parseSort(sort);
  const inArcs = new Set(arcs.flatMap((arc) => [arc.caller, arc.callee]));
  const listed = [...functions.keys()]
    .filter((fn) => (total[fn] > 0 || samples[fn] > 0 || inArcs.has(fn)) && (matches?.[fn] ?? true))
    .sort((a, b) => orders[column](a, b) || orders.self(a, b) || orders.name(a, b));
  return isReversed ? listed.reverse() : listed;
}

/**
 * Adds the figures of the inlined functions to those of a table without them.
 * @param {Profile} profile
 * @param {FunctionSums} holders
 * @param {FunctionSums} all
 * @returns {FunctionSums}
 */
function withInlinedRows({ functions }, holders, all) {
  const mixed = (/** @type {keyof FunctionSums} */ column) =>
    holders[column].map((own, fn) => (functions[fn].isInlined ? all[column][fn] : own));
  return { self: mixed("self"), samples: mixed("samples"), total: mixed("total") };
}

/**
 * @param {Report} report
 * @param {FunctionSums} sums
 * @param {number} fn
 */
function functionRow({ profile, selected, event }, { self, total, samples }, fn) {
  const { path } = profile.images[profile.functions[fn].image];
  const image = element("span", "quiet", baseName(path));
  image.title = path;
  return element(
    "div",
    "row function",
    shareCell(self[fn], selected.weight, event),
    shareCell(total[fn], selected.weight, event),
    element("span", "number", event.isSampled ? countText(samples[fn]) : ""),
    nameCell(profile.functions[fn]),
    image,
  );
}

/** @param {Report} report */
export function tablePart(report) {
  /** @type {RowList<number>} */
  const list = new RowList(byId("functions"), {
    rowHeight: 22,
    onMove: (fn, isClick) => changeView(choosing(fn), isClick ? "" : "table keys"),
    onOpen: () => byId("assembly").focus(),
  });
  byId("functions").addEventListener("blur", endGesture);
  const heads = [...byId("columns").querySelectorAll("button")];
  for (const head of heads) {
    head.addEventListener("click", () => {
      const { column, isReversed } = parseSort(report.view.sort);
      changeView({ sort: (column === head.value && !isReversed ? "-" : "") + head.value });
    });
  }
  const inlined = byId("list-inlined", HTMLInputElement);
  inlined.disabled = !report.hasInlined;
  inlined.addEventListener("change", () => changeView({ listinline: inlined.checked ? "1" : "" }));

  const sorted = memo(listFunctions);
  const searched = memo(withInlinedRows);
  let lastChosen = -1;
  return () => {
    const { profile, view, search, chosen } = report;
    inlined.checked = Boolean(view.listinline);
    heads[2].textContent = report.event.isBytes ? "Objects" : "Samples";
    const { column, isReversed } = parseSort(view.sort);
    for (const head of heads) {
      const order = TEXT_COLUMNS.includes(column) === isReversed ? "descending" : "ascending";
      if (head.value === column) head.dataset.order = order;
      else delete head.dataset.order;
    }
    let sums = report.functionSums(inlined.checked);
    // A search lists all that it marks in the flame graph.
    if (search.matches) sums = searched(profile, sums, report.functionSums(true));
    const listed = sorted(profile, sums, search.matches, view.sort);
    if (listed !== list.items)
      list.show(
        listed,
        (fn) => functionRow(report, sums, fn),
        search.matches ? "No match." : "No samples.",
      );
    byId("function-count").textContent = countText(listed.length);
    list.cursor = listed.indexOf(chosen);
    // A new order is read from its top, wherever the chosen function has gone.
    list.reveal(chosen === lastChosen ? -1 : list.cursor);
    lastChosen = chosen;
  };
}
