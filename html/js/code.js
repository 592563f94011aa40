import { byId, element } from "./dom.js";
import { clipped, percentText, plural, shorterNames, weightText } from "./format.js";
import { instructionWeights, sourceRows } from "./heat.js";
import { RowList } from "./list.js";
import { memo } from "./memo.js";
import { STATES } from "./profile.js";
import { sumHolders } from "./sums.js";

/** @import { SourceRow } from "./heat.js" */
/** @import { Listing } from "./profile.js" */
/** @import { Report } from "./report.js" */

/** Source beside assembly. Choosing a row on one side marks its rows on the other. */
class CodeView {
  #report;
  /** @type {Listing["instructions"]} */
  #instructions = [];
  #weights = new Float64Array();
  #sum = 0;
  #hottestLine = 0;
  /** @type {number[]} The sampled instructions, hottest first. */
  #ranking = [];

  /** @type {RowList<SourceRow | null>} */
  #source = new RowList(byId("source"), {
    rowHeight: 19,
    makeRow: (row) => this.#sourceRow(row),
    onMove: (row) => this.#markInstructions(row),
  });

  /** @type {RowList<number>} */
  #assembly = new RowList(byId("assembly"), {
    rowHeight: 19,
    makeRow: (position) => this.#instructionRow(position),
    onMove: (position) => this.#markLines(position),
    onOpen: (position) => {
      const { landing } = this.#instructions[position];
      if (landing >= 0) this.#assembly.choose(landing);
    },
  });

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
    byId("next-hot").addEventListener("click", () => this.#goToNextHottest());
  }

  /** @param {number} fn */
  show(fn) {
    const report = this.#report;
    const { profile } = report;
    const holders = profile.functions[fn]?.isInlined
      ? sumHolders(profile, report.nodeSums(true), report.holders, fn).map((each) => each.fn)
      : [fn];
    const listings = new Map(profile.listings.map((each) => [each.fn, each]));
    const listing = listings.get(holders.find((each) => listings.has(each)) ?? -1);

    this.#instructions = listing?.instructions ?? [];
    const weights = listing ? instructionWeights(report, listing, fn) : new Float64Array();
    const lines = listing ? sourceRows(profile, listing, weights) : [];
    this.#weights = weights;
    this.#sum = weights.reduce((a, b) => a + b, 0);
    this.#ranking = [...weights.keys()].filter((at) => weights[at] > 0);
    this.#ranking.sort((a, b) => weights[b] - weights[a]);
    this.#hottestLine = lines.reduce((most, row) => Math.max(most, row?.line ? row.weight : 0), 0);

    byId("code").hidden = !listing;
    byId("next-hot", HTMLButtonElement).disabled = this.#ranking.length === 0;
    byId("code-title").textContent = listing ? this.#title(fn, listing, holders.length) : "";
    const notes = fn < 0 ? [] : this.#notes(fn, listing, lines);
    byId("code-notes").replaceChildren(...notes.map((note) => element("p", "", note)));
    for (const list of [this.#source, this.#assembly]) list.link(() => false);
    this.#source.show(lines, "No source lines. Compile with -g, or install the debug symbols.");
    this.#assembly.show([...weights.keys()], "");
    this.#goToNextHottest();
  }

  /**
   * @param {number} fn
   * @param {Listing} listing
   * @param {number} holderCount
   */
  #title(fn, listing, holderCount) {
    const { profile, event } = this.#report;
    const [name, holder] = [fn, listing.fn].map(
      (each) => shorterNames(profile.functions[each].name)[0],
    );
    const others = holderCount > 1 ? ` (and in ${plural(holderCount - 1, "other function")})` : "";
    const place = fn === listing.fn ? name : `${name}, as inlined in ${holder}${others}`;
    return `${place} · shares of its own ${weightText(this.#sum, event)}`;
  }

  /**
   * Why code is missing or doubtful.
   * @param {number} fn
   * @param {Listing | undefined} listing
   * @param {(SourceRow | null)[]} lines
   */
  #notes(fn, listing, lines) {
    const { functions, images, files, codeNotes } = this.#report.profile;
    const { kind } = functions[fn];
    if (STATES.includes(kind)) return [`This frame is not code. It stands for time spent ${kind}.`];
    const paths = lines.flatMap((row) => (row?.line === 0 ? files[row.file].path : []));
    if (!listing) paths.push(images[functions[fn].image]);
    const notes = codeNotes.filter((note) => paths.some((path) => note.includes(path)));
    if (listing || notes.length > 0) return notes;
    return [
      this.#report.functionSums(false).self[fn] > 0 || functions[fn].isInlined
        ? "The report has no code for this function. It holds that of the hottest functions whose " +
          "binaries were at hand; opannotate shows the rest."
        : "This function has no samples of its own here. Choose one of its callees.",
    ];
  }

  /**
   * @param {number} weight
   * @param {number} most The weight that gets the strongest colour.
   */
  #heatCell(weight, most) {
    const cell = element("span", "heat", weight > 0 ? percentText(weight, this.#sum) : "");
    cell.style.setProperty("--part", `${weight > 0 ? 8 + 72 * (weight / most) ** 0.7 : 0}%`);
    return cell;
  }

  /** @param {SourceRow | null} row */
  #sourceRow(row) {
    if (!row)
      return element("div", "row line", element("span", ""), element("span", "number", "⋮"));
    const { path, isReadable, lines } = this.#report.profile.files[row.file];
    if (row.line === 0)
      return element(
        "div",
        "row file",
        element("span", "", path, isReadable ? "" : " (not found)"),
      );
    return element(
      "div",
      "row line",
      this.#heatCell(row.weight, this.#hottestLine),
      element("span", "number", String(row.line)),
      element("span", row.instructions.size > 0 ? "" : "context", lines.get(row.line) ?? ""),
    );
  }

  /** @param {number} position */
  #instructionRow(position) {
    const { address, text, landing, loopDepth } = this.#instructions[position];
    const loops = element("span", "loops");
    loops.style.setProperty("--depth", String(loopDepth));
    const arrow = landing < 0 ? "" : landing > position ? " ↓" : " ↑";
    return element(
      "div",
      "row instruction",
      this.#heatCell(this.#weights[position], this.#weights[this.#ranking[0]]),
      element("span", "number", address),
      loops,
      element("span", arrow && "jump", clipped(text, 500) + arrow),
    );
  }

  #goToNextHottest() {
    if (this.#ranking.length === 0) return;
    const next = (this.#ranking.indexOf(this.#assembly.cursor) + 1) % this.#ranking.length;
    this.#assembly.choose(this.#ranking[next]);
  }

  /** @param {SourceRow | null} row */
  #markInstructions(row) {
    const positions = row?.line ? row.instructions : new Set();
    const [hottest = -1] = [...positions].sort((a, b) => this.#weights[b] - this.#weights[a]);
    this.#source.link(() => false);
    this.#assembly.cursor = -1;
    this.#assembly.link((position) => positions.has(position));
    this.#assembly.reveal(hottest);
  }

  /** @param {number} position */
  #markLines(position) {
    const isBehind = (/** @type {SourceRow | null} */ row) =>
      row !== null && row.line > 0 && row.instructions.has(position);
    this.#assembly.link(() => false);
    this.#source.cursor = -1;
    this.#source.link(isBehind);
    this.#source.reveal(this.#source.items.findIndex(isBehind));
  }
}

/** @param {Report} report */
export function codePart(report) {
  const view = new CodeView(report);
  const show = memo((/** @type {number} */ fn, /** @type {unknown} */ _selected) => view.show(fn));
  return () => show(report.chosen, report.selected);
}
