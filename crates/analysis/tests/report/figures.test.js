import assert from "node:assert/strict";
import { test } from "node:test";
import { records, STUDY, Sweep, saved } from "./harness.js";

const study = new Sweep(STUDY);
const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };

test("every mark gives its exact value, to the pointer and to the keyboard", async () => {
  const page = await study.open();
  const readings = [];
  await page.focus(".picture");
  for (let left = await page.locator("g.mark").count(); left > 0; left--) {
    await page.keyboard.press("ArrowRight");
    readings.push(await page.textContent(".reading"));
  }
  for (const mean of study.rows("export").flatMap((row) => [row.mean_jct_s_mean, row.cost_mean])) {
    assert.ok(
      readings.some((reading) => reading.includes(mean)),
      mean,
    );
  }
  await page.keyboard.press("ArrowLeft");
  await page.locator("g.mark").last().hover({ force: true });
  assert.equal(await page.textContent(".reading"), readings.at(-1));
});

test("a figure is saved as SVG and CSV, and lists its values", async () => {
  const page = await study.open();
  await page.locator(".picture").press("ArrowRight");
  const files = [await saved(page, "figure", "Save SVG"), study.text("out/figures/cost.svg")];
  const areEqual = await page.evaluate((texts) => {
    const [a, b] = texts.map((text) => new DOMParser().parseFromString(text, "image/svg+xml").documentElement);
    return a instanceof SVGSVGElement && a.isEqualNode(b);
  }, files);
  assert.ok(areEqual);

  const csv = study.text("out/figures/cost.csv");
  assert.equal(await saved(page, "figure", "Save CSV"), csv);
  await page.click("figure summary");
  await page.waitForSelector("figure td");
  assert.deepEqual(await page.locator("figure td").allTextContents(), records(csv).flatMap(Object.values));
});

test("on a phone, a figure is enlarged until it can be read, and a tap reads a mark", async () => {
  const page = await study.open({}, PHONE);
  const leastText = () =>
    page.$$eval("figure text", (texts) =>
      Math.min(
        ...texts.map((text) => {
          const { a, b } = text.getScreenCTM();
          return Number.parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
        }),
      ),
    );
  const before = await leastText();
  await page.locator("figure button", { hasText: "Enlarge" }).tap();
  assert.ok((await leastText()) >= Math.max(12, 1.5 * before), `${before} became ${await leastText()}`);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await page.locator("g.mark").last().tap({ force: true });
  assert.match(await page.textContent(".reading"), /cost = \d/);
});
