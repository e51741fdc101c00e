// Draws what one client holds from above, beside the truth if the capture has it, and plays that over time.
import { Camera } from "#viewer/camera.js";
import { className, index, objectName } from "#viewer/data.js";
import { COLOURS, byId, classColour, count, element, fill, format, legend, link, onClick } from "#viewer/dom.js";

/** @typedef {import("#viewer/state.js").State} State */
/** @typedef {import("#viewer/data.js").Paths} Paths */
/** @typedef {import("#viewer/data.js").Position} Position */

/**
 * @typedef {object} Dot An object that the client holds.
 * @property {number} object
 * @property {Position} held
 * @property {Position | undefined} truth
 * @property {number} error The distance between the two, or 0 with no truth.
 */

const ERROR_BANDS = [
  { below: 0.05, colour: "#9db4c4", label: "error under 5 cm" },
  { below: 0.2, colour: COLOURS.blue, label: "5 to 20 cm" },
  { below: 1, colour: COLOURS.orange, label: "20 cm to 1 m" },
  { below: Infinity, colour: "#c2185b", label: "1 m or more" },
];
/** How near, in pixels, a click must be to an object. */
const REACH = 14;
/** The speed of play, in Hz, for a capture that gives none. */
const DEFAULT_TICK_RATE = 30;

/**
 * Returns what the client holds in the chosen tick, with the largest error last so that it is drawn on top.
 * @param {State} state
 * @param {Paths} truths
 */
function dotsNow(state, truths) {
  const { connection, tick, class: onlyClass } = state.now;
  /** @type {Dot[]} */
  const dots = [];
  for (const object of connection.held.objects()) {
    const wanted = !onlyClass || index.objectClasses[object] === onlyClass || object === state.now.object;
    const held = wanted ? connection.held.at(object, tick) : undefined;
    if (held) {
      const truth = truths.at(object, tick);
      const error = truth ? Math.hypot(held[0] - truth[0], held[1] - truth[1], held[2] - truth[2]) : 0;
      dots.push({ object, held, truth, error });
    }
  }
  return dots.sort((a, b) => a.error - b.error);
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {{x: number, y: number}} at
 * @param {number} radius
 */
function circle(ctx, at, radius) {
  ctx.moveTo(at.x + radius, at.y);
  ctx.arc(at.x, at.y, radius, 0, 2 * Math.PI);
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {Camera} camera
 * @param {Dot} dot
 * @param {number} size The side of an ordinary dot, in pixels.
 */
function drawDot(ctx, camera, dot, size) {
  const at = camera.project(dot.held);
  const band = ERROR_BANDS.findIndex(({ below }) => dot.error < below);
  const colour = index.hasTruth ? ERROR_BANDS[band].colour : classColour(index.objectClasses[dot.object]);
  const side = band > 0 ? Math.max(size, 5) : size;
  ctx.fillStyle = colour;
  ctx.fillRect(at.x - side / 2, at.y - side / 2, side, side);
  if (dot.truth && band > 0) {
    const truth = camera.project(dot.truth);
    ctx.strokeStyle = colour;
    ctx.beginPath();
    ctx.moveTo(at.x, at.y);
    ctx.lineTo(truth.x, truth.y);
    circle(ctx, truth, 4.5);
    ctx.stroke();
  }
}

/**
 * Draws a bar of a round length.
 * @param {CanvasRenderingContext2D} ctx
 * @param {Camera} camera
 */
function drawScale(ctx, camera) {
  const length = 10 ** Math.floor(Math.log10(150 / camera.scale));
  ctx.fillStyle = "#222222";
  ctx.font = "12px sans-serif";
  ctx.fillRect(10, camera.height - 10, length * camera.scale, 2);
  ctx.fillText(`${Number(length.toPrecision(1))} m`, 10, camera.height - 15);
}

/**
 * @param {Camera} camera
 * @param {Dot[]} dots
 * @param {Position | undefined} view
 * @param {number} chosen
 */
function draw(camera, dots, view, chosen) {
  const ctx = /** @type {CanvasRenderingContext2D} */ (camera.canvas.getContext("2d"));
  ctx.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  ctx.clearRect(0, 0, camera.width, camera.height);
  ctx.lineWidth = 1;
  for (const dot of dots) {
    drawDot(ctx, camera, dot, dots.length > 300 ? 3 : 6);
  }
  ctx.strokeStyle = "#222222";
  ctx.lineWidth = 1.5;
  ctx.beginPath();
  if (view) {
    const { x, y } = camera.project(view);
    ctx.moveTo(x - 9, y);
    ctx.lineTo(x + 9, y);
    ctx.moveTo(x, y - 9);
    ctx.lineTo(x, y + 9);
  }
  const marked = dots.find((dot) => dot.object === chosen);
  if (marked) {
    circle(ctx, camera.project(marked.held), 11);
  }
  ctx.stroke();
  drawScale(ctx, camera);
}

/**
 * @param {State} state
 * @param {Dot[]} dots
 */
function showStatus(state, dots) {
  const { tick, object, class: onlyClass } = state.now;
  const among = onlyClass ? ` of class ${className(onlyClass)}` : "";
  /** @type {(Node | string)[]} */
  const parts = [`Tick ${tick}: it holds ${count(dots.length, "object")}${among} with a position.`];
  const chosen = dots.find((dot) => dot.object === object);
  const worst = dots.at(-1);
  if (chosen?.truth) {
    parts.push(` ${objectName(object)} is off by ${format(chosen.error, 2)} m.`);
  } else if (object && !chosen) {
    parts.push(` ${objectName(object)} is not among them.`);
  } else if (worst?.truth) {
    const name = link(objectName(worst.object), () => state.set({ object: worst.object }));
    parts.push(` The largest error is ${format(worst.error, 2)} m, for `, name, ".");
  }
  fill("map-status", ...parts);
}

/** @param {State} state */
function showLegend(state) {
  if (index.hasTruth) {
    const keys = legend(ERROR_BANDS.map(({ colour, label }) => [colour, label]));
    fill("map-legend", ...keys, element("span", "", "○ true position"), element("span", "", "+ the client's view"));
    return;
  }
  const classes = new Set(Array.from(state.now.connection.held.objects(), (object) => index.objectClasses[object]));
  fill("map-legend", ...legend([...classes].map((number) => [classColour(number), className(number)])));
}

/** @param {State} state */
function showPlayer(state) {
  const slider = byId("tick", HTMLInputElement);
  slider.min = `${index.from}`;
  slider.max = `${index.to}`;
  let frame = 0;
  const pause = () => {
    cancelAnimationFrame(frame);
    frame = 0;
    fill("play", "Play");
    state.goTo(state.now.connection, state.now.tick);
  };
  const play = () => {
    const began = performance.now();
    const first = state.now.tick < index.to ? state.now.tick : index.from;
    const step = () => {
      const played = Math.floor(((performance.now() - began) / 1000) * (index.tickRate || DEFAULT_TICK_RATE));
      const tick = Math.min(first + played, index.to);
      if (tick !== state.now.tick) {
        state.set({ tick });
      }
      frame = requestAnimationFrame(step);
      if (tick === index.to) {
        pause();
      }
    };
    fill("play", "Pause");
    step();
  };
  onClick("play", () => (frame ? pause() : play()));
  slider.addEventListener("input", () => state.goTo(state.now.connection, slider.valueAsNumber));
  state.watch(["packet"], () => {
    // The reader has chosen a moment, which play would leave at once.
    if (frame) {
      pause();
    }
  });
  state.watch(["tick"], ({ tick }) => {
    slider.valueAsNumber = tick;
  });
}

/**
 * @param {State} state
 * @param {Paths} truths
 */
export function showMap(state, truths) {
  byId("no-map", HTMLElement).hidden = index.hasPositions;
  byId("map-section", HTMLElement).hidden = !index.hasPositions;
  if (!index.hasPositions) {
    return;
  }
  const camera = new Camera(byId("map", HTMLCanvasElement));
  /** @type {Dot[]} */
  let dots = [];
  /** @type {Position | undefined} */
  let view;
  /** @type {import("#viewer/data.js").Connection | undefined} The connection that the camera was last fitted to. */
  let fitted;
  const redraw = () => draw(camera, dots, view, state.now.object);
  const fit = (/** @type {boolean} */ trim) => {
    if (dots.length > 0) {
      camera.fit(dots.map((dot) => dot.held), trim);
      fitted = state.now.connection;
    }
  };
  const zoom = (/** @type {number} */ factor) => {
    camera.zoom(factor);
    redraw();
  };

  camera.listen(redraw, (x, y) => {
    let nearest = { object: 0, distance: REACH };
    for (const { object, held } of dots) {
      const at = camera.project(held);
      const distance = Math.hypot(at.x - x, at.y - y);
      if (distance <= nearest.distance) {
        nearest = { object, distance };
      }
    }
    state.set({ object: nearest.object });
  });
  onClick("map-in", () => zoom(2));
  onClick("map-out", () => zoom(0.5));
  onClick("map-fit", () => {
    fit(false);
    redraw();
  });
  state.watch(["connection", "tick", "class", "object"], ({ connection, tick }) => {
    dots = dotsNow(state, truths);
    view = connection.view.at(0, tick);
    if (view) {
      camera.anchor = { x: view[0], y: view[1] };
    }
    if (fitted !== connection) {
      fit(true);
    }
    redraw();
    showStatus(state, dots);
  });
  state.watch(["connection"], () => showLegend(state));
  showPlayer(state);
}
