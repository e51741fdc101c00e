// Shows the open packet: its objects, and for each its fields and bits.
import { FATES, LOST, index, objectName } from "#viewer/data.js";
import { byId, classColour, count, element, fill, link, onClick, swatch, table } from "#viewer/dom.js";

/** @typedef {import("#viewer/state.js").State} State */
/** @typedef {import("#viewer/data.js").Entry} Entry */

/** With this many entries or fewer, all start unfolded. */
const FEW_ENTRIES = 3;

/**
 * @param {State} state
 * @param {Entry} entry
 */
function spanTable(state, entry) {
  const { connection, packet } = state.now;
  return table(
    [
      ["bit", "number"],
      ["width", "number"],
      ["kind", "word"],
      ["field", "name"],
      ["value", ""],
      ["bits as written", "bits"],
    ],
    connection.spans(entry).map((span) => ({
      cells: [`${span.bit}`, `${span.bits}`, span.kind, span.field, span.value, connection.digits(packet, span)],
    })),
  );
}

/**
 * @param {State} state
 * @param {Entry} entry
 * @param {boolean} unfolded
 */
function entryDetails(state, entry, unfolded) {
  const { object } = entry;
  const spans = state.now.connection.spans(entry);
  const fields = new Set(spans.filter((span) => span.kind === "value").map((span) => span.field));
  const name = object ? link(objectName(object), () => state.set({ object })) : objectName(object);
  const summary = element("summary", "", swatch(classColour(index.objectClasses[object])), name);
  summary.append(` ${object ? `${spans[0].cause}, ` : ""}${count(entry.bits, "bit")} `);
  summary.append(element("span", "hint", [...fields].join(", ")));
  const details = element("details", "", summary);
  details.addEventListener("toggle", () => details.append(spanTable(state, entry)), { once: true });
  details.open = unfolded;
  return details;
}

/**
 * Returns an entry's part of the strip that shows the whole packet to scale.
 * @param {State} state
 * @param {Entry} entry
 */
function stripPart(state, entry) {
  const part = element("span", "");
  part.title = `${objectName(entry.object)}: ${count(entry.bits, "bit")}`;
  part.style.flex = `${entry.bits} 0 0`;
  part.style.background = state.passes(entry.object) ? classColour(index.objectClasses[entry.object]) : "#eeeeee";
  return part;
}

/**
 * Returns the nearest packet before or after the open one that has bits which pass the filter, or -1.
 * @param {State} state
 * @param {1 | -1} direction
 * @param {boolean} onlyLost
 */
function neighbour(state, direction, onlyLost) {
  const { connection, packet } = state.now;
  const { fates } = connection.packets;
  for (let at = packet + direction; at >= 0 && at < fates.length; at += direction) {
    if ((!onlyLost || fates[at] === LOST) && connection.entries(at, state.passes).length > 0) {
      return at;
    }
  }
  return -1;
}

/** @param {State} state */
export function showPacket(state) {
  /** @type {[id: string, direction: 1 | -1, onlyLost: boolean][]} */
  const buttons = [
    ["previous", -1, false],
    ["next", 1, false],
    ["next-lost", 1, true],
  ];
  for (const [id, direction, onlyLost] of buttons) {
    onClick(id, () => state.openPacket(neighbour(state, direction, onlyLost)));
  }
  state.watch(["connection", "packet", "class", "object"], ({ connection, packet }) => {
    const { ticks, seqs, bytes, fates } = connection.packets;
    const all = connection.entries(packet, () => true);
    const shown = all.filter((entry) => state.passes(entry.object));
    const objects = new Set(all.map((entry) => entry.object).filter(Boolean)).size;
    fill(
      "packet-title",
      `Tick ${ticks[packet]}, packet ${seqs[packet]}: ${count(bytes[packet], "byte")}, ${count(objects, "object")}, `,
      element("strong", fates[packet] === LOST ? "lost" : "", FATES[fates[packet]]),
      shown.length > 0 ? "." : ". Nothing in it passes the filter.",
    );
    fill("strip", ...all.map((entry) => stripPart(state, entry)));
    fill("packet", ...shown.map((entry) => entryDetails(state, entry, shown.length <= FEW_ENTRIES)));
    for (const [id, direction, onlyLost] of buttons) {
      byId(id, HTMLButtonElement).disabled = neighbour(state, direction, onlyLost) < 0;
    }
  });
}
