// Speaks the protocol of docs/adapters.md for an engine that expects a reliable stream.
/** @import { Game, Op, Packet, Request } from "./protocol.js" */
/** @import { Layout, Row } from "./columns.js" */
/** @import { Server } from "./room.js" */
import { createInterface } from "node:readline";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Room, find } from "./room.js";

/**
 * @typedef {object} Client
 * @property {(data: Buffer) => number} receive Returns how many calls ran.
 * @property {(op: Op) => void} [call]
 * @property {() => Uint8Array[]} [flush] Returns what to send to the server.
 *
 * @typedef {object} Player
 * @property {Client} client
 * @property {Holdings} holdings
 * @property {number[]} inFlight The tick of each message that is on its way to the client, oldest first.
 *
 * @typedef {object} Engine
 * @property {string} version
 * @property {string[]} lacks
 * @property {Server} server
 * @property {(player: number, holdings: Holdings) => Client} newClient
 * @property {(room: Room) => void} [afterTick] Runs outside the timer.
 */

/** What one client holds, which it keeps up to date, and what has changed since the last report. */
export class Holdings {
  /** @type {Map<number, { layout: Layout, row: Row }>} */
  objects = new Map();
  /** @type {Map<number, number>} The tick in which the server sent each changed object. */
  changed = new Map();
  /** The tick in which the server sent the message that is being read. */
  sentIn = 0;
  /** @type {number[]} */
  gone = [];

  /** @param {boolean} audit */
  constructor(audit) {
    this.audit = audit;
  }

  /** @param {number} id @param {Layout} layout @param {Row} row */
  add(id, layout, row) {
    if (this.audit) this.objects.set(id, { layout, row });
    this.touch(id);
  }

  /** @param {number} id */
  touch(id) {
    if (this.audit) this.changed.set(id, this.sentIn);
  }

  /** @param {number} id */
  remove(id) {
    if (this.objects.delete(id)) this.gone.push(id);
  }

  /** @param {number} tick */
  report(tick) {
    const held = [];
    const ages = [];
    for (const [id, sentIn] of this.changed) {
      const o = this.objects.get(id);
      if (!o) continue;
      const at = /** @type {number[]} */ (o.layout.readers[o.layout.position]?.(o.row) ?? [0, 0]);
      held.push(id, short(at[0]), short(at[1]), short(at[2] ?? 0));
      ages.push(id, tick - sentIn);
    }
    this.changed.clear();
    return { held, ages, gone: this.gone.splice(0) };
  }
}

/** Drops the digits that decoding adds, which would only fill the pipe. @type {(metres: number) => number} */
const short = (metres) => Math.round(metres * 1e7) / 1e7;

/** @type {(player: number, data: Uint8Array) => Packet} */
const toPacket = (player, data) => ({
  player,
  data: Buffer.from(data.buffer, data.byteOffset, data.length).toString("base64"),
});

/** @type {(packet: Packet) => { player: number, data: Buffer }} */
const fromPacket = ({ player, data }) => ({ player, data: Buffer.from(data, "base64") });

function liveBytes() {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  collect();
  collect(); // The memory of buffers is freed one collection late.
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

/** Has one method for each request after the hello. */
class Adapter {
  /** @type {Map<number, Player>} */
  players = new Map();
  tick = 0;
  /** @type {Op[]} */
  ops = [];
  /** @type {{ player: number, data: Buffer }[]} */
  inbox = [];
  /** @type {[number, Uint8Array][]} */
  outbox = [];
  calls = 0;

  /** @param {Game} game @param {(game: Game) => Engine} start */
  constructor(game, start) {
    this.audit = game.audit;
    this.emptyBytes = game.audit ? liveBytes() : 0;
    this.engine = start(game);
    this.room = new Room(game, this.engine.server);
  }

  hello() {
    const { version, lacks } = this.engine;
    return { protocol: 1, version: `${version}, Node ${process.versions.node}`, transport: "stream", lacks };
  }

  /** @param {Request} request */
  load({ ops, packets }) {
    this.tick++;
    this.ops = ops;
    this.inbox = packets.map(fromPacket);
    for (const { op, player } of ops) {
      if (op === "connect") {
        const holdings = new Holdings(this.audit);
        this.players.set(player, { client: this.engine.newClient(player, holdings), holdings, inFlight: [] });
      } else if (op === "disconnect") {
        this.players.delete(player);
      }
    }
    return {};
  }

  serve() {
    const began = performance.now();
    for (const { player, data } of this.inbox) this.engine.server.receive(player, data);
    this.calls = this.room.tick(this.ops, (player, data) => this.outbox.push([player, data]));
    return { seconds: (performance.now() - began) / 1000 };
  }

  send() {
    this.engine.afterTick?.(this.room);
    for (const [player] of this.outbox) this.players.get(player)?.inFlight.push(this.tick);
    return { packets: this.outbox.splice(0).map(([player, data]) => toPacket(player, data)), calls: this.calls };
  }

  /** @param {Request} request */
  deliver({ packets, uplink }) {
    const arrived = packets.map(fromPacket);
    const began = performance.now();
    let calls = 0;
    for (const { player, data } of arrived) {
      const { client, holdings, inFlight } = find(this.players, player);
      // A stream delivers each message once and in order.
      holdings.sentIn = inFlight.shift() ?? this.tick;
      calls += client.receive(data);
    }
    const seconds = (performance.now() - began) / 1000;
    for (const op of uplink) this.players.get(op.player)?.client.call?.(op);
    const answers = [];
    for (const [player, { client }] of this.players) {
      for (const data of client.flush?.() ?? []) answers.push(toPacket(player, data));
    }
    return { packets: answers, seconds, calls };
  }

  report() {
    const clients = [];
    for (const [player, { holdings }] of this.players) {
      const { entered, left } = find(this.room.scopes, player);
      const scope = { entered: entered.map((e) => e.id), left: left.map((e) => e.id) };
      clients.push({ player, ...scope, ...holdings.report(this.tick) });
    }
    return { clients };
  }

  /** @param {Request} request */
  state({ player }) {
    const { objects } = find(this.players, player).holdings;
    return { objects: Array.from(objects, ([id, { layout, row }]) => ({ id, values: layout.read(row) })) };
  }

  weigh() {
    this.players.clear();
    return { bytes: liveBytes() - this.emptyBytes };
  }
}

/** Answers requests until standard input ends. @param {(game: Game) => Engine} start */
export async function serve(start) {
  console.log = console.error; // Standard output is the protocol's.
  /** @type {Adapter | undefined} */
  let adapter;
  for await (const line of createInterface({ input: process.stdin })) {
    /** @type {Request} */
    const request = JSON.parse(line);
    adapter ??= new Adapter(request, start);
    process.stdout.write(`${JSON.stringify(adapter[request.do](request))}\n`);
  }
}
