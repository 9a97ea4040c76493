// What a reader can do with a figure: read its marks, enlarge it, list its numbers and save it.

import { button, make, one, saveFile } from "./dom.js";
import { parseCsv } from "./formats.js";
import { textColumn } from "./sheet.js";
import { sweep } from "./sweep.js";
import { Table } from "./table.js";

/** @import { Sheet } from "./sheet.js" */

/** @type {Record<string, number>} */
const ARROW_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
/** How far from a mark, in pixels, a tap still picks it. */
const TAP_REACH = 24;

export function mountFigures() {
  for (const [at, figure] of document.querySelectorAll("figure").entries()) {
    const picture = one(".picture", HTMLElement, figure);
    const svg = one("svg", SVGSVGElement, picture);
    const caption = one("figcaption", HTMLElement, figure);
    const name = caption.textContent ?? "";
    const csv = sweep.figures[at];
    picture.style.setProperty("--own-width", `${svg.width.baseVal.value}px`);

    const enlarge = button("Enlarge", () => {
      enlarge.ariaPressed = String(picture.classList.toggle("enlarged"));
    });
    enlarge.ariaPressed = "false";
    const saveSvg = () => saveFile(`${name}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(svg));
    caption.className = "bar";
    caption.replaceChildren(
      make("span", { className: "quiet" }, name),
      enlarge,
      button("Save SVG", saveSvg),
      button("Save CSV", () => saveFile(`${name}.csv`, "text/csv", csv)),
    );
    picture.after(markReader(picture), valuesList(name, csv));
  }
}

/** Gives the line that names the mark under the pointer, or the one that the arrow keys have reached. @param {HTMLElement} picture */
function markReader(picture) {
  const marks = [...picture.querySelectorAll("g.mark")];
  const line = make("output", { className: "reading" }, "Point at a mark, or use the arrow keys, for its exact value.");
  // Drawn over the picture, so that a saved figure has no trace of it.
  const ring = make("div", { className: "ring", hidden: true });
  picture.append(ring);
  let current = -1;

  /** @param {number} at */
  function read(at) {
    if (at < 0) return;
    current = at;
    line.textContent = marks[at].querySelector("title")?.textContent ?? "";
    const box = marks[at].getBoundingClientRect();
    const origin = picture.getBoundingClientRect();
    ring.hidden = false;
    ring.style.left = `${box.left - origin.left + picture.scrollLeft}px`;
    ring.style.top = `${box.top - origin.top}px`;
    ring.style.width = `${box.width}px`;
    ring.style.height = `${box.height}px`;
  }

  /** @param {Event} event */
  const markUnder = ({ target }) => marks.indexOf((target instanceof Element && target.closest("g.mark")) || picture);

  picture.tabIndex = 0;
  picture.onpointerover = (event) => read(markUnder(event));
  picture.onclick = (event) => read(markUnder(event) >= 0 ? markUnder(event) : nearestMark(marks, event));
  picture.onkeydown = (event) => {
    if (!(event.key in ARROW_STEPS) || event.altKey || event.metaKey || marks.length === 0) return;
    event.preventDefault();
    read(Math.min(marks.length - 1, Math.max(0, current + ARROW_STEPS[event.key])));
    ring.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  new ResizeObserver(() => {
    if (current >= 0) read(current);
  }).observe(one("svg", SVGSVGElement, picture));
  return line;
}

/** A finger is wider than a point. Gives -1 if none is in reach. @param {Element[]} marks @param {MouseEvent} tap */
function nearestMark(marks, { clientX, clientY }) {
  let nearest = -1;
  let least = TAP_REACH;
  for (const [at, mark] of marks.entries()) {
    const box = mark.getBoundingClientRect();
    const distance = Math.hypot(box.left + box.width / 2 - clientX, box.top + box.height / 2 - clientY);
    if (distance < least) {
      nearest = at;
      least = distance;
    }
  }
  return nearest;
}

/** @param {string} name @param {string} csv */
function valuesList(name, csv) {
  const details = make("details", {}, make("summary", {}, "Values"));
  const fill = () => {
    const sheet = csvSheet(name, csv);
    /** @type {Table} */
    const table = new Table(details, (sort) => table.show(sheet, sort));
    table.show(sheet, "");
  };
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

/** @param {string} name @param {string} csv @returns {Sheet} */
function csvSheet(name, csv) {
  const [header = [], ...records] = parseCsv(csv);
  const columns = header.map((heading, at) => {
    const column = textColumn(heading, (line) => records[line][at]);
    if (records.some((record) => Number.isNaN(Number(record[at])))) return column;
    /** @param {number} line */
    const order = (line) => (records[line][at] ? Number(records[line][at]) : null);
    return { ...column, isNumeric: true, order };
  });
  return { name, columns, length: records.length, status: "" };
}
