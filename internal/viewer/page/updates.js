// Lists what was sent about the chosen object in the chosen ticks.
import { FATES, LOST, objectName } from "#viewer/data.js";
import { count, element, fill, link, table } from "#viewer/dom.js";

/** A longer table would make the page slow. */
const MOST_ROWS = 1000;

/** @param {import("#viewer/state.js").State} state */
export function showUpdates(state) {
  state.watch(["connection", "range", "object"], ({ connection, range, object }) => {
    if (!object) {
      fill("updates-title", element("span", "hint", "Click an object on the map or in a packet, or type its handle."));
      fill("updates");
      return;
    }
    const { ticks, fates } = connection.packets;
    const [first, end] = connection.packetsIn(range);
    const sent = [];
    for (let packet = first; packet < end; packet++) {
      sent.push(...connection.entries(packet, state.passes).map((entry) => ({ packet, entry })));
    }
    const rows = sent.slice(0, MOST_ROWS).map(({ packet, entry }) => {
      const spans = connection.spans(entry);
      const values = spans.filter((span) => span.value).map((span) => `${span.field} ${span.value}`);
      const tick = link(`${ticks[packet]}`, () => state.openPacket(packet));
      return {
        cells: [tick, FATES[fates[packet]], spans[0].cause, `${entry.bits}`, values.join(", ")],
        className: fates[packet] === LOST ? "lost" : "",
      };
    });
    const lost = sent.filter(({ packet }) => fates[packet] === LOST).length;
    fill(
      "updates-title",
      `${objectName(object)} was sent ${count(sent.length, "time")} in ticks ${range.from} to ${range.to}, `,
      `and ${lost} of those ${lost === 1 ? "was" : "were"} lost.`,
      sent.length > MOST_ROWS ? ` These are the first ${MOST_ROWS}: select fewer ticks to see others.` : "",
    );
    /** @type {[string, string][]} */
    const columns = [
      ["tick", "number"],
      ["packet", "word"],
      ["cause", "word"],
      ["bits", "number"],
      ["values", ""],
    ];
    fill("updates", table(columns, rows));
  });
}
