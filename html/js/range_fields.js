// The time range as two numbers.
import { byId } from "./dom.js";
import { changeView, endGesture, rangeText } from "./view.js";

/** @import { Report } from "./report.js" */

/**
 * What the reader types is a draft. It is applied whenever it is a range, and is never corrected
 * under their hands: on the way from one range to another, its ends may well be out of order.
 * @param {Report} report
 */
export function rangeFieldsPart(report) {
  const { profile } = report;
  const group = byId("range-fields");
  const fields = ["from", "to"].map((id) => byId(id, HTMLInputElement));
  const isField = (/** @type {unknown} */ target) => fields.some((each) => each === target);
  fields[0].placeholder = "0";
  fields[1].placeholder = String((profile.tickCount * profile.tick) / 1e9);
  /** The range that the fields stand for, and the one from before the draft. */
  let [shown, undrafted] = ["", ""];
  let isApplying = false;

  /** @param {string} problem */
  const complain = (problem) => {
    byId("range-problem").textContent = problem;
    for (const field of fields) field.ariaInvalid = String(problem !== "");
  };

  group.addEventListener("input", () => {
    const [from, to] = fields.map((field, i) =>
      field.value ? (field.valueAsNumber * 1e9) / profile.tick : i * profile.tickCount,
    );
    const isNumeric = !fields.some((field) => field.validity.badInput);
    const range = isNumeric && from < to ? rangeText(from, to, profile) : "";
    complain(range ? "" : !isNumeric ? "Not a number" : "No time in this range");
    shown = !range ? undrafted : fields.some((field) => field.value) ? range : "";
    isApplying = true;
    changeView({ range: shown }, "range fields");
    isApplying = false;
  });
  group.addEventListener("focusout", ({ relatedTarget }) => {
    if (isField(relatedTarget)) return;
    undrafted = shown;
    endGesture();
  });

  return () => {
    const { range, view } = report;
    if (isApplying || (view.range === shown && isField(document.activeElement))) return;
    shown = undrafted = view.range;
    const ends = range ? rangeText(range.from, range.to, profile).split("-") : ["", ""];
    fields.forEach((field, i) => (field.value = ends[i]));
    complain("");
  };
}
