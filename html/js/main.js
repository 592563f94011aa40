import { unpack } from "./bytes.js";
import { callsPart } from "./calls.js";
import { codePart } from "./code.js";
import { watchCopying } from "./copy.js";
import { byId, onKeys } from "./dom.js";
import { flamePart } from "./flame.js";
import { headerPart } from "./header.js";
import { heapSizePart } from "./heap_size.js";
import { readProfile } from "./profile.js";
import { rangeFieldsPart } from "./range_fields.js";
import { Report } from "./report.js";
import { tablePart } from "./table.js";
import { threadsPart } from "./threads.js";
import { timelinePart } from "./timeline.js";
import { toolbarPart } from "./toolbar.js";
import { changeView, currentView, resetView, watchView } from "./view.js";
import { wakersPart } from "./wakers.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  const asked = ["light", "dark"].find((each) => each === currentView().theme);
  document.documentElement.dataset.theme = asked ?? (prefersDark.matches ? "dark" : "light");
}

function watchPageControls() {
  const help = byId("help", HTMLDialogElement);
  byId("show-help").addEventListener("click", () => help.showModal());
  byId("close-help").addEventListener("click", () => help.close());
  byId("theme").addEventListener("click", () =>
    changeView({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
  );
  const focusing = (/** @type {string} */ id) => () => byId(id).focus();
  const clicking = (/** @type {string} */ id) => () => byId(id).click();
  const shortcuts = {
    "/": focusing("search"),
    1: focusing("plot"),
    2: focusing("flame"),
    3: focusing("functions"),
    4: focusing("callers"),
    5: focusing("assembly"),
    0: resetView,
    i: clicking("invert"),
    f: clicking("focus"),
    c: clicking("with-calls"),
    n: clicking("next-hot"),
    t: clicking("theme"),
    "?": clicking("show-help"),
  };
  // A held key would make steps faster than browsers allow.
  const isFree = (/** @type {KeyboardEvent} */ { target, repeat }) =>
    !repeat &&
    target instanceof Element &&
    !target.closest("input:not([type=checkbox]), select, dialog");
  onKeys(document.body, shortcuts, isFree);
}

async function start() {
  const report = new Report(readProfile(await unpack(byId("data").textContent ?? "")));
  byId("status").hidden = true;
  byId("report").hidden = false;
  // Each part sets up its controls, and gives a function that brings it in line with the view.
  const parts = [
    headerPart,
    toolbarPart,
    threadsPart,
    rangeFieldsPart,
    timelinePart,
    heapSizePart,
    flamePart,
    tablePart,
    callsPart,
    wakersPart,
    codePart,
  ];
  const updates = parts.map((part) => part(report));
  const update = () => {
    report.view = currentView();
    applyTheme();
    for (const each of updates) each();
  };
  watchView(update);
  prefersDark.addEventListener("change", update);
  watchPageControls();
  watchCopying(() => report.profile.functions[report.chosen]);
  update();
}

applyTheme();
start().catch((failure) => {
  byId("report").hidden = true;
  byId("status").hidden = false;
  byId("status").textContent =
    `This report cannot be shown (${failure}). If the file is damaged, export it again. ` +
    "It needs a browser from 2024 or later.";
  reportError(new Error("the report cannot be shown", { cause: failure }));
});
