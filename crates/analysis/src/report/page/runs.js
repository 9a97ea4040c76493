// The table of runs.

import { keyColumn, markColumn, numberColumn, textColumn } from "./sheet.js";
import { snap } from "./stats.js";
import { hashes, runs, STATUSES, shownKeys, sweep, valuesOf } from "./sweep.js";
import { counted, rounded } from "./words.js";

/** @import { Column, Sheet } from "./sheet.js" */
/** @import { Metric } from "./sweep.js" */

/** @param {number} run */
export function shortHash(run) {
  return hashes()[run].slice(0, 12);
}

/** @param {number[]} rows @param {Metric[]} metrics @param {(run: number) => Node} opener Shows a run. @returns {Sheet} */
export function runsSheet(rows, metrics, opener) {
  /** @type {Column[]} */
  const columns = [
    ...shownKeys("runs", rows).map((key) => keyColumn(key, "runs", rows)),
    {
      ...textColumn("hash", (line) => shortHash(rows[line])),
      exact: (line) => [hashes()[rows[line]]],
      control: (line) => opener(rows[line]),
    },
    {
      ...textColumn("status", (line) => STATUSES[runs.statuses[rows[line]]]),
      isDetail: rows.every((run) => STATUSES[runs.statuses[run]] === "ok"),
    },
    markColumn("overloaded", rows.length, (line) => runs.overloaded[rows[line]]),
    ...metrics.map((metric) => metricColumn(metric, rows)),
  ];
  const status = `${rows.length} of ${counted(runs.statuses.length, "run")}.`;
  return { name: `${sweep.name}-runs`, columns, length: rows.length, status };
}

/** @param {Metric} metric @param {number[]} rows @returns {Column} */
function metricColumn(metric, rows) {
  const values = valuesOf(metric);
  const column = numberColumn(metric.name, (line) => values[rows[line]]);
  /** @param {number} line */
  const text = (line) => {
    const value = values[rows[line]];
    return value === null ? "" : rounded({ value: snap(value, metric.domain), interval: null }, false);
  };
  return { ...column, heading: metric.heading, text: metric.isCount ? column.text : text };
}
