// The live bytes of a heap profile, above the timeline's lanes.
import { addTooltip, byId, freshContext, onResize, themeValue } from "./dom.js";
import { timeText, weightText } from "./format.js";
import { memo } from "./memo.js";
import { visibleSpan } from "./timeline.js";

/** @import { Profile } from "./profile.js" */
/** @import { Report } from "./report.js" */
/** @import { TickRange } from "./sums.js" */

const HEIGHT = 64;

/**
 * The most bytes that were live during each bin.
 * @param {Profile} profile
 * @param {TickRange} span
 * @param {number} binCount
 */
function highestByBin({ heapSizes, tick }, span, binCount) {
  const bins = new Float64Array(binCount);
  const binOf = (/** @type {number} */ time) =>
    Math.floor(((time / tick - span.from) / (span.to - span.from)) * binCount);
  heapSizes.forEach(({ time, bytes }, i) => {
    const last = Math.min(binOf(heapSizes[i + 1]?.time ?? Infinity), binCount - 1);
    for (let bin = Math.max(binOf(time), 0); bin <= last; bin++)
      bins[bin] = Math.max(bins[bin], bytes);
  });
  return bins;
}

/** @param {Report} report */
export function heapSizePart(report) {
  const { profile } = report;
  const plot = byId("heap-plot");
  const highest = profile.heapSizes.reduce((most, each) => Math.max(most, each.bytes), 1);
  const draw = memo((/** @type {number} */ width, /** @type {unknown[]} */ ..._causes) => {
    const bins = highestByBin(profile, visibleSpan(report), width);
    const context = freshContext(byId("heap-curve", HTMLCanvasElement), width, HEIGHT);
    context.fillStyle = themeValue("hover");
    context.fillRect(0, 0, width, HEIGHT);
    context.fillStyle = themeValue("accent");
    bins.forEach((bytes, x) => context.fillRect(x, HEIGHT, 1, (-HEIGHT * bytes) / highest));
    return bins;
  });
  const drawn = () =>
    draw(plot.clientWidth, report.span, devicePixelRatio, document.documentElement.dataset.theme);
  onResize(plot, drawn);
  addTooltip(plot, ({ clientX }) => {
    const x = Math.floor(clientX - plot.getBoundingClientRect().left);
    const { from, to } = visibleSpan(report);
    const time = timeText((from + ((to - from) * x) / plot.clientWidth) * profile.tick);
    return [`${weightText(drawn()[x] ?? 0, report.event)} live at ${time}`];
  });
  return () => {
    byId("heap").hidden = profile.heapSizes.length === 0 || !report.event.isBytes;
    if (byId("heap").hidden) return;
    byId("heap-top").textContent = `up to ${weightText(highest, report.event)}`;
    drawn();
  };
}
