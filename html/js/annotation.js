// A function's instructions and source lines with their heat, as the rows that the page shows.
import { forEachCost, Heat, leadsTo } from "./heat.js";
import { sumHolders } from "./sums.js";

/** @import { Listing, Profile } from "./profile.js" */
/** @import { Report } from "./report.js" */
/**
 * @typedef {object} SourceRow A line, or with the number 0 the head of a file.
 * @property {Profile["files"][number]} file
 * @property {number} line
 * @property {Heat} heat With that of the code inlined at it.
 * @property {boolean} hasCode
 */
/**
 * @typedef {object} InstructionRow
 * @property {Listing["instructions"][number]} instruction
 * @property {number} position
 * @property {Heat} heat
 * @property {SourceRow[]} lines Those behind it, with the heads of their files; each once.
 * @property {SourceRow | undefined} ownLine The one of them that is in the chosen function.
 */
/** @typedef {NonNullable<ReturnType<typeof annotate>>} Annotation */

/** The rows of source that a listing mentions, by file and line. */
class SourceRows {
  /** @type {Map<number, Map<number, SourceRow>>} */
  #byFile = new Map();
  #files;

  /** @param {Profile["files"]} files */
  constructor(files) {
    this.#files = files;
  }

  /** @param {{file: number, line: number}} position */
  at({ file, line }) {
    const lines = this.#byFile.get(file) ?? new Map([[0, this.#make(file, 0, true)]]);
    const row = lines.get(line) ?? this.#make(file, line, true);
    this.#byFile.set(file, lines.set(line, row));
    return row;
  }

  /**
   * One file first, then the user's and then the system's, by weight. `null` marks lines left out.
   * @param {SourceRow["file"] | undefined} first
   * @returns {(SourceRow | null)[]}
   */
  list(first) {
    const rank = (/** @type {SourceRow} */ { file }) =>
      file === first ? 0 : file.isSystem ? 2 : 1;
    return [...this.#byFile.keys()]
      .map((file) => ({ file, head: this.at({ file, line: 0 }) }))
      .filter(({ head }) => head.file.isReadable || head.file === first || head.heat.weight > 0)
      .sort((a, b) => rank(a.head) - rank(b.head) || b.head.heat.weight - a.head.heat.weight)
      .flatMap(({ file }) => this.#listFile(file));
  }

  /** @param {number} file */
  #listFile(file) {
    const context = 3;
    const { isReadable, lines: texts } = this.#files[file];
    const rows = new Map(this.#byFile.get(file));
    for (const { line, heat } of [...rows.values()]) {
      if (line === 0) continue;
      // Without its text, a line has only its heat to show.
      if (!isReadable && heat.weight === 0) rows.delete(line);
      for (let near = line - context; near <= line + context; near++)
        if (texts.has(near) && !rows.has(near)) rows.set(near, this.#make(file, near, false));
    }
    return [...rows.values()]
      .sort((a, b) => a.line - b.line)
      .flatMap((row, i, all) =>
        i > 1 && all[i - 1].line < row.line - 1 && isReadable ? [null, row] : [row],
      );
  }

  /** @type {(file: number, line: number, hasCode: boolean) => SourceRow} */
  #make = (file, line, hasCode) => ({ file: this.#files[file], line, heat: new Heat(), hasCode });
}

/**
 * The listing of a function, or for an inlined one that of its costliest holder.
 * @param {Report} report
 * @param {number} fn
 */
function findListing(report, fn) {
  const { profile } = report;
  const holders = profile.functions[fn]?.isInlined
    ? sumHolders(profile, report.nodeSums(true), report.holders, fn).map((each) => each.fn)
    : [fn];
  const listing = profile.listings.get(holders.find((each) => profile.listings.has(each)) ?? -1);
  return { listing, holderCount: holders.length };
}

/**
 * @param {Report} report
 * @param {number} fn
 * @param {number} callee The function that the reader has come from, or -1.
 */
export function annotate(report, fn, callee) {
  const { listing, holderCount } = findListing(report, fn);
  if (!listing) return null;
  const source = new SourceRows(report.profile.files);
  const origin = listing.origin.file >= 0 ? source.at(listing.origin) : undefined;
  /** @type {InstructionRow[]} */
  const instructions = listing.instructions.map((instruction, position) => {
    const lines = instruction.source.flatMap((step) => [
      source.at({ ...step, line: 0 }),
      source.at(step),
    ]);
    return {
      instruction,
      position,
      heat: new Heat(),
      lines: [...new Set(lines)],
      ownLine: lines.at(-1),
    };
  });

  const whole = new Heat();
  /** @type {Map<InstructionRow, number>} */
  const toCallee = new Map();
  forEachCost(report, listing, fn, (cost) => {
    whole.add(cost);
    const row = instructions[cost.position];
    if (!row) return;
    for (const each of [row, ...row.lines]) each.heat.add(cost);
    const step = row.instruction.source.at(-1 - cost.level);
    if (step) row.ownLine = source.at(step);
    if (leadsTo(report, cost, callee)) toCallee.set(row, (toCallee.get(row) ?? 0) + cost.weight);
  });

  const ranking = instructions.filter((each) => each.heat.weight > 0);
  ranking.sort((a, b) => b.heat.weight - a.heat.weight);
  const lines = source.list(((fn === listing.fn && origin) || ranking[0]?.ownLine)?.file);
  return {
    fn,
    listing,
    holderCount,
    whole,
    instructions,
    lines,
    /** The instructions that have any heat, hottest first. */
    ranking,
    /** Where to look first: the costliest call of `callee`, or else the hottest instruction. */
    start: [...toCallee].sort((a, b) => b[1] - a[1]).at(0)?.[0] ?? ranking.at(0),
    hottestLine: lines.reduce((most, row) => Math.max(most, row?.line ? row.heat.weight : 0), 0),
  };
}
