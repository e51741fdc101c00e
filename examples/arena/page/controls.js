// Turns keys and the mouse into the input of one tick.
import { span } from "./draw.js";

export class Controls {
  /** @type {Set<string>} The keys and buttons that are down. */
  #held = new Set();
  /** @type {Set<string>} Those that have gone down since the last input, so that no quick click is missed. */
  #pressed = new Set();
  /** The mouse, in widths of the canvas from its centre. */
  #mouse = { x: 0, y: 0 };

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    addEventListener("keydown", (event) => {
      if (event.code === "Space" || event.code.startsWith("Arrow")) {
        event.preventDefault();
      }
      if (!event.repeat) {
        this.#press(event.code);
      }
    });
    addEventListener("keyup", (event) => this.#held.delete(event.code));
    canvas.addEventListener("mousedown", (event) => this.#press(`Mouse${event.button}`));
    addEventListener("mouseup", (event) => this.#held.delete(`Mouse${event.button}`));
    addEventListener("blur", () => this.#held.clear());
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    addEventListener("mousemove", (event) => {
      const box = canvas.getBoundingClientRect();
      this.#mouse = { x: (event.clientX - box.x) / box.width - 0.5, y: (event.clientY - box.y) / box.height - 0.5 };
    });
  }

  /** @param {string} code */
  #press(code) {
    this.#held.add(code);
    this.#pressed.add(code);
  }

  /**
   * Returns the input of one tick. The aim is in degrees.
   * @param {import("./draw.js").Scene | null} scene What the player is looking at.
   */
  read(scene) {
    /** @param {string[]} codes */
    const down = (...codes) => Number(codes.some((code) => this.#held.has(code) || this.#pressed.has(code)));
    const input = {
      x: down("KeyD", "ArrowRight") - down("KeyA", "ArrowLeft"),
      y: down("KeyS", "ArrowDown") - down("KeyW", "ArrowUp"),
      aim: 0,
      rocket: down("Mouse0") === 1,
      laser: this.#pressed.has("Mouse2") || this.#pressed.has("Space"),
    };
    if (scene?.Me) {
      const x = this.#mouse.x * span(scene) - scene.Me.Position.X;
      const y = this.#mouse.y * span(scene) - scene.Me.Position.Y;
      input.aim = (Math.atan2(y, x) * 180) / Math.PI;
    }
    this.#pressed.clear();
    return input;
  }
}
