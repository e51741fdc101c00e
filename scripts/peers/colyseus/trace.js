// Reads a trace as scripts/yardstick writes it: one row for each object in tick 0,
// and then a row for each change, in order of time.
import { readFileSync } from "node:fs";

const HEADER = "time,id,x,y,z,yaw,health,viewer";
const TICK_RATE = 30;

// A tick is a Float64Array of changes, STRIDE numbers each: index, x, y, z, yaw, health.
export const STRIDE = 6;

export function readTrace(path) {
  const lines = readFileSync(path, "latin1").trimEnd().split("\n");
  if (lines[0] !== HEADER) {
    throw new Error(`${path} is not a yardstick trace: write one with go run ./scripts/yardstick spread`);
  }
  const ticks = [], viewers = [], last = [];
  for (let n = 1; n < lines.length; n++) {
    const [time, id, ...values] = lines[n].split(",").map(Number);
    const viewer = values.pop(), tick = Math.round(time * TICK_RATE), index = id - 1;
    if (values.length !== STRIDE - 1 || !(index >= 0 && index <= last.length) || !(tick >= 0 && tick <= ticks.length)) {
      throw new Error(`${path}:${n + 1}: not a row of a yardstick trace`);
    }
    if (tick === 0 && viewer) viewers.push(index);
    ticks[tick] ??= [];
    // As in replbench, a row that changes nothing is no work for the server.
    if (!last[index]?.every((v, i) => v === values[i])) ticks[tick].push(index, ...values);
    last[index] = values;
  }
  return { objects: last.length, viewers, ticks: ticks.map((t) => Float64Array.from(t)) };
}
