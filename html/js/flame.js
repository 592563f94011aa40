import { addTooltip, byId, element, nameText, onKeys, onResize, swatch } from "./dom.js";
import { BOX_HEIGHT, layOutBoxes, paintBoxes } from "./flame_boxes.js";
import { seekMatch } from "./flame_search.js";
import { amountTexts, baseName, percentText } from "./format.js";
import { memo } from "./memo.js";
import { KINDS, STATES } from "./profile.js";
import { changeView, choosing, numbersIn } from "./view.js";

/** @import { Branch } from "./branch.js" */
/** @import { Report } from "./report.js" */

/** The flame graph, with its root at the top. Only what is in sight is painted. */
class FlameGraph {
  #report;
  #frame = byId("flame");
  #canvas = byId("boxes", HTMLCanvasElement);
  #layOut = memo(layOutBoxes);
  #zoomed;
  /** Where the keyboard is. */
  #cursor;
  /** @type {ReturnType<typeof seekMatch>} It overrides the view's zoom, until the reader zooms. */
  #sought = null;
  /** What the graph was last shown for. */
  #last = { zoom: "", root: /** @type {unknown} */ (null), search: /** @type {unknown} */ (null) };
  #leastExtent = 0;
  // A screen reader announces each change.
  #showFigures = memo((/** @type {Branch} */ branch) => {
    const shown = this.#report.profile.functions[branch.fn];
    const figures = this.#describe(branch)
      .slice(1)
      .map((each) => ` · ${each}`);
    byId("frame").replaceChildren(shown ? nameText(shown) : "all", element("span", "", ...figures));
  });

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
    this.#zoomed = this.#cursor = report.flameRoot;
    const frame = this.#frame;
    for (const type of ["scroll", "focus", "blur"])
      frame.addEventListener(type, () => this.#paint());
    onResize(frame, () => this.#paint());
    addTooltip(this.#canvas, (pointer) => {
      const branch = this.#branchAt(pointer);
      return branch ? this.#describe(branch) : [];
    });
    this.#canvas.addEventListener("click", (pointer) => {
      const branch = this.#branchAt(pointer);
      if (branch) this.#zoomTo(branch);
    });
    onKeys(frame, {
      ArrowUp: () => this.#moveTo(this.#cursor.parent),
      ArrowDown: () => this.#moveTo(this.#beside(1).find((b) => b.parent === this.#cursor)),
      ArrowLeft: () => this.#moveTo(this.#beside(0)[this.#beside(0).indexOf(this.#cursor) - 1]),
      ArrowRight: () => this.#moveTo(this.#beside(0)[this.#beside(0).indexOf(this.#cursor) + 1]),
      Enter: () => this.#zoomTo(this.#cursor),
      Escape: () => this.#zoom({ zoom: "" }),
    });
    byId("unzoom").addEventListener("click", () => this.#zoom({ zoom: "" }));
  }

  get #rows() {
    return this.#layOut(this.#zoomed, this.#frame.clientWidth);
  }

  show() {
    const { flameRoot: root, view, profile, search } = this.#report;
    const frame = this.#frame;
    if (!frame.style.height) this.#fitWindow();
    const asked = root.follow(numbersIn(view.zoom, profile.functions.length));
    const isNewSearch = search !== this.#last.search || root !== this.#last.root;
    if (isNewSearch) this.#sought = seekMatch(this.#report, asked, frame.clientWidth);
    else if (view.zoom !== this.#last.zoom) this.#sought = null;
    this.#last = { zoom: view.zoom, root, search };

    const zoomed = this.#sought?.zoomed ?? asked;
    byId("unzoom", HTMLButtonElement).disabled = zoomed === root;
    if (zoomed !== this.#zoomed || isNewSearch) {
      this.#zoomed = zoomed;
      this.#cursor = this.#sought?.match ?? zoomed;
      this.#scrollToCursor();
    }
    this.#paint();
  }

  /** The room between the graph's top and the line of figures at the window's bottom. */
  get #heightInSight() {
    const below = byId("frame").offsetHeight + 8;
    return innerHeight - this.#frame.getBoundingClientRect().top - below;
  }

  /** Done once, so that zooming does not move the rest of the page. */
  #fitWindow() {
    const rows = Math.min(this.#rows.length + 1, Math.floor(this.#heightInSight / BOX_HEIGHT), 20);
    this.#frame.style.height = `${Math.max(8, rows) * BOX_HEIGHT}px`;
  }

  /** Leaves most of the height to what the frame calls. */
  #scrollToCursor() {
    const { clientHeight } = this.#frame;
    const rows = Math.max(0, Math.min(clientHeight, this.#heightInSight)) / BOX_HEIGHT;
    const depth = this.#cursor.lineage.length - 1;
    const staysPut = this.#sought && depth + 1 <= rows;
    const top = staysPut ? 0 : Math.max(0, depth - Math.floor(rows / 3)) * BOX_HEIGHT;
    // The window may show only the top of the graph, so even its last row must be able to get there.
    this.#leastExtent = this.#sought && rows * BOX_HEIGHT < clientHeight ? top + clientHeight : 0;
    this.#paint();
    this.#frame.scrollTop = top;
  }

  #paint() {
    const frame = this.#frame;
    const extent = Math.max(this.#rows.length * BOX_HEIGHT + 6, this.#leastExtent);
    byId("flame-extent").style.height = `${extent}px`;
    paintBoxes(this.#canvas, this.#report, this.#rows, {
      top: frame.scrollTop,
      width: frame.clientWidth,
      height: frame.clientHeight,
      zoomedDepth: this.#zoomed.lineage.length - 1,
      cursor: frame.matches(":focus-visible") || this.#sought ? this.#cursor : null,
    });
    this.#showFigures(this.#cursor);
  }

  /** @param {Branch} branch */
  #describe({ fn, weight, samples }) {
    const { profile, selected, event } = this.#report;
    const share = percentText(weight, selected.weight);
    const texts = amountTexts({ samples, weight }, event);
    const figures = [share, ...texts.weight, ...texts.samples].join(" · ");
    if (fn < 0) return ["all", figures];
    const { name, image, isInlined } = profile.functions[fn];
    return [name, figures, baseName(profile.images[image].path) + (isInlined ? ", inlined" : "")];
  }

  /** @param {MouseEvent} pointer */
  #branchAt({ offsetX, offsetY }) {
    const row = this.#rows[Math.floor((offsetY + this.#frame.scrollTop) / BOX_HEIGHT)];
    return row?.find(({ left, width }) => offsetX >= left && offsetX < left + width)?.branch;
  }

  /** @param {number} levels How far below the cursor's row. */
  #beside(levels) {
    return (this.#rows[this.#cursor.lineage.length - 1 + levels] ?? []).map((box) => box.branch);
  }

  /** @param {Branch | null | undefined} branch */
  #moveTo(branch) {
    if (!branch) return;
    this.#cursor = branch;
    const frame = this.#frame;
    const top = (branch.lineage.length - 1) * BOX_HEIGHT;
    frame.scrollTop = Math.min(
      top,
      Math.max(frame.scrollTop, top + BOX_HEIGHT - frame.clientHeight),
    );
    this.#paint();
  }

  /** @param {Branch} branch */
  #zoomTo(branch) {
    const path = branch.lineage.slice(1).map((each) => each.fn);
    // In an inverted graph, a frame is the caller of its parent.
    const callee = this.#report.view.invert ? branch.parent?.fn : -1;
    this.#zoom({ zoom: path.join("."), ...choosing(branch.fn, callee) });
  }

  /**
   * The view may have that zoom already, while a search has the graph elsewhere.
   * @param {Parameters<typeof changeView>[0]} changes
   */
  #zoom(changes) {
    this.#sought = null;
    changeView(changes);
    this.show();
  }
}

/** @param {Report} report */
export function flamePart(report) {
  const graph = new FlameGraph(report);
  const used = new Set(report.profile.functions.map((each) => each.kind));
  const kinds = [...KINDS, ...STATES].filter((kind) => used.has(kind));
  byId("kinds").append(...kinds.map((kind) => element("span", "", swatch(kind), kind)));

  const [invert, inlined] = ["invert", "inlined"].map((id) => byId(id, HTMLInputElement));
  inlined.disabled = !report.hasInlined;
  invert.addEventListener("change", () =>
    changeView({ invert: invert.checked ? "1" : "", zoom: "" }),
  );
  inlined.addEventListener("change", () =>
    changeView({ noinline: inlined.checked ? "" : "1", zoom: "" }),
  );
  return () => {
    invert.checked = Boolean(report.view.invert);
    inlined.checked = report.hasInlined && !report.view.noinline;
    graph.show();
  };
}
