import { annotate } from "./annotation.js";
import { codeNotes } from "./code_notes.js";
import { byId, element, nameText } from "./dom.js";
import { amountTexts, baseName, countText, percentText, plural, weightText } from "./format.js";
import { RowList } from "./list.js";
import { memo } from "./memo.js";
import { changeView } from "./view.js";

/** @import { Annotation, InstructionRow, SourceRow } from "./annotation.js" */
/** @import { Heat } from "./heat.js" */
/** @import { Report } from "./report.js" */

/**
 * A share of the function's cost, and its samples or else its weight.
 * @param {Report} report
 * @param {Annotation} shown
 * @param {Heat} heat
 * @param {number} most The weight that gets the strongest colour.
 */
function heatCell({ event, view }, { whole }, heat, most) {
  const { weight, samples } = heat;
  const cell = element("span", "heat");
  if (weight === 0) return cell;
  const count = event.hasSamplingError ? countText(samples) : weightText(weight, event);
  const share = percentText(weight, whole.weight);
  cell.append(element("span", "", share), " ", element("span", "count", count));
  cell.style.setProperty("--part", `${8 + 72 * (weight / most) ** 0.7}%`);
  const figures = (/** @type {{weight: number, samples: number}} */ amount) =>
    Object.values(amountTexts(amount, event)).flat().join(", ");
  cell.title = `${share}: ${figures(heat)}`;
  if (!view.nocalls)
    cell.title += `\nWithout calls: ${figures({ weight: heat.ownWeight, samples: heat.ownSamples })}`;
  return cell;
}

/**
 * @param {Report} report
 * @param {Annotation} shown
 * @param {SourceRow | null} row
 */
function sourceRow(report, shown, row) {
  if (!row) return element("div", "row line", element("span", ""), element("span", "number", "⋮"));
  const { path, isReadable, lines } = row.file;
  if (row.line === 0) {
    const name = baseName(path);
    const folder = element("span", "context", `  ${path.slice(0, path.length - name.length)}`);
    const head = element("span", "", name, isReadable ? "" : " (not found)", folder);
    head.title = path;
    return element("div", "row file", head);
  }
  return element(
    "div",
    "row line",
    heatCell(report, shown, row.heat, shown.hottestLine),
    element("span", "number", String(row.line)),
    element("span", row.hasCode ? "" : "context", lines.get(row.line) ?? ""),
  );
}

/**
 * @param {Report} report
 * @param {Annotation} shown
 * @param {InstructionRow} row
 */
function instructionRow(report, shown, { instruction, position, heat }) {
  const { distance, text, symbol, offset, landing, loopDepth } = instruction;
  const loops = element("span", "loops");
  loops.style.setProperty("--depth", String(loopDepth));
  const arrow = landing < 0 ? "" : landing > position ? " ↓" : " ↑";
  const code = element("span", arrow && "jump", text + arrow);
  if (symbol >= 0) {
    const name = nameText(report.profile.symbols[symbol]);
    code.append(" <", name, offset > 0 ? `+0x${offset.toString(16)}>` : ">");
  }
  return element(
    "div",
    "row instruction",
    heatCell(report, shown, heat, shown.ranking[0]?.heat.weight),
    element("span", "number", (shown.listing.start + BigInt(distance)).toString(16)),
    loops,
    code,
  );
}

/**
 * @param {Report} report
 * @param {Annotation} shown
 */
function codeTitle({ profile: { functions } }, { fn, listing: { fn: holder }, holderCount }) {
  if (fn === holder) return [nameText(functions[fn])];
  const others = holderCount > 1 ? ` (and in ${plural(holderCount - 1, "other function")})` : "";
  return [nameText(functions[fn]), ", as inlined in ", nameText(functions[holder]), others];
}

/**
 * @param {Report} report
 * @param {Annotation} shown
 */
function heatMeaning({ event, view }, { whole }) {
  const counts = event.hasSamplingError ? ", and samples" : "";
  const cost = `${view.nocalls ? "own" : "total"} ${weightText(whole.weight, event)}`;
  const calls = view.nocalls ? ", but not its calls" : " and its calls";
  return `Shares of its ${cost}${counts}. A line includes its inlined code${calls}.`;
}

/** Source beside assembly. Choosing a row on one side marks its rows on the other. */
class CodeView {
  #report;
  /** @type {Annotation | null} */
  #shown = null;

  /** @type {RowList<SourceRow | null>} */
  #source = new RowList(byId("source"), {
    rowHeight: 19,
    onMove: (row) => this.#markInstructions(row),
  });

  /** @type {RowList<InstructionRow>} */
  #assembly = new RowList(byId("assembly"), {
    rowHeight: 19,
    onMove: (row) => this.#markLines(row),
    onOpen: ({ instruction: { landing } }) => {
      if (landing >= 0) this.#assembly.choose(landing);
    },
  });

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
    byId("next-hot").addEventListener("click", () => this.#goToNextHottest());
  }

  /**
   * @param {number} fn
   * @param {number} callee
   */
  show(fn, callee) {
    const report = this.#report;
    const shown = (this.#shown = annotate(report, fn, callee));
    byId("code").hidden = byId("code-meaning").hidden = !shown;
    byId("next-hot", HTMLButtonElement).disabled = !shown?.start;
    byId("code-title").replaceChildren(...(shown ? codeTitle(report, shown) : []));
    const notes = codeNotes(report, fn, shown);
    byId("code-notes").replaceChildren(...notes.map((note) => element("p", "", note)));
    if (!shown) {
      for (const list of [this.#source, this.#assembly]) list.clear();
      return;
    }
    byId("code-meaning").textContent = heatMeaning(report, shown);
    const noSource = "No source lines. Compile with -g, or install the debug symbols.";
    this.#source.show(shown.lines, (row) => sourceRow(report, shown, row), noSource);
    this.#assembly.show(shown.instructions, (row) => instructionRow(report, shown, row), "");
    if (shown.start) this.#assembly.choose(shown.start.position);
  }

  #goToNextHottest() {
    const ranking = this.#shown?.ranking ?? [];
    const now = ranking.findIndex((row) => row.position === this.#assembly.cursor);
    if (ranking.length > 0) this.#assembly.choose(ranking[(now + 1) % ranking.length].position);
  }

  /** @param {SourceRow | null} line */
  #markInstructions(line) {
    const isOfLine = (/** @type {InstructionRow} */ row) =>
      line !== null && line.line > 0 && row.lines.includes(line);
    const hottest = this.#shown?.ranking.find(isOfLine) ?? this.#assembly.items.find(isOfLine);
    this.#source.link(() => false);
    this.#assembly.cursor = -1;
    this.#assembly.link(isOfLine);
    this.#assembly.reveal(hottest?.position ?? -1);
  }

  /** @param {InstructionRow} row */
  #markLines({ lines, ownLine }) {
    this.#assembly.link(() => false);
    this.#source.cursor = -1;
    this.#source.link((row) => row !== null && row.line > 0 && lines.includes(row));
    this.#source.reveal(ownLine ? this.#source.items.indexOf(ownLine) : -1);
  }
}

/** @param {Report} report */
export function codePart(report) {
  const view = new CodeView(report);
  const calls = byId("with-calls", HTMLInputElement);
  calls.addEventListener("change", () => changeView({ nocalls: calls.checked ? "" : "1" }));
  const show = memo((/** @type {unknown[]} */ ..._causes) =>
    view.show(report.chosen, report.callee),
  );
  return () => {
    calls.checked = !report.view.nocalls;
    show(report.chosen, report.callee, report.selected, calls.checked);
  };
}
