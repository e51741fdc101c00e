// Drives the viewer in Chromium, and checks what it shows against `inspect` and `--dump`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { launch, watchedPage } from "../../scripts/browser/chromium.js";
import { Workspace, clipped, repository } from "../../scripts/browser/replbench.js";

const TICKS = 60;
let work, browser, packets;

const inspect = (connection) => {
  const lines = work.run("inspect", "lab.cap", "--json", "--connection", connection).trim().split("\n");
  return lines.map((line) => JSON.parse(line));
};
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const english = (number) => number.toLocaleString("en");
const cells = (page, rows) =>
  page.$$eval(rows, (all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));

before(async () => {
  work = new Workspace();
  // With no delay, a client has each packet in the tick that sent it, as the map assumes.
  const link = ["--rtt", "0ms", "--jitter", "0ms", "--loss", "20%"];
  const size = ["--scale", "0.03", "--warmup", "0", "--ticks", `${TICKS}`, "--count", "1", "--kernels", "auto"];
  work.run("run", "royale", ...link, ...size, "--quiet", "--capture", "lab.cap", "--dump", "dump.csv", "--out", "run");
  work.run("view", "lab.cap", "--out", "lab.html");
  packets = inspect("0");
  browser = await launch();
});

after(async () => {
  await browser?.close();
  work.remove();
});

/** Opens a page offline. The test fails if the page logs an error. */
async function open(t, name, width = 1300) {
  const { page, errors } = await watchedPage(browser, { viewport: { width, height: 900 }, offline: true });
  t.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(work.url(name));
  await page.waitForSelector("#opening", { state: "hidden" });
  return page;
}

/** Returns the place on the screen of a tick, while the timeline shows ticks `from` to `to`. */
async function tickPoint(page, tick, from = 1, to = TICKS) {
  const box = await page.locator("#timeline .u-over").boundingBox();
  return [box.x + (box.width * (tick - from + 0.5)) / (to - from + 1), box.y + box.height - 5];
}

async function typeInto(page, selector, text) {
  await page.fill(selector, text);
  await page.press(selector, "Enter");
}

test("the map holds what the client decoded, in every tick", async (t) => {
  const page = await open(t, "lab.html");
  const held = await page.evaluate(async (ticks) => {
    const { loadConnection } = await import("#viewer/data.js");
    const paths = (await loadConnection(0)).held;
    return Array.from({ length: ticks }, (_, i) => [...paths.objects()].map((object) => paths.at(object, i + 1)));
  }, TICKS);
  const dump = readFileSync(work.path("dump.csv"), "utf8").trim().split("\n").slice(1).map((line) => line.split(","));
  const canonical = (positions) => positions.map((position) => position.map((v) => Math.round(v * 100)).join()).sort();
  assert.ok(packets.some((packet) => packet.fate === "lost") && dump.length > 10000);
  held.forEach((positions, tick) => {
    const want = dump.filter((row) => row[0] === `${tick}` && row[2] !== "").map((row) => row.slice(2, 5));
    assert.deepEqual(canonical(positions.filter(Boolean)), canonical(want), `tick ${tick + 1}`);
  });
});

test("an update that arrives leaves no error, so the truth is of the same tick", async (t) => {
  const page = await open(t, "lab.html");
  const moves = (span) => span.class === "Projectile" && span.field === "position" && span.value;
  const moving = packets.filter((packet) => packet.tick > 30 && packet.spans.some(moves));
  const lost = moving.find((packet) => packet.fate === "lost");
  const delivered = moving.find((packet) => packet.fate === "delivered");
  const errorAfter = async (packet) => {
    await typeInto(page, "#object", packet.spans.findLast(moves).object);
    await page.fill("#tick", `${packet.tick}`);
    return Number((await page.textContent("#map-status")).match(/is off by ([\d.]+) m/)[1]);
  };
  assert.ok((await errorAfter(delivered)) <= 0.02);
  assert.ok((await errorAfter(lost)) > 0.2);
});

test("a click on the timeline opens a packet, with the spans that inspect gives", async (t) => {
  const page = await open(t, "lab.html");
  const packet = packets.find(({ tick }) => tick === 45);
  await page.mouse.click(...(await tickPoint(page, 45)));
  const title = new RegExp(`^Tick 45, packet ${packet.seq}: .* ${packet.fate}`);
  assert.match(await page.textContent("#packet-title"), title);

  await page.$$eval("#packet details", (all) => all.forEach((details) => (details.open = true)));
  await page.waitForFunction(() => !document.querySelector("#packet details:not(:has(table))"));
  const bits = [...Buffer.from(packet.data, "hex")].flatMap((byte) => [...byte.toString(2).padStart(8, "0")].reverse());
  const want = packet.spans.map(({ bit, width, kind, field = "", value = "" }) => {
    return [`${bit}`, `${width}`, kind, field, value, bits.slice(bit, bit + width).join("")];
  });
  assert.deepEqual(await cells(page, "#packet tr:has(td)"), want);

  await page.fill("#tick", "2");
  await page.click("#next-lost");
  assert.match(await page.textContent("#packet-title"), /lost\.$/);
});

test("a drag totals a range by class and field, and the timeline zooms to it", async (t) => {
  const page = await open(t, "lab.html");
  await page.mouse.move(...(await tickPoint(page, 40)));
  await page.mouse.down();
  await page.mouse.move(...(await tickPoint(page, 50)), { steps: 4 });
  await page.mouse.up();
  const chosen = packets.filter(({ tick }) => tick >= 40 && tick <= 50);
  const bytes = english(sum(chosen.map((packet) => packet.bytes)));
  assert.match(await page.textContent("#totals-title"), new RegExp(`^Ticks 40 to 50: ${bytes} bytes`));

  await page.selectOption("#class", "Creature");
  const spans = chosen.flatMap((packet) => packet.spans).filter((span) => span.class === "Creature");
  const positions = spans.filter((span) => span.kind === "value" && span.field === "position");
  const bits = sum(positions.map((span) => span.width));
  const rows = await cells(page, "#totals tr:has(td)");
  assert.deepEqual(rows[0].slice(0, 2), ["Creature", english(sum(spans.map((span) => span.width)))]);
  const position = rows.find((row) => row[0] === "position");
  assert.deepEqual([position[1], position[3]], [english(bits), ((bits / 11) * 0.03).toFixed(2)]);
  assert.equal(await page.locator("#totals .group").count(), 1);

  await page.click("#zoom-range");
  await page.mouse.click(...(await tickPoint(page, 42, 40, 50)));
  assert.match(await page.textContent("#packet-title"), /^Tick 42,/);
});

test("a click on the map lists an object's updates, and the map plays to the end", async (t) => {
  const page = await open(t, "lab.html");
  await page.selectOption("#class", "GameState");
  assert.match(await page.textContent("#map-status"), /holds 0 objects/);
  // With one dot on the map, Fit puts it in the middle.
  await typeInto(page, "#object", "1.1");
  await page.click("#map-fit");
  await page.click("#clear");
  await page.selectOption("#class", "Pawn");
  await page.click("#map");
  assert.equal(await page.inputValue("#object"), "1.1");
  const about = packets.filter((packet) => packet.spans.some((span) => span.object === "1.1"));
  const ticks = about.map(({ tick }) => `${tick}`);
  const rows = await cells(page, "#updates tr:has(td)");
  assert.deepEqual(new Set(rows.map((row) => row[0])), new Set(ticks));

  assert.match(await page.textContent("#totals-title"), /The table counts only Pawn 1\.1\.$/);

  await page.click("#play");
  await page.locator("#packet-title", { hasText: `Tick ${TICKS},` }).waitFor();
  assert.equal(await page.textContent("#play"), "Play");

  await typeInto(page, "#object", "nobody");
  assert.match(await page.textContent("#filter-problem"), /No packet is about nobody/);
});

test("a connection is chosen from the list or from the overview", async (t) => {
  const page = await open(t, "lab.html");
  const showing = (connection) => {
    const bytes = english(sum(inspect(connection).map((packet) => packet.bytes)));
    return page.locator("#totals-title", { hasText: `: ${bytes} bytes` }).waitFor();
  };
  await page.selectOption("#connection", { index: 1 });
  await showing("1");
  await page.click("#overview-section summary");
  await page.click("#overview", { position: { x: 300, y: 3 } });
  await showing("0");
});

test("the overview has no gap where a tick has packets", async (t) => {
  // In floating point, 1 / 49 * 49 is less than 1.
  work.run("view", "lab.cap", "--tick", "1-49", "--out", "part.html");
  const page = await open(t, "part.html");
  await page.click("#overview-section summary");
  await page.waitForFunction(() => document.querySelector("#overview").width === 49);
  const shaded = await page.$eval("#overview", (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, 1);
    return Array.from({ length: canvas.width }, (_, x) => data[4 * x + 3] > 0);
  });
  assert.deepEqual(shaded, shaded.map((_, x) => packets.some(({ tick }) => tick === x + 1)));
});

test("an object of another class ends the filter by class", async (t) => {
  const page = await open(t, "lab.html");
  await page.selectOption("#class", "Creature");
  await typeInto(page, "#object", "1.1");
  assert.equal(await page.inputValue("#class"), "Pawn");
  assert.doesNotMatch(await page.textContent("#map-status"), /Creature/);
});

test("nothing is clipped at 1,300 pixels or on a phone", async (t) => {
  for (const width of [1300, 360]) {
    const page = await open(t, "lab.html", width);
    await typeInto(page, "#object", "1.1");
    await page.waitForSelector("#packet table");
    assert.deepEqual(await clipped(page), []);
    const hidden = await page.$eval("#connection", (list) => {
      const shown = list.offsetWidth;
      list.style.cssText = "max-width: none; flex: none";
      return list.offsetWidth - shown;
    });
    assert.equal(hidden, 0, `the list of connections at ${width} pixels`);
  }
});

test("a capture of the first release opens, with a map and no truth", async (t) => {
  work.run("view", join(repository, "replication/capture/testdata/v1.cap"), "--out", "v1.html");
  const page = await open(t, "v1.html");
  assert.match(await page.textContent("#map-status"), /holds [1-9]\d* objects? with a position\.$/);
  assert.equal(await page.textContent("#map-legend"), "pawn");
});

test("names from a user's own server stay text", async (t) => {
  const capture = execFileSync("go", ["run", "./internal/viewer/testdata/ownserver"], { cwd: repository });
  writeFileSync(work.path("own.cap"), capture);
  work.run("view", "own.cap");
  const page = await open(t, "own.html", 360);
  await typeInto(page, "#object", "1.1");
  await page.waitForSelector("#packet table");
  const markup = "</script><img src=x onerror=alert(1)>";
  assert.deepEqual(await cells(page, "#packet tr:has(td)"), [["0", "8", "value", markup, `${markup}é`, "11000000"]]);
  assert.equal(await page.locator("img").count(), 0);
  assert.ok(await page.isVisible("#no-map"));
  assert.deepEqual(await clipped(page), []);
});

test("the embedded uPlot is the one whose types are checked", () => {
  for (const file of ["LICENSE", "dist/uPlot.iife.min.js", "dist/uPlot.min.css"]) {
    const embedded = readFileSync(join(repository, "internal/viewer/third_party/uplot", file.replace("dist/", "")));
    assert.ok(embedded.equals(readFileSync(join(repository, "node_modules/uplot", file))), file);
  }
});
