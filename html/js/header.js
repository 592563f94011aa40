// What was recorded, and how far to trust it.
import { byId, element } from "./dom.js";
import { clipped, countText, plural, timeText, weightText } from "./format.js";
import { memo } from "./memo.js";
import { selectRows, confidence } from "./sums.js";

/** @import { Lanes } from "./lanes.js" */
/** @import { Profile, SampledEvent } from "./profile.js" */
/** @import { Report } from "./report.js" */
/** @import { SelectedRows } from "./sums.js" */

/** @param {SampledEvent} event */
function eventText(event) {
  const { name, isClock, isBytes, period, frequency } = event;
  if (frequency > 0) return `${name} at ${countText(frequency)} Hz`;
  if (period <= 1) return name;
  return `${name} every ${isClock || isBytes ? weightText(period, event) : countText(period)}`;
}

/**
 * @param {Profile} profile
 * @param {SampledEvent} event
 * @param {Lanes} lanes
 * @param {SelectedRows} all
 */
function showFacts(profile, event, lanes, all) {
  const time = event.isWall ? "Thread time" : event.isSampled ? "CPU time" : "Time";
  const measure = event.isClock ? time : event.isBytes ? "Bytes" : "Events";
  const started = new Date(profile.started);
  const facts = [
    ["Event", eventText(event)],
    [event.isBytes ? "Objects" : "Samples", event.isSampled && countText(all.samples)],
    [measure, all.weight !== all.samples && weightText(all.weight, event)],
    ["Elapsed", profile.tick > 0 && timeText(profile.tick * profile.tickCount)],
    ["Threads", lanes.threadCount > 1 && countText(lanes.threadCount)],
    ["CPU", profile.cpu],
    [
      "Recorded",
      profile.started > 0 &&
        started.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    ],
  ];
  byId("facts").replaceChildren(
    ...facts.flatMap(([name, value]) =>
      name && value ? element("div", "", element("dt", "", name), element("dd", "", value)) : [],
    ),
  );
}

/**
 * @param {Profile} profile
 * @param {SampledEvent} event
 * @param {SelectedRows} all
 */
function showTrust(profile, event, all) {
  const { warnings, aboutStacks, stackCount, completeStacks } = profile;
  const verdict = [warnings.length > 0 ? plural(warnings.length, "warning") : "No warnings"];
  // Rounded down, so that 100% means all.
  const complete = Math.floor((1000 * completeStacks) / stackCount) / 10;
  const lack = profile.arcs.length > 0 ? "calls, but no whole stacks" : "no call stacks";
  verdict.push(stackCount > 0 ? `${complete}% of stacks complete` : lack);
  if (all.weight > 0 && event.hasSamplingError) {
    const { low, high } = confidence(all.weight / 2, all);
    verdict.push(`sampling error at most ±${(50 * (high - low)).toPrecision(2)} points (95%)`);
  }
  byId("verdict").textContent = verdict.join(" · ");

  const origin = [profile.format, profile.host, profile.kernel && `Linux ${profile.kernel}`];
  const source = { text: `source: ${origin.filter(Boolean).join(", ")}`, remedy: "" };
  byId("notices").replaceChildren(
    ...[...warnings, aboutStacks, source].map(({ text, remedy }) =>
      element(
        "li",
        "",
        text.replace(/^./, (c) => c.toUpperCase()),
        ". ",
        element("span", "", remedy),
      ),
    ),
  );
}

/** @param {Report} report */
export function headerPart(report) {
  const { profile } = report;
  const title = profile.command || report.lanes.list[0]?.name || "Profile";
  document.title = `${clipped(title, 100)} – opcore`;
  byId("command").textContent = byId("command").title = title;
  const trust = byId("trust", HTMLDetailsElement);
  const { warnings, aboutStacks, completeStacks, stackCount } = profile;
  const hasWeakStacks = aboutStacks.remedy !== "" || completeStacks < 0.95 * stackCount;
  trust.open = warnings.length > 0 || hasWeakStacks;
  trust.classList.toggle("weak", trust.open);

  const show = memo((/** @type {Lanes} */ lanes) => {
    const isOfEvent = lanes.ofTrack.map((lane) => lane >= 0);
    const all = selectRows(profile, isOfEvent, null);
    showFacts(profile, report.event, lanes, all);
    showTrust(profile, report.event, all);
  });
  return () => show(report.lanes);
}
