// The SVG flame graph's controls. Only the script makes them, so a mere picture has none.
import { SVG, setAttributes } from "./svg_boxes.js";

export const BAR_TOP = 78;
export const BAR_HEIGHT = 32;

export class SvgBar {
  #frame = document.createElementNS(SVG, "foreignObject");
  #bar = this.#make("div", "bar", this.#frame);
  name = this.#make("span", "name");
  figures = this.#make("span", "figures");
  matches = this.#make("output", "matches");
  search = this.#make("input", "search");
  copy = this.#make("button", "copy");
  unzoom = this.#make("button", "unzoom");

  constructor() {
    setAttributes(this.search, {
      type: "search",
      placeholder: "Search: text or /regex/",
      title: "Enter zooms to each match in turn",
      "aria-label": "Search functions",
      spellcheck: "false",
    });
    this.copy.textContent = "Copy name";
    this.copy.title = "Copy the whole name of the frame that the graph is zoomed to";
    this.copy.hidden = !navigator.clipboard;
    this.unzoom.textContent = "Zoom out";
    setAttributes(this.#frame, { y: BAR_TOP, width: "100%", height: BAR_HEIGHT });
    document.documentElement.append(this.#frame);
    addEventListener("scroll", () => this.keepInView());
  }

  keepInView() {
    setAttributes(this.#frame, { y: Math.max(BAR_TOP, Math.floor(scrollY)) });
  }

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {Tag} tag
   * @param {string} id
   * @param {Element} parent
   */
  #make(tag, id, parent = this.#bar) {
    const made = parent.appendChild(document.createElementNS("http://www.w3.org/1999/xhtml", tag));
    made.id = id;
    return /** @type {HTMLElementTagNameMap[Tag]} */ (made);
  }
}
