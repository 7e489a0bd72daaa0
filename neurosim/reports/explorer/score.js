// The chart of the score over time. Its frames are evenly spaced, although their times are not.

const CHART = { left: 56, right: 468, top: 10, bottom: 172 };
const SIDE_COLORS = [BLUE, ORANGE];

const frameSpacing = run => (CHART.right - CHART.left) / Math.max(run.frames.length - 1, 1);

/** Return the index of the frame that lies under the pointer of an event on the chart. */
function frameUnder(run, event) {
  const toChart = find("#score svg").getScreenCTM().inverse();
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toChart);
  return Math.round((x - CHART.left) / frameSpacing(run));
}

function spellScore(run, score) {
  return run.scoreIsShare ? `${(100 * score).toFixed(1)}%` : score.toFixed(Math.abs(score) < 2 ? 3 : 1);
}

function showScore(run, current) {
  const scores = run.curves.flatMap(curve => curve.scores);
  const high = Math.max(...scores);
  const low = Math.min(...scores, high - 0.01);
  const last = run.frames.length - 1;
  const x = index => CHART.left + index * frameSpacing(run);
  const y = score => CHART.bottom - ((score - low) / (high - low)) * (CHART.bottom - CHART.top);
  const isWithoutTrend = index => index >= run.sides.length;
  const upright = (index, style) =>
    svg("line", { x1: x(index), x2: x(index), y1: CHART.top, y2: CHART.bottom, stroke: INK, ...style });

  const levels = [low, (low + high) / 2, high].map(score => [
    svg("line", { x1: CHART.left, x2: CHART.right, y1: y(score), y2: y(score), stroke: "#d5dae1" }),
    label(CHART.left - 6, y(score), "end", spellScore(run, score)),
  ]);
  const quarters = new Set([0, 1, 2, 3, 4].map(quarter => Math.round((quarter * last) / 4)));
  const ticks = [...quarters].map(index =>
    label(x(index), CHART.bottom + 13, index === last ? "end" : "middle", withCommas(run.frames[index].time)));
  const hasGaps = run.frames[last].time > run.frames.length && run.period !== "chunk";
  const axisName = hasGaps ? `${run.period} (the early ones are stretched)` : run.period;
  const curves = run.curves.map((curve, index) => svg("polyline", {
    points: curve.scores.map((score, frame) => [x(frame), y(score)]).join(" "),
    fill: "none",
    stroke: SIDE_COLORS[curve.side],
    // The model's line is the wider, so that it shows even where the twin's line lies on it.
    "stroke-width": curve.side === 0 ? 3 : 1.3,
    "stroke-dasharray": isWithoutTrend(index) ? "2 4" : "none",
  }));

  find("#score svg").replaceChildren(svg("g", {},
    levels,
    ticks,
    label((CHART.left + CHART.right) / 2, CHART.bottom + 32, "middle", axisName),
    curves,
    run.parting && upright(run.parting.frame, { "stroke-dasharray": "4 3", opacity: 0.5 }),
    upright(current, {})));
  find("#score h2").textContent = run.scoreName;
  find("#score p").replaceChildren(html("span", {},
    run.curves.map((curve, index) => legendEntry(
      SIDE_COLORS[curve.side],
      isWithoutTrend(index) ? "┄" : "━",
      `${curve.name}: ${spellScore(run, curve.scores[current])}`)),
    run.parting && legendEntry(INK, "┆", "where the runs first disagree")));
}
