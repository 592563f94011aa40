import { addTooltip, byId, element, onKeys, onResize, swatch } from "./dom.js";
import { BOX_HEIGHT, layOutBoxes, paintBoxes } from "./flame_boxes.js";
import { amountTexts, baseName, clipped, percentText } from "./format.js";
import { memo } from "./memo.js";
import { KINDS, STATES } from "./profile.js";
import { changeView, numbersIn } from "./view.js";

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

  /** @param {Report} report */
  constructor(report) {
    this.#report = report;
    this.#zoomed = this.#cursor = report.flameRoot;
    const frame = this.#frame;
    // Set once, so that zooming does not move the rest of the page.
    frame.style.height = `${Math.max(8, Math.min(this.#rows.length + 1, 20)) * BOX_HEIGHT}px`;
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
      Escape: () => changeView({ zoom: "" }),
    });
  }

  get #rows() {
    return this.#layOut(this.#zoomed, this.#frame.clientWidth);
  }

  show() {
    const { flameRoot, view, profile } = this.#report;
    const zoomed = flameRoot.follow(numbersIn(view.zoom, profile.functions.length));
    byId("unzoom", HTMLButtonElement).disabled = zoomed === flameRoot;
    if (zoomed !== this.#zoomed) {
      this.#zoomed = this.#cursor = zoomed;
      this.#paint();
      // Leaves most of the height to what the frame calls.
      const above = Math.floor(this.#frame.clientHeight / BOX_HEIGHT / 3);
      this.#frame.scrollTop = (zoomed.lineage.length - 1 - above) * BOX_HEIGHT;
    }
    this.#paint();
  }

  #paint() {
    const frame = this.#frame;
    byId("flame-extent").style.height = `${this.#rows.length * BOX_HEIGHT + 6}px`;
    paintBoxes(this.#canvas, this.#report, this.#rows, {
      top: frame.scrollTop,
      width: frame.clientWidth,
      height: frame.clientHeight,
      zoomedDepth: this.#zoomed.lineage.length - 1,
      cursor: frame.matches(":focus-visible") ? this.#cursor : null,
    });
    const [name, ...figures] = this.#describe(this.#cursor);
    const text = [clipped(name, 120), ...figures].join(" · ");
    // A screen reader announces each change.
    if (byId("frame").textContent !== text) byId("frame").textContent = text;
  }

  /** @param {Branch} branch */
  #describe({ fn, weight, samples }) {
    const { profile, selected, event } = this.#report;
    const share = percentText(weight, selected.weight);
    const texts = amountTexts({ samples, weight }, event);
    const figures = [share, ...texts.weight, ...texts.samples].join(" · ");
    if (fn < 0) return ["all", figures];
    const { name, image, isInlined } = profile.functions[fn];
    return [name, figures, baseName(profile.images[image]) + (isInlined ? ", inlined" : "")];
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
    changeView({ zoom: path.join("."), function: branch.fn < 0 ? "" : String(branch.fn) });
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
  byId("unzoom").addEventListener("click", () => changeView({ zoom: "" }));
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
