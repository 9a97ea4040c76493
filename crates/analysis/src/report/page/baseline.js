// The baseline that a view asks for. It is written as settings: `policy=antman cluster.nodes=8`.

import { groupCode, ignores } from "./groups.js";
import { codesOf, keyNamed, NULL, seedKey, shownKeys, sweep, textOf, varies } from "./sweep.js";
import { codesMatching, parseTerm, splitTerms, TermError, termOf } from "./terms.js";

/** @import { Groups } from "./groups.js" */
/** @import { Settings } from "./pairing.js" */
/** @import { Metric } from "./sweep.js" */

export const NO_BASELINE = "none";
export const BEST = "best";
/** Tells a row from those that differ only in setting an optional parameter. */
const UNSET = "unset";
const MAX_NAMES_OFFERED = 50;

/** The spec's baseline. */
export function defaultBaseline() {
  // No run may use a key that the spec names, and then it holds nothing.
  const terms = sweep.baseline.flatMap(([name, text]) => {
    const key = keyNamed(name);
    return key ? [termOf(key, text)] : [];
  });
  return terms.join(" ") || NO_BASELINE;
}

/** One for each label and policy. Each is matched to a row by the other parameters. */
export function namedBaselines() {
  const keys = sweep.keys.filter((key) => ["label", "policy"].includes(key.name) && key.configurations.length > 1);
  const terms = keys.flatMap((key) => codesOf(key).map((code) => termOf(key, textOf(key, code))));
  return terms.slice(0, MAX_NAMES_OFFERED);
}

/** Names one row by all that tells it from the others. @param {number} group */
export function rowBaseline(group) {
  const all = [...sweep.configurations.n.keys()];
  const keys = shownKeys("configurations", all);
  const named = keys.filter((key) => !ignores(key, group));
  const terms = named.map((key) => termOf(key, textOf(key, groupCode(key, group))));
  const alike = all.filter((other) => named.every((key) => groupCode(key, other) === groupCode(key, group)));
  for (const key of keys) {
    if (varies(key, "configurations", alike)) terms.push(termOf(key, UNSET));
  }
  return terms.join(" ");
}

/** Whether `--baseline` can say the same. @param {string} text */
export function suitsCommandLine(text) {
  return [...parseBaseline(text)].every(([key, code]) => code !== NULL || key.nullName);
}

/** As `export --best` picks it. @param {Groups} groups @param {number[]} shown @param {Metric} metric */
export function bestGroup(groups, shown, metric) {
  const mean = groups.means(metric);
  const trace = keyNamed("workload.trace");
  let best = null;
  let least = Infinity;
  for (const group of shown) {
    const isSynthetic = !trace || groupCode(trace, group) === NULL;
    const value = (metric.isMaximised ? -1 : 1) * (mean(group)?.value ?? NaN);
    if (value < least && !(isSynthetic && groups.isOverloaded(group))) {
      best = group;
      least = value;
    }
  }
  return best;
}

/** @param {string} text @throws {TermError} */
export function parseBaseline(text) {
  /** @type {Settings} */
  const settings = new Map();
  for (const term of splitTerms(text)) {
    const parsed = parseTerm(term);
    const key = parsed && keyNamed(parsed.name);
    if (key && parsed.value === UNSET && !key.literals.includes(JSON.stringify(UNSET))) {
      settings.set(key, NULL);
      continue;
    }
    const codes = key && key !== seedKey && parsed.operator === "=" ? codesMatching(key, parsed.value) : [];
    if (!key || codes.length !== 1) throw new TermError(`\`${term}\` is not one value of a parameter or label`);
    settings.set(key, codes[0]);
  }
  return settings;
}
