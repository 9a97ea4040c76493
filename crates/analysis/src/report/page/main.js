// Ties the controls to the view, and the view to the tables.

import {
  BEST,
  bestGroup,
  defaultBaseline,
  NO_BASELINE,
  namedBaselines,
  parseBaseline,
  rowBaseline,
  suitsCommandLine,
} from "./baseline.js";
import { mountDialog, runOpener } from "./dialog.js";
import { make, one } from "./dom.js";
import { mountFigures } from "./figures.js";
import { applyFilter } from "./filter.js";
import { Pairing } from "./pairing.js";
import { runsSheet } from "./runs.js";
import { summarySheet } from "./summary.js";
import { metricNamed, sweep } from "./sweep.js";
import { Table } from "./table.js";
import { splitTerms, TermError } from "./terms.js";
import { readView, writeView } from "./view.js";
import { shellWord } from "./words.js";

/** @import { Selection } from "./filter.js" */
/** @import { Metric } from "./sweep.js" */
/** @import { View } from "./view.js" */

/** Typing must pause this long before the tables follow. */
const TYPING_PAUSE_MS = 150;

const whereInput = one("#where", HTMLInputElement);
const baselineSelect = one("#baseline", HTMLSelectElement);
const metricSelect = one("#metric", HTMLSelectElement);
const allInput = one("#all", HTMLInputElement);
const summaryTable = new Table(one("#summary-table", HTMLElement), (sort) => choose({ sort }));
const runsTable = new Table(one("#runs-table", HTMLElement), (sort) => choose({ runs: sort }));
/** One spell of typing is one step for Back. */
let isTyping = false;
let typingTimer = 0;

/** @param {Partial<View>} change */
function choose(change) {
  isTyping = false;
  writeView(change, true);
  render();
}

function applyTyping() {
  clearTimeout(typingTimer);
  if (whereInput.value === readView().where) return;
  writeView({ where: whereInput.value }, !isTyping);
  isTyping = true;
  render();
}

function followAddress() {
  isTyping = false;
  whereInput.value = readView().where;
  render();
}

function render() {
  const view = readView();
  const selection = applyFilter(view.where);
  const problems = [...selection.problems];
  const metric = metricNamed(view.metric) ?? sweep.metrics.at(0);
  if (view.metric && view.metric !== metric?.name) problems.push(`The page has no metric \`${view.metric}\``);
  const others = sweep.metrics.filter((other) => other !== metric && (view.all || !other.isExtra));
  const metrics = metric ? [metric, ...others] : [];

  const choice = (sweep.runs && view.baseline) || defaultBaseline();
  let baseline = null;
  try {
    if (sweep.runs && metric && choice !== NO_BASELINE) baseline = findBaseline(choice, selection, metric);
  } catch (error) {
    if (!(error instanceof TermError)) throw error;
    problems.push(`There is no baseline: ${error.message}`);
  }
  summaryTable.show(summarySheet(selection, baseline?.pairing ?? null, metrics, baselineChooser), view.sort);
  runsTable.show(runsSheet(selection.shownRuns, metrics, runOpener), view.runs);

  showChoices(choice);
  metricSelect.value = metric?.name ?? "";
  allInput.checked = Boolean(view.all);
  one("#problems", HTMLElement).replaceChildren(...problems.map((problem) => make("li", {}, problem)));
  describeView(view, selection, baseline?.text, metric);
}

/** @param {string} choice @param {Selection} selection @param {Metric} metric @throws {TermError} */
function findBaseline(choice, { groups, shownGroups }, metric) {
  let text = choice;
  if (choice === BEST) {
    const best = bestGroup(groups, shownGroups, metric);
    if (best === null) throw new TermError(`no row has a mean of \`${metric.name}\` that could be the best`);
    text = rowBaseline(best);
  }
  const pairing = new Pairing(groups, parseBaseline(text));
  if (pairing.baselines.size === 0) throw new TermError(`no run has all of \`${text}\``);
  return { text, pairing };
}

/** @param {number} group @param {boolean} isBaseline */
function baselineChooser(group, isBaseline) {
  const label = "Compare every row with this one";
  return make("button", {
    type: "button",
    className: "chooser",
    name: `baseline ${group}`,
    title: label,
    ariaLabel: label,
    ariaPressed: String(isBaseline),
    onclick: () => choose({ baseline: rowBaseline(group) }),
  });
}

/** @param {string} choice */
function showChoices(choice) {
  const names = new Map([
    [NO_BASELINE, "None"],
    [BEST, "The best row"],
  ]);
  const values = new Set([...names.keys(), defaultBaseline(), ...namedBaselines(), choice]);
  baselineSelect.replaceChildren(...[...values].map((value) => make("option", { value }, names.get(value) ?? value)));
  baselineSelect.value = choice;
}

/** Says what the summary shows, which paper needs, and how to get it again. @param {View} view @param {Selection} selection @param {string | undefined} baseline @param {Metric | undefined} metric */
function describeView(view, { words }, baseline, metric) {
  const sentences = [];
  if (view.where) sentences.push(`Filter: ${view.where}.`);
  if (baseline) sentences.push(`Ratios and verdicts are of ${metric?.name}, against ${baseline}.`);
  if (!sweep.runs) {
    const { n, total } = sweep.configurations;
    if (sweep.baseline.length > 0) sentences.push(`Ratios are to ${defaultBaseline()}.`);
    if (n.length < total) sentences.push(`The page lists ${n.length} of the ${total} configurations.`);
    sentences.push("The sweep is too large for the page to hold its runs: use gpusweep export and gpusweep compare.");
  }
  one("#view", HTMLElement).textContent = sentences.join(" ");

  const command = baseline && metric ? ["compare", "FOLDER", "--metric", metric.name] : ["export", "FOLDER"];
  for (const term of splitTerms(baseline ?? "")) command.push("--baseline", term);
  for (const word of words) command.push("--where", word ?? "");
  one("#query", HTMLElement).hidden = words.includes(null) || !suitsCommandLine(baseline ?? "");
  one("#query code", HTMLElement).textContent = `gpusweep ${command.map(shellWord).join(" ")}`;
}

metricSelect.append(...sweep.metrics.map(({ name }) => make("option", { value: name }, name)));
baselineSelect.disabled = !sweep.runs;
allInput.disabled = !sweep.runs;
one("#runs", HTMLElement).hidden = !sweep.runs;
whereInput.oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(applyTyping, TYPING_PAUSE_MS);
};
whereInput.onchange = () => {
  applyTyping();
  isTyping = false;
};
one("#controls", HTMLFormElement).onsubmit = (event) => event.preventDefault();
baselineSelect.onchange = () => choose({ baseline: baselineSelect.value });
metricSelect.onchange = () => choose({ metric: metricSelect.value });
allInput.onchange = () => choose({ all: allInput.checked ? "1" : "" });
addEventListener("popstate", followAddress);
mountDialog();
mountFigures();
followAddress();
