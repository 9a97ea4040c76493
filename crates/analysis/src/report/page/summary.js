// The summary: a row for each configuration and each baseline that matches it.

import { compareAll, verdictOf } from "./compare.js";
import { estimateColumn, keyColumn, markColumn, numberColumn, textColumn } from "./sheet.js";
import { shownKeys, storedEstimates, sweep } from "./sweep.js";
import { counted } from "./words.js";

/** @import { Comparison } from "./compare.js" */
/** @import { Selection } from "./filter.js" */
/** @import { Groups } from "./groups.js" */
/** @import { Pairing } from "./pairing.js" */
/** @import { Column, Sheet } from "./sheet.js" */
/** @import { Metric } from "./sweep.js" */

/**
 * @param {Selection} selection @param {Pairing | null} pairing @param {Metric[]} metrics The compared one first.
 * @param {(group: number, isBaseline: boolean) => Node} chooser Makes a row the baseline.
 * @returns {Sheet}
 */
export function summarySheet({ groups, shownGroups, held }, pairing, metrics, chooser) {
  const comparisons = pairing && compareAll(groups, shownGroups, pairing, held, metrics[0]);
  const rows = comparisons?.map(({ group }) => group) ?? shownGroups;

  const columns = shownKeys("configurations", shownGroups).map((key) => keyColumn(key, "configurations", rows));
  for (const status of /** @type {const} */ (["stalled", "failed"])) {
    if (rows.some((group) => groups.count(group, status) > 0)) {
      columns.push(numberColumn(status, (line) => groups.count(rows[line], status)));
    }
  }
  columns.push(markColumn("overloaded", rows.length, (line) => groups.isOverloaded(rows[line])));
  const means = metrics.map((metric) => {
    const mean = groups.means(metric);
    return estimateColumn("mean", metric, (line) => mean(rows[line]));
  });
  columns.push(...means.slice(0, 1));
  const storedRatio = metrics.length > 0 && storedEstimates("ratios", metrics[0]);
  if (storedRatio) columns.push(estimateColumn("ratio", metrics[0], (line) => storedRatio(rows[line])));
  const last = [numberColumn("n", (line) => groups.sampleCount(rows[line]))];
  if (pairing && comparisons) {
    columns.push(...verdictColumns(groups, comparisons, metrics[0]));
    // Where a configuration has several baselines, only these tell its rows apart.
    (rows.length > shownGroups.length ? columns : last).push(...baselineColumns(groups, pairing, comparisons));
  }
  columns.push(...means.slice(1), ...last);

  /** @param {number} line */
  const isMarked = (line) => pairing?.baselines.has(rows[line]) ?? false;
  return {
    name: `${sweep.name}-summary`,
    columns,
    length: rows.length,
    status: `${shownGroups.length} of ${counted(sweep.configurations.n.length, "configuration")}.`,
    lead: sweep.runs ? (line) => chooser(rows[line], isMarked(line)) : undefined,
    isMarked,
  };
}

/** @param {Groups} groups @param {Comparison[]} comparisons @param {Metric} metric @returns {Column[]} */
function verdictColumns(groups, comparisons, metric) {
  const details = [
    numberColumn("pairs", (line) => comparisons[line].test?.pairs ?? null),
    numberColumn("p_value", (line) => comparisons[line].test?.pValue ?? null),
    numberColumn("p_adjusted", (line) => comparisons[line].pAdjusted),
  ];
  return [
    estimateColumn("ratio", metric, (line) => comparisons[line].test?.ratio ?? null),
    ...details.map((column) => ({ ...column, isDetail: true })),
    textColumn("verdict", (line) => verdictOf(groups, comparisons[line])),
  ];
}

/** @param {Groups} groups @param {Pairing} pairing @param {Comparison[]} comparisons @returns {Column[]} */
function baselineColumns(groups, pairing, comparisons) {
  return [
    textColumn("baseline", (line) => {
      const { group, baseline } = comparisons[line];
      if (baseline === null) return "";
      return baseline === group ? "itself" : pairing.name(baseline, group);
    }),
    markColumn("baseline_overloaded", comparisons.length, (line) => {
      const { group, baseline } = comparisons[line];
      return baseline === null || baseline === group ? null : groups.isOverloaded(baseline);
    }),
  ];
}
