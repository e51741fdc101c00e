// Flattens a class's fields into the plain properties that a JavaScript engine replicates. Each
// bounded number becomes an unsigned integer that counts steps, as a game that minds its bytes would do.
/** @import { Field, Value } from "./protocol.js" */

/**
 * An engine's own object, whose properties are the columns.
 * @typedef {Record<string, any>} Row
 * @typedef {"uint" | "float32" | "float64" | "bool" | "string"} ColumnType
 * @typedef {{ name: string, field: number, type: ColumnType, bits: number }} Column
 */

/**
 * How one number is stored. encode and decode take and return JavaScript expressions.
 * @typedef {Pick<Column, "type" | "bits"> & { encode(v: string): string, decode(v: string): string }} Coding
 */

/** @type {(type: Column["type"], bits?: number) => Coding} */
const plain = (type, bits = 0) => ({ type, bits, encode: (v) => v, decode: (v) => v });

/** @type {(min: number, max: number, step: number) => Coding} */
function steps(min, max, step) {
  const first = Math.floor(min / step);
  const count = Math.ceil(max / step) - first;
  if (count >= 2 ** 32) return plain("float64");
  return {
    type: "uint",
    bits: Math.max(Math.ceil(Math.log2(count + 1)), 1),
    encode: (v) => `Math.min(Math.max(Math.round(${v} / ${step}) - (${first}), 0), ${count})`,
    decode: (v) => `(${v} + (${first})) * ${step}`,
  };
}

/** @type {(f: Field) => Coding} */
function codingOf(f) {
  switch (f.kind) {
    case "bool":
      return plain("bool");
    case "string":
    case "bytes":
      return plain("string");
    case "ref":
      return plain("uint", 32);
    case "int":
    case "uint":
    case "asset":
      return steps(f.min, f.max, 1);
    case "quaternion":
      return steps(-1, 1, 2 ** (1 - f.bits));
    case "angle":
      return {
        type: "uint",
        bits: f.bits,
        encode: (v) => `Math.round(${v} * ${2 ** f.bits / 360}) & ${2 ** f.bits - 1}`,
        decode: (v) => `${v} * ${360 / 2 ** f.bits}`,
      };
    case "array":
    case "fastarray":
      return { ...plain("string"), encode: (v) => `JSON.stringify(${v})`, decode: (v) => `JSON.parse(${v} ?? "[]")` };
  }
  if (f.precision > 0) return steps(f.min, f.max, f.precision);
  return plain(f.bits === 64 ? "float64" : "float32");
}

/** @type {Record<string, number | undefined>} */
const COMPONENTS = { vec2: 2, vec3: 3, quaternion: 4 };

export class Layout {
  /** @type {Column[]} */
  columns = [];
  /**
   * These are compiled, so that they run as fast as assignments that a game would write by hand.
   * Their text holds only numbers and names made here.
   * @type {((row: Row, value: Value) => void)[]}
   */
  writers = [];
  /** @type {((row: Row) => Value)[]} */
  readers = [];

  /** @param {Field[]} fields */
  constructor(fields) {
    this.position = fields.findIndex((f) => f.position);
    fields.forEach((f, field) => {
      const coding = codingOf(f);
      const components = COMPONENTS[f.kind];
      const writes = [];
      const reads = [];
      for (let k = 0; k < (components ?? 1); k++) {
        const name = `c${this.columns.length}`;
        this.columns.push({ name, field, type: coding.type, bits: coding.bits });
        writes.push(`row.${name} = ${coding.encode(components ? `value[${k}]` : "value")};`);
        reads.push(coding.decode(`row.${name}`));
      }
      this.writers.push(/** @type {() => void} */ (new Function("row", "value", writes.join("\n"))));
      const body = `return ${components ? `[${reads}]` : reads};`;
      this.readers.push(/** @type {() => Value} */ (new Function("row", body)));
    });
  }

  /** @type {(row: Row, set: [number, Value][]) => void} */
  write(row, set) {
    for (let i = 0; i < set.length; i++) this.writers[set[i][0]](row, set[i][1]);
  }

  /** @type {(row: Row) => Value[]} */
  read(row) {
    return this.readers.map((read) => read(row));
  }
}
