import assert from "node:assert/strict";
import { test } from "node:test";
import { filter, pick, STUDY, Sweep, savedRows, shown } from "./harness.js";

const study = new Sweep(STUDY);
const policies = async (page) => (await shown(page, "summary")).map((row) => row.policy);

test("the filter keeps the rows of export --where", async () => {
  const page = await study.open();
  for (const terms of [
    ["policy=fifo"],
    ["cluster.gpus_per_node=8"],
    ["cluster_nodes = 8", 'policy=[sjf, "antman"]'],
    ["antman.util_threshold=0.30"],
    ["seed=[2, 3]", "cluster.nodes=10"],
    ["cluster.nodes==8"],
    ["policy!=antman"],
    ["antman.util_threshold>0.1", "antman.util_threshold<=0.3"],
    ["p95_wait_s<10min"],
    ["seed<=4", "mean_wait_s>=1min"],
    ["overloaded=false"],
  ]) {
    await filter(page, terms.join("  "));
    assert.equal(await page.textContent("#problems"), "");
    const words = terms.flatMap((term) => ["--where", term]);
    const names = ["n", "mean_jct_s_mean", "cost_mean"];
    assert.deepEqual(pick(await savedRows(page, "summary"), names), pick(study.rows("export", ...words), names), terms);
    const runs = study.rows("export", "--runs", ...words);
    assert.deepEqual(pick(await savedRows(page, "runs"), ["hash"]), pick(runs, ["hash"]), terms);
  }
});

test("a word matches a row's own values, not its baseline's", async () => {
  const page = await study.open();
  await filter(page, "fifo");
  assert.deepEqual(pick(await shown(page, "summary"), ["cluster.nodes"]), [["8"], ["10"]]);
  const [{ hash }] = await shown(page, "runs");
  await filter(page, hash.slice(0, 8));
  assert.deepEqual([pick(await shown(page, "runs"), ["hash"]), await policies(page)], [[[hash]], ["fifo"]]);
});

test("a label with a space is quoted", async () => {
  const sweep = new Sweep(`base.workload = { jobs = 5, cold_start = true }
    case = [{ label = "rent gpu1", policy = "sjf" }, { label = "rent gpu10", policy = "fifo" }]`);
  assert.deepEqual(await policies(await sweep.open({ where: 'label="rent gpu1"' })), ["sjf"]);
});

test("a term that is not understood gets a message, and the others still apply", async () => {
  const page = await study.open();
  for (const [term, message] of [
    ["cluster.node=8", "did you mean `cluster.nodes`?"],
    ["cluster.nodes=7", "the runs have 8, 10"],
    ["p95_wait_s<10years", "one of s, min, h and d"],
    ["cost<5h", "`cost` needs a number"],
    ["policy<sjf", "only = and !="],
    ["policy=fifo", "given twice"],
    ["fiffo", "did you mean `fifo`?"],
    ["cost", "add a comparison"],
    ["cost<", "needs a value"],
    ['label="rent', "quotes do not match"],
  ]) {
    await filter(page, `policy=sjf ${term}`);
    const problems = await page.textContent("#problems");
    assert.ok(problems.includes(`\`${term}\` is not applied`) && problems.includes(message), problems);
    assert.equal((await shown(page, "summary")).length, 2);
  }
});

test("the view is kept through Back, a reload and a link", async () => {
  const page = await study.open();
  const state = async (page) => [await page.inputValue("#where"), await shown(page, "summary")];
  const whole = await state(page);
  await page.locator("#where").pressSequentially("antman");
  await page.waitForFunction(() => location.hash === "#where=antman");
  const filtered = await state(page);
  assert.equal(filtered[1].length, 6);
  await page.locator(".chooser").nth(1).click();
  await page.selectOption("#metric", "cost");
  await page.locator("#summary th button", { hasText: /^cost$/ }).click();
  const chosen = await state(page);

  await page.reload();
  assert.deepEqual(await state(page), chosen);
  const linked = await study.open(new URL(page.url()).hash.slice(1));
  assert.deepEqual(await state(linked), chosen);
  await page.goto("about:blank");
  await page.goBack();
  assert.deepEqual(await state(page), chosen);
  for (let step = 0; step < 3; step++) await page.goBack();
  assert.deepEqual(await state(page), filtered);
  await page.goBack();
  assert.deepEqual(await state(page), whole);
});

test("a link to what the page does not have says so", async () => {
  const page = await study.open({ baseline: "policy=srtf", metric: "speed" });
  assert.match(await page.textContent("#problems"), /no metric `speed`.*no baseline: no run has `policy` = srtf/);
  assert.equal((await shown(page, "summary")).length, 10);
});
