// Charges the selected samples to a function's instructions and source lines.

/** @import { Listing, Profile } from "./profile.js" */
/** @import { Report } from "./report.js" */
/**
 * @typedef {object} SourceRow A line, or with the number 0 the head of a file.
 * @property {number} file
 * @property {number} line
 * @property {number} weight With that of the code inlined at it.
 * @property {Set<number>} instructions
 */

/**
 * @param {Report} report
 * @param {Listing} listing
 * @param {number} fn The listing's function, or one inlined into it, whose samples alone count.
 */
export function instructionWeights({ profile, selected, holders }, listing, fn) {
  const { rows, stacks, functions } = profile;
  const counts = (/** @type {number} */ node) => {
    if (holders.functions[holders.nodeFor(node)] !== listing.fn) return false;
    let at = node;
    while (stacks.functions[at] !== fn && functions[stacks.functions[at]].isInlined)
      at = stacks.parents[at];
    return stacks.functions[at] === fn;
  };
  const weights = new Float64Array(listing.instructions.length);
  for (let row = 0; row < rows.count; row++)
    if (rows.places[row] > 0 && selected.parts[row] > 0 && counts(rows.nodes[row]))
      weights[rows.places[row] - 1] += selected.parts[row] * rows.weights[row];
  return weights;
}

/**
 * @param {Listing} listing
 * @param {Float64Array} weights
 * @returns {Map<number, Map<number, SourceRow>>} By file and line. The function's own file is first.
 */
function sumLines({ origin, instructions }, weights) {
  const byFile = new Map();
  const rowAt = (/** @type {number} */ file, /** @type {number} */ line) => {
    if (!byFile.has(file)) byFile.set(file, new Map());
    const lines = byFile.get(file);
    if (!lines.has(line)) lines.set(line, { file, line, weight: 0, instructions: new Set() });
    return /** @type {SourceRow} */ (lines.get(line));
  };
  if (origin.file >= 0) for (const line of [0, origin.line]) rowAt(origin.file, line);
  instructions.forEach(({ source }, position) => {
    for (const row of source.flatMap(({ file, line }) => [rowAt(file, 0), rowAt(file, line)])) {
      if (!row.instructions.has(position)) row.weight += weights[position];
      row.instructions.add(position);
    }
  });
  return byFile;
}

/**
 * The function's own file, then those inlined into it by weight. `null` marks lines left out.
 * @param {Profile} profile
 * @param {Listing} listing
 * @param {Float64Array} weights
 * @returns {(SourceRow | null)[]}
 */
export function sourceRows({ files }, listing, weights) {
  const context = 3;
  const rank = (/** @type {[number, Map<number, SourceRow>]} */ [file, lines]) =>
    file === listing.origin.file ? Number.MAX_VALUE : (lines.get(0)?.weight ?? 0);
  const byFile = [...sumLines(listing, weights)].sort((a, b) => rank(b) - rank(a));
  return byFile.flatMap(([file, lines]) => {
    const numbers = new Set(lines.keys());
    for (const line of lines.keys())
      for (let near = line - context; line > 0 && near <= line + context; near++)
        if (files[file].lines.has(near)) numbers.add(near);
    return [...numbers]
      .sort((a, b) => a - b)
      .flatMap((line, i, all) => {
        const row = lines.get(line) ?? { file, line, weight: 0, instructions: new Set() };
        return i > 1 && all[i - 1] < line - 1 && files[file].isReadable ? [null, row] : [row];
      });
  });
}
