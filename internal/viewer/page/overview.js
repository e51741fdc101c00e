// Draws every connection as a row of ticks, so that a busy or lossy one stands out.
import { LOST, index } from "#viewer/data.js";
import { COLOURS, byId } from "#viewer/dom.js";

/** Several ticks share a column of the canvas if there are more than this. */
const MOST_COLUMNS = 1200;

/** @param {HTMLCanvasElement} canvas */
function draw(canvas) {
  const ticks = index.to - index.from + 1;
  // Columns with unequal numbers of ticks would show as stripes that are not in the traffic.
  const ticksInColumn = Math.ceil(ticks / MOST_COLUMNS);
  canvas.width = Math.ceil(ticks / ticksInColumn);
  canvas.height = index.connections.length;
  canvas.style.height = `${canvas.height * Math.min(Math.max(Math.floor(300 / canvas.height), 2), 14)}px`;
  const rows = index.connections.map(({ packets }) => {
    const row = { bytes: new Float64Array(canvas.width), lost: new Uint8Array(canvas.width) };
    packets.ticks.forEach((tick, packet) => {
      const column = Math.floor((tick - index.from) / ticksInColumn);
      row.bytes[column] += packets.bytes[packet];
      row.lost[column] |= Number(packets.fates[packet] === LOST);
    });
    return row;
  });
  const most = rows.reduce((sofar, row) => Math.max(sofar, ...row.bytes), 1);
  const ctx = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  rows.forEach((row, y) => {
    row.bytes.forEach((bytes, x) => {
      ctx.fillStyle = row.lost[x] ? COLOURS.red : COLOURS.blue;
      // The root keeps the steady state visible beside the burst of a join.
      ctx.globalAlpha = row.lost[x] ? 1 : Math.sqrt(bytes / most);
      ctx.fillRect(x, y, 1, 1);
    });
  });
}

/** @param {(place: number, tick: number) => void} choose Chooses a connection by its place in the index. */
export function showOverview(choose) {
  const section = byId("overview-section", HTMLDetailsElement);
  const canvas = byId("overview", HTMLCanvasElement);
  section.hidden = index.connections.length < 2;
  section.addEventListener("toggle", () => draw(canvas), { once: true });
  canvas.addEventListener("click", (event) => {
    const among = (/** @type {number} */ share, /** @type {number} */ n) =>
      Math.min(Math.max(Math.floor(share * n), 0), n - 1);
    const place = among(event.offsetY / canvas.clientHeight, index.connections.length);
    choose(place, index.from + among(event.offsetX / canvas.clientWidth, index.to - index.from + 1));
  });
}
