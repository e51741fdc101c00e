// Draws a scene from above. The types follow game.Scene, in which an empty list is null.

/** @typedef {{X: number, Y: number}} Vec */
/** @typedef {{Position: Vec, Aim: number, Name: string, Health: number, Kills: number, Loss: number}} Pawn */
/**
 * @typedef {object} Scene
 * @property {number} Half Half of the map's side, in metres.
 * @property {Pawn | null} Me
 * @property {number} Ammo
 * @property {Pawn[] | null} Others
 * @property {Vec[] | null} Rockets
 * @property {Vec[] | null} Balls
 * @property {Vec[] | null} Pickups
 * @property {{From: Vec, To: Vec}[] | null} Beams
 */

const pawnRadius = 0.6;
const ballRadius = 0.8;

/**
 * Returns the metres that the canvas spans: the map, and a margin.
 * @param {Scene} scene
 */
export function span(scene) {
  return 2 * scene.Half + 3;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 */
export function draw(canvas, scene) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const size = Math.round(canvas.clientWidth * devicePixelRatio);
  if (canvas.width !== size) {
    canvas.width = size;
    canvas.height = size;
  }
  pen.reset();
  pen.translate(size / 2, size / 2);
  pen.scale(size / span(scene), size / span(scene));

  const wall = scene.Half + pawnRadius;
  pen.fillStyle = "#232932";
  pen.fillRect(-wall, -wall, 2 * wall, 2 * wall);
  pen.fillStyle = "#6fcf97";
  for (const at of scene.Pickups ?? []) {
    pen.fillRect(at.X - 0.3, at.Y - 0.3, 0.6, 0.6);
  }
  for (const at of scene.Balls ?? []) {
    disc(pen, at, ballRadius, "#c9d1da");
  }
  for (const beam of scene.Beams ?? []) {
    line(pen, beam.From, beam.To, "#e879f9");
  }
  for (const at of scene.Rockets ?? []) {
    disc(pen, at, 0.2, "#ffd166");
  }
  for (const other of scene.Others ?? []) {
    drawPawn(pen, other, "#f2825b");
  }
  if (scene.Me) {
    drawPawn(pen, scene.Me, "#56b4e9");
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Pawn} pawn
 * @param {string} colour
 */
function drawPawn(pen, pawn, colour) {
  const { X, Y } = pawn.Position;
  const aim = (pawn.Aim * Math.PI) / 180;
  line(pen, pawn.Position, { X: X + Math.cos(aim), Y: Y + Math.sin(aim) }, colour);
  disc(pen, pawn.Position, pawnRadius, colour);
  pen.fillRect(X - 0.6, Y + 0.8, (1.2 * pawn.Health) / 100, 0.12);

  // Text is set in hundredths of a metre, because browsers round a font of less than a pixel.
  pen.save();
  pen.translate(X, Y - 0.9);
  pen.scale(0.01, 0.01);
  pen.font = "50px system-ui, sans-serif";
  pen.textAlign = "center";
  pen.fillText(pawn.Name, 0, 0);
  pen.restore();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Vec} at
 * @param {number} radius
 * @param {string} colour
 */
function disc(pen, at, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(at.X, at.Y, radius, 0, 2 * Math.PI);
  pen.fill();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Vec} from
 * @param {Vec} to
 * @param {string} colour
 */
function line(pen, from, to, colour) {
  pen.strokeStyle = colour;
  pen.lineWidth = 0.15;
  pen.beginPath();
  pen.moveTo(from.X, from.Y);
  pen.lineTo(to.X, to.Y);
  pen.stroke();
}
