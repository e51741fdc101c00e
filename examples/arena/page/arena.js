// The arena's page. It starts the Go client in ../browser, which calls back through the global arenaPage.
// The address may have ?name=NAME, &match=MATCH, and &transport=webtransport or websocket.
import { Controls } from "./controls.js";
import { draw } from "./draw.js";

/** @typedef {import("./draw.js").Scene & {Transport: string, Ping: number, Received: number, Sent: number}} Frame */
/** @typedef {new () => {importObject: WebAssembly.Imports, run(instance: WebAssembly.Instance): Promise<void>}} Go */

const logLines = 8;
const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const controls = new Controls(canvas);
/** @type {Frame | null} */
let latest = null;

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} line */
function say(line) {
  const item = document.createElement("li");
  item.textContent = line;
  element("log").prepend(item);
  element("log").children[logLines]?.remove();
}

/** @param {string} reason */
function end(reason) {
  latest = null;
  element("status").textContent = `Disconnected: ${reason}`;
  element("rejoin").hidden = false;
}

function paint() {
  requestAnimationFrame(paint);
  if (!latest) {
    return;
  }
  draw(canvas, latest);
  const me = latest.Me;
  if (me) {
    element("status").textContent = `Playing as ${me.Name}`;
    element("health").textContent = String(me.Health);
    element("ammo").textContent = String(latest.Ammo);
    element("kills").textContent = String(me.Kills);
    element("loss").textContent = `${Math.round(100 * me.Loss)}%`;
  }
  element("transport").textContent = latest.Transport;
  element("ping").textContent = `${latest.Ping.toFixed(1)} ms`;
}

/** Shows the bytes of each second. */
function meterTraffic() {
  let before = { at: performance.now(), received: 0, sent: 0 };
  setInterval(() => {
    if (!latest) {
      return;
    }
    const now = { at: performance.now(), received: latest.Received, sent: latest.Sent };
    const seconds = (now.at - before.at) / 1000;
    element("down").textContent = `${Math.round((now.received - before.received) / seconds)} B/s`;
    element("up").textContent = `${Math.round((now.sent - before.sent) / seconds)} B/s`;
    before = now;
  }, 1000);
}

/** Returns a name that lasts as long as this tab, so that a reload is the same player. */
function guestName() {
  const name = sessionStorage.getItem("name") ?? `guest${Math.floor(Math.random() * 10000)}`;
  sessionStorage.setItem("name", name);
  return name;
}

async function start() {
  const query = new URLSearchParams(location.search);
  const server = await (await fetch("server.json")).json();
  const arenaPage = {
    webTransport: query.get("transport") === "websocket" ? "" : server.webTransport,
    webSocket: query.get("transport") === "webtransport" ? "" : server.webSocket,
    pin: server.pin,
    timeout: server.timeout,
    ticket: `${query.get("name") ?? guestName()}@${query.get("match") ?? ""}`,
    controls: () => controls.read(latest),
    /** @param {string} json */
    show: (json) => {
      latest = JSON.parse(json);
    },
    say,
    end,
  };
  Object.assign(globalThis, { arenaPage });

  const go = new /** @type {Go} */ (Reflect.get(globalThis, "Go"))();
  const { instance } = await WebAssembly.instantiateStreaming(fetch("arena.wasm"), go.importObject);
  element("status").textContent = "Connecting";
  paint();
  meterTraffic();
  await go.run(instance);
}

element("rejoin").addEventListener("click", () => location.reload());
start().catch((error) => end(String(error)));
