"""A sweep's picture: curves along one dimension, or a heat map of two."""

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
from neurosim.study.sweep.grid import Grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 5
"""With more precisions than this, one varied name makes a heat map too."""
MOST_LABELS = 200
DEPTH = 15
"""A chart of word lengths reaches so many tolerances below float64, so that one can be seen."""
CURVES_NOTE = (
    "A word length is enough where its whole bar lies above the lower edge of the grey band, which "
    "is the tolerance. Each point is float64's mean score less the mean loss, and its bar is the "
    "95% interval of that loss. Points that lie far lower are only in the tables."
)
MAP_NOTE = (
    "The outline holds the points that are shown to be within the tolerance of float64. A "
    "question mark stands for a point that is undecided."
)


def dimensions(grid: Grid) -> dict[str, list[Any]]:
    """Return every point's value along each dimension that has several."""
    along = {"precision": [curves.label(point.given) for point in grid.points]}
    along |= {name: [point.values[name] for point in grid.points] for name in grid.varied}
    return {name: values for name, values in along.items() if len(set(map(str, values))) > 1}


def is_map(grid: Grid) -> bool:
    """Tell whether a sweep is drawn as a heat map."""
    along = dimensions(grid)
    many = len(grid.varied) > 1 or len(set(along.get("precision", ()))) > MOST_CURVES
    return len(along) == 2 and many


def heat_map(ax: Axes, found: Findings, score: Score) -> Axes:
    """Colour each point by its score, and outline those that pass."""
    points = found.points[LEARNING]
    (up, ups), (across, acrosses) = (
        (name, list(map(figures.plain, values))) for name, values in dimensions(found.grid).items()
    )
    rows, columns = list(dict.fromkeys(ups)), list(dict.fromkeys(acrosses))
    places = [(rows.index(a), columns.index(b)) for a, b in zip(ups, acrosses, strict=True)]
    verdicts = {place: each.verdict for place, each in zip(places, points, strict=True)}
    scores = np.full((len(rows), len(columns)), np.nan)
    scores[tuple(zip(*places, strict=True))] = [each.score for each in points]
    image = ax.imshow(scores, "viridis", origin="lower", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=figures.plain(score.axis_label))
    for (row, column), verdict in verdicts.items():
        if len(places) <= MOST_LABELS and np.isfinite(value := scores[row, column]):
            ink = "black" if value > np.mean(image.get_clim()) else "white"
            text = f"{value:.3f}?" if verdict == OPEN else f"{value:.3f}"
            ax.text(column, row, text, ha="center", va="center", color=ink, fontsize="x-small")
        for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)) if verdict == ENOUGH else ():
            if verdicts.get((row + dy, column + dx)) != ENOUGH:
                x = column + np.array([dx - dy, dx + dy]) / 2
                y = row + np.array([dy - dx, dy + dx]) / 2
                ax.plot(x, y, color=figures.color(1), linewidth=2.5, clip_on=False, zorder=3)
    ax.set_xticks(range(len(columns)), columns)
    ax.set_yticks(range(len(rows)), rows)
    ax.set(xlabel=_title(across), ylabel=_title(up))
    return ax


def lines(
    ax: Axes, found: Findings, answers: Mapping[str, tuple[Any, Candidate]], score: Score
) -> Axes:
    """Draw each curve beside float64 and the tolerance, and point out the `answers`."""
    grid, members = found.grid, _members(found.grid)
    tuned = found.tuned if found.context.best_float else {}
    drawn = [*found.points[LEARNING], *found.points[INFERENCE]]
    for widths in filter(None, [*tuned.values(), found.tuned_inference]):
        drawn += widths.candidates.values()
    # Candidates differ in their seeds. One level for each twin lets their paired losses show.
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
        draw(trained, "o-", shade, "learning" if is_alone else curve)
        draw(rounded, "x--", next(shades) if is_alone else shade, "only predicting")
        if not grid.shares_twin:
            twins = [levels[each.setup.twin.key] for each in trained.values()]
            ax.plot(list(trained), twins, color=figures.INK, linewidth=1, label="float64")
    for mode, widths in tuned.items():
        draw(widths.candidates, "s:", next(shades), f"best settings, {mode}")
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
        for (purpose, (bits, each)), low in zip(answers.items(), (0.2, 0.08), strict=False):
            text = f"{'learn' if purpose == LEARNING else 'predict'}: {bits} bits"
            figures.point_out(ax, bits, height(each), text, low)
    _finish(ax, grid, {across for numbers in members.values() for across in numbers}, score)
    return ax


def _draw_levels(ax: Axes, levels: list[float], tolerance: float, baseline: float) -> None:
    """Draw float64 as set and at its best, each with its tolerance, and the baseline."""
    styles = ("float64", "-"), ("float64, best settings", "-.")
    for level, (name, style) in zip(filter(math.isfinite, levels), styles, strict=False):
        ax.axhline(level, color=figures.INK, linewidth=1, linestyle=style, label=name)
        ax.axhspan(
            level - tolerance, level, color=figures.FAINT, alpha=0.3, lw=0, label="tolerance"
        )
    if baseline > min(levels) - DEPTH * tolerance:
        ax.axhline(baseline, color=figures.FAINT, linestyle=":", label="baseline")


def _finish(ax: Axes, grid: Grid, ticks: set[Any], score: Score) -> None:
    if not grid.varied:
        ax.set_xticks(sorted(ticks)[:: len(ticks) // 17 + 1])
    elif len(ticks) > 2 and all(isinstance(v, Real) and math.frexp(v)[0] == 0.5 for v in ticks):
        ax.set_xscale("log", base=2)
    across = _title(["word length in bits", *grid.varied][-1])
    figures.finish(ax, across, score.axis_label, legend=False, as_percent=score.is_share)
    figures.legend_below(ax)


def _members(grid: Grid) -> dict[str, dict[Any, int]]:
    """Return the number of each point, by its curve and its place across the plot."""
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
    return name.replace("__", ": ")
