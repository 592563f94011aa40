// The timeline's figures: groups of threads as lanes, and their time in bins.
import { KINDS, STATES } from "./profile.js";

/** @import { Group } from "./groups.js" */
/** @import { Profile, SampledEvent } from "./profile.js" */
/** @import { TickRange } from "./sums.js" */
/** @typedef {ReturnType<typeof makeLanes>} Lanes */

/**
 * @param {Profile} profile
 * @param {number} event
 * @param {Group[]} list A lane each.
 */
export function makeLanes({ threads, tracks }, event, list) {
  const ofThread = new Int32Array(threads.length);
  list.forEach(({ members }, lane) => {
    for (const each of members) ofThread[each.number] = lane;
  });
  return {
    list,
    /** -1 for the tracks of other events. */
    ofTrack: tracks.map((each) => (each.event === event ? ofThread[each.thread] : -1)),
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
  const isMatch = stacks.atOrBelow((fn) => matches?.[fn] ?? false);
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
