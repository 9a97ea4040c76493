"use strict";
// A cell is null, a string, an exact number, or a measurement: [value] or [value, low, high].
const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 200;
const SHORT_HASH = 12;

const isNumber = (cell) => typeof cell !== "string" || cell === "unlimited";
const toNumber = (value) => (value === "unlimited" ? Infinity : Number(value));
const numeric = new Set([...data.summary.columns, ...data.runs.columns].filter((column) => column.cells.every(isNumber)));

function valueOf(column, row) {
  const cell = column.cells[row];
  if (Array.isArray(cell)) return cell[0];
  return cell !== null && numeric.has(column) ? toNumber(cell) : cell;
}

function display(cell, kind) {
  if (!Array.isArray(cell)) return String(cell ?? "");
  const [value, low, high] = cell;
  const magnitude = value === 0 ? 3 : Math.floor(Math.log10(Math.abs(value)));
  const fixed = (number) => number.toFixed(kind === "ratio" ? 3 : Math.min(12, Math.max(0, 3 - magnitude)));
  if (low === undefined || low === high) return fixed(value);
  return `${fixed(value)} [${fixed(low)}, ${high >= 1e12 && high > 1e3 * value ? high.toExponential(0) : fixed(high)}]`;
}

const COMPARISONS = {
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "=": (a, b) => a === b,
};

// A term compares a column, as in `cluster.nodes>=8`, or else is looked for in the text columns.
function matcher(term, columns) {
  const [, name, operator, wanted] = term.match(/^([\w.-]+)(<=|>=|!=|<|>|=)(.+)$/) ?? [];
  const plain = (text) => text?.toLowerCase().replaceAll(".", "_");
  const column = columns.find((column) => plain(column.name) === plain(name));
  if (!column) {
    const contains = (column, cell) =>
      column.name === "hash" ? term.length >= 4 && cell.startsWith(term) : cell.toLowerCase().includes(term);
    return (row) => columns.some((column) => typeof column.cells[row] === "string" && contains(column, column.cells[row]));
  }
  return (row) => {
    const value = valueOf(column, row);
    // A run that does not use a parameter stands for each of its values.
    if (value === null) return column.kind === "key" && !["label", "workload.trace"].includes(column.name);
    const compare = COMPARISONS[operator];
    return typeof value === "number" ? compare(value, toNumber(wanted)) : compare(value.toLowerCase(), wanted);
  };
}

function element(tag, parent, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function showRun(hash, row) {
  const settings = data.configs[row].map((index) => data.settings[index]);
  const short = hash.slice(0, SHORT_HASH);
  const words = [`'name = "run-${short}"'`, "'[base]'", ...settings.map(([, word]) => word)];
  const texts = {
    hash,
    config: settings.map(([line]) => line).join("\n"),
    command: `printf '%s\\n' ${words.join(" ")} > run-${short}.toml && gpusweep run run-${short}.toml --fresh`,
    show: `gpusweep show ${short}`,
  };
  for (const [id, text] of Object.entries(texts)) document.getElementById(id).textContent = text;
  document.querySelector("dialog").showModal();
}

function mount(id, { total, columns }) {
  const section = document.getElementById(id);
  section.append(document.getElementById("table").content.cloneNode(true));
  const [search, showAll, status, head, body, more] = ["[type=search]", "[type=checkbox]", "[role=status]", "thead", "tbody", ".more"].map(
    (selector) => section.querySelector(selector),
  );
  const order = [...columns[0].cells.keys()];
  let sorted = { column: null, sign: 1 };
  let limit = PAGE;

  function sortBy(column) {
    const sign = sorted.column === column ? -sorted.sign : 1;
    sorted = { column, sign };
    order.sort((first, second) => {
      const [a, b] = [valueOf(column, first), valueOf(column, second)];
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (numeric.has(column) ? (a > b) - (a < b) : String(a).localeCompare(b, "en", { numeric: true }));
    });
    render();
    head.querySelector("[aria-sort] button").focus({ preventScroll: true });
  }

  function render() {
    const terms = search.value.toLowerCase().replace(/\s*(<=|>=|!=|<|>|=)\s*/g, "$1").split(/\s+/).filter(Boolean);
    const matchers = terms.map((term) => matcher(term, columns));
    const rows = order.filter((row) => matchers.every((matches) => matches(row)));
    const visible = columns.filter((column) => showAll.checked || !column.is_extra);
    head.replaceChildren();
    body.replaceChildren();
    const header = element("tr", head);
    for (const column of visible) {
      const cell = element("th", header);
      cell.classList.toggle("number", numeric.has(column));
      element("button", cell, column.name).onclick = () => sortBy(column);
      if (sorted.column === column) cell.setAttribute("aria-sort", sorted.sign > 0 ? "ascending" : "descending");
    }
    for (const row of rows.slice(0, limit)) {
      const line = element("tr", body);
      for (const column of visible) {
        const [cell, content] = [element("td", line), column.cells[row]];
        cell.classList.toggle("number", numeric.has(column));
        if (column.name === "hash") element("button", cell, content.slice(0, SHORT_HASH)).onclick = () => showRun(content, row);
        else cell.textContent = display(content, column.kind);
      }
    }
    const omitted = total > order.length ? ` The other ${total - order.length} are only in ${id}.parquet.` : "";
    status.textContent = `${rows.length} of ${order.length} rows match.${omitted}`;
    more.hidden = rows.length <= limit;
  }

  search.oninput = showAll.onchange = render;
  more.onclick = () => {
    limit += 5 * PAGE;
    render();
  };
  render();
}

mount("summary", data.summary);
mount("runs", data.runs);
