// Opens reports of real runs in Chromium: offline, with scripts off, at two widths and as printed.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { launch, watchedPage } from "../../scripts/browser/chromium.js";
import { Workspace, clipped, repository } from "../../scripts/browser/replbench.js";

const SMALL = ["royale", "--scale", "0.03", "--warmup", "20", "--ticks", "20", "--quiet"];
const REPORTS = ["required", "matrix", "designs", "search"].map((folder) => `${folder}/report.html`);
const PAGES = [...REPORTS, "plots/plots.html"];
const SCREEN_HEIGHT = 800;
// A phone's screen less the bars of its browser.
const PHONE_HEIGHT = 660;
// An A4 sheet less its margins.
const PAPER_WIDTH = 718;
let work, browser;

before(async () => {
  work = new Workspace();
  const required = ["--require", "err-m{class=Projectile,within=100m,p=95} < 0.001", "--require", "p99-sec/tick < 10s"];
  const once = [...SMALL, ...required, "--kernels", "auto", "--count", "1"];
  assert.throws(() => work.run("run", ...once, "--out", "required"), { status: 1 });
  const culls = ["--set", "Projectile.cull=80,150,300"];
  assert.throws(() => work.run("run", ...once, ...culls, "--out", "matrix"), { status: 1 });
  work.run("run", ...SMALL, "--engine", "legacy,pipeline", "--count", "3", "--out", "designs");
  const search = ["--max-players", "4", "--tick-budget", "10s", "--egress-price", "0.05", "--count", "1"];
  const met = ["--require", "spawn-ticks{class=Projectile,p=95} < 100"];
  work.run("capacity", ...SMALL, ...search, ...met, "--out", "search");
  work.run("plot", "--out", "plots", join(repository, "results/published/kernels.txt"));
  browser = await launch();
});

after(async () => {
  await browser?.close();
  work.remove();
});

/** Opens a page offline and with scripts off. The test fails if the page logs an error or asks for another file. */
async function open(t, name, width = 1300) {
  const options = { viewport: { width, height: SCREEN_HEIGHT }, offline: true, javaScriptEnabled: false };
  const { page, errors } = await watchedPage(browser, options);
  // A busy machine can take long to decode the plots.
  page.setDefaultTimeout(120_000);
  page.on("request", (request) => {
    if (request.url() !== work.url(name) && !request.url().startsWith("data:")) {
      errors.push(`asked for ${request.url()}`);
    }
  });
  t.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(work.url(name));
  return page;
}

/** Returns the text of each cell that overflows its box, or whose figure is broken over two lines. */
function damagedCells(page) {
  return page.$$eval("td, th", (cells) => {
    const isBroken = (cell) => {
      const range = document.createRange();
      range.selectNodeContents(cell);
      return /^[\d.]+( \S{1,3})?$/.test(cell.textContent) && range.getClientRects().length > 1;
    };
    const overflows = (cell) => cell.scrollWidth > cell.clientWidth + 1;
    return cells.filter((cell) => overflows(cell) || isBroken(cell)).map((cell) => cell.textContent);
  });
}

test("the first screen has the requirements, the finding, both gauges and a chart", async (t) => {
  const page = await open(t, "required/report.html");
  const parts = {
    ".verdict": /1 of 2 checks failed.*failed\s+err-m.*passed\s+p99-sec/s,
    ".claim": /A tick of royale/,
    ".gauge >> nth=0": /p99 .* of 10(\.0+)? s/,
    ".gauge >> nth=1": /of 256 kbit\/s.*effective loss/s,
    "#lead": /^\s*$/,
  };
  for (const [selector, text] of Object.entries(parts)) {
    assert.match(await page.textContent(selector), text);
    const box = await page.locator(selector).boundingBox();
    assert.ok(box.height > 0 && box.y + box.height <= SCREEN_HEIGHT, `${selector} is at ${JSON.stringify(box)}`);
  }
  assert.deepEqual((await page.locator("h2").allTextContents()).slice(-2), ["Machine", "Method"]);
});

test("a phone's first screen has the finding and the whole chart", async (t) => {
  for (const name of REPORTS) {
    const page = await open(t, name, 390);
    for (const selector of [".claim >> nth=0", "#lead img"]) {
      const box = await page.locator(selector).boundingBox();
      assert.ok(box.y + box.height <= PHONE_HEIGHT, `${selector} of ${name} is at ${JSON.stringify(box)}`);
    }
  }
});

test("on a phone, a card gives a long requirement a whole line", async (t) => {
  const cells = {
    "matrix/report.html": 'td:has-text("err-m{class=Projectile")',
    "search/report.html": 'td[data-label^="spawn-ticks{class=Projectile"]',
  };
  for (const [name, selector] of Object.entries(cells)) {
    const page = await open(t, name, 390);
    const box = await page.locator(selector).first().boundingBox();
    assert.ok(box.width > 300, `${selector} of ${name} is at ${JSON.stringify(box)}`);
  }
});

test("designs lead with their paired ratio", async (t) => {
  const page = await open(t, "designs/report.html");
  assert.match(await page.getAttribute("#lead img", "alt"), /speed-up of the whole tick. Paired ratios/);
});

test("a search leads with its requirements, its answer and its cost", async (t) => {
  const page = await open(t, "search/report.html");
  assert.match(await page.textContent(".verdict"), /The answer meets every requirement.*passed\s+spawn-ticks/s);
  assert.match(await page.textContent("#overview"), /at least 4 players fit.*at 0.05 a GB/s);
});

for (const name of PAGES) {
  test(`${name} is whole at 1,300 pixels, on a tablet, on a phone and on paper`, async (t) => {
    const page = await open(t, name);
    await page.$$eval("details", (all) => all.forEach((details) => (details.open = true)));
    const drawn = await page.$$eval("img", (images) => images.map((image) => image.naturalWidth > 0));
    assert.ok(drawn.length > 0 && !drawn.includes(false));
    for (const [width, media] of [[1300, "screen"], [768, "screen"], [360, "screen"], [PAPER_WIDTH, "print"]]) {
      await page.setViewportSize({ width, height: SCREEN_HEIGHT });
      await page.emulateMedia({ media });
      assert.deepEqual(await clipped(page), [], `${media} of ${width} pixels`);
      assert.deepEqual(await damagedCells(page), [], `${media} of ${width} pixels`);
    }
  });
}

test("no text of a plot is cut off or printed over other text", async (t) => {
  const { page } = await watchedPage(browser);
  t.after(() => page.close());
  for (const name of PAGES) {
    const plots = readFileSync(work.path(name), "utf8").matchAll(/base64,([^"]+)"/g);
    const sources = [...plots].map(([, data]) => Buffer.from(data.replaceAll("&#43;", "+"), "base64").toString());
    await page.setContent(sources.map((svg) => `<div>${svg.slice(svg.indexOf("<svg"))}</div>`).join(""));
    assert.deepEqual(await page.$$eval("svg", misplacedText), [], name);
  }
});

/** Runs in the page. Returns the texts that leave their plot or overlap. A text's box has some pixels to spare. */
function misplacedText(plots) {
  const SPARE = 3;
  const overlap = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > SPARE &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > SPARE;
  return plots.flatMap((plot) => {
    const frame = plot.getBoundingClientRect();
    const texts = [...plot.querySelectorAll("text")];
    const boxes = texts.map((text) => text.getBoundingClientRect());
    const isOutside = (box) =>
      box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom;
    return texts
      .filter((_, i) => isOutside(boxes[i]) || boxes.slice(0, i).some((other) => overlap(boxes[i], other)))
      .map((text) => `${texts[0].textContent}: ${text.textContent}`);
  });
}
