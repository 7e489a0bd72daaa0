// The map: the model's answers over a plane, with the rows and the units on it.

const MAP_SIDE = 1000;

function drawDots(dots, radius) {
  return dots.map(([cx, cy, fill]) => svg("circle", { cx, cy, r: radius, fill }));
}

function drawRings(dots, radius) {
  return dots.map(([cx, cy, stroke]) =>
    svg("circle", { cx, cy, r: radius, stroke, fill: "none", "stroke-width": 4 }));
}

/** Draw the box of a category, or the ellipse of a neuron. A box may be a single point. */
function drawOutline({ outline, color, wins, isImmature }) {
  const style = {
    fill: color,
    "fill-opacity": 0.1,
    stroke: color,
    "stroke-width": wins ? 11 : 5,
    "stroke-linejoin": "round",
    "stroke-dasharray": isImmature ? "6 9" : "none",
  };
  if (outline.length > 1) return svg("polygon", { points: outline.join(" "), ...style });
  const [[x, y]] = outline;
  return svg("rect", { x: x - 14, y: y - 14, width: 28, height: 28, ...style });
}

/** Draw an arrow from a neuron's centre to where its trend leads. */
function drawTrend([[x, y], [toX, toY]]) {
  const length = Math.hypot(toX - x, toY - y);
  const degrees = (Math.atan2(toY - y, toX - x) * 180) / Math.PI;
  return length > 0 && svg("path", {
    class: "trend",
    d: `M0 0H${length}m-16 -11l16 11l-16 11`,
    transform: `translate(${x} ${y}) rotate(${degrees})`,
    fill: "none",
    stroke: INK,
    "stroke-width": 6,
  });
}

/** Draw a prototype or a centre as a diamond, at the end of its path from the start. */
function drawDiamond({ path, color, wins }) {
  const [x, y] = path.at(-1);
  const size = wins ? 40 : 26;
  const corners = [[x - size, y], [x, y - size], [x + size, y], [x, y + size]];
  const line = { stroke: INK, "stroke-width": 6, "stroke-linejoin": "round" };
  return [
    svg("polygon", { points: corners.join(" "), fill: color, "fill-opacity": 0.85, ...line }),
    svg("polyline", { points: path.join(" "), fill: "none", ...line }),
  ];
}

function drawMap(run, frame, { image, units }) {
  const shapes = units.map(unit => svg("g", { class: "unit" },
    svg("title", {}, `${run.unit} ${unit.unit}`),
    unit.outline && drawOutline(unit),
    unit.trend && drawTrend(unit.trend),
    unit.path && drawDiamond(unit)));
  const sample = frame.sample.map(([cx, cy, fill]) => [
    svg("circle", { cx, cy, r: 27, fill: "#fff", stroke: INK, "stroke-width": 7 }),
    svg("circle", { cx, cy, r: 16, fill }),
  ]);
  return svg("svg", { viewBox: `0 0 ${MAP_SIDE} ${MAP_SIDE}` },
    svg("image", { href: image, width: MAP_SIDE, height: MAP_SIDE }),
    drawDots(run.map.dots, 7),
    drawDots(frame.learned, 10),
    drawRings(frame.coming, 10),
    shapes,
    sample);
}

function showMaps(run, frame) {
  if (!run.map) return;
  find("#maps .pair").replaceChildren(...sideBySide(run, frame, side => drawMap(run, frame, side.map)));
}

/** Write the legend and the notes of the map. Data with a single feature have no map. */
function introduceMap(run) {
  find("#maps").hidden = !run.map;
  if (!run.map) return;
  find("#legend").replaceChildren(...run.map.legend.map(([name, color]) => legendEntry(color, "●", name)));
  find("#map-notes").textContent = run.map.notes;
}
