import { Branch } from "./branch.js";
import { chooseGroups, groupThreads, LEVELS } from "./groups.js";
import { makeLanes } from "./lanes.js";
import { memo } from "./memo.js";
import { searchNames } from "./pattern.js";
import { NO_EVENT, STATES } from "./profile.js";
import { selectRows, sumFunctions, sumNodes } from "./sums.js";
import { currentView, numbersIn, parseRange } from "./view.js";

/** @import { Profile } from "./profile.js" */
/** @import { TickRange } from "./sums.js" */

/**
 * @param {Profile} profile
 * @param {number} event
 * @param {Set<number>} threads None stands for all.
 * @param {string} hidden
 * @param {TickRange | null} range
 */
function selectTracks(profile, event, threads, hidden, range) {
  const keepsTrack = profile.tracks.map((track) => {
    const isChosen = threads.size === 0 || threads.has(track.thread);
    return track.event === event && isChosen && !hidden.split(".").includes(STATES[track.state]);
  });
  return selectRows(profile, keepsTrack, range);
}

/**
 * The profile as the current view selects it. A figure is the same object until something that it
 * depends on changes, which is how the parts of the page know what to draw again.
 */
export class Report {
  view = currentView();
  #groups = memo(groupThreads);
  #chosenGroups = memo(chooseGroups);
  #lanes = memo(makeLanes);
  #range = memo(parseRange);
  #span = memo(parseRange);
  #search = memo(searchNames);
  #selected = memo(selectTracks);
  #nodes = [memo(sumNodes), memo(sumNodes)];
  #functions = [memo(sumFunctions), memo(sumFunctions)];
  #root = memo(Branch.root);
  #searchedNodes = memo(sumNodes);
  #searchedStacks = memo((/** @type {boolean[]} */ matches) =>
    this.profile.stacks.withoutInlined(this.profile.functions, matches),
  );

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

  get groups() {
    return this.#groups(this.profile, this.eventNumber);
  }

  get chosenGroups() {
    return this.#chosenGroups(this.groups, this.view.threads);
  }

  /** What a lane of the timeline stands for. */
  get level() {
    return LEVELS.find((each) => each === this.view.lanes) ?? this.groups.usualLevel;
  }

  get lanes() {
    return this.#lanes(this.profile, this.eventNumber, this.groups.lanes[this.level]);
  }

  get range() {
    return this.#range(this.view.range, this.profile);
  }

  /** What the timeline is magnified to. */
  get span() {
    return this.#span(this.view.span, this.profile);
  }

  get search() {
    return this.#search(this.profile.functions, this.view.search);
  }

  get selected() {
    const { threads } = this.chosenGroups;
    return this.#selected(this.profile, this.eventNumber, threads, this.view.hide, this.range);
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

  /** The tree that the flame graph shows. A search shows its matches even if they are inlined. */
  get flameSums() {
    const { profile, view, search } = this;
    if (!view.noinline || profile.functions[this.focus]?.isInlined) return this.nodeSums(true);
    if (!search.matches || !this.hasInlined) return this.nodeSums(false);
    return this.#searchedNodes(profile, this.selected, this.#searchedStacks(search.matches));
  }

  get flameRoot() {
    return this.#root(
      this.profile.functions,
      this.flameSums,
      Boolean(this.view.invert),
      this.focus,
    );
  }

  /** The function from which the reader has come to the chosen one, its caller; or -1. */
  get callee() {
    return numbersIn(this.view.callee, this.profile.functions.length)[0] ?? -1;
  }

  /** The function whose calls and code are shown: at first the hottest. -1 if there is none. */
  get chosen() {
    const [given] = numbersIn(this.view.function, this.profile.functions.length);
    if (given !== undefined) return given;
    const { self } = this.functionSums(Boolean(this.view.listinline));
    return self.reduce((best, weight, fn) => (weight > (self[best] ?? 0) ? fn : best), -1);
  }
}
