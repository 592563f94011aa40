// Lays out and paints the flame graph.
import { freshContext, themeValue } from "./dom.js";

/** @import { Branch } from "./branch.js" */
/** @import { Report } from "./report.js" */
/**
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {number} left
 * @property {number} width
 * @property {number} rest The width of its children that are too narrow for boxes of their own.
 */

export const BOX_HEIGHT = 19;

/**
 * @param {Branch} zoomed It gets the whole width, as do its ancestors.
 * @param {number} width
 * @returns {Box[][]} By depth, from the left.
 */
export function layOutBoxes(zoomed, width) {
  const narrowest = 2;
  const scale = width / zoomed.weight;
  const rows = zoomed.lineage.map((branch) => [{ branch, left: 0, width, rest: 0 }]);
  for (;;) {
    const row = [];
    for (const box of rows[rows.length - 1]) {
      let { left } = box;
      for (const branch of box.branch.children) {
        const own = branch.weight * scale;
        if (own >= narrowest) row.push({ branch, left, width: own, rest: 0 });
        else box.rest += own;
        left += own;
      }
    }
    if (row.length === 0) return rows;
    rows.push(row);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
function fittedName(context, name, room) {
  const fits = (/** @type {string} */ text) =>
    text.length * 2 < room && context.measureText(text).width <= room;
  if (fits(name)) return name;
  const letters = [...name.slice(0, room)];
  let count = Math.min(letters.length, Math.floor(room / 5));
  while (count > 1 && !fits(`${letters.slice(0, count).join("")}…`)) count--;
  return count > 1 ? `${letters.slice(0, count).join("")}…` : "";
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Report} report
 * @param {Box[][]} rows
 * @param {{top: number, width: number, height: number, zoomedDepth: number, cursor: Branch | null}} sight
 */
export function paintBoxes(canvas, report, rows, { top, width, height, zoomedDepth, cursor }) {
  const context = freshContext(canvas, width, height);
  const { functions } = report.profile;
  const { matches } = report.search;
  const { chosen } = report;
  /** @type {Record<string, string>} */
  const colours = {};
  const colour = (/** @type {string} */ name) => (colours[name] ??= themeValue(name));
  context.font = `11.5px ${themeValue("sans")}`;
  // This turns off ligatures, which would redraw names such as "0x10" and "operator<=".
  context.letterSpacing = "0.01px";
  context.textBaseline = "middle";

  /** @type {(box: Box, y: number, isAncestor: boolean) => void} */
  const paint = ({ branch, left, width: full, rest }, y, isAncestor) => {
    const shown = functions[branch.fn] ?? { shortName: "all", kind: "unnamed", isInlined: false };
    const isMatch = matches?.[branch.fn] ?? false;
    const isFaint = !isMatch && (isAncestor || matches !== null);
    // Neighbours differ a little in shade, and a function keeps its own.
    const shade = 1 - ((branch.fn * 0.618) % 1) * 0.22;
    context.globalAlpha = isFaint ? 0.35 : shown.isInlined && !isMatch ? 0.6 * shade : shade;
    context.fillStyle = colour(isMatch ? "match" : shown.kind);
    context.beginPath();
    context.roundRect(left, y, full - 1, BOX_HEIGHT - 1, full > 8 ? 3 : 0);
    context.fill();
    if (rest > 0.5) {
      const end = branch.children.reduce((sum, each) => sum + each.weight, 0) / branch.weight;
      context.globalAlpha = 0.5;
      context.fillStyle = colour("unnamed");
      context.fillRect(left + end * full - rest, y + BOX_HEIGHT, Math.max(rest - 1, 0.5), 5);
    }
    context.globalAlpha = 1;
    if (branch === cursor || (branch.fn === chosen && branch.fn >= 0 && full > 8)) {
      context.strokeStyle = colour(branch === cursor ? "accent" : "text");
      context.lineWidth = branch === cursor ? 2 : 1;
      context.strokeRect(left + 0.5, y + 0.5, full - 2, BOX_HEIGHT - 2);
    }
    if (full < 28) return;
    context.fillStyle = colour(isFaint ? "quiet" : "text");
    context.fillText(fittedName(context, shown.shortName, full - 10), left + 5, y + BOX_HEIGHT / 2);
  };

  const end = Math.min(rows.length, (top + height) / BOX_HEIGHT);
  for (let depth = Math.max(0, Math.floor(top / BOX_HEIGHT) - 1); depth < end; depth++)
    for (const box of rows[depth]) paint(box, depth * BOX_HEIGHT - top, depth < zoomedDepth);
}
