// Adds up the bits of the chosen ticks by class and field, with the rows of `replbench profile`.
import { LOST, className, index } from "#viewer/data.js";
import { classColour, count, element, fill, format, link, swatch, table } from "#viewer/dom.js";

/** @typedef {import("#viewer/state.js").State} State */

/** The row of each shape: a field's values have their own, and all else goes by its kind. */
const ROWS = index.shapes.map(({ field, kind }) => (kind === "value" && field ? field : `(${kind})`));

/**
 * Returns the bits that pass the filter, by class and then by row, with the largest first.
 * @param {State} state
 */
function addUp(state) {
  const { connection, range } = state.now;
  const [first, end] = connection.packetsIn(range);
  /** @type {Map<number, Uint32Array>} How often each shape occurs in each class. */
  const uses = new Map();
  for (let entry = connection.firstEntry[first]; entry < connection.firstEntry[end]; entry++) {
    const object = connection.entryObject[entry];
    if (!state.passes(object)) {
      continue;
    }
    const byShape = uses.get(index.objectClasses[object]) ?? new Uint32Array(index.shapes.length);
    uses.set(index.objectClasses[object], byShape);
    for (let span = connection.firstSpan[entry]; span < connection.firstSpan[entry + 1]; span++) {
      byShape[connection.spanShape[span]]++;
    }
  }
  const classes = [...uses].map(([number, byShape]) => {
    /** @type {Map<string, number>} */
    const byRow = new Map();
    byShape.forEach((times, shape) => {
      if (times > 0) {
        byRow.set(ROWS[shape], (byRow.get(ROWS[shape]) ?? 0) + times * index.shapes[shape].bits);
      }
    });
    const rows = [...byRow].sort((a, b) => b[1] - a[1]);
    return { number, rows, bits: rows.reduce((sum, row) => sum + row[1], 0) };
  });
  return classes.sort((a, b) => b.bits - a.bits);
}

/** @param {State} state */
export function showTotals(state) {
  state.watch(["connection", "range", "class", "object"], ({ connection, range, object }) => {
    const [first, end] = connection.packetsIn(range);
    if (first === end) {
      fill("totals-title", `Connection ${connection.number} has no packet in ticks ${range.from} to ${range.to}.`);
      fill("totals");
      return;
    }
    // Ticks before the connection's first packet or after its last would lower every rate.
    const { ticks, fates } = connection.packets;
    const from = Math.max(range.from, ticks[0]);
    const to = Math.min(range.to, ticks[ticks.length - 1]);
    const rateUnit = index.tickRate ? "kbit/s" : "bits/tick";
    const rate = (/** @type {number} */ bits) => format((bits / (to - from + 1)) * (index.tickRate / 1000 || 1), 2);
    const bytes = connection.firstByte[end] - connection.firstByte[first];
    const lost = fates.slice(first, end).filter((fate) => fate === LOST).length;
    fill(
      "totals-title",
      `Ticks ${from} to ${to}: ${count(bytes, "byte")} in ${count(end - first, "packet")}, of which ${lost} lost. `,
      `That is ${rate(8 * bytes)} ${rateUnit}, without IP and UDP headers.`,
      object ? ` The table counts only ${className(index.objectClasses[object])} ${index.objects[object]}.` : "",
    );

    const share = (/** @type {number} */ bits) => `${format((100 * bits) / (8 * bytes), 1)}%`;
    const figures = (/** @type {number} */ bits) => [format(bits), share(bits), rate(bits)];
    const rows = addUp(state).flatMap(({ number, rows: fields, bits }) => {
      const name = number ? link(className(number), () => state.set({ class: number, object: 0 })) : className(number);
      const heading = element("span", "", swatch(classColour(number)), name);
      return [
        { cells: [heading, ...figures(bits)], className: "group" },
        ...fields.map(([field, fieldBits]) => ({ cells: [field, ...figures(fieldBits)] })),
      ];
    });
    /** @type {[string, string][]} */
    const columns = [
      ["class and field", ""],
      ["bits", "number"],
      ["share", "number"],
      [rateUnit, "number"],
    ];
    fill("totals", table(columns, rows));
  });
}
