// Draws one connection's packets by tick and size, and lets the reader zoom, open a packet and select ticks.
import uPlot from "uplot";
import { LOST, index } from "#viewer/data.js";
import { COLOURS, byId, fill, format, legend, onClick } from "#viewer/dom.js";

const HEIGHT = 190;
const FATE_COLOURS = [COLOURS.grey, COLOURS.blue, COLOURS.red];
/** The fewest ticks that the timeline zooms in to. */
const LEAST_TICKS = 4;
/** A drag of fewer pixels is a click. */
const LEAST_DRAG = 5;

/** @typedef {import("#viewer/state.js").State} State */

/**
 * @typedef {object} Bars One item for each packet. The packets of a tick share the tick's width.
 * @property {number[]} lefts In ticks.
 * @property {number[]} widths In ticks.
 * @property {number[]} passing The bytes that pass the filter.
 */

/** @param {State} state */
function layOut(state) {
  const connection = state.now.connection;
  /** @type {Bars} */
  const bars = { lefts: [], widths: [], passing: [] };
  connection.packets.ticks.forEach((tick, packet) => {
    const [first, end] = connection.packetsIn({ from: tick, to: tick });
    const width = 1 / (end - first);
    bars.lefts.push(tick - 0.5 + (packet - first) * width);
    bars.widths.push(width);
    if (state.filtered) {
      bars.passing.push(connection.entries(packet, state.passes).reduce((sum, entry) => sum + entry.bits, 0) / 8);
    } else {
      bars.passing.push(connection.packets.bytes[packet]);
    }
  });
  return bars;
}

/**
 * Returns the first packet in view, and the one after the last.
 * @param {uPlot} chart
 * @param {State} state
 */
function packetsInView(chart, state) {
  const { min = index.from, max = index.to } = chart.scales.x;
  return state.now.connection.packetsIn({ from: Math.round(min), to: Math.round(max) });
}

/**
 * @param {uPlot} chart
 * @param {State} state
 * @param {Bars} bars
 */
function draw(chart, state, bars) {
  const { ctx, bbox } = chart;
  const { connection, range, packet: open, tick } = state.now;
  const { bytes, fates } = connection.packets;
  const pixel = uPlot.pxRatio;
  const x = (/** @type {number} */ at) => chart.valToPos(at, "x", true);
  const y = (/** @type {number} */ size) => chart.valToPos(size, "y", true);
  const drawBar = (/** @type {number} */ packet, /** @type {number} */ size) => {
    const left = x(bars.lefts[packet]);
    const width = x(bars.lefts[packet] + bars.widths[packet]) - left;
    ctx.fillRect(left, y(size), width > 3 * pixel ? width - pixel : Math.max(width, pixel), y(0) - y(size));
  };
  const [first, end] = packetsInView(chart, state);

  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  if (range.from > index.from || range.to < index.to) {
    ctx.fillStyle = "#e69f0030";
    ctx.fillRect(x(range.from - 0.5), bbox.top, x(range.to + 0.5) - x(range.from - 0.5), bbox.height);
  }
  ctx.fillStyle = "#dddddd";
  for (let packet = first; state.filtered && packet < end; packet++) {
    drawBar(packet, bytes[packet]);
  }
  // Lost packets come last, so that no neighbour in the same pixel hides them.
  FATE_COLOURS.forEach((colour, fate) => {
    ctx.fillStyle = colour;
    for (let packet = first; packet < end; packet++) {
      if (fates[packet] === fate) {
        drawBar(packet, bars.passing[packet]);
      }
    }
  });
  ctx.font = `bold ${14 * pixel}px sans-serif`;
  ctx.textAlign = "center";
  ctx.textBaseline = "bottom";
  const mark = (/** @type {string} */ symbol, /** @type {number} */ packet) =>
    ctx.fillText(symbol, x(bars.lefts[packet] + bars.widths[packet] / 2), y(bytes[packet]));
  for (let packet = first; packet < end; packet++) {
    if (fates[packet] === LOST) {
      mark("×", packet);
    }
  }
  ctx.fillStyle = "#222222";
  mark("▾", open);
  ctx.fillStyle = "#22222280";
  ctx.fillRect(x(tick), bbox.top, pixel, bbox.height);
  ctx.restore();
}

/**
 * Shows a number of ticks from a place on, moved if need be to stay within the page's ticks.
 * @param {uPlot} chart
 * @param {number} from
 * @param {number} width
 */
function showTicks(chart, from, width) {
  const kept = Math.min(width, index.to - index.from + 1);
  const min = Math.min(Math.max(from, index.from - 0.5), index.to + 0.5 - kept);
  chart.setScale("x", { min, max: min + kept });
}

/**
 * Multiplies the ticks in view, and keeps one tick where it is.
 * @param {uPlot} chart
 * @param {number} factor
 * @param {number} anchor
 */
function zoom(chart, factor, anchor) {
  const { min = 0, max = 1 } = chart.scales.x;
  const width = Math.max((max - min) * factor, LEAST_TICKS);
  const share = anchor >= min && anchor <= max ? (anchor - min) / (max - min) : 0.5;
  showTicks(chart, anchor - share * width, width);
}

/**
 * @param {uPlot} chart
 * @param {State} state
 * @param {() => Bars} bars
 */
function listen(chart, state, bars) {
  const tickAt = (/** @type {MouseEvent} */ event) =>
    chart.posToVal(event.clientX - chart.over.getBoundingClientRect().left, "x");
  // uPlot swallows the click that ends a drag.
  chart.over.addEventListener("click", (event) => {
    const at = tickAt(event);
    const { lefts, widths } = bars();
    const distance = (/** @type {number} */ packet) =>
      Math.max(lefts[packet] - at, at - lefts[packet] - widths[packet]);
    let nearest = 0;
    for (let packet = 1; packet < lefts.length; packet++) {
      if (distance(packet) < distance(nearest)) {
        nearest = packet;
      }
    }
    state.openPacket(nearest);
  });
  chart.over.addEventListener("wheel", (event) => {
    const { min = 0, max = 1 } = chart.scales.x;
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      zoom(chart, Math.exp(event.deltaY / 300), tickAt(event));
    } else if (sideways) {
      event.preventDefault();
      showTicks(chart, min + ((event.deltaX || event.deltaY) / chart.over.clientWidth) * (max - min), max - min);
    }
  });
  onClick("zoom-in", () => zoom(chart, 0.5, state.now.tick));
  onClick("zoom-out", () => zoom(chart, 2, state.now.tick));
  onClick("zoom-range", () => {
    const { from, to } = state.now.range;
    showTicks(chart, from - 0.5, to - from + 1);
  });
  onClick("zoom-all", () => {
    state.selectRange(index.from, index.to);
    showTicks(chart, index.from - 0.5, Infinity);
  });
}

/** @param {State} state */
function showRangeInputs(state) {
  const from = byId("from", HTMLInputElement);
  const to = byId("to", HTMLInputElement);
  const read = (/** @type {HTMLInputElement} */ input, /** @type {number} */ ifEmpty) =>
    Number.isNaN(input.valueAsNumber) ? ifEmpty : input.valueAsNumber;
  // The end that was typed stays, and pushes the other along if it must.
  from.addEventListener("change", () => {
    const typed = read(from, index.from);
    state.selectRange(typed, Math.max(typed, state.now.range.to));
  });
  to.addEventListener("change", () => {
    const typed = read(to, index.to);
    state.selectRange(Math.min(typed, state.now.range.from), typed);
  });
  state.watch(["range"], ({ range }) => {
    from.valueAsNumber = range.from;
    to.valueAsNumber = range.to;
  });
}

/** @param {State} state */
export function showTimeline(state) {
  const holder = byId("timeline", HTMLElement);
  let bars = layOut(state);
  /** @type {uPlot.Options} */
  const options = {
    width: holder.clientWidth,
    height: HEIGHT,
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: true, y: false, setScale: false, dist: LEAST_DRAG } },
    series: [{}, { paths: () => null, points: { show: false } }],
    // Room above the tallest bar holds its marks.
    scales: { x: { time: false }, y: { range: (_chart, _least, most) => [0, 1.15 * (most || 1)] } },
    axes: [
      { size: 28, incrs: [1, 2, 5].flatMap((n) => [...Array(9).keys()].map((e) => n * 10 ** e)).sort((a, b) => a - b) },
      { size: 62, values: (_chart, sizes) => sizes.map((size) => `${format(size)} B`) },
    ],
    hooks: {
      draw: [(chart) => draw(chart, state, bars)],
      setSelect: [
        (chart) => {
          const { left, width } = chart.select;
          state.selectRange(chart.posToVal(left, "x"), chart.posToVal(left + width, "x"));
          chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
        },
      ],
    },
  };
  const columns = () => /** @type {uPlot.AlignedData} */ ([bars.lefts, state.now.connection.packets.bytes]);
  const chart = new uPlot(options, columns(), holder);
  chart.batch(() => showTicks(chart, index.from - 0.5, Infinity));
  new ResizeObserver(() => chart.setSize({ width: holder.clientWidth, height: HEIGHT })).observe(holder);
  listen(chart, state, () => bars);
  showRangeInputs(state);

  state.watch(["connection", "class", "object"], () => {
    bars = layOut(state);
    chart.setData(columns(), false);
    chart.redraw();
    /** @type {[string, string][]} */
    const keys = [
      [COLOURS.blue, "delivered"],
      [COLOURS.red, "× lost"],
      [COLOURS.grey, "fate unknown"],
    ];
    if (state.filtered) {
      keys.push(["#dddddd", "outside the filter"]);
    }
    fill("legend", ...legend(keys));
  });
  state.watch(["range", "tick"], () => chart.redraw(false));
  state.watch(["packet"], ({ connection, packet }) => {
    const [first, end] = packetsInView(chart, state);
    if (packet < first || packet >= end) {
      zoom(chart, 1, connection.packets.ticks[packet]);
    }
  });
}
