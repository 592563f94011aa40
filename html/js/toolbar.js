// The event, the search, and whatever narrows the report.
import { byId, element, onKeys } from "./dom.js";
import { amountTexts, clipped, exactWeightText, percentText, plural } from "./format.js";
import { STATES } from "./profile.js";
import { samplingError } from "./sums.js";
import { changeView, endGesture, rangeText } from "./view.js";

/** @import { Report } from "./report.js" */
/** @import { View } from "./view.js" */

/** @param {Report} report */
function matchText(report) {
  const { matches, isInvalid } = report.search;
  if (!matches) return isInvalid ? "Not a valid regular expression" : "";
  const { stacks, total } = report.nodeSums(true);
  const weight = stacks
    .outermost((fn) => matches[fn])
    .reduce((sum, n) => sum + total.weights[n], 0);
  if (weight === 0) return "No match";
  return `In ${percentText(weight, report.selected.weight)} of the stacks`;
}

/**
 * Buttons that each name a filter and remove it.
 * @param {Report} report
 */
function filterButtons({ profile, view, range, chosenGroups, focus }) {
  const { list, threads } = chosenGroups;
  const hidden = STATES.filter((state) => view.hide.split(".").includes(state));
  /** @type {[string | false | null, Partial<View>][]} */
  const filters = [
    [range && `${rangeText(range.from, range.to, profile).replace("-", " to ")} s`, { range: "" }],
    [list.length === 1 && `${list[0].name} ${list[0].detail}`.trim(), { threads: "" }],
    [list.length > 1 && plural(threads.size, "thread"), { threads: "" }],
    [hidden.length > 0 && `not ${hidden.join(" or ")}`, { hide: "" }],
    [focus >= 0 && `focus: ${profile.functions[focus].shortName}`, { focus: "", zoom: "" }],
  ];
  return filters.flatMap(([text, removal]) => {
    if (!text) return [];
    const button = element("button", "", clipped(text, 40));
    button.title = "Remove this filter";
    button.addEventListener("click", () => changeView(removal));
    return button;
  });
}

/** @param {Report} report */
export function toolbarPart(report) {
  const events = byId("event", HTMLSelectElement);
  events.hidden = report.events.length < 2;
  events.append(...report.events.map((n) => new Option(report.profile.events[n].name, String(n))));
  events.addEventListener("change", () => changeView({ event: events.value, threads: "" }));

  const search = byId("search", HTMLInputElement);
  search.addEventListener("input", () => changeView({ search: search.value }, "search"));
  search.addEventListener("blur", endGesture);
  onKeys(search, {
    Enter: () => byId("functions").focus(),
    Escape: () => {
      changeView({ search: "" });
      search.blur();
    },
  });

  return () => {
    const { selected, event, groups, view } = report;
    events.value = String(report.eventNumber);
    if (search.value !== view.search) search.value = view.search;
    byId("matches").textContent = matchText(report);
    byId("filters").replaceChildren(...filterButtons(report));
    byId("selected").title = exactWeightText(selected.weight, event);
    const hasError = event.hasSamplingError && selected.weight > 0;
    const texts = amountTexts(selected, event);
    byId("selected").textContent = [
      ...texts.samples,
      ...texts.weight,
      `${percentText(selected.weight, groups.weight)} of the profile`,
      ...(hasError ? [`±${samplingError(selected).toPrecision(2)} points`] : []),
    ].join(" · ");
  };
}
