// A sheet on paper: every row, in as many tables as it takes to fit the page's width.

import { breakable, make } from "./dom.js";

/** @import { Column, Sheet } from "./sheet.js" */

/** What fits across A4 at the printed size. */
const PAGE_CHARACTERS = 115;
/** A heading wraps to about this, and a long text to twice as much. */
const HEADING_CHARACTERS = 10;
const PADDING_CHARACTERS = 2;

/** Each table repeats the columns that say which row it is. @param {Sheet} sheet @param {number[]} lines */
export function printedTables(sheet, lines) {
  const columns = sheet.columns.filter((column) => !column.isDetail);
  const texts = new Map(columns.map((column) => [column, lines.map(column.text)]));
  /** @param {Column} column */
  const width = (column) => {
    const longest = (texts.get(column) ?? []).reduce((most, text) => Math.max(most, text.length), HEADING_CHARACTERS);
    return PADDING_CHARACTERS + (column.isNumeric ? longest : Math.min(longest, 2 * HEADING_CHARACTERS));
  };
  const pinned = columns.filter((column) => column.isPinned);
  const room = pinned.reduce((left, column) => left - width(column), PAGE_CHARACTERS);

  /** @type {Column[][]} */
  const parts = [];
  let used = Infinity;
  for (const column of columns.filter((column) => !column.isPinned)) {
    used += width(column);
    if (used > room) {
      parts.push([...pinned]);
      used = width(column);
    }
    parts[parts.length - 1].push(column);
  }

  return parts.map((part) => {
    const classes = part.map((column) => (column.isNumeric ? "number" : "text"));
    const header = part.map((column, at) => make("th", { className: classes[at] }, ...breakable(column.name)));
    const body = make("tbody");
    for (const row of lines.keys()) {
      body.append(
        make(
          "tr",
          {},
          ...part.map((column, at) => make("td", { className: classes[at] }, texts.get(column)?.[row] ?? "")),
        ),
      );
    }
    return make("table", {}, make("thead", {}, make("tr", {}, ...header)), body);
  });
}
