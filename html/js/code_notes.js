// Why the chosen function's code is missing or doubtful. Nothing is said of other functions.
import { baseName, sentence } from "./format.js";
import { STATES } from "./profile.js";

/** @import { Annotation } from "./annotation.js" */
/** @import { Report } from "./report.js" */

/** @param {Annotation} shown */
function sourceNotes({ lines }) {
  const heads = lines.flatMap((row) => (row?.line === 0 ? row : []));
  const files = heads.filter((row, i) => i === 0 || row.heat.weight > 0).map((row) => row.file);
  const notes = files
    .filter((file) => file.doubt)
    .map(({ path, doubt }) => `${path} ${doubt}, so samples may be on the wrong lines.`);
  // Few have the sources of the toolchain's inlined code, and the files' heads say so anyway.
  const missing = files.filter((file, i) => !file.isReadable && (i === 0 || !file.isSystem));
  const names = missing.map((file) => baseName(file.path)).join(", ");
  if (names)
    notes.push(`Not found: ${names}. Sources are read from their recorded paths, or below --root.`);
  return notes;
}

/**
 * @param {Report} report
 * @param {number} fn
 * @param {Annotation | null} shown
 */
export function codeNotes({ profile: { functions, images } }, fn, shown) {
  if (fn < 0) return [];
  const { kind, image } = functions[fn];
  if (STATES.includes(kind)) return [`This frame is not code. It stands for time spent ${kind}.`];
  const { text, remedy } = images[image].note;
  const notes = text ? [`${sentence(text)} ${remedy}`.trim()] : [];
  if (shown) return [...notes, ...sourceNotes(shown)];
  if (text) return notes;
  return [
    "The report has no code for this function. It holds that of the hottest functions and their " +
      "costliest callers; opannotate shows the rest.",
  ];
}
