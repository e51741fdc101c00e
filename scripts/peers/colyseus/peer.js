// Plays a yardstick trace through @colyseus/schema, and prints one sample in the
// Go benchmark format:
//
//   node scripts/peers/colyseus/peer.js spread.csv
//
// The timer covers what replbench's does: writing and quantizing state, finding
// each client's scope, and encoding. engine=colyseus-nogrid is the same run less
// the time in grid.js, so it holds only the library's own work.
import { basename } from "node:path";
import { Decoder, Encoder, StateView, schema, t } from "@colyseus/schema";
import { Grid } from "./grid.js";
import { STRIDE, readTrace } from "./trace.js";

// run.sh gives replbench the same.
const WARMUP = 60, CULL = 150, PRECISION = 0.0382;

const Entity = schema({ x: t.uint16(), y: t.uint16(), z: t.uint16(), yaw: t.uint16(), health: t.uint8() }, "Entity");
const State = schema({ entities: t.map(Entity).view() }, "State");

const steps = (metres) => Math.round(metres / PRECISION);
const angle = (degrees) => Math.round(degrees * (65536 / 360)) & 65535;

class Server {
  constructor({ objects, viewers }) {
    Encoder.BUFFER_SIZE = 1 << 20;
    const state = new State();
    this.encoder = new Encoder(state);
    this.entities = Array.from({ length: objects }, () => new Entity());
    this.entities.forEach((e, i) => state.entities.set(String(i), e));
    this.grid = new Grid(objects, viewers, CULL);
    this.views = viewers.map(() => new StateView());
    this.packets = [];
  }

  locate(changes) {
    for (let k = 0; k < changes.length; k += STRIDE) this.grid.move(changes[k], changes[k + 1], changes[k + 2]);
    for (const scope of this.grid.scopes) this.grid.update(scope);
  }

  replicate(changes) {
    const { encoder, entities, views } = this;
    for (let k = 0; k < changes.length; k += STRIDE) {
      // A setter ignores a value that is already there.
      const e = entities[changes[k]];
      e.x = steps(changes[k + 1]);
      e.y = steps(changes[k + 2]);
      e.z = steps(changes[k + 3]);
      e.yaw = angle(changes[k + 4]);
      e.health = changes[k + 5];
    }
    this.grid.scopes.forEach(({ entered, left }, c) => {
      for (let k = 0; k < left.length; k++) views[c].remove(entities[left.items[k]]);
      for (let k = 0; k < entered.length; k++) views[c].add(entities[entered.items[k]]);
    });
    const it = { offset: 0 };
    encoder.encode(it);
    const shared = it.offset;
    for (let c = 0; c < views.length; c++) {
      it.offset = shared;
      this.packets[c] = encoder.encodeView(views[c], shared, it);
    }
    encoder.discardChanges();
  }
}

// check compares a client's objects with the trace's own values, by a search that shares nothing with the grid.
function check(client, truth, eye, tick) {
  const ex = Math.fround(truth[eye * STRIDE + 1]), ey = Math.fround(truth[eye * STRIDE + 2]);
  let expected = 0;
  for (let at = 0; at < truth.length; at += STRIDE) {
    const dx = Math.fround(truth[at + 1]) - ex, dy = Math.fround(truth[at + 2]) - ey;
    if (dx * dx + dy * dy > CULL * CULL) continue;
    expected++;
    const [i, x, y, z, yaw, health] = truth.subarray(at, at + STRIDE), e = client.entities.get(String(i));
    if (e?.x !== steps(x) || e.y !== steps(y) || e.z !== steps(z) || e.yaw !== angle(yaw) || e.health !== health) {
      throw new Error(`tick ${tick}: the client's object ${i + 1} is missing or differs from the trace`);
    }
  }
  if (client.entities.size !== expected) {
    throw new Error(`tick ${tick}: the client holds ${client.entities.size} objects, and should hold ${expected}`);
  }
}

// verify decodes the first client's packets after the run, so that its garbage is not charged to the server.
function verify(trace, packets) {
  const decoder = new Decoder(new State()), truth = new Float64Array(trace.objects * STRIDE);
  trace.ticks.forEach((changes, tick) => {
    for (let k = 0; k < changes.length; k += STRIDE) truth.set(changes.subarray(k, k + STRIDE), changes[k] * STRIDE);
    decoder.decode(packets[tick]);
    check(decoder.state, truth, trace.viewers[0], tick);
  });
}

function main(path) {
  const trace = readTrace(path), server = new Server(trace), firstClient = [];
  const sum = { grid: 0, library: 0, bytes: 0, relevant: 0, changes: 0 };
  trace.ticks.forEach((changes, tick) => {
    const start = performance.now();
    server.locate(changes);
    const located = performance.now();
    server.replicate(changes);
    const end = performance.now();
    firstClient.push(server.packets[0]);
    if (tick < WARMUP) return;
    sum.grid += located - start;
    sum.library += end - located;
    sum.changes += changes.length / STRIDE;
    for (const packet of server.packets) sum.bytes += packet.length;
    for (const scope of server.grid.scopes) sum.relevant += scope.seen.length;
  });
  const n = trace.ticks.length - WARMUP, pairs = n * trace.viewers.length;
  if (!(pairs > 0)) throw new Error(`${path} needs viewers, and more than ${WARMUP} ticks`);
  verify(trace, firstClient);

  const workload = basename(path, ".csv").replace(/\W/g, "_");
  for (const [engine, ms] of [["colyseus", sum.grid + sum.library], ["colyseus-nogrid", sum.library]]) {
    console.log(
      `BenchmarkTick/workload=${workload}/engine=${engine} ${n} ${Math.round((ms * 1e6) / n)} ns/op`,
      `${(sum.bytes / pairs).toFixed(2)} payload-B/client/tick`,
      `${(sum.changes / n).toFixed(1)} changes/tick ${(sum.relevant / pairs).toFixed(1)} relevant/client`,
    );
  }
}

try {
  if (process.argv.length !== 3) throw new Error("usage: node peer.js TRACE.csv");
  main(process.argv[2]);
} catch (error) {
  console.error(`colyseus peer: ${error.message}`);
  process.exitCode = 1;
}
