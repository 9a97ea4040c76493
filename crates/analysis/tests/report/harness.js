// Real sweeps through the real program, and their reports in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, afterEach } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const PROGRAM = resolve(process.env.GPUSWEEP ?? "target/release/gpusweep");

const scratch = mkdtempSync(join(tmpdir(), "gpusweep-report-"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
const troubles = [];

afterEach(async () => {
  for (const context of browser.contexts()) await context.close();
  assert.deepEqual(troubles.splice(0), []);
});
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** Three policies on two clusters, one of them at three thresholds. */
export const STUDY = `
name = "study"
base.workload = { jobs = 120, cold_start = true, arrivals_per_hour = 16 }
base.cluster.price_per_node_hour = 30
output.baseline = "fifo"
[grid]
cluster.nodes = [8, 10]
policy = ["fifo", "sjf", "antman"]
antman.util_threshold = [0.1, 0.3, 0.8]
seed = { from = 1, to = 8 }
[[figure]]
name = "cost"
kind = "line"
x = "antman.util_threshold"
metric = ["mean_jct_s", "cost"]
series = "policy"
facet = "cluster.nodes"
`;

export class Sweep {
  constructor(spec, files = {}) {
    this.folder = mkdtempSync(join(scratch, "sweep-"));
    for (const [name, text] of Object.entries({ ...files, "spec.toml": spec })) writeFileSync(this.path(name), text);
    this.terminal = this.gpusweep("run", "spec.toml", "--out", "out");
  }

  path(name) {
    return join(this.folder, name);
  }

  text(name) {
    return readFileSync(this.path(name), "utf8");
  }

  gpusweep(...words) {
    return execFileSync(PROGRAM, words, { cwd: this.folder, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
  }

  shell(script) {
    const prelude = 'gpusweep() { "$PROGRAM" "$@"; }; ';
    const env = { ...process.env, PROGRAM };
    return execFileSync("sh", ["-c", prelude + script], { cwd: this.folder, encoding: "utf8", stdio: "pipe", env });
  }

  /** `export` or `compare`, as an object for each row. */
  rows(command, ...words) {
    return records(this.gpusweep(command, "out", "--format", "csv", ...words));
  }

  /** A page that fails its test if it throws, breaks its own policy or asks for anything but itself. */
  async open(view = {}, options = {}) {
    const page = await (await browser.newContext({ offline: true, ...options })).newPage();
    const url = pathToFileURL(this.path("out/report.html")).href;
    page.on("pageerror", (error) => troubles.push(error.stack));
    page.on("console", (message) => message.type() === "error" && troubles.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || troubles.push(request.url()));
    await page.goto(`${url}#${new URLSearchParams(view)}`);
    return page;
  }
}

export function records(csv) {
  const lines = [[]];
  for (const [, quoted, bare, end] of csv.matchAll(/(?:"((?:[^"]|"")*)"|([^,\n]*))([,\n])/g)) {
    lines.at(-1).push(bare ?? quoted.replaceAll('""', '"'));
    if (end === "\n") lines.push([]);
  }
  return lines.slice(1, -1).map((fields) => Object.fromEntries(fields.map((field, at) => [lines[0][at], field])));
}

/** The rows on the screen, as objects. */
export function shown(page, id) {
  return page.$eval(`#${id} .scroll table`, (table) => {
    const [names, ...rows] = [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
    return rows.map((cells) => Object.fromEntries(cells.map((text, at) => [names[at], text])));
  });
}

/** Presses a button that saves a file, and gives the file's text. */
export async function saved(page, scope, label) {
  const pressed = page.locator(`${scope} button`, { hasText: label }).first().dispatchEvent("click");
  const [download] = await Promise.all([page.waitForEvent("download"), pressed]);
  return readFileSync(await download.path(), "utf8");
}

export async function savedRows(page, id) {
  // Chromium drops downloads that come faster than ten a second.
  await page.waitForTimeout(110);
  return records(await saved(page, `#${id}`, "Save CSV"));
}

export async function filter(page, text) {
  await page.fill("#where", text);
  await page.press("#where", "Enter");
}

export function pick(rows, names) {
  return rows.map((row) => names.map((name) => row[name]));
}
