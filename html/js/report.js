import { Branch } from "./branch.js";
import { makeLanes } from "./lanes.js";
import { memo } from "./memo.js";
import { NO_EVENT, STATES } from "./profile.js";
import { selectRows, sumFunctions, sumNodes } from "./sums.js";
import { currentView, numbersIn, parseRange } from "./view.js";

/** @import { Profile } from "./profile.js" */
/** @import { TickRange } from "./sums.js" */

/**
 * @param {Profile} profile
 * @param {string} search Text in any case, or a regular expression between slashes.
 * @returns {{matches: boolean[] | null, isInvalid: boolean}}
 */
function searchFunctions({ functions }, search) {
  if (!search) return { matches: null, isInvalid: false };
  if (!/^\/.+\/$/.test(search)) {
    const text = search.toLowerCase();
    return { matches: functions.map((f) => f.name.toLowerCase().includes(text)), isInvalid: false };
  }
  try {
    const pattern = new RegExp(search.slice(1, -1));
    return { matches: functions.map((f) => pattern.test(f.name)), isInvalid: false };
  } catch {
    return { matches: null, isInvalid: true };
  }
}

/**
 * @param {Profile} profile
 * @param {ReturnType<typeof makeLanes>} lanes
 * @param {string} threads
 * @param {string} hidden
 * @param {TickRange | null} range
 */
function selectTracks(profile, lanes, threads, hidden, range) {
  const chosen = numbersIn(threads, lanes.list.length);
  const keepsTrack = profile.tracks.map(({ state }, track) => {
    const lane = lanes.ofTrack[track];
    const isChosen = chosen.length === 0 || chosen.includes(lane);
    return lane >= 0 && isChosen && !hidden.split(".").includes(STATES[state]);
  });
  return selectRows(profile, keepsTrack, range);
}

/**
 * The profile as the current view selects it. A figure is the same object until something that it
 * depends on changes, which is how the parts of the page know what to draw again.
 */
export class Report {
  view = currentView();
  #lanes = memo(makeLanes);
  #range = memo(parseRange);
  #span = memo(parseRange);
  #search = memo(searchFunctions);
  #selected = memo(selectTracks);
  #nodes = [memo(sumNodes), memo(sumNodes)];
  #functions = [memo(sumFunctions), memo(sumFunctions)];
  #root = memo(Branch.root);

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.holders = profile.stacks.withoutInlined(profile.functions);
    this.hasInlined = this.holders !== profile.stacks;
    /** The events that have samples. */
    this.events = [...new Set(profile.tracks.map((each) => each.event))].sort((a, b) => a - b);
  }

  get eventNumber() {
    return this.events.find((each) => String(each) === this.view.event) ?? this.events[0] ?? 0;
  }

  get event() {
    return this.profile.events[this.eventNumber] ?? NO_EVENT;
  }

  get lanes() {
    return this.#lanes(this.profile, this.eventNumber);
  }

  get range() {
    return this.#range(this.view.range, this.profile);
  }

  /** What the timeline is magnified to. */
  get span() {
    return this.#span(this.view.span, this.profile);
  }

  get search() {
    return this.#search(this.profile, this.view.search);
  }

  get selected() {
    return this.#selected(this.profile, this.lanes, this.view.threads, this.view.hide, this.range);
  }

  /** @param {boolean} withInlined */
  nodeSums(withInlined) {
    const isOwn = withInlined && this.hasInlined;
    const stacks = isOwn ? this.profile.stacks : this.holders;
    return this.#nodes[Number(isOwn)](this.profile, this.selected, stacks);
  }

  /** @param {boolean} withInlined */
  functionSums(withInlined) {
    const sum = this.#functions[Number(withInlined && this.hasInlined)];
    return sum(this.profile, this.nodeSums(withInlined));
  }

  /** The function that the flame graph starts from, or -1. */
  get focus() {
    return numbersIn(this.view.focus, this.profile.functions.length)[0] ?? -1;
  }

  get flameRoot() {
    const withInlined = !this.view.noinline || this.profile.functions[this.focus]?.isInlined;
    return this.#root(this.nodeSums(Boolean(withInlined)), Boolean(this.view.invert), this.focus);
  }

  /** The function whose calls and code are shown: at first the hottest. -1 if there is none. */
  get chosen() {
    const [given] = numbersIn(this.view.function, this.profile.functions.length);
    if (given !== undefined) return given;
    const { self } = this.functionSums(Boolean(this.view.listinline));
    return self.reduce((best, weight, fn) => (weight > (self[best] ?? 0) ? fn : best), -1);
  }
}
