// Names are shown short, and copied whole.

/** @import { Named } from "./pattern.js" */

/** @type {WeakMap<Element, Named>} */
const shownNames = new WeakMap();

/**
 * @param {HTMLElement} target It must show the short name.
 * @param {Named} named
 */
export function standsFor(target, named) {
  shownNames.set(target, named);
  target.dataset.name = "";
}

/**
 * The selected text, with the whole name for each short one that it has all of.
 * @param {Selection} selection
 */
function withWholeNames(selection) {
  let rest = selection.toString();
  let text = "";
  for (const each of document.querySelectorAll("[data-name]")) {
    const named = shownNames.get(each);
    const at =
      named && selection.getRangeAt(0).intersectsNode(each) ? rest.indexOf(named.shortName) : -1;
    if (!named || at < 0) continue;
    text += rest.slice(0, at) + named.name;
    rest = rest.slice(at + named.shortName.length);
  }
  return text + rest;
}

/** @param {() => Named | undefined} current What is copied while no text is selected. */
export function watchCopying(current) {
  document.addEventListener("copy", (event) => {
    const selection = getSelection();
    if (!selection || document.activeElement?.matches("input:not([type=checkbox])")) return;
    const text = selection.isCollapsed ? current()?.name : withWholeNames(selection);
    if (text === undefined || text === selection.toString()) return;
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  });
}
