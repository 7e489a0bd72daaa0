// The tables: the weights around a step, the signals of that step, and where the runs disagree.

const COLUMNS = 4;
const MILD_MARKS = ["lost", "rounded to 0", "altered by the device"];
const COUNTERS = {
  overflows: { one: "overflow", many: "overflows", isOverflow: true },
  near_misses: { one: "value clipped by one step", many: "values clipped by one step", isOverflow: false },
  lost_updates: { one: "lost update", many: "lost updates", isOverflow: false },
};

const span = (name, ...children) => html("span", { class: name }, children);
const badge = (words, isOverflow) => span(isOverflow ? "mark overflow" : "mark", words);
const markBadge = mark => mark && badge(mark, !MILD_MARKS.includes(mark));

/** Show bits with a bold binary point. A long word may break after every eighth bit. */
function bitsOf({ bits }) {
  if (!bits) return null;
  const pieces = bits.match(/\.|[^.]{1,8}/g);
  return span("bits", pieces.map(piece => (piece === "." ? html("b", {}, ".") : [piece, html("wbr")])));
}

/** Return the lines of a cell: the model's value, its bits, any mark, and the twin's value. */
function valueLines(cell, twinValue) {
  return [span("value", cell.value), bitsOf(cell), markBadge(cell.mark), twinValue && span("twin", twinValue)];
}

function formatOf(run, signal) {
  const { format, holds } = run.signals[signal];
  return holds ? `${format}: ${holds}` : format;
}

/** Name the unit of one layer whose values the tables show. */
function followedName(run, frame, depth) {
  const name = `${run.unit} ${frame.followed[depth]}`;
  if (run.layers.length === 1) return name;
  return `${name} of ${depth === run.layers.length - 1 ? "the last layer" : run.layers[depth].name}`;
}

function weightRow(row, twinRow) {
  const before = row.before ?? { value: "none" };
  return html("tr", {},
    html("th", {}, row.name),
    html("td", {}, valueLines(before, twinRow?.before?.value)),
    html("td", {}, valueLines({ value: row.update, mark: row.mark }, twinRow?.update)),
    html("td", {}, valueLines(row.after, twinRow?.after.value)));
}

function weightTable(run, frame, depth) {
  const [rows, twinRows] = frame.sides.map(side => side.weights[depth]);
  const name = followedName(run, frame, depth);
  if (!rows.length) return html("p", {}, `This step writes no weight of ${name}.`);
  const twinOf = row => twinRows?.find(twin => twin.name === row.name && twin.isBias === row.isBias);
  const columns = ["weight for", "before", "+ update", "→ after"];
  return [
    html("h3", {}, name, " ", span("quiet", `(${formatOf(run, run.layers[depth].weightSignal)})`)),
    html("table", {},
      html("thead", {}, html("tr", {}, columns.map(column => html("th", {}, column)))),
      html("tbody", {}, rows.map(row => weightRow(row, twinOf(row))))),
  ];
}

function showWeights(run, frame) {
  const lastLayerFirst = [...run.layers.keys()].reverse();
  find("#weights div").replaceChildren(html("div", {}, lastLayerFirst.map(depth => weightTable(run, frame, depth))));
}

/** Make the row that starts a phase of the step in one layer, and names the columns. */
function phaseRow(run, frame, { learning, depth }) {
  const { inputs, fullInputs } = run.layers[depth];
  const names = Array.from({ length: COLUMNS }, (_, column) =>
    html("th", { title: fullInputs[column] ?? "" }, inputs[column]));
  const phase = `${learning ? "Learning" : "Answering"}: ${followedName(run, frame, depth)}`;
  return html("tr", { class: "phase" }, html("th", {}, phase), names);
}

/** Name one value of a signal: by its input if it has one, or else by its position. */
function cellName(run, row, column) {
  if (!row.byInput) return span("column-name", row.cells.length > 1 ? `entry ${column}` : "a single value");
  // A phone has no tooltips, so the name stands here in full.
  return span("column-name", run.layers[row.depth].fullInputs[column]);
}

function signalRow(run, row, twinRow) {
  const counts = Object.entries(COUNTERS).map(([counter, { one, many, isOverflow }]) =>
    row[counter] && badge(`${withCommas(row[counter])} ${row[counter] === 1 ? one : many}`, isOverflow));
  const cells = row.cells.map((cell, column) => {
    const colspan = column === row.cells.length - 1 ? COLUMNS - column : 1;
    return html("td", { colspan }, cellName(run, row, column), valueLines(cell, twinRow?.cells[column]?.value));
  });
  const { meaning } = run.signals[row.signal];
  return html("tr", { class: row.byInput ? "by-input" : "" },
    html("th", {}, row.signal, meaning && span("", meaning), span("quiet", formatOf(run, row.signal)), counts),
    cells.length ? cells : html("td", { colspan: COLUMNS }, `The count is for other ${run.units} or other rows.`));
}

function showSignals(run, frame) {
  const [rows, twinRows] = frame.sides.map(side => side.signals);
  const twinOf = row => twinRows?.find(twin => twin.signal === row.signal && twin.learning === row.learning);
  const lines = rows.map((row, index) => {
    const previous = rows[index - 1];
    const startsPhase = row.learning !== previous?.learning || row.depth !== previous?.depth;
    return [startsPhase && phaseRow(run, frame, row), signalRow(run, row, twinOf(row))];
  });
  const units = run.layers.length > 1 ? "one unit of each layer" : followedName(run, frame, 0);
  find("#signals h2").textContent = `Row ${withCommas(frame.row)} on its way through ${units}`;
  find("#signals table").replaceChildren(html("tbody", {}, lines));
}

/** Fill the table of both winners' outputs in both runs. */
function introduceParting({ parting, sides }) {
  if (!parting) return;
  const cell = ({ value, note, wins }) =>
    html("td", { class: wins ? "wins" : "" }, span("value", value), span("quiet", note));
  find("#parting-where").textContent = parting.where;
  find("#parting-why").textContent = parting.why;
  find("#parting table").replaceChildren(
    html("thead", {}, html("tr", {}, [parting.measure, ...sides].map(name => html("th", {}, name)))),
    html("tbody", {}, parting.rows.map(row => html("tr", {}, html("th", {}, row.name), row.cells.map(cell)))));
}

/** Write the notes of the tables, which hold for a whole run. */
function introduceTables(run) {
  const hasTwin = run.sides.length > 1;
  const twinNote = () =>
    hasTwin && [span("twin", "Orange numbers"), ` are those of the same ${run.unit} in float64, if it has them. `];
  const period = run.period === "step" ? "in this step" : `since the ${run.period} shown before`;
  const trialNote = {
    chunk: "The row is the first of the next chunk, in a trial step that leaves the model as it is. ",
    iteration: "The row is shown as the next iteration would take it. ",
  }[run.period];
  find("#weights").hidden = !run.frames.some(frame => frame.sides[0].weights.some(rows => rows.length));
  find("#weight-notes").replaceChildren(html("span", {},
    trialNote,
    `Up to ${COLUMNS} weights are shown. The update is added exactly, and the sum is then rounded to the format. `,
    hasTwin && "An update is lost if the sum rounds back to the old weight. A sum that the format cannot hold is marked in red. ",
    twinNote()));
  find("#signal-notes").replaceChildren(html("span", {},
    `A signal is a named value in the learner's arithmetic, with a format of its own. Up to ${COLUMNS} of its values are shown. `,
    trialNote,
    twinNote(),
    hasTwin && `A count beside a signal's name covers all ${run.units} and all values ${period}.`));
  find("#bit-notes").hidden = !hasTwin;
  introduceParting(run);
}
