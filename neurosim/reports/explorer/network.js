// The drawing of the network: a column of inputs, and a column of units for each layer.

const NETWORK = { letterWidth: 7.5, margin: 28, rowHeight: 21, leastHeight: 130, headingHeight: 34 };
const RING_COLORS = { changed: "#4cc79a", lost: "#ffc21a" };
const ERROR_COLOR = "#7b3294";

/** Return the size of one side's drawing, and functions that place its columns and rows. */
function networkLayout(inputNames, layers) {
  const isDeep = layers.length > 1;
  const rows = Math.max(...layers.flatMap(layer => [layer.units.length, layer.activity.length]));
  const top = isDeep ? NETWORK.headingHeight : 0;
  const height = Math.max(rows * NETWORK.rowHeight, NETWORK.leastHeight);
  const roomFor = names => NETWORK.margin + NETWORK.letterWidth * Math.max(8, ...names.map(name => name.length));
  const left = roomFor(inputNames);
  const x = column => left + column * (isDeep ? 120 : 80);
  const y = (index, count) => top + ((index + 0.5) / count) * height;
  return { x, y, isDeep, bottom: top + height, width: x(layers.length) + roomFor(layers.at(-1).names) };
}

/** Return a grey that is darker for a more active input or hidden unit, from 0 to 1. */
const activityShade = activity => `hsl(220 15% ${100 - 75 * activity}%)`;

/** Draw a line for each weight of a layer. The lines of the `followed` unit stand out. */
function drawWeights(layer, depth, largestWeight, followed, { x, y }) {
  return layer.weights.map((row, index) => row.map((weight, input) => {
    const strength = Math.sqrt(Math.min(Math.abs(weight) / largestWeight, 1));
    const standsOut = layer.units[index] === followed;
    const line = {
      x1: x(depth),
      y1: y(input, row.length),
      x2: x(depth + 1),
      y2: y(index, layer.units.length),
      stroke: weight < 0 ? ORANGE : BLUE,
      "stroke-width": 0.3 + 2.2 * strength,
      opacity: standsOut ? 0.35 + 0.65 * strength : 0.08 + 0.22 * strength,
    };
    return svg("line", line, svg("title", {}, String(weight)));
  }));
}

function drawInputs(names, activity, { x, y }) {
  return activity.map((level, index) => {
    const cy = y(index, activity.length);
    return [
      svg("circle", { cx: x(0), cy, r: 6, stroke: INK, fill: activityShade(level) }),
      label(x(0) - 10, cy, "end", names.inputs[index], names.fullInputs[index]),
    ];
  });
}

/** Draw an arrow that points back from a unit. It is longer for a larger delta. */
function drawDelta(delta, largest, cx, cy) {
  const length = 8 + (34 * Math.abs(delta)) / largest;
  const arrow = {
    class: "delta",
    d: `M${cx - 9} ${cy}h${-length}m6 -4l-6 4l6 4`,
    fill: "none",
    stroke: ERROR_COLOR,
    "stroke-width": 2.5,
  };
  return svg("path", arrow, svg("title", {}, `delta ${delta}`));
}

function drawUnits(layers, depth, { x, y }) {
  const layer = layers[depth];
  const nextLayer = layers[depth + 1];
  const largestDelta = Math.max(...layer.deltas.map(Math.abs));
  return layer.names.map((name, index) => {
    const cx = x(depth + 1);
    const cy = y(index, layer.names.length);
    const fate = layer.fates[index];
    let fill = layer.wins?.[index] ? INK : "#fff";
    if (nextLayer) fill = activityShade(nextLayer.activity[index]);
    return [
      layer.deltas[index] !== 0 && drawDelta(layer.deltas[index], largestDelta, cx, cy),
      fate && svg("circle", { class: fate, cx, cy, r: 10, fill: RING_COLORS[fate] }),
      svg("circle", { cx, cy, r: 6, stroke: INK, fill }),
      label(cx + 13, cy, "start", name, layer.fullNames[index]),
    ];
  });
}

/** Draw one side's network, over an image of each whole layer. */
function drawNetwork(run, frame, { layers }) {
  const layout = networkLayout(run.layers[0].inputs, layers);
  const undrawn = [run.layers[0].undrawnInputs, ...layers.map(layer => layer.undrawnUnits)];
  const footers = undrawn.map((count, column) =>
    count > 0 && label(layout.x(column), layout.bottom + 8, column ? "middle" : "end", `${withCommas(count)} more`));
  const headings = ["inputs", ...layers.map(layer => layer.title)].map((title, column) =>
    label(layout.x(column), 16, "middle", title));
  const drawing = svg("svg", { viewBox: `0 0 ${layout.width} ${layout.bottom + 18}` },
    layers.map((layer, depth) =>
      drawWeights(layer, depth, run.layers[depth].largestWeight, frame.followed[depth], layout)),
    drawInputs(run.layers[0], layers[0].activity, layout),
    layers.map((_, depth) => drawUnits(layers, depth, layout)),
    footers,
    layout.isDeep && headings);
  const strips = layers.map(layer => html("div", { class: "quiet" },
    html("img", { src: layer.strip, alt: "All weights of the layer" }), layout.isDeep && layer.title));
  return [drawing, html("div", { class: "strips" }, strips)];
}

function showNetworks(run, frame) {
  find("#network .pair").replaceChildren(...sideBySide(run, frame, side => drawNetwork(run, frame, side)));
}

/** Write the heading and the key of the network, which hold for a whole run. */
function introduceNetwork(run) {
  const isDeep = run.layers.length > 1;
  const hasRing = fate => run.frames.some(frame =>
    frame.sides.some(side => side.layers.some(layer => layer.fates.includes(fate))));
  find("#network").classList.toggle("deep", isDeep);
  find("#network").classList.toggle("deeper", run.layers.length > 3);
  find("#network h2").textContent = `The ${run.units} and their weights`;
  find("#network-key").replaceChildren(html("span", {},
    legendEntry(INK, "●", "wins, or fires"),
    hasRing("changed") && legendEntry(RING_COLORS.changed, "◉", "its weights change"),
    hasRing("lost") && legendEntry(RING_COLORS.lost, "◉", "its whole update is lost"),
    isDeep && legendEntry(ERROR_COLOR, "←", "the error that flows back (delta)"),
    legendEntry(BLUE, "━", "positive weight"),
    legendEntry(ORANGE, "━", "negative weight")));
  const notes = [
    `${isDeep ? "An input or a hidden unit" : "An input"} is darker when its value is larger.`,
    `A ${run.unit} is labelled with its number, and with its class if it has one.`,
    `The stronger lines lead to the ${run.unit} that the tables follow.`,
    isDeep && "Each layer has its own scale for weights and arrows.",
    `The strip below shows the whole layer, with a row for each ${run.unit}.`,
    run.period !== "step" && "The winner is that of the row which the tables follow.",
  ];
  find("#network-notes").textContent = notes.filter(Boolean).join(" ");
}
