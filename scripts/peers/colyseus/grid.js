// Interest management, which @colyseus/schema leaves to the game: a uniform grid
// and an exact distance test, on typed arrays, allocating nothing in a steady tick.
const CELL = 50; // m
const SIDE = 64; // cells, which covers the yardstick's map

const column = (v) => Math.min(Math.max(Math.floor(v / CELL), 0), SIDE - 1);

export class Grid {
  constructor(objects, viewers, radius) {
    this.radius = radius;
    this.x = new Float32Array(objects);
    this.y = new Float32Array(objects);
    this.cellOf = new Int32Array(objects).fill(-1);
    this.cells = Array.from({ length: SIDE * SIDE }, () => []);
    this.mark = new Int32Array(objects);
    this.stamp = 0;
    // For each viewer: what it sees, and what entered and left in this tick.
    this.scopes = viewers.map((eye) => ({ eye, seen: new List(objects), entered: new List(objects), left: new List(objects) }));
    this.spare = new List(objects);
  }

  move(i, x, y) {
    this.x[i] = x;
    this.y[i] = y;
    const from = this.cellOf[i], to = column(y) * SIDE + column(x);
    if (from === to) return;
    if (from >= 0) {
      const cell = this.cells[from];
      cell[cell.indexOf(i)] = cell[cell.length - 1];
      cell.pop();
    }
    this.cells[to].push(i);
    this.cellOf[i] = to;
  }

  update(scope) {
    const { x, y, mark, radius } = this, before = scope.seen, now = this.spare;
    const was = ++this.stamp, is = ++this.stamp, ex = x[scope.eye], ey = y[scope.eye];
    for (let k = 0; k < before.length; k++) mark[before.items[k]] = was;
    now.length = scope.entered.length = scope.left.length = 0;
    const west = column(ex - radius), east = column(ex + radius), north = column(ey + radius);
    for (let row = column(ey - radius); row <= north; row++) {
      for (let col = west; col <= east; col++) {
        const cell = this.cells[row * SIDE + col];
        for (let k = 0; k < cell.length; k++) {
          const i = cell[k], dx = x[i] - ex, dy = y[i] - ey;
          if (dx * dx + dy * dy > radius * radius) continue;
          if (mark[i] !== was) scope.entered.push(i);
          mark[i] = is;
          now.push(i);
        }
      }
    }
    for (let k = 0; k < before.length; k++) {
      if (mark[before.items[k]] === was) scope.left.push(before.items[k]);
    }
    scope.seen = now;
    this.spare = before;
  }
}

class List {
  constructor(capacity) {
    this.items = new Int32Array(capacity);
    this.length = 0;
  }

  push(i) {
    this.items[this.length++] = i;
  }
}
