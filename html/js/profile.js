// The report's data, in the order in which formats/detail/html/writer.hpp lays it out.
import { Stacks } from "./stacks.js";

/** @import { ByteReader } from "./bytes.js" */
/** @typedef {ReturnType<typeof readProfile>} Profile */
/** @typedef {ReturnType<typeof readEvent>} SampledEvent */
/** @typedef {Profile["functions"][number]} ProfiledFunction */
/** @typedef {ReturnType<typeof readListing>} Listing */

export const KINDS = ["program", "library", "kernel", "generated", "unnamed"];
export const STATES = ["running", "blocked", "runnable"];

const UNITS = ["count", "nanoseconds", "bytes"];

/** @param {ByteReader} data */
function readEvent(data) {
  const [name, unit, isSampled] = [data.text(), UNITS[data.number()], data.flag()];
  const isWall = data.flag();
  return {
    name,
    isClock: unit === "nanoseconds",
    isBytes: unit === "bytes",
    /** False if only weights are known. */
    isSampled,
    isWall,
    /** Waits are measured, and the samples of a heap profile are objects. */
    hasSamplingError: isSampled && !isWall && unit !== "bytes",
    /** Each weight is an estimate, and comes with its standard error. */
    statesError: data.flag(),
    period: data.number(),
    frequency: data.number(),
  };
}

/** @type {SampledEvent} */
export const NO_EVENT = {
  name: "none",
  isClock: false,
  isBytes: false,
  isSampled: true,
  isWall: false,
  hasSamplingError: false,
  statesError: false,
  period: 0,
  frequency: 0,
};

/** @param {ByteReader} data */
function readNotice(data) {
  return { text: data.text(), remedy: data.text() };
}

/** @param {ByteReader} data */
function readName(data) {
  const name = data.text();
  return { name, shortName: data.text() || name };
}

/** @param {ByteReader} data */
function readHead(data) {
  return {
    command: data.text(),
    format: data.text(),
    host: data.text(),
    cpu: data.text(),
    kernel: data.text(),
    /** Milliseconds since 1970, or 0. */
    started: data.number(),
    /** Nanoseconds; 0 if the samples have no times. */
    tick: data.number(),
    tickCount: data.number(),
    aboutStacks: readNotice(data),
    stackCount: data.number(),
    completeStacks: data.number(),
    warnings: data.list(() => readNotice(data)),
    events: data.list(() => readEvent(data)),
  };
}

/** @param {ByteReader} data */
function readStacks(data) {
  const parents = new Int32Array(data.number() + 1);
  for (let node = 1; node < parents.length; node++) {
    let parent = node - 1;
    for (let left = data.number(); left > 0; left--) parent = parents[parent];
    parents[node] = parent;
  }
  const functions = new Int32Array(parents.length).fill(-1);
  data.fill(functions.subarray(1));
  const sites = new Int32Array(parents.length);
  data.fill(sites.subarray(1));
  return {
    stacks: new Stacks(parents, functions),
    /**
     * For each node, the place of its call in the caller's listing, from 1. It is 0 if there is no
     * listing, or if the stack has made the same call before.
     */
    sites,
  };
}

/**
 * A row is the samples of one stack, track, instruction and tick.
 * @param {ByteReader} data
 */
function readRows(data) {
  const count = data.number();
  // While the earlier columns stay the same, a value is the difference from the last row's.
  const differs = new Uint8Array(count);
  const readKey = () => {
    const column = data.fill(new Int32Array(count));
    for (let row = 1; row < count; row++) {
      if (differs[row]) continue;
      differs[row] = column[row] === 0 ? 0 : 1;
      column[row] += column[row - 1];
    }
    return column;
  };
  return {
    count,
    nodes: readKey(),
    tracks: readKey(),
    /** In the listing of the function that holds the instruction, from 1; else 0. */
    places: readKey(),
    ticks: readKey(),
    samples: data.fill(new Float64Array(count)),
    weights: data.fill(new Float64Array(count)),
    /** The bytes that can go without any sample. */
    unseen: data.number(),
    /** Empty unless some event states them. */
    errors: data.fill(new Float64Array(data.flag() ? count : 0)),
  };
}

/** @param {ByteReader} data */
function readListing(data) {
  const readPosition = () => ({ file: data.number() - 1, line: data.number() });
  let distance = 0;
  return {
    fn: data.number(),
    origin: readPosition(),
    start: BigInt(`0x${data.text()}`),
    instructions: data.list(() => ({
      /** In bytes from `start`. */
      distance: (distance += data.number()),
      text: data.text(),
      /** What it calls or refers to, among `symbols`; else -1. */
      symbol: data.number() - 1,
      offset: data.number(),
      landing: data.number() - 1,
      loopDepth: data.number(),
      /** Innermost first. */
      source: data.list(readPosition),
    })),
  };
}

/** @param {ByteReader} data */
export function readProfile(data) {
  const profile = {
    ...readHead(data),
    ...readStacks(data),
    rows: readRows(data),
    arcs: data.list(() => ({
      track: data.number(),
      caller: data.number(),
      callee: data.number(),
      weight: data.number(),
    })),
    threads: data.list(() => ({
      name: data.text(),
      host: data.text(),
      pid: data.number() - 1,
      tid: data.number() - 1,
    })),
    tracks: data.list(() => ({
      event: data.number(),
      thread: data.number(),
      state: data.number(),
      /** Its rows last from their tick for as long as their weight. */
      lasts: data.flag(),
      /** Who ended its waits, among `wakers`; else -1. */
      waker: data.number() - 1,
    })),
    wakers: data.list(() => ({
      name: data.text(),
      thread: data.text(),
      /** Among `wakerFunctions`, innermost first. */
      stack: data.list(() => data.number()),
    })),
    wakerFunctions: data.list(() => data.text()),
    /** The live bytes of all processes, in order of time. */
    heapSizes: data.list(() => ({ time: data.number(), bytes: data.number() })),
    listings: new Map(data.list(() => readListing(data)).map((each) => [each.fn, each])),
    files: data.list(() => ({
      path: data.text(),
      /** Why its lines may not be those that were compiled. */
      doubt: data.text(),
      isReadable: data.flag(),
      isSystem: data.flag(),
      lines: new Map(data.list(() => /** @type {const} */ ([data.number(), data.text()]))),
    })),
    symbols: data.list(() => readName(data)),
    functions: data.list(() => ({
      ...readName(data),
      image: data.number(),
      kind: KINDS[data.number()],
      isInlined: data.flag(),
    })),
    images: data.list(() => ({
      path: data.text(),
      /** Why its code is missing or doubtful. */
      note: readNotice(data),
    })),
  };
  // The last frame of a wait is no code. It says what state the thread was in.
  const { rows, tracks, functions, stacks } = profile;
  for (let row = 0; row < rows.count; row++) {
    const { lasts, state } = tracks[rows.tracks[row]];
    if (lasts) functions[stacks.functions[rows.nodes[row]]].kind = STATES[state];
  }
  return profile;
}
