// The timeline's figures: threads as lanes, and their time in bins.
import { KINDS, STATES } from "./profile.js";

/** @import { Profile, SampledEvent } from "./profile.js" */
/** @import { TickRange } from "./sums.js" */
/** @typedef {ReturnType<typeof makeLanes>} Lanes */

const MOST_LANES = 100;

/**
 * @param {Profile} profile
 * @param {number} event
 */
function sumThreads({ rows, tracks, threads, tick }, event) {
  const sums = threads.map((thread) => ({ thread, weight: 0, from: Infinity, to: 0, lane: -1 }));
  for (let row = 0; row < rows.count; row++) {
    const track = tracks[rows.tracks[row]];
    if (track.event !== event) continue;
    const sum = sums[track.thread];
    const start = rows.ticks[row];
    sum.weight += rows.weights[row];
    sum.from = Math.min(sum.from, start);
    sum.to = Math.max(sum.to, start + (track.lasts && tick ? rows.weights[row] / tick : 1));
  }
  return sums;
}

/**
 * A lane for each thread, heaviest first. The last takes all for which there is no room.
 * @param {Profile} profile
 * @param {number} event
 */
export function makeLanes(profile, event) {
  const sums = sumThreads(profile, event);
  const sampled = sums.filter((each) => each.to > 0).sort((a, b) => b.weight - a.weight);
  const hasHosts = new Set(profile.threads.map((each) => each.host)).size > 1;
  const list = sampled.slice(0, MOST_LANES).map((first, lane) => {
    const members = lane === MOST_LANES - 1 ? sampled.slice(lane) : [first];
    for (const each of members) each.lane = lane;
    const { name, host, pid, tid } = first.thread;
    const isAlone = members.length === 1;
    const ownName = (hasHosts ? `${host}: ` : "") + (name || (tid < 0 ? "all threads" : "thread"));
    return {
      name: isAlone ? ownName : `${members.length} other threads`,
      pid: isAlone ? pid : -1,
      tid: isAlone ? tid : -1,
      weight: members.reduce((sum, each) => sum + each.weight, 0),
      members,
    };
  });
  return {
    list,
    threadCount: sampled.length,
    weight: list.reduce((sum, each) => sum + each.weight, 0),
    /** -1 for the tracks of other events. */
    ofTrack: profile.tracks.map((each) => (each.event === event ? sums[each.thread].lane : -1)),
  };
}

/**
 * Adds the time from `start` to `end`, both counted in bins.
 * @param {Float32Array} bins
 * @param {number} start
 * @param {number} end
 */
function cover(bins, start, end) {
  const last = Math.min(end, bins.length);
  for (let bin = Math.max(0, Math.floor(start)); bin < last; bin++)
    bins[bin] += Math.min(end, bin + 1) - Math.max(start, bin);
}

/**
 * @param {Profile} profile
 * @param {boolean[] | null} matches
 * @returns {Uint8Array} 1 for each node with a match anywhere in its stack.
 */
function matchingNodes({ stacks }, matches) {
  const found = new Uint8Array(stacks.count);
  if (matches)
    for (const node of stacks.outermost((fn) => matches[fn]))
      found.fill(1, node, stacks.ends[node]);
  return found;
}

/**
 * For each lane, a layer for each of `names`, and one for the search's matches. With a clock, 1 is
 * one thread's time throughout a bin.
 * @param {Profile} profile
 * @param {{event: SampledEvent, lanes: Lanes, matches: boolean[] | null}} shown
 * @param {TickRange} span
 * @param {number} binCount
 */
export function binLanes(profile, { event, lanes, matches }, span, binCount) {
  const { rows, tracks, stacks, tick } = profile;
  const names = event.isWall ? ["running", "runnable", "blocked"] : KINDS;
  const layerOfState = STATES.map((state) => names.indexOf(state));
  const layerOfFunction = profile.functions.map(({ kind }) => Math.max(names.indexOf(kind), 0));
  const isMatch = matchingNodes(profile, matches);
  const binned = lanes.list.map(() => ({
    layers: names.map(() => new Float32Array(binCount)),
    found: new Float32Array(binCount),
  }));
  const scale = binCount / (span.to - span.from);
  for (let row = 0; row < rows.count; row++) {
    const lane = lanes.ofTrack[rows.tracks[row]];
    if (lane < 0) continue;
    const { state, lasts } = tracks[rows.tracks[row]];
    const node = rows.nodes[row];
    const { layers, found } = binned[lane];
    const bins =
      layers[event.isWall ? layerOfState[state] : layerOfFunction[stacks.functions[node]]];
    const at = (rows.ticks[row] - span.from) * scale;
    if (event.isClock) {
      // A sample stands for the period before it. Spread out so, a busy thread is a level line.
      const length = (rows.weights[row] / tick) * scale;
      const start = lasts ? at : at + scale - length;
      cover(bins, start, start + length);
      if (isMatch[node]) cover(found, start, start + length);
    } else if (at >= 0 && at < binCount) {
      bins[Math.floor(at)] += rows.weights[row];
      if (isMatch[node]) found[Math.floor(at)] += rows.weights[row];
    }
  }
  // Samples give the running time only roughly. It is exactly what the waits leave of a life.
  if (event.isWall) {
    binned.forEach(({ layers: [running, runnable, blocked] }, lane) => {
      running.fill(0);
      for (const { from, to } of lanes.list[lane].members)
        cover(running, (from - span.from) * scale, (to - span.from) * scale);
      running.set(running.map((alive, bin) => Math.max(0, alive - runnable[bin] - blocked[bin])));
    });
  }
  return { names, binned };
}
