import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { filter, Sweep, shown } from "./harness.js";

const JOBS = "job_id,submit_s,duration_s,gpus\na,0,100,1\nb,5,50,64\nc,9,20,2\nd,9,0,0\n";
const SPEC = `name = "assumed"
  base = { workload = { trace = "jobs.csv", oversize = "drop" }, muri.group_size = 2 }
  grid = { policy = ["fifo", "antman"], cluster.nodes = [1, 8] }`;

test("warnings and assumptions stand above the figures", async () => {
  const page = await new Sweep(SPEC, { "jobs.csv": JOBS }).open();
  const warnings = await page.textContent("#warnings");
  for (const words of [/different jobs/, /jobs\.csv: skipped 1/, /`muri\.group_size` affects no run/])
    assert.match(warnings, words);
  const assumptions = await page.textContent("#assumptions");
  for (const words of [
    /Models are drawn/,
    /Priorities are drawn.*\(2 of 4 runs\)/,
    /dropped.*up to 1 job a run \(2 of 4 runs\)/,
  ]) {
    assert.match(assumptions, words);
  }
  const top = async (selector) => (await page.locator(selector).first().boundingBox()).y;
  assert.ok(
    (await top("#warnings")) < (await top("#assumptions")) && (await top("#assumptions")) < (await top("figure")),
  );
});

test("a sweep that assumes nothing says nothing", async () => {
  const sweep = new Sweep('base.workload.trace = "jobs.csv"', { "jobs.csv": JOBS.replace("d,9,0,0\n", "") });
  assert.equal(await (await sweep.open()).locator(".notes").count(), 0);
});

test("a stall's reason is at the top and with its run", async () => {
  const sweep = new Sweep(`
    base = { policy = "tiresias", dlas.promote = 1, workload = { cold_start = true, arrivals_per_hour = 16 } }
    grid = { overhead.restart_s = [60, 120], seed = [1, 2] }`);
  const page = await sweep.open({ baseline: "best" });
  assert.deepEqual(
    (await shown(page, "summary")).map((row) => row.verdict),
    ["baseline", "stalled or failed"],
  );
  await filter(page, "stalled");
  const [{ hash }] = await shown(page, "runs");
  await page.locator(".hash").first().click();
  const reason = (await page.textContent("#stall")).replace("It stalled: ", "");
  assert.ok(reason.length > 10 && sweep.gpusweep("show", hash).includes(reason), reason);
  const warnings = await page.textContent("#warnings");
  assert.ok(warnings.includes(`Run ${hash} (overhead.restart_s = 120`) && warnings.includes(reason), warnings);
});

test("the page has the same bytes on any thread count, and from its manifest without the trace", () => {
  const sweep = new Sweep(SPEC, { "jobs.csv": JOBS });
  const page = sweep.text("out/report.html");
  for (const threads of ["1", "3"]) {
    sweep.gpusweep("run", "spec.toml", "--out", threads, "--threads", threads, "--fresh");
    assert.ok(sweep.text(`${threads}/report.html`) === page);
  }
  rmSync(sweep.path("jobs.csv"));
  sweep.gpusweep("run", "out/manifest.json", "--out", "again");
  assert.ok(sweep.text("again/report.html") === page);
  assert.ok(!page.includes(sweep.folder));
});
