// nengi as an adapter:
//
//   replbench run royale --adapter nengi='node scripts/peers/nengi/adapter.js' --engine pipeline,nengi
//
// nengi's own culling tests every entity against one square for each client, so it cannot give the scenario's
// scopes. Each client has a channel instead, which a grid fills. The history for lag compensation is off, and
// an entity sleeps in each tick in which it is not written. The clients only decode: they do not interpolate.
/** @import { Field, Game, Op, Value } from "../common/protocol.js" */
/** @import { Column, Row } from "../common/columns.js" */
/** @import { Holdings } from "../common/adapter.js" */
/** @import { Entity, Scope } from "../common/interest.js" */
/** @import { Server } from "../common/room.js" */
import { serve } from "../common/adapter.js";
import { Layout } from "../common/columns.js";
import { find } from "../common/room.js";
import { BinaryType, Instance, readSnapshot, version, writeCommands, writePong } from "./library.js";

const WIDTHS = [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 32];
const TYPES = { bool: "Boolean", string: "UTF8String", float32: "Float32", float64: "Float64" };

/** @param {Column} column */
function typeOf({ type, bits }) {
  return BinaryType[type === "uint" ? `UInt${WIDTHS.find((width) => width >= bits)}` : TYPES[type]];
}

/** Returns a class with a nengi protocol for some fields, and their layout. @param {Field[]} fields */
function define(fields) {
  const layout = new Layout(fields);
  /** @type {new () => Row} */
  const Type = class {
    static protocol = Object.fromEntries(layout.columns.map((column) => [column.name, typeOf(column)]));
    id = -1;
  };
  return { layout, Type };
}

/** A call's first argument is the id of its object. @type {Field} */
const TARGET = {
  name: "target", kind: "ref", min: 0, max: 0, precision: 0, bits: 0, item: [], condition: "None", position: false,
};

/** @implements {Server} */
class NengiServer {
  /** @type {Map<number, { client: Row, channel: Row }>} */
  players = new Map();
  /** The rows that were written in this tick. @type {Row[]} */
  awake = [];
  /** @type {Row[]} */
  ended = [];
  /** @type {(player: number, data: Uint8Array) => void} */
  send = () => {};

  /** @param {Game} game */
  constructor(game) {
    this.game = game;
    this.classes = game.classes.map((rules) => define(rules.fields));
    this.calls = game.calls.map((call) => define([TARGET, ...call.args]));
    this.layouts = this.classes.map((c) => c.layout);
    const calls = this.calls.map(({ Type }, i) => [`call${i}`, Type]);
    const config = {
      UPDATE_RATE: Math.round(game.tick_rate),
      PING_PONG_TICK_INTERVAL: Math.round(game.tick_rate),
      USE_HISTORIAN: false,
      HIDE_LOGO: true,
      ID_PROPERTY_NAME: "id", // Sleep works under no other name.
      protocols: {
        entities: this.classes.map(({ Type }, i) => [`class${i}`, Type]),
        commands: calls.filter((_, i) => game.calls[i].direction === "server"),
        messages: calls.filter((_, i) => game.calls[i].direction !== "server"),
      },
    };
    this.instance = new Instance(config, { mock: { on() {} } });
    // This channel has no subscriber. It keeps an entity's id while no client sees it.
    this.world = this.instance.createChannel();
    // nengi takes tick 0 for "never seen", and would create that tick's entities twice.
    this.instance.update();
  }

  /** @param {number} player */
  connect(player) {
    const socket = { readyState: 1, send: (/** @type {Uint8Array} */ data) => this.send(player, data), close() {} };
    const client = this.instance.connect(socket);
    // As for every engine, the handshake crosses no link.
    this.send = () => {};
    this.instance.acceptConnection(client, "");
    const channel = this.instance.createChannel();
    channel.subscribe(client);
    this.players.set(player, { client, channel });
  }

  /** @param {number} player */
  disconnect(player) {
    const { client, channel } = find(this.players, player);
    for (const row of [...channel.entities.toArray()]) channel.removeEntity(row);
    channel.destroy();
    this.instance.disconnect(client);
    this.players.delete(player);
  }

  /** @param {number} player @param {Buffer} data */
  receive(player, data) {
    this.instance.onMessage(data, find(this.players, player).client);
  }

  /** @param {Entity} e @param {[number, Value][]} set */
  spawn(e, set) {
    const row = new this.classes[e.kind].Type();
    this.layouts[e.kind].write(row, set);
    this.world.addEntity(row);
    this.instance.sleep(row);
    return row;
  }

  /** @param {Entity} e @param {[number, Value][]} set */
  write(e, set) {
    this.layouts[e.kind].write(e.row, set);
    this.instance.wake(e.row);
    this.awake.push(e.row);
  }

  /** @param {Entity} e */
  end(e) {
    this.ended.push(e.row);
  }

  /** @param {Op} op */
  newCall(op) {
    const { layout, Type } = this.calls[op.call];
    const row = new Type();
    layout.writers[0](row, op.id);
    for (const [field, value] of op.set) layout.writers[field + 1](row, value);
    return row;
  }

  /** @param {Entity} e @param {Op} op */
  call(e, op) {
    const message = this.newCall(op);
    const multicast = this.game.calls[op.call].direction === "multicast";
    for (const [player, { client, channel }] of this.players) {
      if (multicast ? channel.entities.get(e.row.id) : e.ownedBy(player)) this.instance.message(message, client);
    }
  }

  /** @param {Scope} scope */
  rescope({ player, entered, left }) {
    const { channel } = find(this.players, player);
    for (const e of left) channel.removeEntity(e.row);
    for (const e of entered) channel.addEntity(e.row);
  }

  /** @param {(player: number, data: Uint8Array) => void} send */
  tick(send) {
    let calls = 0;
    for (let next = this.instance.getNextCommand(); next; next = this.instance.getNextCommand()) {
      calls += next.commands.length;
    }
    for (const row of this.ended.splice(0)) this.world.removeEntity(row);
    this.send = send;
    this.instance.update();
    for (const row of this.awake.splice(0)) this.instance.sleep(row);
    return calls;
  }
}

/** Reads snapshots and writes commands with nengi's own functions, as its client does. */
class NengiClient {
  /** By nengi's id. @type {Map<number, { id: number, row: Row }>} */
  entities = new Map();
  /** @type {Row[]} */
  commands = [];
  /** @type {Uint8Array[]} */
  outbox = [];
  tick = 0;

  /**
   * @param {NengiServer} server Only its protocols are read.
   * @param {Holdings} holdings
   * @param {Map<number, number[]>} coming The lab's ids of the entities on their way, by nengi's id.
   */
  constructor(server, holdings, coming) {
    this.server = server;
    this.holdings = holdings;
    this.coming = coming;
  }

  /** @param {Buffer} data */
  receive(data) {
    const { protocols, config } = this.server.instance;
    const protocolOf = (/** @type {number} */ nid) => find(this.entities, nid).row.protocol;
    const snapshot = readSnapshot(data, protocols, config, null, null, protocolOf);
    if (snapshot.pingKey !== -1) this.outbox.push(writePong(snapshot.pingKey).byteArray);
    for (const row of snapshot.createEntities) {
      const id = this.nameOf(row.id);
      this.entities.set(row.id, { id, row });
      this.holdings.add(id, this.server.layouts[row.ntype], row);
    }
    for (const update of snapshot.updateEntities.partial) {
      const { id, row } = find(this.entities, update.id);
      row[update.prop] = update.value;
      this.holdings.touch(id);
    }
    for (const nid of snapshot.deleteEntities) {
      this.holdings.remove(find(this.entities, nid).id);
      this.entities.delete(nid);
    }
    return snapshot.messages.length;
  }

  /** @param {number} nid */
  nameOf(nid) {
    const ids = find(this.coming, nid);
    if (ids.length === 1) this.coming.delete(nid);
    return /** @type {number} */ (ids.shift());
  }

  /** @param {Op} op */
  call(op) {
    const command = this.server.newCall(op);
    command.ntype = this.server.instance.protocols.getIndex(command.protocol);
    this.commands.push(command);
  }

  flush() {
    this.outbox.push(writeCommands(this.tick++, this.commands.splice(0)).byteArray);
    return this.outbox.splice(0);
  }
}

await serve((game) => {
  const server = new NengiServer(game);
  // nengi reuses its ids, so each client is told on the side which object each stands for. Only reports need that.
  /** @type {Map<number, Map<number, number[]>>} */
  const coming = new Map();
  return {
    version: `nengi ${version}`,
    lacks: ["budget", "conditions"],
    server,
    newClient(player, holdings) {
      coming.set(player, new Map());
      return new NengiClient(server, holdings, find(coming, player));
    },
    afterTick(room) {
      for (const [player, { entered }] of room.scopes) {
        const ids = find(coming, player);
        for (const e of entered) ids.set(e.row.id, [...(ids.get(e.row.id) ?? []), e.id]);
      }
    },
  };
});
