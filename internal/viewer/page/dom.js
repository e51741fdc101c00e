// Builds elements. Text goes in only as text nodes, so a name from a capture can never become markup.

/**
 * Returns the element with an id.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) {
    throw new Error(`the page has no ${type.name} #${id}`);
  }
  return found;
}

/**
 * Replaces what the element with an id holds.
 * @param {string} id
 * @param {...(Node | string)} children
 */
export function fill(id, ...children) {
  byId(id, HTMLElement).replaceChildren(...children);
}

/**
 * @param {string} id
 * @param {() => void} action
 */
export function onClick(id, action) {
  byId(id, HTMLElement).addEventListener("click", action);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} text
 * @param {() => void} action
 */
export function link(text, action) {
  const button = element("button", "link", text);
  button.addEventListener("click", action);
  return button;
}

/**
 * @param {[heading: string, className: string][]} columns
 * @param {{cells: (Node | string)[], className?: string}[]} rows
 */
export function table(columns, rows) {
  const headings = columns.map(([heading, className]) => element("th", className, heading));
  const made = element("table", "", element("tr", "", ...headings));
  for (const row of rows) {
    const cells = row.cells.map((cell, i) => element("td", columns[i][1], cell));
    made.append(element("tr", row.className ?? "", ...cells));
  }
  return made;
}

/** @param {string} colour */
export function swatch(colour) {
  const square = element("span", "swatch");
  square.style.background = colour;
  return square;
}

/** @param {[colour: string, label: string][]} keys */
export function legend(keys) {
  return keys.map(([colour, label]) => element("span", "", swatch(colour), label));
}

/** These are Okabe and Ito's colours and some of Paul Tol's, which colour-blind readers can tell apart. */
export const COLOURS = { blue: "#0072b2", sky: "#56b4e9", orange: "#e69f00", red: "#d55e00", grey: "#aaaaaa" };
const CLASS_COLOURS = [
  ...["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"],
  ...["#332288", "#999933", "#882255", "#44aa99", "#ddcc77", "#222222"],
];

/** @param {number} number */
export function classColour(number) {
  return number ? CLASS_COLOURS[(number - 1) % CLASS_COLOURS.length] : COLOURS.grey;
}

/** These are made once, because making one takes far longer than using it. */
const FORMATS = [0, 1, 2].map(
  (n) => new Intl.NumberFormat("en", { minimumFractionDigits: n, maximumFractionDigits: n }),
);

/**
 * @param {number} value
 * @param {0 | 1 | 2} [decimals]
 */
export function format(value, decimals = 0) {
  return FORMATS[decimals].format(value);
}

/**
 * Writes a count with its noun: "1 packet", "2 packets".
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${format(n)} ${noun}${n === 1 ? "" : "s"}`;
}
