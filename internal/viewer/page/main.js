// Starts the page, and runs the controls that choose a connection and a filter.
import { LOST, index, loadConnection, loadTruth } from "#viewer/data.js";
import { byId, fill, format, onClick } from "#viewer/dom.js";
import { showMap } from "#viewer/map.js";
import { showOverview } from "#viewer/overview.js";
import { showPacket } from "#viewer/packet.js";
import { State } from "#viewer/state.js";
import { showTimeline } from "#viewer/timeline.js";
import { showTotals } from "#viewer/totals.js";
import { showUpdates } from "#viewer/updates.js";

/** @param {import("#viewer/data.js").ConnectionIndex} connection */
function describe({ number, id, packets }) {
  const bytes = packets.bytes.reduce((sum, size) => sum + size, 0);
  const lost = packets.fates.filter((fate) => fate === LOST).length;
  return `${number}: ${format(bytes / 1000, 1)} kB, ${lost} of ${packets.fates.length} lost (id ${id})`;
}

/** @param {State} state */
function showConnections(state) {
  const list = byId("connection", HTMLSelectElement);
  for (const connection of index.connections) {
    list.add(new Option(describe(connection)));
  }
  /**
   * @param {number} place
   * @param {number} tick
   */
  const choose = async (place, tick) => {
    list.selectedIndex = place;
    const connection = await loadConnection(place);
    // The reader may have chosen another while this one was unpacked.
    if (list.selectedIndex === place) {
      state.goTo(connection, tick);
    }
  };
  list.addEventListener("change", () => choose(list.selectedIndex, state.now.tick));
  showOverview(choose);
}

/** @param {State} state */
function showFilters(state) {
  const classes = byId("class", HTMLSelectElement);
  const object = byId("object", HTMLInputElement);
  index.classes.forEach((name, number) => classes.add(new Option(number ? name : "All")));
  classes.addEventListener("change", () => state.set({ class: classes.selectedIndex, object: 0 }));
  object.addEventListener("change", () => {
    const handle = object.value.trim();
    const number = handle ? index.objects.indexOf(handle) : 0;
    state.set({ object: Math.max(number, 0) });
    fill("filter-problem", number < 0 ? `No packet is about ${handle}. Write a handle, such as 17.1 or level:4.` : "");
  });
  byId("filters", HTMLFormElement).addEventListener("submit", (event) => event.preventDefault());
  onClick("clear", () => state.set({ class: 0, object: 0 }));
  state.watch(["class", "object"], (now) => {
    classes.selectedIndex = now.object ? index.objectClasses[now.object] : now.class;
    object.value = now.object ? index.objects[now.object] : "";
    byId("clear", HTMLButtonElement).disabled = !state.filtered;
    fill("filter-problem");
  });
}

try {
  const [connection, truth] = await Promise.all([loadConnection(0), loadTruth()]);
  const state = new State(connection);
  document.querySelector("main")?.removeAttribute("hidden");
  showConnections(state);
  showFilters(state);
  showTimeline(state);
  showPacket(state);
  showTotals(state);
  showUpdates(state);
  showMap(state, truth);
  byId("opening", HTMLElement).hidden = true;
} catch (error) {
  fill("opening", `The page could not be opened: ${error}. It needs a whole file, and a browser from 2023 or later.`);
  throw error;
}
