import assert from "node:assert/strict";
import { test } from "node:test";
import { filter, pick, Sweep, saved, savedRows, shown } from "./harness.js";

const LABEL = `</script><img src=x onerror="document.title='ran'"><!--`;
const FORMULA = "=1+1 & 50% \\x_{y}";
const TRACE = `it's $(echo run) <b>"a".csv`;
const sweep = new Sweep(
  `name = "mixed"
  grid.policy = ["tiresias", "antman"]
  [[case]]
  label = ${JSON.stringify(LABEL)}
  workload.trace = ${JSON.stringify(TRACE)}
  dlas.limits = [10, 20.5]
  network.node_gbps = "unlimited"
  [[case]]
  label = ${JSON.stringify(FORMULA)}
  workload = { jobs = 20, cold_start = true }
  seed = 9007199254740993`,
  { [TRACE]: "job_id,submit_s,duration_s,gpus\na,0,100,1\nb,0,0,0\n" },
);

test("each run's command is copied by keyboard, and simulates that run", async () => {
  const page = await sweep.open({}, { permissions: ["clipboard-read", "clipboard-write"] });
  const runs = await savedRows(page, "runs");
  assert.equal(runs.length, 4);
  await page.locator("#runs th button").last().focus();
  for (const { hash } of runs) {
    for (const key of ["Tab", "Enter", "Enter"]) await page.keyboard.press(key);
    await page.waitForSelector("#copied:has-text('Copied')");
    sweep.shell(await page.evaluate(() => navigator.clipboard.readText()));
    assert.ok(sweep.gpusweep("export", `results/run-${hash.slice(0, 12)}`, "--runs").includes(hash));
    await page.keyboard.press("Escape");
  }
});

test("users' text stays text, on the page and in what it saves", async () => {
  const page = await sweep.open({ where: LABEL, metric: LABEL, baseline: LABEL });
  await filter(page, "");
  await page.selectOption("#metric", "makespan_s");
  await page.locator(".chooser").first().click();
  const rows = await shown(page, "summary");
  assert.deepEqual(new Set(rows.map((row) => row.label)), new Set([LABEL, FORMULA]));
  assert.equal(rows[0].verdict, "baseline");
  assert.ok((await page.textContent("#warnings")).includes(TRACE));
  assert.deepEqual([await page.locator("img, b, [src], [href]").count(), await page.title()], [0, "mixed · gpusweep"]);

  const names = ["label", "workload_trace", "dlas_limits"];
  assert.deepEqual(pick(await savedRows(page, "summary"), names), pick(sweep.rows("export"), names));
  assert.ok((await saved(page, "#summary", "Save LaTeX")).includes("=1+1 \\& 50\\% \\textbackslash{}x\\_\\{y\\}"));
  await filter(page, `label=${JSON.stringify(LABEL)} dlas.limits=[10.0, 20.5]`);
  assert.deepEqual([await page.textContent("#problems"), (await shown(page, "summary")).length], ["", 2]);
});
