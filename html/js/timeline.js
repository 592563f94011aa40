// The timeline and its controls: a time range, and states.
import { addTooltip, byId, element, onKeys, onResize, swatch } from "./dom.js";
import { percentText, timeText } from "./format.js";
import { memo } from "./memo.js";
import { drawAxis, drawLanes, laneHeight } from "./timeline_plot.js";
import { changeView, rangeText, toggled } from "./view.js";

/** @import { Report } from "./report.js" */
/** @import { TickRange } from "./sums.js" */

/**
 * @param {Report} report
 * @returns {TickRange}
 */
export function visibleSpan({ span, profile }) {
  return span ?? { from: 0, to: profile.tickCount };
}

/**
 * @param {Report} report
 * @param {MouseEvent} pointer
 */
function tickAt(report, pointer) {
  const { left, width } = byId("plot").getBoundingClientRect();
  const { from, to } = visibleSpan(report);
  return from + (to - from) * Math.max(0, Math.min((pointer.clientX - left) / width, 1));
}

/**
 * @param {Report} report
 * @param {TickRange | null} range
 */
function placeRange(report, range) {
  const shade = byId("range");
  shade.hidden = !range;
  if (!range) return;
  const { from, to } = visibleSpan(report);
  const [start, end] = [range.from, range.to].map((tick) =>
    Math.max(-1, Math.min((100 * (tick - from)) / (to - from), 101)),
  );
  shade.style.left = `${Math.min(start, end)}%`;
  shade.style.width = `${Math.abs(end - start)}%`;
}

/** @param {Report} report */
function watchDragging(report) {
  const plot = byId("plot");
  /** @type {PointerEvent | null} */
  let start = null;
  plot.addEventListener("pointerdown", (pointer) => {
    if (pointer.button !== 0) return;
    start = pointer;
    plot.setPointerCapture(pointer.pointerId);
  });
  plot.addEventListener("pointermove", (pointer) => {
    if (start) placeRange(report, { from: tickAt(report, start), to: tickAt(report, pointer) });
  });
  plot.addEventListener("pointerup", (pointer) => {
    if (!start) return;
    const isClick = Math.abs(pointer.clientX - start.clientX) < 3;
    const range = rangeText(tickAt(report, start), tickAt(report, pointer), report.profile);
    changeView({ range: isClick ? "" : range });
  });
  plot.addEventListener("lostpointercapture", () => {
    start = null;
    placeRange(report, report.range);
  });
}

/** @param {Report} report */
function watchRangeControls(report) {
  const { profile } = report;
  /** @type {(startSteps: number, endSteps: number) => void} */
  const nudge = (startSteps, endSteps) => {
    const span = visibleSpan(report);
    const step = Math.ceil((span.to - span.from) / 20);
    let { from, to } = report.range ?? { from: span.from, to: span.from + step };
    if (report.range) {
      const shift = Math.max(-from, Math.min(startSteps * step, profile.tickCount - to));
      from += shift;
      to = Math.max(from + 1, to + (startSteps === 0 ? endSteps * step : shift));
    }
    changeView({ range: rangeText(from, to, profile) }, "range keys");
  };
  onKeys(byId("plot"), {
    ArrowLeft: () => nudge(-1, -1),
    ArrowRight: () => nudge(1, 1),
    "Shift+ArrowLeft": () => nudge(0, -1),
    "Shift+ArrowRight": () => nudge(0, 1),
    Enter: () => byId("magnify").click(),
    Escape: () => changeView({ range: "", span: "" }),
  });

  const canMagnify = () => report.range !== null && report.view.range !== report.view.span;
  const magnify = byId("magnify", HTMLButtonElement);
  magnify.addEventListener("click", () =>
    changeView({ span: canMagnify() ? report.view.range : "" }),
  );

  return () => {
    magnify.textContent = report.span && !canMagnify() ? "Whole run" : "Magnify";
    magnify.disabled = !report.span && !report.range;
  };
}

/** @param {Report} report */
function makeStateButtons(report) {
  const buttons = ["running", "runnable", "blocked"].map((state) => {
    const button = element("button", "", swatch(state), state);
    button.value = state;
    button.title = `Count or leave out the time spent ${state}`;
    button.addEventListener("click", () => changeView({ hide: toggled(report.view.hide, state) }));
    return button;
  });
  byId("states").append(...buttons);
  return buttons;
}

/**
 * @param {Report} report
 * @param {ReturnType<typeof drawLanes> | null} drawn
 * @param {MouseEvent} pointer
 */
function describeMoment(report, drawn, pointer) {
  const { left, top, width } = byId("plot").getBoundingClientRect();
  const lane = Math.floor((pointer.clientY - top) / laneHeight(report.lanes));
  if (!drawn?.binned[lane] || pointer.buttons !== 0) return [];
  const bin = Math.floor(((pointer.clientX - left) / width) * drawn.binCount);
  const amounts = drawn.binned[lane].layers.map((layer) => layer[bin] ?? 0);
  const sum = amounts.reduce((a, b) => a + b);
  const whole = report.event.isClock ? Math.max(1, sum) : sum;
  return [
    `${report.lanes.list[lane].name} at ${timeText(tickAt(report, pointer) * report.profile.tick)}`,
    ...amounts.flatMap((amount, i) =>
      amount > whole / 1000 ? `${drawn.names[i]} ${percentText(amount, whole)}` : [],
    ),
  ];
}

/** @param {Report} report */
export function timelinePart(report) {
  const plot = byId("plot");
  const hasTimes = report.profile.tick > 0;
  for (const id of ["plot", "axis", "range-fields", "magnify"]) byId(id).hidden = !hasTimes;
  if (!hasTimes) byId("timeline-title").textContent = "Threads";

  const stateButtons = makeStateButtons(report);
  const showRangeControls = watchRangeControls(report);
  watchDragging(report);
  const draw = memo((/** @type {unknown[]} */ ..._causes) => {
    if (plot.clientWidth === 0) return null;
    drawAxis(visibleSpan(report), report.profile.tick, plot.clientWidth);
    return drawLanes(report, visibleSpan(report), plot.clientWidth);
  });
  const drawn = () => {
    const { theme } = document.documentElement.dataset;
    return draw(
      report.lanes,
      report.span,
      report.search,
      plot.clientWidth,
      devicePixelRatio,
      theme,
    );
  };
  onResize(plot, drawn);
  addTooltip(plot, (pointer) => describeMoment(report, drawn(), pointer));

  return () => {
    const { groups, view, event } = report;
    byId("timeline-card").hidden = groups.thread.length < (hasTimes ? 1 : 2);
    byId("states").hidden = !event.isWall;
    for (const button of stateButtons)
      button.ariaPressed = String(!view.hide.split(".").includes(button.value));
    showRangeControls();
    placeRange(report, report.range);
    drawn();
  };
}
