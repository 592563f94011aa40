// Text from a profile enters the page only as text nodes and properties, never as markup.
import { standsFor } from "./copy.js";
import { clipped, exactWeightText, percentText, weightText } from "./format.js";

/** @import { Named } from "./pattern.js" */
/** @import { ProfiledFunction, SampledEvent } from "./profile.js" */

/**
 * @template {HTMLElement} [Type=HTMLElement]
 * @param {string} id
 * @param {new () => Type} [type]
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`its element #${id} is missing`);
  return /** @type {Type} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} name One of theme.css. */
export function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** @param {string} kind */
export function swatch(kind) {
  const made = element("span", "swatch");
  made.style.background = `var(--${kind})`;
  return made;
}

/**
 * A short name, whose tooltip and copy are the whole one.
 * @param {Named} named
 */
export function nameText(named) {
  const shortName = clipped(named.shortName, 2000);
  const made = element("span", "", shortName);
  made.title = clipped(named.name, 2000);
  standsFor(made, { name: named.name, shortName });
  return made;
}

/** @param {ProfiledFunction} shown */
export function nameCell(shown) {
  const cell = nameText(shown);
  cell.className = shown.isInlined ? "name inlined" : "name";
  cell.prepend(swatch(shown.kind));
  return cell;
}

/**
 * A share as a figure on a bar, with its weight.
 * @param {number} weight
 * @param {number} whole
 * @param {SampledEvent} event
 */
export function shareCell(weight, whole, event) {
  const cell = element("span", "share", element("span", "", percentText(weight, whole)));
  cell.append(element("span", "number", weightText(weight, event)));
  cell.title = exactWeightText(weight, event);
  cell.style.setProperty("--part", `${(100 * weight) / (whole || 1)}%`);
  return cell;
}

/**
 * Clears a canvas and gives it a size in CSS pixels, at the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("the browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * @param {HTMLElement} target
 * @param {() => void} react Runs in the next frame, as it may change sizes itself.
 */
export function onResize(target, react) {
  new ResizeObserver(() => requestAnimationFrame(react)).observe(target);
}

/**
 * Handles keys by name, such as "Enter" or "Shift+ArrowLeft". The browser's own shortcuts pass.
 * @param {HTMLElement} target
 * @param {Record<string, () => void>} actions
 * @param {(event: KeyboardEvent) => boolean} applies
 */
export function onKeys(target, actions, applies = () => true) {
  target.addEventListener("keydown", (event) => {
    const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || !applies(event)) return;
    event.preventDefault();
    action();
  });
}

/**
 * @param {HTMLElement} target
 * @param {(event: MouseEvent) => string[]} describe Gives no lines where there is nothing to say.
 */
export function addTooltip(target, describe) {
  const tip = byId("tip");
  const margin = 14;
  target.addEventListener("pointermove", (event) => {
    const lines = describe(event);
    tip.hidden = lines.length === 0;
    tip.replaceChildren(...lines.map((line) => element("div", "", clipped(line, 2000))));
    const fitsBelow = event.clientY + margin + tip.offsetHeight < innerHeight;
    const left = Math.min(event.clientX + margin, innerWidth - tip.offsetWidth - 2 * margin);
    tip.style.left = `${Math.max(0, left)}px`;
    tip.style.top = `${event.clientY + (fitsBelow ? margin : -margin - tip.offsetHeight)}px`;
  });
  for (const type of ["pointerleave", "pointerdown", "wheel"])
    target.addEventListener(type, () => (tip.hidden = true), { passive: true });
}
