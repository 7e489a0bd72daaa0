"use strict";
const $ = selector => document.querySelector(selector);
const runs = JSON.parse($("#runs").textContent), slider = $("#time");
const INK = "#1c2330", BLUE = "#0072b2", RED = "#d55e00", LINE = "#d5dae1";
const LOSSES = { overflows: "overflow", lost_updates: "lost update" };
const CHART = { left: 48, right: 468, top: 10, bottom: 172 };
let run, place, timer;

// Children that are strings become text, so that no name is ever read as markup.
const maker = space => (tag, attributes = {}, ...children) => {
  const made = document.createElementNS(space, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat(3).filter(child => child || child === 0));
  return made;
};
const html = maker(document.body.namespaceURI), svg = maker($("svg").namespaceURI);
const text = (x, y, anchor, words) =>
  svg("text", { x, y, "text-anchor": anchor, "dominant-baseline": "middle" }, words);
const key = (color, mark, words) =>
  html("span", { class: "key" }, html("b", { style: `color: ${color}` }, mark), ` ${words}`);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function drawUnits(side, frame) {
  const layers = [...side.hidden, side.units], isDeep = layers.length > 1;
  const [left, gap, height, top] = [122, isDeep ? 130 : 100, 250, isDeep ? 20 : 0];
  const across = column => left + gap * column;
  const at = (index, items) => top + ((index + 0.5) / items.length) * (height - 18);
  const shade = level => `hsl(220 15% ${100 - 75 * Math.abs(level)}%)`;
  const wires = layers.map(({ names, weights, inputs, wins, learns }, depth) =>
    weights.map((row, unit) => row.map((weight, input) => {
      const share = Math.min(Math.abs(weight) / run.reaches[depth], 1);
      const busy = wins ? wins[unit] || learns[unit] : names[unit] === String(frame.hiddenFocus[depth]);
      return svg("line", {
        x1: across(depth), y1: at(input, inputs), x2: across(depth + 1), y2: at(unit, names), stroke: weight < 0 ? RED : BLUE,
        "stroke-width": 0.3 + 2.2 * share, opacity: busy ? 0.35 + 0.65 * share : 0.04 + 0.25 * share,
      }, svg("title", {}, String(weight)));
    })));
  const inputUnits = layers[0].inputs.map((level, input) => [
    svg("circle", { cx: left, cy: at(input, run.inputs), r: 6, stroke: INK, fill: shade(level) }),
    text(left - 10, at(input, run.inputs), "end", run.inputs[input]),
  ]);
  const units = layers.map(({ names, wins, learns }, depth) => names.map((name, unit) => {
    const cx = across(depth + 1), cy = at(unit, names);
    const fill = wins ? (wins[unit] ? INK : "#fff") : shade(layers[depth + 1].inputs[unit]);
    return [
      learns[unit] && svg("circle", { cx, cy, r: 9.5, fill: "#ffd866" }),
      svg("circle", { cx, cy, r: 6, stroke: INK, fill }),
      text(cx + 13, cy, "start", name),
    ];
  }));
  const more = [run.foldedInputs, ...layers.map(layer => layer.folded)].map((number, column) =>
    number > 0 && text(across(column), top + height - 8, "middle", `and ${number.toLocaleString("en")} more`));
  const titles = layers.map(layer => layer.title ?? "last layer");
  const headings = isDeep && ["inputs", ...titles].map((title, column) => text(across(column), 8, "middle", title));
  const viewBox = `0 0 ${across(layers.length) + 138} ${top + height}`;
  const strips = layers.map((layer, depth) => html("div", { class: "quiet" },
    html("img", { src: layer.all, alt: "All weights" }), isDeep && titles[depth]));
  return [svg("svg", { viewBox }, wires, inputUnits, units, more, headings), html("div", { class: "strips" }, strips)];
}

function drawMap({ image, marks, outlines }, frame) {
  const dots = (points, r, hollow) => points.map(([cx, cy, color]) => svg("circle",
    { cx, cy, r, fill: hollow ? "none" : color, stroke: hollow ? color : "none", "stroke-width": 4 }));
  const outline = { fill: "none", stroke: INK, "stroke-width": 3 };
  return svg("svg", { viewBox: "0 0 1000 1000" },
    svg("image", { href: image, width: 1000, height: 1000 }),
    dots(run.points, 7), dots(frame.learned, 10), dots(frame.coming, 10, true),
    outlines.map(points => svg("polygon", { points: points.join(" "), ...outline })),
    marks.map(([x, y]) => svg("path", { d: `M${x - 16} ${y}h32m-16 -16v32`, stroke: INK, "stroke-width": 6 })),
    frame.sample.map(([cx, cy, fill]) => svg("circle", { cx, cy, r: 20, fill, stroke: INK, "stroke-width": 7 })));
}

const across = index => CHART.left + (index / Math.max(run.frames.length - 1, 1)) * (CHART.right - CHART.left);

function drawScore() {
  const scores = run.curves.flatMap(curve => curve.scores), last = run.frames.length - 1;
  const high = Math.max(...scores, 0.01), low = Math.min(...scores, high - 0.01);
  const up = score => CHART.bottom - ((score - low) / (high - low)) * (CHART.bottom - CHART.top);
  const color = curve => [BLUE, RED][curve.side], isPlain = index => index >= run.sides.length;
  const upright = (index, style) =>
    svg("line", { x1: across(index), x2: across(index), y1: CHART.top, y2: CHART.bottom, stroke: INK, ...style });
  const levels = [low, (low + high) / 2, high].map(score => [
    svg("line", { x1: CHART.left, x2: CHART.right, y1: up(score), y2: up(score), stroke: LINE }),
    text(CHART.left - 6, up(score), "end", score.toPrecision(3)),
  ]);
  const ticks = [...new Set([0, 1, 2, 3, 4].map(n => Math.round((n * last) / 4)))].map(index =>
    text(across(index), CHART.bottom + 12, index === last ? "end" : "middle", run.frames[index].time.toLocaleString("en")));
  // The first model's line is the wider, so that it shows where the other lies on it.
  const lines = run.curves.map((curve, index) => svg("polyline", {
    points: curve.scores.map((score, at) => [across(at), up(score)]).join(" "), fill: "none",
    stroke: color(curve), "stroke-width": curve.side ? 1.3 : 3, "stroke-dasharray": isPlain(index) ? "2 4" : "none",
  }));
  const axis = text(258, CHART.bottom + 30, "middle", run.unit === "chunk" ? "chunk" : `${run.unit}, on an uneven scale`);
  const parting = run.parting && upright(run.parting.frame, { "stroke-dasharray": "4 3", opacity: 0.5 });
  $("#score svg").replaceChildren(svg("g", {}, levels, ticks, axis, lines, parting, upright(place, {})));
  $("#score p").replaceChildren(...run.curves.map((curve, index) =>
    key(color(curve), isPlain(index) ? "┄" : "━", `${curve.name}: ${curve.scores[place]}`)));
}

function drawSignals(frame) {
  const [own, twin] = frame.sides.map(side => new Map(side.signals)), rows = [];
  const depth = frame.hiddenFocus.length;
  const unitOf = layer => layer < depth ? `unit ${frame.hiddenFocus[layer]} of hidden${layer + 1}` : `unit ${frame.focus} of the last layer`;
  let section;
  for (const [name, signal] of own) {
    const heading = (signal.learning ? "Learning" : "Up to the decision") + (depth ? `: ${unitOf(signal.layer)}` : "");
    if (heading !== section) {
      section = heading;
      rows.push(html("tr", {}, html("th", { colspan: 5 }, heading)));
    }
    const marks = Object.entries(LOSSES).map(([loss, noun]) =>
      signal[loss] > 0 && html("span", { class: loss }, count(signal[loss], noun)));
    const cells = signal.values.map((value, index) => html("td", { colspan: index === signal.values.length - 1 ? 4 - index : 1 },
      html("span", {}, value),
      html("span", { class: "bits" }, signal.bits[index]),
      html("span", { class: "twin" }, twin?.get(name)?.values[index])));
    const format = html("span", { class: "quiet" }, signal.format.replaceAll(":", ":\u200b"));
    rows.push(html("tr", {}, html("th", {}, name, format, marks), cells.length ? cells : html("td", { colspan: 4 })));
  }
  $("#signals h2").textContent = `Row ${frame.row} through ${depth ? "one unit of each layer" : `unit ${frame.focus}`}`;
  $("#signals table").replaceChildren(...rows);
}

function caption(frame) {
  const [created, updated, merged] = frame.events, last = run.frames.at(-1).time;
  return [
    `After ${run.unit} ${frame.time.toLocaleString("en")} of ${last.toLocaleString("en")}.`,
    run.unit === "step" && `It was row ${frame.row}${frame.label && `, with the target ${frame.label}`}.`,
    frame.events.length && `Neurons: ${created} created, ${updated} updated, ${merged} merged.`,
    run.parting?.frame === place && `Here they first part: ${run.parting.why}.`,
  ].filter(Boolean).join(" ");
}

function go(index) {
  place = slider.value = Math.max(0, Math.min(index, run.frames.length - 1));
  const frame = run.frames[place];
  const pair = draw => frame.sides.map((side, at) =>
    html("figure", {}, html("figcaption", {}, run.sides[at]), draw(side)));
  $("#caption").textContent = caption(frame);
  $("#units .pair").replaceChildren(...pair(side => drawUnits(side, frame)));
  if (run.axes) $("#maps .pair").replaceChildren(...pair(side => drawMap(side.map, frame)));
  drawScore();
  drawSignals(frame);
}

function play(on) {
  clearInterval(timer);
  timer = on && setInterval(() => (place < run.frames.length - 1 ? go(place + 1) : play(false)), 350);
  if (on && place === run.frames.length - 1) go(0);
  $("#play").textContent = on ? "Pause" : "Play";
}

function jump(index) {
  play(false);
  go(index);
}

function choose(index) {
  run = runs[index][1];
  slider.max = run.frames.length - 1;
  $("#part").hidden = run.sides.length < 2;
  $("#part").disabled = !run.parting;
  $("#part").textContent = run.parting ? "Where they part" : "They never part";
  $("#maps").hidden = !run.axes;
  $("#layers").hidden = run.reaches.length < 2;
  $("main").dataset.depth = run.reaches.length < 2 ? "flat" : run.reaches.length < 4 ? "deep" : "deeper";
  $("#score h2").textContent = run.scoreName;
  const rows = run.unit === "chunk" ? "Dots are the chunk just learned, and rings the next." : "";
  const crosses = run.frames[0].sides[0].map?.marks.length ? "Crosses are units." : "";
  const clusters = run.colorsClusters ? "A cluster has a white border, and the colour of its commonest class, or grey without rows." : "";
  $("#legend").replaceChildren(...run.legend.map(([name, color]) => key(color, "●", name)),
    html("br"), `Across: ${run.axes?.[0]}. Up: ${run.axes?.[1]}. ${rows} The large dot is the row shown. ${crosses} ${clusters}`);
  $("#signals p").textContent = `Up to four values of each signal, with their bits${
    run.sides.length > 1 ? ", and in red those of float64" : ""}. Overflows and lost updates are those of all units, ${
    run.unit === "step" ? "in this step" : `since the ${run.unit} shown before`}.`;
  go(place ?? 0);
}

const actions = {
  " ": () => play(!timer),
  ArrowLeft: () => jump(place - 1),
  ArrowRight: () => jump(place + 1),
  Home: () => jump(0),
  End: () => jump(Infinity),
  p: () => run.parting && jump(run.parting.frame),
};
for (const [id, name] of Object.entries({ play: " ", back: "ArrowLeft", forward: "ArrowRight", part: "p" })) {
  $(`#${id}`).onclick = actions[name];
}
document.onkeydown = event => {
  const action = actions[event.key] ?? actions[event.key.toLowerCase()];
  const isOwn = event.target.matches("select") || (event.key === " " && event.target.matches("button"));
  if (!action || isOwn || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
};
$("#score svg").onpointerdown = $("#score svg").onpointermove = event => {
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("#score svg").getScreenCTM().inverse());
  if (event.buttons) jump(Math.round((x - CHART.left) / (across(1) - across(0))));
};
$("#stream").append(...runs.map(([name]) => html("option", {}, name)));
$("#stream").hidden = runs.length < 2;
$("#stream").onchange = event => choose(event.target.selectedIndex);
slider.oninput = () => jump(slider.valueAsNumber);
choose(0);
