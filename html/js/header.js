// What was recorded, and how far to trust it.
import { byId, element } from "./dom.js";
import { clipped, countText, plural, sentence, timeText, weightText } from "./format.js";
import { memo } from "./memo.js";
import { selectRows, samplingError, statedError } from "./sums.js";

/** @import { Groups } from "./groups.js" */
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
 * @param {Groups} groups
 * @param {SelectedRows} all
 */
function showFacts(profile, event, groups, all) {
  const time = event.isWall ? "Thread time" : event.isSampled ? "CPU time" : "Time";
  const measure = event.isClock ? time : event.isBytes ? "Bytes" : "Events";
  const started = new Date(profile.started);
  const hasIds = profile.threads.some((each) => each.pid >= 0);
  const facts = [
    ["Event", eventText(event)],
    [event.isBytes ? "Objects" : "Samples", event.isSampled && countText(all.samples)],
    [measure, all.weight !== all.samples && weightText(all.weight, event)],
    ["Elapsed", profile.tick > 0 && timeText(profile.tick * profile.tickCount)],
    ["Processes", hasIds && groups.process.length > 1 && countText(groups.process.length)],
    ["Threads", groups.thread.length > 1 && countText(groups.thread.length)],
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

/** @param {Report} report */
function showVerdict({ profile, event, selected, groups }) {
  const { warnings, stackCount, completeStacks } = profile;
  const verdict = [warnings.length > 0 ? plural(warnings.length, "warning") : "No warnings"];
  // Rounded down, so that 100% means all.
  const complete = Math.floor((1000 * completeStacks) / stackCount) / 10;
  const lack = profile.arcs.length > 0 ? "calls, but no whole stacks" : "no call stacks";
  verdict.push(stackCount > 0 ? `${complete}% of stacks complete` : lack);
  if (selected.weight > 0 && event.hasSamplingError) {
    const scope = selected.weight < groups.weight ? " of the selection" : "";
    verdict.push(
      `sampling error${scope} at most ±${samplingError(selected).toPrecision(2)} points (95%)`,
    );
  }
  if (event.statesError) {
    const error = statedError(profile, selected);
    const amount = weightText(selected.weight, event);
    verdict.push(error > 0 ? `${amount} ±${weightText(error, event)} (95%)` : `exactly ${amount}`);
  }
  byId("verdict").textContent = verdict.join(" · ");
}

/** @param {Profile} profile */
function showNotices(profile) {
  const { warnings, aboutStacks } = profile;
  const origin = [profile.format, profile.host, profile.kernel && `Linux ${profile.kernel}`];
  const source = { text: `source: ${origin.filter(Boolean).join(", ")}`, remedy: "" };
  byId("notices").replaceChildren(
    ...[...warnings, aboutStacks, source].map(({ text, remedy }) =>
      element("li", "", sentence(text), " ", element("span", "", remedy)),
    ),
  );
}

/** @param {Report} report */
export function headerPart(report) {
  const { profile } = report;
  const title = profile.command || report.groups.thread[0]?.name || "Profile";
  document.title = `${clipped(title, 100)} – opcore`;
  byId("command").textContent = byId("command").title = title;
  const trust = byId("trust", HTMLDetailsElement);
  const { warnings, aboutStacks, completeStacks, stackCount } = profile;
  const hasWeakStacks = aboutStacks.remedy !== "" || completeStacks < 0.95 * stackCount;
  trust.open = warnings.length > 0 || hasWeakStacks;
  trust.classList.toggle("weak", trust.open);

  showNotices(profile);

  const show = memo((/** @type {Groups} */ groups) => {
    const isOfEvent = profile.tracks.map((each) => each.event === report.eventNumber);
    showFacts(profile, report.event, groups, selectRows(profile, isOfEvent, null));
  });
  return () => {
    show(report.groups);
    showVerdict(report);
  };
}
