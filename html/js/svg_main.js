// Lets the SVG flame graph zoom, search and fit its window. Names enter it only as text.
import { memo } from "./memo.js";
import { searchNames } from "./pattern.js";
import { BAR_HEIGHT, BAR_TOP, SvgBar } from "./svg_bar.js";
import { lineageOf, outermostBoxes, placeBox, readBoxes, readNames } from "./svg_boxes.js";
import { changeView, currentView, endGesture, numbersIn, watchView } from "./view.js";

/** @import { SvgBox } from "./svg_boxes.js" */

const MARGIN = 16;
const GRAPH_TOP = BAR_TOP + BAR_HEIGHT + 4;

class SvgGraph {
  #picture = document.documentElement;
  #names = readNames();
  #boxes = readBoxes();
  #bar = new SvgBar();
  #search = memo(searchNames);
  #rowCount = this.#boxes.reduce((most, box) => Math.max(most, box.depth + 1), 1);
  #rowHeight = 18;
  /** Whether the root is at the bottom. */
  #rises = this.#boxes[0].group.getBBox().y > (this.#boxes.at(-1)?.group.getBBox().y ?? 0);
  #headings = [...document.querySelectorAll("text.title, text.title + text")].map((line) => ({
    line: /** @type {SVGTextElement} */ (line),
    text: line.textContent ?? "",
  }));
  /** @type {SvgBox | undefined} */
  #pointedAt;

  constructor() {
    this.#picture.classList.add("live");
    this.#picture.removeAttribute("viewBox");
    document.querySelector(".page")?.remove();
    this.#watchBoxes();
    this.#watchControls();
    const reveal = memo((/** @type {unknown[]} */ ..._causes) => this.#reveal());
    const update = () => {
      this.#show();
      reveal(this.#zoomed, this.#found);
    };
    watchView(update);
    addEventListener("resize", update);
    update();
  }

  get #zoomed() {
    return this.#boxes[numbersIn(currentView().zoom, this.#boxes.length)[0] ?? 0];
  }

  get #found() {
    return this.#search(this.#names, currentView().search);
  }

  /** The outermost matches, widest first. */
  get #matchingBoxes() {
    const { matches } = this.#found;
    const isMatch = (/** @type {SvgBox} */ box) => box.depth > 0 && Boolean(matches?.[box.name]);
    return outermostBoxes(this.#boxes, isMatch).sort((a, b) => b.size - a.size);
  }

  #watchBoxes() {
    const byGroup = new Map(this.#boxes.map((box) => [/** @type {unknown} */ (box.group), box]));
    const boxAt = (/** @type {Event} */ { target }) =>
      byGroup.get(target instanceof Element && target.closest("g"));
    addEventListener("click", (pointer) => {
      const box = boxAt(pointer);
      if (box) this.#zoomTo(box);
    });
    addEventListener("pointerover", (pointer) => {
      const box = (this.#pointedAt = boxAt(pointer));
      const title = box?.group.querySelector("title");
      // The picture's own titles are cut short, since they are repeated for every box.
      if (box && title) title.textContent = `${this.#names[box.name].name} (${box.figures})`;
      this.#describe();
    });
  }

  #watchControls() {
    const { search, copy, unzoom } = this.#bar;
    search.addEventListener("input", () => changeView({ search: search.value }, "search"));
    search.addEventListener("blur", endGesture);
    unzoom.addEventListener("click", () => changeView({ zoom: "" }));
    copy.addEventListener("click", () =>
      navigator.clipboard.writeText(this.#names[this.#zoomed.name].name),
    );
    addEventListener("keydown", (event) => {
      const isTyping = event.target === search;
      const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
      if (event.repeat) return;
      if (isFind || (event.key === "/" && !isTyping)) {
        search.focus({ preventScroll: true });
        search.select();
      } else if (event.key === "Enter" && isTyping) {
        const matching = this.#matchingBoxes;
        const next = matching[matching.indexOf(this.#zoomed) + 1] ?? matching[0];
        if (next) this.#zoomTo(next);
      } else if (event.key === "Escape") {
        changeView(isTyping || !currentView().zoom ? { search: "" } : { zoom: "" });
        search.blur();
      } else {
        return;
      }
      event.preventDefault();
    });
  }

  /** @param {SvgBox} box */
  #zoomTo(box) {
    changeView({ zoom: box.parent ? String(this.#boxes.indexOf(box)) : "" });
  }

  /** @param {SvgBox} box */
  #topOf({ depth }) {
    return GRAPH_TOP + this.#rowHeight * (this.#rises ? this.#rowCount - 1 - depth : depth);
  }

  /**
   * Rows get a little lower if the root would otherwise be below the window.
   * @returns {number} The width for boxes.
   */
  #fitWindow() {
    const room = Math.floor((innerHeight - GRAPH_TOP - MARGIN) / this.#rowCount);
    this.#rowHeight = this.#rises ? Math.max(14, Math.min(room, 18)) : 18;
    this.#picture.style.height = `${GRAPH_TOP + this.#rowCount * this.#rowHeight + MARGIN}px`;
    const span = Math.max(1, this.#picture.getBoundingClientRect().width - 2 * MARGIN);
    for (const { line, text } of this.#headings) {
      line.textContent = text;
      const part = span / line.getComputedTextLength();
      if (part < 1) line.textContent = `${text.slice(0, Math.max(0, text.length * part - 3))}…`;
    }
    return span;
  }

  #show() {
    const zoomed = this.#zoomed;
    const { matches } = this.#found;
    const span = this.#fitWindow();
    const ancestors = new Set(lineageOf(zoomed.parent));
    const inside = new Set([zoomed]);
    for (const box of this.#boxes) {
      if (box.parent && inside.has(box.parent)) inside.add(box);
      const isAncestor = ancestors.has(box);
      const isMatch = box.depth > 0 && Boolean(matches?.[box.name]);
      box.group.style.display = isAncestor || inside.has(box) ? "" : "none";
      if (box.group.style.display) continue;
      box.group.classList.toggle("match", isMatch);
      box.group.classList.toggle("faint", !isMatch && (isAncestor || matches !== null));
      placeBox(box, this.#names[box.name].shortName, {
        x: MARGIN + (isAncestor ? 0 : (span * (box.left - zoomed.left)) / zoomed.size),
        y: this.#topOf(box),
        width: isAncestor ? span : (span * box.size) / zoomed.size,
        height: this.#rowHeight,
      });
    }
    const { search, copy, unzoom } = this.#bar;
    if (search.value !== currentView().search) search.value = currentView().search;
    copy.disabled = unzoom.disabled = !zoomed.parent;
    this.#bar.matches.textContent = this.#matchText();
    this.#describe();
  }

  #matchText() {
    const { matches, isInvalid } = this.#found;
    if (!matches) return isInvalid ? "Not a valid regular expression" : "";
    const share = this.#matchingBoxes.reduce((sum, box) => sum + box.size, 0);
    const hasAll = document.querySelector("metadata")?.dataset.hasAllBoxes === "true";
    if (share === 0) return hasAll ? "No match" : "No match among the boxes drawn";
    return `In ${hasAll ? "" : "at least "}${(100 * share).toFixed(2)}% of the graph`;
  }

  #describe() {
    const box = this.#pointedAt ?? this.#zoomed;
    this.#bar.name.textContent = this.#names[box.name].shortName;
    this.#bar.figures.textContent = box.figures;
  }

  /** Scrolls to the widest match that the zoom leaves in sight, or else to the zoomed box. */
  #reveal() {
    const zoomed = this.#zoomed;
    const wanted = this.#matchingBoxes.find((box) => lineageOf(box).includes(zoomed)) ?? zoomed;
    const top = this.#topOf(wanted);
    if (top < scrollY + BAR_HEIGHT || top + this.#rowHeight > scrollY + innerHeight)
      scrollTo(0, top - innerHeight / 2);
    this.#bar.keepInView();
  }
}

// Pasted into another page, it stays a picture.
if (document.documentElement instanceof SVGSVGElement && document.querySelector("g"))
  new SvgGraph();
