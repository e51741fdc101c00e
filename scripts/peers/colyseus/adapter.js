// Colyseus's state replication, @colyseus/schema, as an adapter:
//
//   replbench run royale --adapter colyseus='node scripts/peers/colyseus/adapter.js' --engine pipeline,colyseus
//
// It follows the library's manual: the narrowest type for each field, a StateView for each client, one shared
// encoding a tick, and a buffer that never has to grow. Calls are left out, since they are not in this library.
/** @import { Field, Game, Value } from "../common/protocol.js" */
/** @import { Column, Row } from "../common/columns.js" */
/** @import { Holdings } from "../common/adapter.js" */
/** @import { Entity, Scope } from "../common/interest.js" */
/** @import { Server } from "../common/room.js" */
import { createRequire } from "node:module";
import { Decoder, Encoder, MapSchema, OPERATION, StateView, schema, t } from "@colyseus/schema";
import { serve } from "../common/adapter.js";
import { Layout } from "../common/columns.js";
import { find } from "../common/room.js";

const { version } = createRequire(import.meta.resolve("@colyseus/schema"))("../package.json");

/** The tag of the fields that only an owner sees. */
const OWNER = 1;
/** A Colyseus room starts each patch with one byte, which says what kind of message it is. */
const HEADER = 1;
/** Objects are keyed by their id, in as few characters as a number takes. */
const RADIX = 36;

/** @param {Column} column */
function typeOf({ type, bits }) {
  if (type === "bool") return t.boolean();
  if (type !== "uint") return t[type]();
  if (bits <= 8) return t.uint8();
  return bits <= 16 ? t.uint16() : t.uint32();
}

/** Returns a Schema class for some fields, and their layout. @param {Field[]} fields @param {string} name */
function define(fields, name) {
  const layout = new Layout(fields);
  /** @type {Row} */
  const definition = {};
  for (const column of layout.columns) {
    const field = fields[column.field];
    const type = field.item.length > 0 ? defineArray(field, column, layout, `${name}_${column.name}`) : typeOf(column);
    definition[column.name] = field.condition === "OwnerOnly" ? type.view(OWNER) : type;
  }
  return { layout, Type: /** @type {new () => Row} */ (schema(definition, name)) };
}

/**
 * Makes an array a map of schemas, so that only the items that change are sent. A fast array has its own keys.
 * @param {Field} field @param {Column} column @param {Layout} layout @param {string} name
 */
function defineArray(field, column, layout, name) {
  const item = define(field.item, name);
  layout.writers[column.field] = (row, value) => {
    const items = /** @type {Value[][]} */ (value);
    const keys = items.map((values, index) => String(field.kind === "fastarray" ? values[0] : index));
    const map = row[column.name];
    for (const key of [...map.keys()]) {
      if (!keys.includes(key)) map.delete(key);
    }
    items.forEach((values, index) => {
      const old = map.get(keys[index]);
      const target = old ?? new item.Type();
      values.forEach((v, sub) => item.layout.writers[sub](target, v));
      if (!old) map.set(keys[index], target);
    });
  };
  layout.readers[column.field] = (row) =>
    [...(row[column.name]?.entries() ?? [])].sort((a, b) => a[0] - b[0]).map((entry) => item.layout.read(entry[1]));
  return t.map(/** @type {any} */ (item.Type));
}

/** @implements {Server} */
class ColyseusServer {
  /** @type {Map<number, StateView>} */
  views = new Map();
  opened = false;

  /** @param {Game} game */
  constructor(game) {
    const classes = game.classes.map((rules, kind) => define(rules.fields, `Class${kind}`));
    this.types = classes.map((c) => c.Type);
    this.layouts = classes.map((c) => c.layout);
    this.hasOwnerFields = game.classes.map((rules) => rules.fields.some((f) => f.condition === "OwnerOnly"));
    const maps = this.types.map((Type, kind) => [`m${kind}`, t.map(/** @type {any} */ (Type)).view()]);
    this.State = /** @type {new () => any} */ (schema(Object.fromEntries(maps), "State"));
    Encoder.BUFFER_SIZE = 4 << 20;
    this.encoder = new Encoder(new this.State());
    /** @type {MapSchema<Row>[]} */
    this.maps = this.types.map((_, kind) => this.encoder.state[`m${kind}`]);
  }

  /** @param {number} player */
  connect(player) {
    this.views.set(player, new StateView());
  }

  /** @param {number} player */
  disconnect(player) {
    find(this.views, player).dispose();
    this.views.delete(player);
  }

  /** Its clients send nothing. */
  receive() {}

  /** @param {Entity} e @param {[number, Value][]} set */
  spawn(e, set) {
    const row = new this.types[e.kind]();
    this.layouts[e.kind].write(row, set);
    this.maps[e.kind].set(e.id.toString(RADIX), row);
    return row;
  }

  /** A setter ignores a value that is already there. @param {Entity} e @param {[number, Value][]} set */
  write(e, set) {
    this.layouts[e.kind].write(e.row, set);
  }

  /** @param {Entity} e */
  end(e) {
    this.maps[e.kind].delete(e.id.toString(RADIX));
  }

  /** @param {Scope} scope */
  rescope({ player, entered, left }) {
    if (!this.opened) {
      // A room builds its world before anyone looks at it. Otherwise every view would sift all those changes.
      this.encoder.discardChanges();
      this.opened = true;
    }
    const view = find(this.views, player);
    for (const e of left) {
      // One that has ended has left every view with its map.
      if (e.slot >= 0) view.remove(/** @type {any} */ (e.row));
    }
    for (const e of entered) {
      view.add(/** @type {any} */ (e.row));
      if (this.hasOwnerFields[e.kind] && e.ownedBy(player)) view.add(/** @type {any} */ (e.row), OWNER);
    }
  }

  /** @param {(player: number, data: Uint8Array) => void} send */
  tick(send) {
    const it = { offset: HEADER };
    this.encoder.encode(it);
    const shared = it.offset;
    for (const [player, view] of this.views) {
      it.offset = shared;
      const patch = this.encoder.encodeView(view, shared, it);
      if (patch.length > HEADER) send(player, patch);
    }
    this.encoder.discardChanges();
    return 0;
  }
}

/** @param {ColyseusServer} server @param {Holdings} holdings */
function newClient({ State, types, layouts }, holdings) {
  const decoder = new Decoder(new State());
  /** @type {WeakMap<object, number>} */
  const ids = new WeakMap();
  if (holdings.audit) {
    decoder.triggerChanges = (changes) => {
      for (const { ref, op, dynamicIndex, value, previousValue } of changes) {
        if (!(ref instanceof MapSchema)) {
          holdings.touch(ids.get(ref) ?? 0);
          continue;
        }
        const layout = layouts[types.indexOf((value ?? previousValue)?.constructor)];
        if (!layout) continue; // It is an item of an array.
        const id = parseInt(String(dynamicIndex), RADIX);
        if (op === OPERATION.DELETE) {
          holdings.remove(id);
        } else {
          ids.set(value, id);
          holdings.add(id, layout, value);
        }
      }
    };
  }
  return {
    /** @param {Buffer} data */
    receive(data) {
      decoder.decode(data, { offset: HEADER });
      return 0;
    },
  };
}

await serve((game) => {
  const server = new ColyseusServer(game);
  const lacks = ["budget", "calls"];
  const conditions = game.classes.flatMap((rules) => rules.fields.map((f) => f.condition));
  if (conditions.some((c) => c !== "None" && c !== "OwnerOnly")) lacks.push("conditions");
  return {
    version: `@colyseus/schema ${version}`,
    lacks,
    server,
    newClient: (_, holdings) => newClient(server, holdings),
  };
});
