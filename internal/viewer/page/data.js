// Reads what package viewer wrote into the page.

/**
 * @typedef {object} Shape All that describes a span of bits but its object and its value.
 * @property {string} field
 * @property {"header" | "id" | "mask" | "value"} kind
 * @property {string} cause
 * @property {number} bits
 */

/**
 * @typedef {object} ConnectionIndex
 * @property {number} number
 * @property {string} id
 * @property {Record<"ticks" | "seqs" | "bytes" | "fates" | "entries", number[]>} packets One item for each packet.
 */

/**
 * @typedef {object} Index Classes and objects are named by their place in its lists, where 0 stands for none.
 * @property {number} from The first tick.
 * @property {number} to The last tick.
 * @property {number} tickRate In Hz, or 0 if the capture does not say.
 * @property {string[]} classes
 * @property {string[]} objects
 * @property {number[]} objectClasses
 * @property {Shape[]} shapes
 * @property {ConnectionIndex[]} connections
 * @property {boolean} hasPositions
 * @property {boolean} hasTruth
 */

/** @type {Index} */
export const index = JSON.parse(document.getElementById("index")?.textContent ?? "");

export const FATES = ["fate unknown", "delivered", "lost"];
export const LOST = 2;

const POINTS_PER_UNIT = 1000;

/** Reads the varints of Go's encoding/binary. */
class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes, at = 0) {
    this.bytes = bytes;
    this.at = at;
  }

  get done() {
    return this.at >= this.bytes.length;
  }

  uint() {
    // Shifts would cut a number to 32 bits.
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * weight;
      if (!(byte & 128)) {
        return value;
      }
    }
  }

  int() {
    const zigzag = this.uint();
    return zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
  }

  /** Reads a length, and then that many bytes. */
  section() {
    const length = this.uint();
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }
}

/**
 * Unpacks one of the page's blocks.
 * @param {number} number
 */
async function unpack(number) {
  const blocks = document.getElementsByClassName("block");
  // The browser may still be reading the file. A block is whole once something follows it.
  if (!blocks[number]?.nextElementSibling && document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  const text = atob(blocks[number].textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) {
    packed[i] = text.charCodeAt(i);
  }
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Reader(new Uint8Array(await new Response(stream).arrayBuffer()));
}

/** @typedef {[number, number, number]} Position */

/** Where things are over time. A thing's steps are decoded when it is first asked for. */
export class Paths {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    /** @type {Map<number, number>} Where each object's path starts in the bytes. */
    this.starts = new Map();
    /** @type {Map<number, {ticks: number[], positions: (Position | undefined)[]}>} */
    this.decoded = new Map();
    for (const reader = new Reader(bytes); !reader.done; ) {
      this.starts.set(reader.uint(), reader.at);
      readSteps(reader, () => {});
    }
  }

  objects() {
    return this.starts.keys();
  }

  /**
   * Returns where an object is in a tick, if it is present.
   * @param {number} object
   * @param {number} tick
   */
  at(object, tick) {
    const path = this.decoded.get(object) ?? this.decode(object);
    return path.positions[firstFrom(path.ticks, tick + 1) - 1];
  }

  /** @param {number} object */
  decode(object) {
    /** @type {{ticks: number[], positions: (Position | undefined)[]}} */
    const path = { ticks: [], positions: [] };
    const start = this.starts.get(object);
    if (start !== undefined) {
      readSteps(new Reader(this.bytes, start), (tick, present, x, y, z) => {
        path.ticks.push(tick);
        path.positions.push(present ? [x / POINTS_PER_UNIT, y / POINTS_PER_UNIT, z / POINTS_PER_UNIT] : undefined);
      });
    }
    this.decoded.set(object, path);
    return path;
  }
}

/**
 * Reads one path, in the form that path.go describes.
 * @param {Reader} reader
 * @param {(tick: number, present: boolean, x: number, y: number, z: number) => void} step
 */
function readSteps(reader, step) {
  let tick = 0;
  let x = 0;
  let y = 0;
  let z = 0;
  for (let left = reader.uint(); left > 0; left--) {
    const head = reader.uint();
    const present = head % 2 === 1;
    tick += Math.floor(head / 2);
    if (present) {
      x += reader.int();
      y += reader.int();
      z += reader.int();
    }
    step(tick, present, x, y, z);
  }
}

/**
 * Returns the place of the first number that is at least `least`, or the length if there is none.
 * @param {number[]} sorted
 * @param {number} least
 */
export function firstFrom(sorted, least) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < least) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/** @typedef {Shape & {bit: number, value: string}} Span */

/**
 * @typedef {object} Entry One update, call or removal in a packet, or bits that are about no object.
 * @property {number} object
 * @property {number} bit Where it starts in the packet.
 * @property {number} bits
 * @property {number} firstSpan
 * @property {number} endSpan
 */

const utf8 = new TextDecoder();

/** One connection's packets, and what its client holds. Spans are kept in columns, since there may be millions. */
export class Connection {
  /**
   * @param {ConnectionIndex} listed
   * @param {Reader} block
   */
  constructor(listed, block) {
    this.number = listed.number;
    this.packets = listed.packets;
    const spans = new Reader(block.section());
    this.values = block.section();
    this.data = block.section();
    this.held = new Paths(block.section());
    this.view = new Paths(block.section());

    this.firstEntry = runningSums(listed.packets.entries);
    this.firstByte = runningSums(listed.packets.bytes);
    const entries = this.firstEntry[this.firstEntry.length - 1];
    this.entryObject = new Uint32Array(entries);
    this.entryBits = new Uint32Array(entries);
    this.firstSpan = new Uint32Array(entries + 1);
    // A span takes at least a byte.
    this.spanShape = new Uint32Array(spans.bytes.length);
    this.spanValue = new Int32Array(spans.bytes.length).fill(-1);

    const values = new Reader(this.values);
    let span = 0;
    for (let entry = 0; entry < entries; entry++) {
      this.entryObject[entry] = spans.uint();
      for (const end = span + spans.uint(); span < end; span++) {
        const code = spans.uint();
        this.spanShape[span] = code >>> 1;
        this.entryBits[entry] += index.shapes[code >>> 1].bits;
        if (code & 1) {
          this.spanValue[span] = values.at;
          const length = values.uint();
          values.at += length;
        }
      }
      this.firstSpan[entry + 1] = span;
    }
  }

  /**
   * Returns the first packet of a range of ticks, and the one after its last.
   * @param {{from: number, to: number}} ticks
   */
  packetsIn({ from, to }) {
    return [firstFrom(this.packets.ticks, from), firstFrom(this.packets.ticks, to + 1)];
  }

  /**
   * Returns the entries of a packet that are about the objects which pass a test.
   * @param {number} packet
   * @param {(object: number) => boolean} wanted
   */
  entries(packet, wanted) {
    /** @type {Entry[]} */
    const entries = [];
    let bit = 0;
    for (let entry = this.firstEntry[packet]; entry < this.firstEntry[packet + 1]; entry++) {
      const object = this.entryObject[entry];
      const bits = this.entryBits[entry];
      if (wanted(object)) {
        entries.push({ object, bit, bits, firstSpan: this.firstSpan[entry], endSpan: this.firstSpan[entry + 1] });
      }
      bit += bits;
    }
    return entries;
  }

  /** @param {Entry} entry */
  spans(entry) {
    /** @type {Span[]} */
    const spans = [];
    let bit = entry.bit;
    for (let span = entry.firstSpan; span < entry.endSpan; span++) {
      const shape = index.shapes[this.spanShape[span]];
      const at = this.spanValue[span];
      spans.push({ ...shape, bit, value: at < 0 ? "" : utf8.decode(new Reader(this.values, at).section()) });
      bit += shape.bits;
    }
    return spans;
  }

  /**
   * Returns a span's bits in the order in which they were written, which starts at the lowest of each byte.
   * @param {number} packet
   * @param {Span} span
   */
  digits(packet, span) {
    let digits = "";
    for (let bit = span.bit; bit < span.bit + span.bits; bit++) {
      digits += (this.data[this.firstByte[packet] + (bit >> 3)] >> (bit & 7)) & 1;
    }
    return digits;
  }
}

/** @param {number[]} counts */
function runningSums(counts) {
  const sums = [0];
  for (const count of counts) {
    sums.push(sums[sums.length - 1] + count);
  }
  return sums;
}

/** @param {number} place The connection's place in the index. */
export async function loadConnection(place) {
  return new Connection(index.connections[place], await unpack(place + 1));
}

export async function loadTruth() {
  const block = await unpack(0);
  return new Paths(block.section());
}

/** @param {number} number */
export function className(number) {
  return index.classes[number] || "(packet)";
}

/** @param {number} object */
export function objectName(object) {
  return object ? `${index.classes[index.objectClasses[object]]} ${index.objects[object]}` : "(packet)";
}
