// The controls that choose threads, processes and programs.
import { byId, element } from "./dom.js";
import { clipped, weightText } from "./format.js";
import { memo } from "./memo.js";
import { laneHeight } from "./timeline_plot.js";
import { changeView, toggled } from "./view.js";

/** @import { Group, Groups } from "./groups.js" */
/** @import { Lanes } from "./lanes.js" */
/** @import { Report } from "./report.js" */

/**
 * @param {Report} report
 * @param {Lanes} lanes
 */
function makeLaneButtons(report, lanes) {
  const buttons = lanes.list.map(({ word, name, detail, weight, members }) => {
    const button = element("button", "", element("span", "name", name));
    if (detail) button.append(element("span", "quiet", detail));
    button.append(element("span", "quiet", weightText(weight, report.event)));
    button.style.height = `${laneHeight(lanes)}px`;
    const { pid } = members[0].thread;
    const process = members.length === 1 && pid >= 0 ? `, of process ${pid}` : "";
    button.title = `${name}${process}\nShift-click to choose several`;
    button.addEventListener("click", ({ shiftKey, ctrlKey, metaKey }) => {
      const { threads } = report.view;
      const keepsOthers = shiftKey || ctrlKey || metaKey || threads === word;
      changeView({ threads: toggled(keepsOthers ? threads : "", word) });
    });
    return button;
  });
  byId("threads").replaceChildren(...buttons);
  return buttons;
}

/**
 * Lists every program and process, also those that have no lane.
 * @param {Report} report
 * @param {Groups} groups
 */
function fillProcessMenu({ event }, { program, process }) {
  const mostOptions = 5000;
  /** @type {(label: string, listed: Group[]) => HTMLElement[]} */
  const section = (label, listed) => {
    const made = element("optgroup", "");
    made.label = label;
    for (const { word, name, detail, weight } of listed.slice(0, mostOptions))
      made.append(
        new Option(`${clipped(name, 40)} ${detail} · ${weightText(weight, event)}`, word),
      );
    return listed.length > 0 ? [made] : [];
  };
  const several = new Option("Chosen in the timeline", "lanes");
  several.hidden = true;
  const repeated = program.filter((each) => each.detail.startsWith("×"));
  byId("process").hidden = process.length < 2;
  byId("process").replaceChildren(
    new Option("All processes", ""),
    several,
    ...section("All of one name", repeated),
    ...section("One process", process),
  );
}

/** @param {Report} report */
export function threadsPart(report) {
  const [process, level] = ["process", "level"].map((id) => byId(id, HTMLSelectElement));
  process.addEventListener("change", () => changeView({ threads: process.value }));
  level.addEventListener("change", () => changeView({ lanes: level.value }));
  const laneButtons = memo(makeLaneButtons);
  const fillMenu = memo(fillProcessMenu);
  return () => {
    const { groups, lanes, chosenGroups, view } = report;
    fillMenu(report, groups);
    process.value = chosenGroups.list.length > 0 ? view.threads : "";
    if (process.selectedIndex < 0) process.value = "lanes";
    level.value = report.level;
    byId("level-field").hidden = groups.program.length === groups.thread.length;
    laneButtons(report, lanes).forEach((button, lane) => {
      const { members } = lanes.list[lane];
      const count = members.filter((each) => chosenGroups.threads.has(each.number)).length;
      button.ariaPressed = count === members.length ? "true" : count > 0 ? "mixed" : "false";
    });
  };
}
