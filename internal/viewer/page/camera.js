// Maps the ground plane to a canvas, and lets the reader pan, zoom and click.

/** A drag of fewer pixels is a click. */
const LEAST_DRAG = 5;

/** @typedef {import("#viewer/data.js").Position} Position */

export class Camera {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    /** What the camera follows, such as the client's view. */
    this.anchor = { x: 0, y: 0 };
    /** How far the middle of the canvas is from the anchor, in the game's units. */
    this.offset = { x: 0, y: 0 };
    /** CSS pixels for one unit. */
    this.scale = 1;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
  }

  /**
   * Returns the place on the canvas of a position. North is up.
   * @param {Position} position
   */
  project(position) {
    return {
      x: this.width / 2 + (position[0] - this.anchor.x - this.offset.x) * this.scale,
      y: this.height / 2 - (position[1] - this.anchor.y - this.offset.y) * this.scale,
    };
  }

  /**
   * Frames positions. If asked, it leaves out the outermost hundredth on each side, such as a far-off team mate.
   * @param {Position[]} positions
   * @param {boolean} trim
   */
  fit(positions, trim) {
    const bounds = (/** @type {number} */ axis) => {
      const sorted = Float64Array.from(positions, (position) => position[axis]).sort();
      const cut = trim ? Math.floor(sorted.length / 100) : 0;
      return [sorted[cut], sorted[sorted.length - 1 - cut]];
    };
    const [west, east] = bounds(0);
    const [south, north] = bounds(1);
    this.offset = { x: (west + east) / 2 - this.anchor.x, y: (south + north) / 2 - this.anchor.y };
    const extent = Math.max((east - west) / this.width, (north - south) / this.height);
    this.scale = extent > 0 ? 0.85 / extent : 10;
  }

  /**
   * Zooms, and keeps a place of the canvas still.
   * @param {number} factor
   */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const shrink = 1 / this.scale - 1 / (this.scale * factor);
    this.offset.x += (x - this.width / 2) * shrink;
    this.offset.y -= (y - this.height / 2) * shrink;
    this.scale *= factor;
  }

  /**
   * @param {() => void} moved
   * @param {(x: number, y: number) => void} clicked
   */
  listen(moved, clicked) {
    const { canvas } = this;
    /** @type {{x: number, y: number, dragging: boolean} | undefined} */
    let held;
    canvas.addEventListener("pointerdown", (event) => {
      held = { x: event.offsetX, y: event.offsetY, dragging: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
      if (held && (held.dragging || Math.hypot(x - held.x, y - held.y) >= LEAST_DRAG)) {
        this.offset.x -= (x - held.x) / this.scale;
        this.offset.y += (y - held.y) / this.scale;
        held = { x, y, dragging: true };
        moved();
      }
    });
    canvas.addEventListener("pointerup", (event) => {
      if (held && !held.dragging) {
        clicked(event.offsetX, event.offsetY);
      }
    });
    canvas.addEventListener("lostpointercapture", () => {
      held = undefined;
    });
    canvas.addEventListener("wheel", (event) => {
      if (event.ctrlKey || event.metaKey) {
        event.preventDefault();
        this.zoom(Math.exp(-event.deltaY / 300), event.offsetX, event.offsetY);
        moved();
      }
    });
    new ResizeObserver(() => {
      this.width = canvas.clientWidth;
      this.height = canvas.clientHeight;
      canvas.width = this.width * devicePixelRatio;
      canvas.height = this.height * devicePixelRatio;
      moved();
    }).observe(canvas);
  }
}
