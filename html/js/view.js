// What the reader has chosen. It is kept in the URL's fragment, so a link, a reload and the
// browser's Back button all restore it.

/** Each part is empty until it is changed. docs/html.md describes them. */
const FIRST_VIEW = {
  event: "",
  threads: "",
  lanes: "",
  hide: "",
  range: "",
  span: "",
  search: "",
  invert: "",
  noinline: "",
  focus: "",
  zoom: "",
  function: "",
  callee: "",
  nocalls: "",
  sort: "",
  listinline: "",
  theme: "",
};

/** @typedef {typeof FIRST_VIEW} View */

/** @returns {View} */
function viewInUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  const parts = [...given].filter(([key]) => Object.hasOwn(FIRST_VIEW, key));
  return { ...FIRST_VIEW, ...Object.fromEntries(parts) };
}

/** @param {View} view */
function urlOf(view) {
  const url = new URL(location.href);
  url.hash = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  return url.href;
}

let shownView = viewInUrl();
let urlTimer = 0;
let lastGesture = "";

export function currentView() {
  return shownView;
}

/** @param {() => void} react Called after each change, by the page's controls or to the URL. */
export function watchView(react) {
  addEventListener("viewchange", react);
  addEventListener("popstate", () => {
    clearTimeout(urlTimer);
    endGesture();
    shownView = viewInUrl();
    react();
  });
}

/**
 * @param {Partial<View>} changes
 * @param {string} gesture Names a run of small changes, such as typing or moving through a list,
 *   which is one step to go back by. Any other change is a step of its own.
 */
export function changeView(changes, gesture = "") {
  const [before, after] = [shownView, { ...shownView, ...changes }].map(urlOf);
  if (before === after) return;
  shownView = { ...shownView, ...changes };
  clearTimeout(urlTimer);
  const isStep = !gesture || gesture !== lastGesture;
  lastGesture = gesture;
  if (isStep) {
    if (location.href !== before) history.replaceState(null, "", before);
    history.pushState(null, "", after);
  } else {
    // Browsers refuse changes to the URL that come as fast as a held key repeats.
    urlTimer = setTimeout(() => history.replaceState(null, "", after), 200);
  }
  dispatchEvent(new Event("viewchange"));
}

/** Makes the next change a new step. */
export function endGesture() {
  lastGesture = "";
}

/**
 * The change that chooses a function.
 * @param {number} fn -1 for the hottest.
 * @param {number} callee The function that it is reached from, whose call is then shown.
 */
export function choosing(fn, callee = -1) {
  return { function: fn < 0 ? "" : String(fn), callee: callee < 0 ? "" : String(callee) };
}

export function resetView() {
  const { event, theme } = currentView();
  changeView({ ...FIRST_VIEW, event, theme });
}

/**
 * The numbers of a list such as "3.0.12" that are below a limit.
 * @param {string} text
 * @param {number} limit
 */
export function numbersIn(text, limit) {
  return text
    .split(".")
    .filter((each) => /^\d+$/.test(each))
    .map(Number)
    .filter((each) => each < limit);
}

/**
 * Adds a word to such a list, or takes it out.
 * @param {string} list
 * @param {string} word
 */
export function toggled(list, word) {
  const words = new Set(list.split(".").filter(Boolean));
  if (!words.delete(word)) words.add(word);
  return [...words].join(".");
}

/**
 * Reads a range of seconds, such as "0.5-1.25".
 * @param {string} text
 * @param {{tick: number, tickCount: number}} clock
 */
export function parseRange(text, { tick, tickCount }) {
  const [from, to] = text
    .split("-")
    .map((seconds) => Math.min(Math.round((Number(seconds) * 1e9) / tick), tickCount));
  return from < to ? { from, to } : null;
}

/**
 * @param {number} from
 * @param {number} to Both are ticks, in any order, and may lie outside the recording.
 * @param {{tick: number, tickCount: number}} clock
 */
export function rangeText(from, to, { tick, tickCount }) {
  const ends = [from, to].map((each) => Math.max(0, Math.min(Math.round(each), tickCount)));
  if (ends[0] === ends[1]) return "";
  return [Math.min(...ends), Math.max(...ends)].map((each) => (each * tick) / 1e9).join("-");
}
