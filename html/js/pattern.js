// What a search matches, in the page and in the SVG flame graph.

/** @typedef {{name: string, shortName: string}} Named */

/**
 * A function matches by its whole name, or by its name as it is shown.
 * @param {Named[]} functions
 * @param {string} search Text in any case, or a regular expression between slashes.
 * @returns {{matches: boolean[] | null, isInvalid: boolean}}
 */
export function searchNames(functions, search) {
  const found = (/** @type {(name: string) => boolean} */ passes) => ({
    matches: functions.map(({ name, shortName }) => passes(name) || passes(shortName)),
    isInvalid: false,
  });
  if (!search) return { matches: null, isInvalid: false };
  if (!/^\/.+\/$/.test(search)) {
    // A name that had no room ends in an ellipsis.
    const text = search.toLowerCase().replace(/(?<=.)…$/, "");
    return found((name) => name.toLowerCase().includes(text));
  }
  try {
    const pattern = new RegExp(search.slice(1, -1));
    return found((name) => pattern.test(name));
  } catch {
    return { matches: null, isInvalid: true };
  }
}
