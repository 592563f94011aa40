// Draws the timeline's lanes and its axis.
import { byId, element, freshContext, themeValue } from "./dom.js";
import { binLanes } from "./lanes.js";

/** @import { Lanes } from "./lanes.js" */
/** @import { Report } from "./report.js" */
/** @import { TickRange } from "./sums.js" */

/** @param {Lanes} lanes */
export function laneHeight({ list }) {
  return list.length <= 2 ? 36 : 22;
}

/**
 * @param {TickRange} span
 * @param {number} tick
 * @param {number} width
 */
export function drawAxis(span, tick, width) {
  const [from, to] = [span.from * tick, span.to * tick];
  const least = ((to - from) * 80) / width;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((each) => each * power >= least) ?? 10);
  const digits = Math.max(0, 9 - Math.floor(Math.log10(step)));
  const marks = [];
  for (let time = Math.ceil(from / step) * step; time < to - least / 2; time += step) {
    const mark = element("span", "", `${(time / 1e9).toFixed(digits)} s`);
    mark.style.left = `${((time - from) / (to - from)) * width}px`;
    marks.push(mark);
  }
  byId("axis").replaceChildren(...marks);
}

/**
 * @param {Report} report
 * @param {TickRange} span
 * @param {number} width
 */
export function drawLanes({ profile, event, lanes, search }, span, width) {
  const binCount = Math.ceil(Math.min(width / (event.isClock ? 1 : 4), span.to - span.from));
  const plot = binLanes(profile, { event, lanes, matches: search.matches }, span, binCount);
  const canvas = byId("activity", HTMLCanvasElement);
  const context = freshContext(canvas, width, lanes.list.length * laneHeight(lanes));
  const colours = plot.names.map(themeValue);
  const [ground, match] = ["hover", "match"].map(themeValue);
  const height = laneHeight(lanes) - 3;
  // Whole pixels of the screen leave no seams between bins.
  const edgeOf = (/** @type {number} */ bin) =>
    Math.round((bin / binCount) * canvas.width) / devicePixelRatio;

  const sums = plot.binned.map(({ layers }) =>
    layers[0].map((_, bin) => layers.reduce((sum, layer) => sum + layer[bin], 0)),
  );
  const peaks = sums.map((bins) => Math.max(...bins));
  plot.binned.forEach(({ layers, found }, lane) => {
    const { members } = lanes.list[lane];
    const isOneThread = members.length === 1 && members[0].thread.tid > 0;
    const full = event.isClock ? Math.max(1, isOneThread ? 0 : peaks[lane]) : Math.max(...peaks);
    const floor = lane * laneHeight(lanes) + 1 + height;
    context.fillStyle = ground;
    context.fillRect(0, floor - height, width, height);
    for (let bin = 0; bin < binCount; bin++) {
      const scale = height / Math.max(full, sums[lane][bin]);
      const [left, right] = [edgeOf(bin), edgeOf(bin + 1)];
      let top = floor;
      layers.forEach((layer, i) => {
        if (layer[bin] === 0) return;
        top -= layer[bin] * scale;
        context.fillStyle = colours[i];
        context.fillRect(left, top, right - left, layer[bin] * scale);
      });
      if (found[bin] === 0) continue;
      context.fillStyle = match;
      context.fillRect(left, floor, right - left, -Math.min(height, found[bin] * scale));
    }
  });
  return { ...plot, binCount };
}
