import assert from "node:assert/strict";
import { test } from "node:test";
import { filter, pick, records, STUDY, Sweep, savedRows, shown } from "./harness.js";

const study = new Sweep(STUDY);

/** Runs the command that the page gives for its view, and returns the verdicts. */
async function assertEqualsCompare(sweep, page) {
  const command = await page.textContent("#query code");
  assert.match(command, /^gpusweep compare /);
  const expected = records(sweep.shell(`${command.replace("FOLDER", "out")} --format csv`));
  const rows = (await savedRows(page, "summary")).filter((row) => row.verdict !== "baseline");
  const ratio = `${expected[0].metric}_ratio`;
  const keys = Object.keys(expected[0]).filter((name) => name in rows[0] && !name.startsWith("p_") && name !== "pairs");
  assert.ok(keys.includes("verdict") && keys.includes("baseline"));
  assert.deepEqual(pick(rows, [...keys, ratio]), pick(expected, [...keys, "ratio"]), command);
  const own = pick(rows, [`${ratio}_ci_low`, `${ratio}_ci_high`, "p_value", "p_adjusted", "pairs"]).flat();
  const theirs = pick(expected, ["ratio_ci_low", "ratio_ci_high", "p_value", "p_adjusted", "pairs"]).flat();
  for (const [at, text] of theirs.entries()) {
    // A browser's logarithm may differ in the last bit.
    const isClose = Math.abs(own[at] - text) <= 1e-10 * text + 1e-13 && (own[at] === "") === (text === "");
    assert.ok(isClose, `${command}: ${own[at]} for ${text}`);
  }
  return rows.map((row) => row.verdict);
}

test("any row can be the baseline, with the ratios and verdicts of compare", async () => {
  const page = await study.open();
  const verdicts = await assertEqualsCompare(study, page);
  for (let row = 0; row < 10; row++) {
    await page.locator(".chooser").nth(row).click();
    const marked = (await shown(page, "summary")).map(({ verdict }) => verdict === "baseline");
    assert.deepEqual([marked.indexOf(true), marked.lastIndexOf(true)], [row, row]);
    verdicts.push(...(await assertEqualsCompare(study, page)));
  }
  assert.ok(verdicts.includes("not established"));
});

test("two rows whose intervals overlap can still differ", async () => {
  const sweep = new Sweep(`
    base = { cluster.nodes = 10, workload = { jobs = 50, cold_start = true } }
    grid = { overhead.iteration_factor = [1, 1.02], seed = { from = 1, to = 20 } }`);
  const page = await sweep.open();
  await page.locator(".chooser").first().click();
  const [a, b] = await savedRows(page, "summary");
  assert.ok(Math.max(a.mean_jct_s_ci_low, b.mean_jct_s_ci_low) < Math.min(a.mean_jct_s_ci_high, b.mean_jct_s_ci_high));
  assert.deepEqual(await assertEqualsCompare(sweep, page), ["higher"]);
  await page.locator(".chooser").last().click();
  assert.deepEqual(await assertEqualsCompare(sweep, page), ["lower"]);
});

test("the best row is the least of those shown, or the greatest where more is better", async () => {
  const page = await study.open({ where: "cluster.nodes=8" });
  await page.selectOption("#baseline", "best");
  for (const [metric, extreme] of Object.entries({ mean_jct_s: Math.min, gpu_allocation: Math.max })) {
    await page.selectOption("#metric", metric);
    const rows = await savedRows(page, "summary");
    const best = rows.filter((row) => row.verdict === "baseline").map((row) => Number(row[`${metric}_mean`]));
    assert.deepEqual(best, [extreme(...rows.map((row) => row[`${metric}_mean`]))]);
    await assertEqualsCompare(study, page);
  }
});

test("verdicts follow the filter, for metrics with zeros too", async () => {
  const page = await study.open({ baseline: "policy=antman" });
  assert.equal((await assertEqualsCompare(study, page)).length, 4 * 3);
  for (const where of ["antman.util_threshold=0.3", "seed=[1, 2, 5]", "seed=4"]) {
    await filter(page, where);
    for (const metric of ["mean_wait_s", "p95_wait_s", "preemptions"]) {
      await page.selectOption("#metric", metric);
      await assertEqualsCompare(study, page);
    }
  }
});

test("labels, unset limits and runs that ignore the seed are paired as compare pairs them", async () => {
  const jobs = "job_id,submit_s,duration_s,gpus\na,0,100,8\nb,0,10,8\nc,1,30,4\n";
  const sweep = new Sweep(
    `base = { cluster.nodes = 1, workload.trace = "jobs.csv" }
    grid = { policy = ["fifo", "srtf", "antman"], seed = [1, 2, 3] }
    [[case]]
    [[case]]
    overhead.restart_s = 5
    [[case]]
    label = "two nodes"
    cluster.nodes = 2`,
    { "jobs.csv": jobs },
  );
  const page = await sweep.open();
  const verdicts = [];
  for (const baseline of ["policy=fifo", "policy=srtf", "policy=antman", 'label="two nodes"', "label=unlabelled"]) {
    await page.selectOption("#baseline", baseline);
    verdicts.push(...(await assertEqualsCompare(sweep, page)));
  }
  assert.ok(verdicts.includes("not established (one pair)"));

  // Only the page can name a row by what it leaves unset.
  await filter(page, "srtf label=unlabelled");
  await page.locator(".chooser").first().click();
  const rows = pick(await shown(page, "summary"), ["overhead.restart_s", "verdict"]);
  assert.deepEqual(
    rows.map(([restart, verdict]) => [restart, verdict === "baseline"]),
    [
      ["", true],
      ["5", false],
    ],
  );
  assert.ok(await page.isHidden("#query"));
});
