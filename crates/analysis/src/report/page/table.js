// A sheet on the screen: sorted, a page at a time, with the configuration pinned.

import { breakable, button, make, saveFile } from "./dom.js";
import { asCsv, asLatex } from "./formats.js";
import { printedTables } from "./print.js";
import { sortedLines } from "./sheet.js";

/** @import { Column, Sheet } from "./sheet.js" */

const FIRST_ROWS = 100;
const MORE_ROWS = 1000;
/** Of the table's visible width. */
const MAX_PINNED_SHARE = 0.65;

export class Table {
  /** @param {HTMLElement} parent @param {(sort: string) => void} onSort */
  constructor(parent, onSort) {
    /** @type {Sheet} */
    this.sheet = { name: "", columns: [], length: 0, status: "" };
    /** @type {number[]} */
    this.lines = [];
    this.limit = FIRST_ROWS;
    this.sort = "";
    this.onSort = onSort;

    this.status = make("span", { className: "quiet", role: "status" });
    this.table = make("table");
    this.scroller = make("div", { className: "scroll", tabIndex: 0 }, this.table);
    this.more = button("Show more", () => {
      this.limit += MORE_ROWS;
      this.draw();
    });
    const bar = make(
      "div",
      { className: "bar" },
      this.status,
      this.more,
      button("Save CSV", () => saveFile(`${this.sheet.name}.csv`, "text/csv", asCsv(this.sheet, this.lines))),
      button("Save LaTeX", () =>
        saveFile(`${this.sheet.name}.tex`, "application/x-tex", asLatex(this.sheet, this.lines)),
      ),
    );
    const printed = make("div", { className: "printed" });
    parent.append(this.scroller, bar, printed);
    new ResizeObserver(() => this.pin()).observe(this.scroller);
    addEventListener("beforeprint", () => printed.replaceChildren(...printedTables(this.sheet, this.lines)));
    addEventListener("afterprint", () => printed.replaceChildren());
  }

  /** @param {Sheet} sheet @param {string} sort */
  show(sheet, sort) {
    if (sheet.length !== this.sheet.length) this.limit = FIRST_ROWS;
    this.sheet = sheet;
    this.sort = sort;
    this.lines = sortedLines(sheet, sort);
    this.draw();
  }

  draw() {
    const { sheet } = this;
    const columns = sheet.columns.filter((column) => !column.isDetail);
    const header = make("tr", {}, ...columns.map((column) => this.heading(column)));
    if (sheet.lead) header.prepend(make("th", { className: "key", ariaLabel: "Baseline" }));
    const body = make("tbody");
    for (const line of this.lines.slice(0, this.limit)) {
      const row = make("tr", {}, ...columns.map((column) => cellOf(column, line)));
      if (sheet.lead) row.prepend(make("td", { className: "key" }, sheet.lead(line)));
      row.classList.toggle("marked", sheet.isMarked?.(line) ?? false);
      body.append(row);
    }
    // The keyboard's place is kept by the button's name, since every button is made anew.
    const focused = this.table.querySelector(":focus")?.getAttribute("name");
    this.table.replaceChildren(make("thead", {}, header), body);
    [...this.table.querySelectorAll("button")].find(({ name }) => name === focused)?.focus({ preventScroll: true });

    this.more.hidden = sheet.length <= this.limit;
    this.status.textContent = this.more.hidden
      ? sheet.status
      : `${sheet.status} The first ${this.limit} rows are shown.`;
    this.pin();
  }

  /** @param {Column} column */
  heading(column) {
    const { name } = column;
    const onclick = () => this.onSort(this.sort === name ? `-${name}` : name);
    const sorter = make("button", { type: "button", name: `sort ${name}`, onclick }, ...breakable(name));
    const cell = make("th", { className: classesOf(column), scope: "col", title: column.heading }, sorter);
    if (this.sort === name) cell.ariaSort = "ascending";
    if (this.sort === `-${name}`) cell.ariaSort = "descending";
    return cell;
  }

  /** Pins as many of the leading columns as leave room to read the others. */
  pin() {
    const room = MAX_PINNED_SHARE * this.scroller.clientWidth;
    const widths = [...this.table.querySelectorAll("th.key")].map((cell) => cell.getBoundingClientRect().width);
    let left = 0;
    for (const [at, width] of widths.entries()) {
      for (const row of this.table.rows) {
        const cell = row.cells[at];
        cell.classList.toggle("pinned", left + width <= room);
        cell.style.left = left + width <= room ? `${left}px` : "";
      }
      left += width;
    }
  }
}

/** @param {Column} column */
function classesOf(column) {
  return [column.isPinned && "key", column.isNumeric && "number"].filter(Boolean).join(" ");
}

/** @param {Column} column @param {number} line */
function cellOf(column, line) {
  const text = column.text(line);
  const cell = make("td", { className: classesOf(column) }, column.control?.(line) ?? text);
  if (column.isNumeric && !column.isPinned) {
    const [value, low, high] = column.exact(line);
    cell.title = low ? `${value} [${low}, ${high}]` : value;
  }
  if (column.name === "verdict" && (text === "lower" || text === "higher")) cell.classList.add("established");
  return cell;
}
