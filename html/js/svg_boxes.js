// The boxes of the SVG flame graph, as formats/detail/flame/svg.hpp writes them.

/** @import { Named } from "./pattern.js" */
/**
 * @typedef {object} SvgBox
 * @property {SVGGElement} group
 * @property {number} name A position among the graph's names.
 * @property {number} depth
 * @property {number} left As a share of the whole, like `size`.
 * @property {number} size
 * @property {string} figures
 * @property {SvgBox | undefined} parent
 */

export const SVG = "http://www.w3.org/2000/svg";

/**
 * @param {Element} target
 * @param {Record<string, string | number>} attributes
 */
export function setAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, String(value));
}

/** @returns {Named[]} */
export function readNames() {
  return [...document.querySelectorAll("desc")].map((each) => {
    const name = each.textContent ?? "";
    return { name, shortName: each.dataset.short ?? name };
  });
}

/** @returns {SvgBox[]} The root is first, and a parent precedes its children. */
export function readBoxes() {
  /** @type {SvgBox[]} */
  const boxes = [...document.querySelectorAll("g")].map((group) => {
    const [name, depth, left, size] = (group.dataset.box ?? "").split(" ").map(Number);
    const title = group.querySelector("title")?.textContent ?? "";
    const figures = title.slice(title.lastIndexOf(" (") + 2, -1);
    return { group, name, depth, left, size, figures, parent: undefined };
  });
  // In order of their middles, the boxes of a row come as their parents do.
  /** @type {SvgBox[][]} */
  const rows = [];
  for (const box of boxes) (rows[box.depth] ??= []).push(box);
  rows.forEach((row, depth) => {
    row.sort((a, b) => a.left - b.left);
    const above = rows[depth - 1] ?? [];
    let at = 0;
    for (const box of row) {
      while (above[at + 1]?.left < box.left + box.size / 2) at++;
      box.parent = above[at];
    }
  });
  return boxes;
}

/**
 * The box and its ancestors.
 * @param {SvgBox | undefined} box
 */
export function lineageOf(box) {
  const line = [];
  for (let each = box; each; each = each.parent) line.push(each);
  return line;
}

/**
 * The boxes that pass a test, but not those that rest on another such box.
 * @param {SvgBox[]} boxes
 * @param {(box: SvgBox) => boolean} passes
 */
export function outermostBoxes(boxes, passes) {
  const covered = new Set();
  return boxes.filter((box) => {
    const isCovered = covered.has(box.parent);
    if (isCovered || passes(box)) covered.add(box);
    return !isCovered && covered.has(box);
  });
}

/**
 * @param {string} name
 * @param {number} cells Of a fixed-width font.
 */
function labelFor(name, cells) {
  const letters = [];
  let used = 0;
  for (const letter of name) {
    used += letter >= "\u1100" ? 2 : 1; // Most of those are wide.
    if (used > cells) return `${letters.slice(0, -1).join("")}…`;
    letters.push(letter);
  }
  return name;
}

/**
 * @param {SvgBox} box
 * @param {string} name
 * @param {{x: number, y: number, width: number, height: number}} place
 */
export function placeBox({ group }, name, { x, y, width, height }) {
  const [padding, cellWidth] = [3, 6.65];
  const gap = Math.min(0.6, width / 4);
  for (const rect of group.querySelectorAll("rect"))
    setAttributes(rect, { x, y, width: width - gap, height: height - 1 });
  group.querySelector("text")?.remove();
  const cells = (width - 2 * padding) / cellWidth;
  if (cells < 3) return;
  const label = group.appendChild(document.createElementNS(SVG, "text"));
  label.textContent = labelFor(name, cells);
  setAttributes(label, { x: x + padding, y: y + height / 2 + 3.5 });
}
