// Helpers that make HTML and SVG elements, and the colours that the drawings share.

const INK = "#1c2330";
const BLUE = "#0072b2";
const ORANGE = "#d55e00";

const find = selector => document.querySelector(selector);

/**
 * Make an element. Arrays of children are flattened, and false or missing children are left out.
 * Strings become text, so a user's name is never read as markup.
 */
function element(namespace, tag, attributes = {}, ...children) {
  const made = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

const html = (...parts) => element(document.body.namespaceURI, ...parts);
const svg = (...parts) => element(find("svg").namespaceURI, ...parts);

/** Make a label in a drawing. Its `anchor` is "start", "middle" or "end". */
function label(x, y, anchor, words, tooltip) {
  const attributes = { x, y, "text-anchor": anchor, "dominant-baseline": "middle" };
  return svg("text", attributes, words, tooltip && svg("title", {}, tooltip));
}

/** Make an entry of a legend: a coloured symbol, and what it stands for. */
function legendEntry(color, symbol, words) {
  return html("span", { class: "key" }, html("b", { style: `color: ${color}` }, symbol), ` ${words}`);
}

/** Draw a frame's model and its float64 twin side by side. `draw` is called with each side. */
function sideBySide(run, frame, draw) {
  return frame.sides.map((side, index) =>
    html("figure", {}, html("figcaption", {}, run.sides[index]), draw(side)));
}

const withCommas = number => number.toLocaleString("en");
