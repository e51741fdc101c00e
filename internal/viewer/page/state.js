// What the reader has chosen. Each part of the page watches the members that it shows.
import { firstFrom, index } from "#viewer/data.js";

/**
 * @typedef {object} Choices
 * @property {import("#viewer/data.js").Connection} connection
 * @property {number} class The class to filter by, or 0.
 * @property {number} object The object to filter by, or 0. It wins over the class.
 * @property {{from: number, to: number}} range The ticks to total.
 * @property {number} packet The open packet.
 * @property {number} tick The tick on the map.
 */

export class State {
  /** @param {import("#viewer/data.js").Connection} connection */
  constructor(connection) {
    // By the middle of a capture its clients have usually joined.
    const packet = connection.packets.ticks.length >> 1;
    const range = { from: index.from, to: index.to };
    /** @type {Readonly<Choices>} */
    this.now = { connection, class: 0, object: 0, range, packet, tick: connection.packets.ticks[packet] };
    /** @type {{keys: (keyof Choices)[], show: (now: Choices) => void}[]} */
    this.watchers = [];
  }

  /**
   * Calls `show` now, and whenever one of the members changes.
   * @param {(keyof Choices)[]} keys
   * @param {(now: Choices) => void} show
   */
  watch(keys, show) {
    this.watchers.push({ keys, show });
    show(this.now);
  }

  /** @param {Partial<Choices>} changes */
  set(changes) {
    const before = this.now;
    // An object of another class ends the filter by class.
    if (changes.object && index.objectClasses[changes.object] !== before.class) {
      changes = { class: 0, ...changes };
    }
    this.now = { ...before, ...changes };
    for (const { keys, show } of this.watchers) {
      if (keys.some((key) => key in changes && changes[key] !== before[key])) {
        show(this.now);
      }
    }
  }

  /**
   * Opens a packet, and moves the map to its tick.
   * @param {number} packet
   */
  openPacket(packet) {
    this.set({ packet, tick: this.now.connection.packets.ticks[packet] });
  }

  /**
   * Goes to a tick of a connection, and opens the first packet from there on.
   * @param {import("#viewer/data.js").Connection} connection
   * @param {number} tick
   */
  goTo(connection, tick) {
    const ticks = connection.packets.ticks;
    this.set({ connection, tick, packet: Math.min(firstFrom(ticks, tick), ticks.length - 1) });
  }

  /**
   * Chooses the ticks to total, from two ends in either order.
   * @param {number} a
   * @param {number} b
   */
  selectRange(a, b) {
    this.set({ range: { from: clampTick(Math.min(a, b)), to: clampTick(Math.max(a, b)) } });
  }

  get filtered() {
    return this.now.class !== 0 || this.now.object !== 0;
  }

  /**
   * Reports whether an object passes the filter.
   * @param {number} object
   */
  passes = (object) => {
    if (this.now.object) {
      return object === this.now.object;
    }
    return !this.now.class || index.objectClasses[object] === this.now.class;
  };
}

/**
 * Returns the page's tick that is nearest to a number.
 * @param {number} tick
 */
export function clampTick(tick) {
  return Math.min(Math.max(Math.round(tick), index.from), index.to);
}
