import { element, onKeys, onResize } from "./dom.js";

/**
 * A scrolling list with a cursor. Only the rows in and near sight exist, so its length is free.
 * @template Item
 */
export class RowList {
  /** @type {Item[]} */
  items = [];
  cursor = -1;
  #box;
  #rowHeight;
  /** @type {(item: Item) => HTMLElement} */
  #makeRow = () => element("div", "");
  #onMove;
  #body = element("div", "");
  /** @type {Map<number, HTMLElement>} */
  #rows = new Map();
  /** @type {(item: Item) => boolean} */
  #isLinked = () => false;

  /**
   * @param {HTMLElement} box
   * @param {object} options
   * @param {number} options.rowHeight
   * @param {(item: Item, isClick: boolean) => void} [options.onMove] The cursor was put on it.
   * @param {(item: Item) => void} [options.onOpen] By Enter, or by `opensOn`.
   * @param {"click" | "dblclick"} [options.opensOn]
   */
  constructor(box, { rowHeight, onMove, onOpen, opensOn = "dblclick" }) {
    this.#box = box;
    this.#rowHeight = rowHeight;
    this.#onMove = onMove;
    box.tabIndex = 0;
    box.setAttribute("role", "listbox");
    box.addEventListener("scroll", () => this.#fill());
    onResize(box, () => this.#fill());

    const open = () => {
      if (this.cursor >= 0) onOpen?.(this.items[this.cursor]);
    };
    this.#body.addEventListener("click", ({ target }) => {
      for (const [at, row] of this.#rows)
        if (target instanceof Node && row.contains(target)) return this.choose(at, true);
    });
    this.#body.addEventListener(opensOn, open);
    const page = () => Math.floor(box.clientHeight / rowHeight);
    onKeys(box, {
      ArrowDown: () => this.choose(this.cursor + 1),
      ArrowUp: () => this.choose(this.cursor - 1),
      PageDown: () => this.choose(this.cursor + page()),
      PageUp: () => this.choose(this.cursor - page()),
      Home: () => this.choose(0),
      End: () => this.choose(Infinity),
      Enter: open,
    });
  }

  /**
   * Replaces all that the list knows. Rows are made at any later time, so the items and the way to
   * show them must change together.
   * @param {Item[]} items
   * @param {(item: Item) => HTMLElement} makeRow
   * @param {string} ifEmpty What to say instead of no rows.
   */
  show(items, makeRow, ifEmpty) {
    this.items = items;
    this.#makeRow = makeRow;
    this.#isLinked = () => false;
    this.cursor = -1;
    this.#rows.clear();
    this.#body.replaceChildren();
    this.#body.style.height = `${items.length * this.#rowHeight}px`;
    this.#body.style.paddingTop = "0";
    this.#box.dataset.empty = ifEmpty;
    this.#box.replaceChildren(...(items.length > 0 ? [this.#body] : []));
    this.#box.scrollTo(0, 0);
    this.#fill();
  }

  clear() {
    this.show([], () => element("div", ""), "");
  }

  /**
   * Moves the cursor as the reader would.
   * @param {number} position
   */
  choose(position, isClick = false) {
    if (this.items.length === 0) return;
    this.cursor = Math.max(0, Math.min(position, this.items.length - 1));
    this.reveal(this.cursor);
    this.#onMove?.(this.items[this.cursor], isClick);
  }

  /**
   * Marks the rows that belong with something elsewhere.
   * @param {(item: Item) => boolean} isLinked
   */
  link(isLinked) {
    this.#isLinked = isLinked;
    this.#fill();
  }

  /**
   * Scrolls to a row: just enough if it is near, else to the middle.
   * @param {number} position Negative for none.
   */
  reveal(position) {
    const { scrollTop, clientHeight } = this.#box;
    const top = position * this.#rowHeight;
    const nearest = Math.min(top, Math.max(scrollTop, top + this.#rowHeight - clientHeight));
    const isNear = Math.abs(nearest - scrollTop) <= this.#rowHeight;
    if (position >= 0) this.#box.scrollTop = isNear ? nearest : top - clientHeight / 2;
    this.#fill();
  }

  /** Rows that stay are left in place, so that selected text and double clicks survive. */
  #fill() {
    const spare = 20;
    const { scrollTop, clientHeight } = this.#box;
    const first = Math.max(0, Math.floor(scrollTop / this.#rowHeight) - spare);
    const end = Math.min(this.items.length, (scrollTop + clientHeight) / this.#rowHeight + spare);
    for (const [at, row] of this.#rows) {
      if (at >= first && at < end) continue;
      row.remove();
      this.#rows.delete(at);
    }
    this.#body.style.paddingTop = `${first * this.#rowHeight}px`;
    for (let at = first; at < end; at++) {
      const row = this.#rows.get(at) ?? this.#addRow(at, this.#body.children[at - first] ?? null);
      row.ariaSelected = String(at === this.cursor);
      row.classList.toggle("linked", this.#isLinked(this.items[at]));
    }
    this.#box.setAttribute("aria-activedescendant", this.#rows.get(this.cursor)?.id ?? "");
  }

  /**
   * @param {number} at
   * @param {Element | null} before
   */
  #addRow(at, before) {
    const row = this.#makeRow(this.items[at]);
    row.id = `${this.#box.id}-${at}`;
    row.setAttribute("role", "option");
    row.ariaPosInSet = String(at + 1);
    row.ariaSetSize = String(this.items.length);
    row.style.height = `${this.#rowHeight}px`;
    this.#rows.set(at, row);
    return this.#body.insertBefore(row, before);
  }
}
