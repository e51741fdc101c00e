// Interest management, which these engines leave to the game: a uniform grid for each cull distance,
// an exact distance test, and the rules for owners, groups and subobjects. Its time counts as the server's.
/** @import { Class } from "./protocol.js" */
/** @import { Row } from "./columns.js" */

/** @typedef {{ kind: string, allowed: Set<number>, members: Set<Entity> }} Group */

export class Entity {
  /** The engine's own object. @type {Row} */
  row = {};
  /** Its index in the columns of Interest, which a later object may reuse. */
  slot = -1;
  cell = -1;
  /** A player, or 0. */
  owner = 0;
  /** @type {Entity[] | null} */
  subobjects = null;
  /** @type {Set<Group> | null} */
  groups = null;

  /** @param {number} id @param {number} kind The index of its class. @param {Entity | undefined} root */
  constructor(id, kind, root) {
    this.id = id;
    this.kind = kind;
    this.root = root;
  }

  /** @param {number} player @returns {boolean} */
  ownedBy(player) {
    return this.root ? this.root.ownedBy(player) : this.owner === player;
  }
}

/** A list of slots, each with the ticks for which it has been in scope only through hysteresis. */
class Slots {
  slots = new Int32Array(256);
  ages = new Int32Array(256);
  length = 0;

  /** @param {number} slot @param {number} age */
  push(slot, age) {
    if (this.length === this.slots.length) {
      this.slots = doubled(this.slots);
      this.ages = doubled(this.ages);
    }
    this.slots[this.length] = slot;
    this.ages[this.length++] = age;
  }
}

export class Scope {
  /** @type {number[][]} */
  views = [];
  /** @type {Set<Entity>} */
  owned = new Set();
  /** The inclusion groups that allow it. @type {Set<Group>} */
  included = new Set();
  seen = new Slots();
  /** What the last update added. Each root comes before its subobjects. @type {Entity[]} */
  entered = [];
  /** What the last update took away, with the objects that ended. @type {Entity[]} */
  left = [];

  /** @param {number} player */
  constructor(player) {
    this.player = player;
  }
}

// The cells of a grid repeat every SIDE, so that it needs no bounds. The distance test sorts that out.
const SIDE = 256;
const CELLS_IN_REACH = 3;

class Grid {
  /** @type {(number[] | undefined)[]} */
  cells = new Array(SIDE * SIDE).fill(undefined);

  /** @param {Class} rules */
  constructor(rules) {
    this.reach = rules.cull;
    this.threeD = rules.cull_3d;
  }

  /** @param {number} metres */
  column(metres) {
    return Math.floor((metres * CELLS_IN_REACH) / this.reach);
  }
}

/** @type {(column: number, row: number) => number} */
const cellAt = (column, row) => (row & (SIDE - 1)) * SIDE + (column & (SIDE - 1));

export class Interest {
  /** @type {Entity[]} */
  entities = [];
  x = new Float32Array(1024);
  y = new Float32Array(1024);
  z = new Float32Array(1024);
  /** Equals stamp for an object that is in the scope at hand, and stamp - 1 for one that was. */
  mark = new Int32Array(1024);
  stamp = 0;
  /** Is 1 for an object that has groups or subobjects. */
  tied = new Int32Array(1024);
  /** @type {number[]} */
  free = [];
  /** The slots of the objects that ended in this tick. @type {number[]} */
  ended = [];
  /** @type {Set<Entity>} */
  always = new Set();
  /** @type {Grid[]} */
  grids = [];
  spare = new Slots();

  /** @param {Class[]} classes @param {number} hysteresis */
  constructor(classes, hysteresis) {
    this.classes = classes;
    this.hysteresis = hysteresis;
    this.gridOf = classes.map((rules) => {
      if (rules.filter !== "grid") return undefined;
      const shared = this.grids.find((g) => g.reach === rules.cull && g.threeD === rules.cull_3d);
      return shared ?? this.grids[this.grids.push(new Grid(rules)) - 1];
    });
  }

  /** @param {Entity} e */
  add(e) {
    e.slot = this.free.pop() ?? this.entities.length;
    if (e.slot === this.x.length) {
      this.x = doubled(this.x);
      this.y = doubled(this.y);
      this.z = doubled(this.z);
      this.mark = doubled(this.mark);
      this.tied = doubled(this.tied);
    }
    this.entities[e.slot] = e;
    this.tied[e.slot] = 0;
    if (e.root) {
      (e.root.subobjects ??= []).push(e);
      this.tied[e.root.slot] = 1;
    } else if (this.classes[e.kind].filter === "always") {
      this.always.add(e);
    }
  }

  /** Ends an object, whose subobjects have been ended. @param {Entity} e */
  remove(e) {
    this.unlist(e);
    this.always.delete(e);
    e.groups?.forEach((group) => group.members.delete(e));
    e.root?.subobjects?.splice(e.root.subobjects.indexOf(e), 1);
    this.ended.push(e.slot);
    e.slot = -1;
  }

  /** @param {Entity} e @param {number[]} to */
  move(e, to) {
    const grid = this.gridOf[e.kind];
    if (!grid || e.root) return;
    this.x[e.slot] = to[0];
    this.y[e.slot] = to[1];
    this.z[e.slot] = to[2] ?? 0;
    const cell = cellAt(grid.column(to[0]), grid.column(to[1]));
    if (cell === e.cell) return;
    this.unlist(e);
    (grid.cells[cell] ??= []).push(e.slot);
    e.cell = cell;
  }

  /** @param {Entity} e */
  unlist(e) {
    const cell = e.cell >= 0 && this.gridOf[e.kind]?.cells[e.cell];
    if (!cell) return;
    cell[cell.indexOf(e.slot)] = cell[cell.length - 1];
    cell.pop();
  }

  /** @param {Entity} e @param {Group} group @param {boolean} on */
  setMember(e, group, on) {
    e.groups ??= new Set();
    this.tied[e.slot] = 1;
    include(e.groups, group, on);
    include(group.members, e, on);
  }

  /** Frees the slots of the objects that ended, once every scope has been updated. */
  endTick() {
    for (const slot of this.ended) this.free.push(slot);
    this.ended.length = 0;
  }

  /** Finds a scope anew, and what entered and left it. @param {Scope} scope */
  update(scope) {
    const { mark } = this;
    const before = scope.seen;
    this.stamp += 2;
    for (let k = 0; k < before.length; k++) mark[before.slots[k]] = this.stamp - 1;
    scope.seen = this.spare;
    this.spare = before;
    scope.seen.length = 0;
    scope.entered.length = 0;
    scope.left.length = 0;

    for (const e of this.always) this.admit(scope, e.slot, 0);
    for (const e of scope.owned) {
      if (this.classes[e.kind].filter !== "never") this.admit(scope, e.slot, 0);
    }
    for (const group of scope.included) {
      for (const e of group.members) {
        if (this.gridOf[e.kind]) this.admit(scope, e.slot, 0);
      }
    }
    for (const view of scope.views) {
      for (const grid of this.grids) this.search(scope, grid, view);
    }

    for (let k = 0; k < before.length; k++) {
      const slot = before.slots[k];
      if (mark[slot] === this.stamp) continue;
      const e = this.entities[slot];
      const lingers = e.slot >= 0 && e.cell >= 0 && before.ages[k] < this.hysteresis;
      if (lingers) this.admit(scope, slot, before.ages[k] + 1);
      if (mark[slot] !== this.stamp) scope.left.push(e);
    }
  }

  /** @param {Scope} scope @param {Grid} grid @param {number[]} view */
  search(scope, grid, view) {
    const { x, y, z } = this;
    const { reach, threeD } = grid;
    const [eyeX, eyeY, eyeZ] = view;
    const west = grid.column(eyeX - reach);
    const east = grid.column(eyeX + reach);
    const north = grid.column(eyeY + reach);
    for (let row = grid.column(eyeY - reach); row <= north; row++) {
      for (let column = west; column <= east; column++) {
        const cell = grid.cells[cellAt(column, row)];
        if (!cell) continue;
        for (let k = 0; k < cell.length; k++) {
          const slot = cell[k];
          const dx = x[slot] - eyeX;
          const dy = y[slot] - eyeY;
          const dz = threeD ? z[slot] - eyeZ : 0;
          if (dx * dx + dy * dy + dz * dz <= reach * reach) this.admit(scope, slot, 0);
        }
      }
    }
  }

  /** Puts an object in a scope, with its subobjects, unless a group excludes it.
   * @param {Scope} scope @param {number} slot @param {number} age */
  admit(scope, slot, age) {
    const mark = this.mark[slot];
    if (mark === this.stamp) return;
    const tied = this.tied[slot] === 1;
    if (tied && excluded(this.entities[slot], scope.player)) return;
    if (mark !== this.stamp - 1) scope.entered.push(this.entities[slot]);
    this.mark[slot] = this.stamp;
    scope.seen.push(slot, age);
    if (tied) this.entities[slot].subobjects?.forEach((sub) => this.admit(scope, sub.slot, age));
  }
}

/** @type {(e: Entity, player: number) => boolean} */
function excluded(e, player) {
  for (const group of e.groups ?? []) {
    if (group.kind === "exclusion" && !group.allowed.has(player)) return true;
  }
  return false;
}

/** @template T @param {Set<T>} set @param {T} member @param {boolean} on */
export function include(set, member, on) {
  if (on) set.add(member);
  else set.delete(member);
}

/** @template {Int32Array | Float32Array} T @param {T} column @returns {T} */
function doubled(column) {
  const Column = /** @type {new (length: number) => T} */ (column.constructor);
  const larger = new Column(2 * column.length);
  larger.set(column);
  return larger;
}
