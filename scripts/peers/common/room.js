// The game's half of a server: it does the lab's operations to an engine, and tells it who sees what.
/** @import { Game, Op, Value } from "./protocol.js" */
/** @import { Layout, Row } from "./columns.js" */
/** @import { Group } from "./interest.js" */
import { Entity, Interest, Scope, include } from "./interest.js";

/**
 * What a Room needs of an engine's server. All of it is timed.
 * @typedef {object} Server
 * @property {Layout[]} layouts By class.
 * @property {(player: number) => void} connect
 * @property {(player: number) => void} disconnect
 * @property {(player: number, data: Buffer) => void} receive
 * @property {(e: Entity, set: [number, Value][]) => Row} spawn
 * @property {(e: Entity, set: [number, Value][]) => void} write
 * @property {(e: Entity) => void} end
 * @property {(scope: Scope) => void} rescope Takes in what entered and left a player's scope.
 * @property {(e: Entity, op: Op) => void} [call]
 * @property {(send: (player: number, data: Uint8Array) => void) => number} tick Returns how many calls ran.
 */

export class Room {
  /** @type {Map<number, Entity>} */
  entities = new Map();
  /** @type {Map<number, Scope>} */
  scopes = new Map();
  /** @type {Map<number, Group>} */
  groups = new Map();
  /** The newest id before this tick. */
  oldest = 0;
  newest = 0;

  /** @param {Game} game @param {Server} server */
  constructor(game, server) {
    this.server = server;
    this.interest = new Interest(game.classes, game.hysteresis);
  }

  /** @param {Op[]} ops @param {(player: number, data: Uint8Array) => void} send */
  tick(ops, send) {
    this.oldest = this.newest;
    for (const op of ops) this.apply(op);
    for (const scope of this.scopes.values()) {
      this.interest.update(scope);
      this.server.rescope(scope);
    }
    this.interest.endTick();
    return this.server.tick(send);
  }

  /** @param {Op} op */
  apply(op) {
    const { server, interest } = this;
    switch (op.op) {
      case "write": {
        const e = find(this.entities, op.id);
        this.locate(e, op.set);
        return server.write(e, op.set);
      }
      case "views":
        find(this.scopes, op.player).views = op.views;
        return;
      case "spawn":
        return this.spawn(op);
      case "destroy":
      case "flush_destroy":
      case "tear_off":
        return this.end(find(this.entities, op.id));
      case "call":
        return server.call?.(find(this.entities, op.id), op);
      case "dormant":
        return; // Neither engine needs the hint: each is told of every write.
      case "owner":
        return this.setOwner(find(this.entities, op.id), op);
      case "connect":
        this.scopes.set(op.player, new Scope(op.player));
        return server.connect(op.player);
      case "disconnect":
        this.scopes.delete(op.player);
        return server.disconnect(op.player);
      case "new_group":
        this.groups.set(op.group, { kind: op.kind, allowed: new Set(), members: new Set() });
        return;
      case "member":
        return interest.setMember(find(this.entities, op.id), find(this.groups, op.group), op.on);
      case "allow": {
        const group = find(this.groups, op.group);
        include(group.allowed, op.player, op.on);
        if (group.kind === "inclusion") include(find(this.scopes, op.player).included, group, op.on);
        return;
      }
    }
    throw new Error(`this adapter plays scenarios and traces, and cannot do the operation ${op.op}`);
  }

  /** @param {Op} op */
  spawn(op) {
    const e = new Entity(op.id, op.class, this.entities.get(op.root));
    this.newest = e.id;
    this.entities.set(e.id, e);
    this.interest.add(e);
    this.locate(e, op.set);
    e.row = this.server.spawn(e, op.set);
  }

  /** @param {Entity} e @param {[number, Value][]} set */
  locate(e, set) {
    const { position } = this.server.layouts[e.kind];
    for (let i = 0; i < set.length; i++) {
      if (set[i][0] === position) this.interest.move(e, /** @type {number[]} */ (set[i][1]));
    }
  }

  /** @param {Entity} e */
  end(e) {
    while (e.subobjects?.length) this.end(e.subobjects[0]);
    this.scopes.get(e.owner)?.owned.delete(e);
    this.entities.delete(e.id);
    this.interest.remove(e);
    this.server.end(e);
  }

  /** @param {Entity} e @param {Op} op */
  setOwner(e, op) {
    if (op.other || e.id <= this.oldest) {
      throw new Error("this adapter gives an object only to a player, and only in the tick of its spawn");
    }
    this.scopes.get(e.owner)?.owned.delete(e);
    e.owner = op.player;
    this.scopes.get(e.owner)?.owned.add(e);
  }
}

/** @template T @param {Map<number, T>} map @param {number} key @returns {T} */
export function find(map, key) {
  const value = map.get(key);
  if (value === undefined) throw new Error(`nothing has the number ${key}`);
  return value;
}
