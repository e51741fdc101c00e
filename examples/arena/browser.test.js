// Joins the arena from headless Chromium over each transport, and checks on the server what the keys and mouse did.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { launch, watchedPage } from "../../scripts/browser/chromium.js";

const here = fileURLToPath(new URL(".", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "arena"));
const patience = 120_000;
// The canvas spans the first map and its margin, in metres.
const span = 27;

const lines = [];
let server, browser, address;

/** Repeats a step until it returns something. */
async function until(what, step) {
  for (const deadline = Date.now() + patience; Date.now() < deadline; await sleep(50)) {
    const result = await step();
    if (result) {
      return result;
    }
  }
  assert.fail(`gave up waiting until ${what}; the server said:\n${lines.slice(-30).join("\n")}`);
}

function printed(pattern, from = 0) {
  return lines.slice(from).map((line) => line.match(pattern)).find(Boolean);
}

function prints(pattern, from = 0) {
  return until(`the server prints ${pattern}`, () => printed(pattern, from));
}

/** Asks the server where a player is. */
async function status(name) {
  const from = lines.length;
  server.stdin.write("status\n");
  const [, x, y, health] = await prints(new RegExp(`${name} at (\\S+),(\\S+) with (\\d+) health`), from);
  return { x: Number(x), y: Number(y), health: Number(health) };
}

async function open(t, query, prepare = async () => {}) {
  const { page, errors } = await watchedPage(browser, { viewport: { width: 700, height: 400 } });
  page.setDefaultTimeout(patience);
  t.after(async () => {
    await page.close();
    // Chromium logs each handshake that it abandons, as it does now and then on a lossy link.
    assert.deepEqual(errors.filter((error) => !error.includes("QUIC_NETWORK_IDLE_TIMEOUT")), []);
  });
  await prepare(page);
  await page.goto(`${address}/?${query}`);
  return page;
}

/** Relays UDP to a port, but loses all that its first sender sends. It returns its own port. */
async function relayAllButFirst(t, port) {
  const relay = createSocket("udp4");
  t.after(() => relay.close());
  let first, latest;
  relay.on("message", (packet, from) => {
    first ??= from.port;
    if (from.port === port) {
      relay.send(packet, latest, "127.0.0.1");
    } else if (from.port !== first) {
      latest = from.port;
      relay.send(packet, port, "127.0.0.1");
    }
  });
  await once(relay.bind(0, "127.0.0.1"), "listening");
  return relay.address().port;
}

function shows(page, id, pattern) {
  return page.locator(`#${id}`).filter({ hasText: pattern }).waitFor();
}

/** Clicks on a player until the server says that a weapon has hit it. */
async function shoot(page, shooter, target, weapon) {
  const from = lines.length;
  const box = await page.locator("canvas").boundingBox();
  await until(`${shooter}'s ${weapon} hits`, async () => {
    const at = await status(target);
    await page.mouse.move(box.x + box.width * (0.5 + at.x / span), box.y + box.height * (0.5 + at.y / span));
    await page.mouse.down({ button: weapon === "laser" ? "right" : "left" });
    await page.mouse.up({ button: weapon === "laser" ? "right" : "left" });
    await sleep(1500);
    return printed(new RegExp(`${shooter} hit ${target} with a ${weapon}`), from);
  });
}

before(async () => {
  const arena = join(folder, "arena");
  execFileSync("go", ["build", "-buildvcs=false", "-o", arena, "."], { cwd: here, stdio: "inherit" });
  // The bots play in the first match, so that nothing else moves the pawns of the second.
  const flags = ["-bots", "1", "-matches", "bots,quiet", "-link", "mobile", "-timeout", "1m"];
  server = spawn(arena, ["play", ...flags], { cwd: here, stdio: ["pipe", "pipe", "inherit"] });
  createInterface({ input: server.stdout }).on("line", (line) => lines.push(line));
  // This wait has no deadline, because the server first compiles its page's client.
  while (!address) {
    assert.equal(server.exitCode ?? server.signalCode, null, "the server has ended");
    await sleep(50);
    address = printed(/^play at (http:\/\/127\.0\.0\.1:\d+)$/)?.[1];
  }
  browser = await launch();
});

after(async () => {
  await browser?.close();
  server?.kill();
  rmSync(folder, { recursive: true });
});

test("players over both transports move, and shoot each other", async (t) => {
  const players = [
    { name: "ann", transport: "webtransport", target: "bob" },
    { name: "bob", transport: "websocket", target: "ann" },
  ];
  for (const player of players) {
    player.page = await open(t, `name=${player.name}&match=quiet&transport=${player.transport}`);
    await prints(new RegExp(`^\\[quiet] ${player.name} joined over ${player.transport}$`));
    await shows(player.page, "status", `Playing as ${player.name}`);
  }
  for (const { name, page } of players) {
    const start = await status(name);
    const [key, sign] = start.x < 0 ? ["d", 1] : ["ArrowLeft", -1];
    await page.keyboard.down(key);
    await until(`${name} has moved`, async () => sign * ((await status(name)).x - start.x) > 2);
    await page.keyboard.up(key);
    assert.equal((await status(name)).y, start.y);
  }
  for (const { name, transport, target, page } of players) {
    await shoot(page, name, target, "laser");
    await shoot(page, name, target, "rocket");
    await shows(page, "log", `hit ${target}`);
    await shows(page, "transport", transport);
    await shows(page, "down", /^[1-9]\d+ B\/s$/);
    await shows(page, "up", /^[1-9]\d+ B\/s$/);
  }

  // The simulated link, with its round trip of 180 ms and its loss, is under WebTransport alone.
  const [ann, bob] = players;
  await shows(ann.page, "ping", /^[12]\d\d\.\d ms$/);
  await shows(ann.page, "loss", /^[1-9]\d?%$/);
  await shows(bob.page, "ping", /^(?!0\.0 )[\d.]+ ms$/);

  const wounded = await status("ann");
  await ann.page.reload();
  await prints(new RegExp(`ann is back over webtransport, with ${wounded.health} health`));
  await shows(ann.page, "health", String(wounded.health));

  const metrics = await (await fetch(`${address}/metrics`)).text();
  assert.match(metrics, /^replication_connections{match="quiet"} 2$/m);

  for (const { name, page } of players) {
    server.stdin.write(`kick ${name}\n`);
    await shows(page, "status", "Disconnected: connection closed: kicked by the host");
  }
  const from = lines.length;
  await bob.page.getByRole("button", { name: "Join again" }).click();
  await prints(/^\[quiet] bob (joined|is back) over websocket/, from);
});

test("a player whose first handshake is lost still joins over WebTransport", async (t) => {
  const settings = await (await fetch(`${address}/server.json`)).json();
  const port = await relayAllButFirst(t, Number(new URL(settings.webTransport).port));
  const json = { ...settings, webTransport: `https://127.0.0.1:${port}` };
  const prepare = (page) => page.route("**/server.json", (route) => route.fulfill({ json }));
  const page = await open(t, "name=eve&match=quiet&transport=webtransport", prepare);
  await shows(page, "status", /Playing|Disconnected/);
  assert.equal(await page.locator("#status").textContent(), "Playing as eve");
});

test("a browser without WebTransport falls back, and plays beside a native bot", async (t) => {
  const page = await open(t, "name=cat", (page) => page.addInitScript(() => delete globalThis.WebTransport));
  await prints(/^\[bots] cat joined over websocket$/);
  await shows(page, "log", "sees bot1");
  await prints(/^\[bots] bot1 hit cat/);
});

test("a refused player is told why", async (t) => {
  for (const transport of ["webtransport", "websocket"]) {
    const page = await open(t, `name=dan&match=<b>&transport=${transport}`);
    await shows(page, "status", 'refused: there is no match "<b>"');
  }
});
