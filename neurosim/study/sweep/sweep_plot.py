"""A sweep's picture: curves along one dimension, or a heat map of two."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from neurosim.reports import figures
from neurosim.study import curves
from neurosim.study.evidence import ENOUGH, OPEN
from neurosim.study.sweep.needs import Ladder
from neurosim.study.sweep.runs import Runs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CURVES = 5
"""With more precisions than this, one varied name makes a heat map too."""
MOST_LABELS = 200
CURVES_NOTE = "Points are float64's mean less each mean loss, and bars its 95% interval."
MAP_NOTE = "The outline holds what is shown to be within the tolerance, and ? marks an open point."


def dimensions(runs: Runs) -> dict[str, list[Any]]:
    """Return every point's value along each dimension that has several."""
    points = runs.grid.points
    along = {"precision": [curves.label(point.given) for point in points]}
    along |= {name: [point.values[name] for point in points] for name in runs.grid.varied}
    return {name: values for name, values in along.items() if len(set(map(str, values))) > 1}


def is_map(runs: Runs) -> bool:
    """Tell whether a sweep is drawn as a heat map."""
    along = dimensions(runs)
    many = len(runs.grid.varied) > 1 or len(set(along.get("precision", ()))) > MOST_CURVES
    return len(along) == 2 and many


def heat_map(ax: Axes, runs: Runs, score_name: str) -> Axes:
    """Colour each point by its score, and outline those that pass."""
    (up, ups), (across, acrosses) = (
        (name, list(map(figures.plain, values))) for name, values in dimensions(runs).items()
    )
    rows, columns = list(dict.fromkeys(ups)), list(dict.fromkeys(acrosses))
    places = [(rows.index(a), columns.index(b)) for a, b in zip(ups, acrosses, strict=True)]
    verdicts = {place: runs.loss(n).verdict(runs.tolerance) for n, place in enumerate(places)}
    scores = np.full((len(rows), len(columns)), np.nan)
    scores[tuple(zip(*places, strict=True))] = runs.means("score")
    image = ax.imshow(scores, "viridis", origin="lower", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=figures.plain(score_name))
    for (row, column), verdict in verdicts.items():
        if len(places) <= MOST_LABELS and np.isfinite(score := scores[row, column]):
            ink = "black" if score > np.mean(image.get_clim()) else "white"
            text = f"{score:.3f}" + "?" * (verdict == OPEN)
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


def lines(ax: Axes, runs: Runs, tuned: Mapping[str, Ladder], score_name: str) -> Axes:
    """Draw each curve, its rounded twin, and where the best rate gets a narrower width."""
    members, twins = _members(runs), runs.means("float_score")
    if shared := runs.grid.shares_twin:
        # Points differ in their seeds, which their paired losses take out.
        twins[:] = twins[np.argmax(list(map(len, runs.by_point)))]
    scores = twins - runs.means("float_score") + [runs.means("score"), runs.means("rounded_score")]
    for index, (curve, numbers) in enumerate(members.items()):
        across, rows, shade = list(numbers), list(numbers.values()), figures.color(index)
        name = figures.plain(curve) if len(members) > 1 else "trained at this precision"
        ax.plot(across, scores[0, rows], "o-", color=shade, label=name)
        half = np.nan_to_num([runs.loss(n).high - runs.loss(n).mean for n in rows], posinf=0)
        ends = scores[0, rows] - half, scores[0, rows] + half
        ax.vlines(across, *ends, color=shade, alpha=0.35, linewidth=2)
        ax.plot(across, scores[1, rows], "x--", color=shade, alpha=0.6)
        if not shared:
            label = None if index else "float64"
            ax.plot(across, twins[rows], color=figures.INK, linewidth=1, label=label)
    shade = figures.FAINT if len(members) > 1 else figures.color(0)
    ax.plot([], [], "x--", color=shade, alpha=0.6, label="rounded only after training")
    for index, (mode, ladder) in enumerate(tuned.items(), len(members)):
        found = [(r.bits, twins[0] - r.loss.mean) for r in ladder.rungs if len(r.parameters) > 1]
        if found:
            label = f"with the best rate, {mode}"
            ax.plot(*zip(*found, strict=True), "s:", color=figures.color(index), label=label)
    if shared and np.isfinite(twins[0]):
        ax.axhline(twins[0], color=figures.INK, linewidth=1, label="float64")
    if shared and np.isfinite(start := runs.means("untrained_score")[0]):
        ax.axhline(start, color=figures.FAINT, linestyle=":", label="untrained")
    ticks = {across for numbers in members.values() for across in numbers}
    if not runs.grid.varied:
        ax.set_xticks(sorted(ticks))
    elif len(ticks) > 2 and all(isinstance(v, Real) and math.frexp(v)[0] == 0.5 for v in ticks):
        ax.set_xscale("log", base=2)
    return figures.finish(ax, _title(["word length in bits", *runs.grid.varied][-1]), score_name)


def _members(runs: Runs) -> dict[str, dict[Any, int]]:
    """Return the number of each point, by its curve and its place across the plot."""
    if not runs.grid.varied:
        return runs.grid.curves()
    *others, last = runs.grid.varied
    numeric = all(isinstance(value, Real) for value in runs.grid.varied[last])
    members: dict[str, dict[Any, int]] = {}
    for number, (given, values) in enumerate(runs.grid.points):
        curve = ", ".join([curves.label(given), *(f"{name}={values[name]}" for name in others)])
        across = values[last] if numeric else figures.plain(values[last])
        members.setdefault(curve, {})[across] = number
    return {c: dict(sorted(m.items())) for c, m in members.items()} if numeric else members


def _title(name: str) -> str:
    return name.replace("__", ": ")
