// Opens a report in headless Chromium, and prints as JSON the times that this took and its table of runs.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const TRIES = 5;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
/** @type {number[]} */
const times = [];
/** @type {number[]} */
const cpuTimes = [];
let csv = "";
for (let attempt = 1; attempt <= TRIES; attempt++) {
  const page = await browser.newPage({ offline: true });
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable");
  await page.goto(pathToFileURL(process.argv[2]).href);
  // The tables are filled before the page has loaded, and painted by the next frame's end.
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
  times.push((await page.evaluate(painted)) / 1000);
  const { metrics } = await session.send("Performance.getMetrics");
  cpuTimes.push(metrics.find(({ name }) => name === "ProcessTime").value);
  if (attempt === TRIES) {
    const pressed = page.locator("#runs button", { hasText: "Save CSV" }).click();
    const [download] = await Promise.all([page.waitForEvent("download"), pressed]);
    csv = readFileSync(await download.path(), "utf8");
  }
  await page.close();
}
await browser.close();
console.log(JSON.stringify({ open_s: times, cpu_s: cpuTimes, runs_csv: csv }));
