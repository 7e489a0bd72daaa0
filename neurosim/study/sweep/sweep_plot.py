"""The chart of a sweep: curves if one thing varies, or a heat map if two do."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosim.reports import figures
from neurosim.study import curves
from neurosim.study.candidates import Candidate
from neurosim.study.evidence import ENOUGH, OPEN
from neurosim.study.runs import INFERENCE, LEARNING
from neurosim.study.scores import Score
from neurosim.study.sweep.findings import Findings
from neurosim.study.sweep.grid import SweepGrid
from neurosim.study.sweep.needs import Widths
from neurosim.study.wording import rounding_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 5
"""With more precisions than this, even a single varied name is drawn as a heat map."""
MOST_LABELS = 200
"""A heat map with more cells than this has no room to print their scores."""
DEPTH = 15
"""The chart ends this many tolerances below float64, so that the tolerance stays visible."""
CURVES_NOTE = (
    'A solid curve shows "learning", where the model is trained at each precision. A dashed curve '
    'shows "only predicting", where the model is trained in float64 and rounded afterwards. Any '
    "dotted curve shows learning with the best settings that the sweep found. A black line is the "
    "score of float64, and the grey band below it is the tolerance.\n\n"
    "Each marker lies as far below float64 as the model loses on average, and its vertical bar is "
    "the 95% confidence interval of that loss. A precision is enough if its whole bar lies above "
    "the lower edge of the band. Scores too low for the chart are in the tables below.\n\n"
    "A marker's height may differ a little from the score in a table. Close calls get more runs, "
    "so each row of a table has its own mean for float64, while the chart uses the mean of the "
    "most runs."
)
MAP_NOTE = (
    "Each cell shows the mean score of one combination. The orange outline surrounds the cells "
    "that are shown to be within the tolerance of float64. A question mark means that the runs do "
    "not show whether the cell is within the tolerance."
)


def dimensions(grid: SweepGrid) -> dict[str, list[Any]]:
    """Return, for each thing that takes several values, its value at every point."""
    along = {"precision": [curves.label(point.given) for point in grid.points]}
    along |= {name: [point.values[name] for point in grid.points] for name in grid.varied}
    return {name: values for name, values in along.items() if len(set(map(str, values))) > 1}


def is_map(grid: SweepGrid) -> bool:
    """Tell whether a sweep is drawn as a heat map."""
    along = dimensions(grid)
    many = len(grid.varied) > 1 or len(set(along.get("precision", ()))) > MOST_CURVES
    return len(along) == 2 and many


def heat_map(ax: Axes, found: Findings, score: Score) -> Axes:
    """Colour each point by its score, and outline the points that are within the tolerance."""
    points = found.points[LEARNING]
    (y_name, y_values), (x_name, x_values) = (
        (name, list(map(figures.plain, values))) for name, values in dimensions(found.grid).items()
    )
    rows, columns = list(dict.fromkeys(y_values)), list(dict.fromkeys(x_values))
    scores, verdicts = np.full((len(rows), len(columns)), np.nan), {}
    for y, x, candidate in zip(y_values, x_values, points, strict=True):
        cell = rows.index(y), columns.index(x)
        scores[cell], verdicts[cell] = candidate.score, candidate.verdict
    image = ax.imshow(scores, "viridis", origin="lower", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=figures.plain(score.axis_label))
    for (row, column), verdict in verdicts.items():
        value = scores[row, column]
        if len(points) <= MOST_LABELS and np.isfinite(value):
            ink = "black" if value > np.mean(image.get_clim()) else "white"
            text = f"{value:.3f}?" if verdict == OPEN else f"{value:.3f}"
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize="x-small")
    _outline(ax, [cell for cell, verdict in verdicts.items() if verdict == ENOUGH])
    ax.set_xticks(range(len(columns)), columns)
    ax.set_yticks(range(len(rows)), rows)
    ax.set(xlabel=_title(x_name), ylabel=_title(y_name))
    return ax


def _outline(ax: Axes, cells: list[tuple[int, int]]) -> None:
    """Draw each edge of some cells that does not border on another of them."""
    inside = set(cells)
    for row, column in cells:
        for dy, dx in (0, 1), (0, -1), (1, 0), (-1, 0):
            if (row + dy, column + dx) not in inside:
                x = column + np.array([dx - dy, dx + dy]) / 2
                y = row + np.array([dy - dx, dy + dx]) / 2
                ax.plot(x, y, color=figures.color(1), linewidth=2.5, clip_on=False, zorder=3)


def lines(ax: Axes, found: Findings, answers: Mapping[str, Widths], score: Score) -> Axes:
    """Draw each curve beside float64 and the tolerance, and point out the `answers`."""
    grid, members = found.grid, _members(found.grid)
    tuned = found.tuned if found.context.best_float else {}
    drawn = [*found.points[LEARNING], *found.points[INFERENCE]]
    for widths in filter(None, [*tuned.values(), found.tuned_inference]):
        drawn += widths.candidates.values()
    # Candidates have different numbers of seeds, so float64's mean differs between them. Each is
    # drawn at its own loss below one common level: the mean of float64 over the most seeds.
    levels = dict.fromkeys((each.setup.twin.key for each in drawn), math.nan)
    levels |= {c.setup.twin.key: c.float_score for c in sorted(drawn, key=lambda c: len(c.runs))}

    def height(candidate: Candidate) -> float:
        return levels[candidate.setup.twin.key] - candidate.loss.mean

    def draw(own: Mapping[Any, Candidate], style: str, shade: str, name: str) -> None:
        heights = np.array([height(each) for each in own.values()])
        ax.plot(list(own), heights, style, color=shade, markersize=4, label=figures.plain(name))
        ends = np.array(
            [(c.loss.mean - c.loss.high, c.loss.mean - c.loss.low) for c in own.values()]
        )
        ends = np.nan_to_num(ends, posinf=0, neginf=0).T
        ax.vlines(list(own), *(heights + ends), color=shade, alpha=0.35, linewidth=2)

    shades = map(figures.color, itertools.count())
    for curve, numbers in members.items():
        trained, rounded = (
            {x: own[n] for x, n in numbers.items()} for own in found.points.values()
        )
        shade, is_alone = next(shades), len(members) == 1
        draw(trained, "o-", shade, "learning" if is_alone else f"learning, {curve}")
        draw(rounded, "x--", next(shades) if is_alone else shade, "only predicting")
        if not grid.shares_twin:
            twins = [levels[each.setup.twin.key] for each in trained.values()]
            ax.plot(list(trained), twins, color=figures.INK, linewidth=1, label="float64")
    for mode, widths in tuned.items():
        draw(widths.candidates, "s:", next(shades), f"best settings, {rounding_name(mode)}")
    if found.tuned_inference:
        draw(found.tuned_inference.candidates, "x--", next(shades), "best settings, predicting")
    if grid.shares_twin:
        _draw_levels(ax, list(levels.values()), drawn[0].tolerance, found.context.baseline)
    heights = [each for each in map(height, drawn) if math.isfinite(each)]
    if heights and answers and not grid.varied:
        tolerance = drawn[0].tolerance or 0.01
        floor = max(min(heights), min(levels.values()) - DEPTH * tolerance)
        top = max(*heights, *levels.values())
        ax.set_ylim(min(floor, top - 5 * tolerance) - tolerance, top + tolerance)
        for (purpose, widths), text_height in zip(answers.items(), (0.2, 0.08), strict=False):
            text = f"{widths.bits} bits to {'learn' if purpose == LEARNING else 'predict'}"
            figures.point_out(ax, widths.bits or 0, height(widths.answer), text, text_height)
    _finish(ax, grid, {across for numbers in members.values() for across in numbers}, score)
    return ax


def _draw_levels(ax: Axes, levels: list[float], tolerance: float, baseline: float) -> None:
    """Draw the baseline, and float64's scores with the user's and with the best settings."""
    styles = ("float64", "-"), ("float64, best settings", "-.")
    for level, (name, style) in zip(filter(math.isfinite, levels), styles, strict=False):
        ax.axhline(level, color=figures.INK, linewidth=1, linestyle=style, label=name)
        ax.axhspan(
            level - tolerance, level, color=figures.FAINT, alpha=0.3, lw=0, label="tolerance"
        )
    if baseline > min(levels) - DEPTH * tolerance:
        ax.axhline(baseline, color=figures.FAINT, linestyle=":", label="baseline")


def _finish(ax: Axes, grid: SweepGrid, ticks: set[Any], score: Score) -> None:
    """Label the axes and add the legend. Powers of two get a logarithmic axis."""
    if not grid.varied:
        ax.set_xticks(sorted(ticks)[:: len(ticks) // 17 + 1])
    elif len(ticks) > 2 and all(isinstance(v, Real) and math.frexp(v)[0] == 0.5 for v in ticks):
        ax.set_xscale("log", base=2)
    across = _title(["word length in bits", *grid.varied][-1])
    figures.finish(ax, across, score.axis_label, legend=False, as_percent=score.is_share)
    figures.legend_below(ax)


def _members(grid: SweepGrid) -> dict[str, dict[Any, int]]:
    """Return the index of each point, by its curve and its place on the horizontal axis."""
    if not grid.varied:
        return grid.curves
    *others, last = grid.varied
    numeric = all(isinstance(value, Real) for value in grid.varied[last])
    members: dict[str, dict[Any, int]] = {}
    for number, (given, values) in enumerate(grid.points):
        curve = ", ".join([curves.label(given), *(f"{name}={values[name]}" for name in others)])
        across = values[last] if numeric else figures.plain(values[last])
        members.setdefault(curve, {})[across] = number
    return {c: dict(sorted(m.items())) for c, m in members.items()} if numeric else members


def _title(name: str) -> str:
    """Return a varied name as the label of an axis, such as "device: noise"."""
    return name.replace("__", ": ")
