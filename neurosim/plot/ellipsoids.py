"""The picture of TRACED."""

import copy

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from neurosim.learners.base import Learner
from neurosim.plot.maps import paint
from neurosim.plot.plane import Columns, Plane, require, shades
from neurosim.reports import figures
from neurosim.reports.figures import FAINT, INK

OUTLINE_POINTS = 73
HATCHING = "////"


def ellipses(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    columns: Columns = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw TRACED's neurons as ellipses over its `regions`, with arrows for their trends.

    A neuron is dotted until it is mature. Hatching marks where TRACED's two rules overrule the
    neuron with the lowest score.

    Parameters
    ----------
    model : TRACED
        A fitted model.
    X : array_like of shape (samples, features)
        The raw rows to draw, usually the next chunk of the stream.
    y : array_like of shape (samples,), optional
        The labels of the rows. With labels, a ring marks each row that only the rules get right,
        and a cross each row that only the rules get wrong.
    columns : pair of int or str, optional
        The two features to show, by position or by name. By default, more than two features are
        projected onto their first two principal components.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "neurons_", "ellipses", "TRACED")
    plane = Plane(model, X, y, columns)
    ax = figures.axes(ax, size=(6.5, 5))
    edges = np.vstack([plane.low, plane.high, *outlines(plane)])
    margin = 0.03 * np.ptp(edges, axis=0)
    plane.low, plane.high = edges.min(axis=0) - margin, edges.max(axis=0) + margin
    answers = paint(plane, ax)
    plane.scatter(ax)
    without_rules = copy.copy(model).set_params(method="none")
    _hatch_changed_answers(plane, ax, answers, without_rules)
    _draw_neurons(plane, ax)
    if y is not None:
        _mark_changed_rows(plane, ax, without_rules)
    return plane.finish(ax)


def _hatch_changed_answers(
    plane: Plane, ax: Axes, answers: np.ndarray, without_rules: Learner
) -> None:
    """Hatch the region in which the model's `answers` differ from those without its rules."""
    grid = plane.grid()
    is_changed = plane.ask(without_rules.predict, grid.rows).reshape(answers.shape) != answers
    if is_changed.any():
        levels = [0.5, 1.5]  # Only True lies between these.
        region = ax.contourf(
            grid.across, grid.up, is_changed, levels, colors="none", hatches=[HATCHING]
        )
        region.set(edgecolor=FAINT, linewidth=0)
        ax.fill([], [], hatch=HATCHING, fill=False, color=FAINT, label="changed by the rules")


def _draw_neurons(plane: Plane, ax: Axes) -> None:
    """Draw each neuron's outline, its centre, and the arrow of its trend."""
    neurons = plane.model.neurons_
    colors = shades(plane.indices([neuron.label for neuron in neurons]))
    arrow = {"arrowstyle": "->", "color": INK, "shrinkA": 0, "shrinkB": 0}
    for neuron, outline, color in zip(neurons, outlines(plane), colors, strict=True):
        is_mature = neuron.count >= plane.model.N0
        ax.plot(*outline.T, "-" if is_mature else ":", color=color)
        start, end = plane.of_scaled(np.array([neuron.center, neuron.center + neuron.displacement]))
        ax.plot(*start, "+", color=INK)
        ax.annotate("", end, start, arrowprops=arrow)
    ax.plot([], [], "+", color=INK, label="centre and its trend")


def _mark_changed_rows(plane: Plane, ax: Axes, without_rules: Learner) -> None:
    """Ring the rows that the rules mend, and cross the rows that they spoil."""
    is_right = plane.ask(plane.model.predict, plane.X) == plane.y
    was_right = plane.ask(without_rules.predict, plane.X) == plane.y
    across, up = plane.points[is_right & ~was_right].T
    label = f"mended by the rules ({len(up)})"
    ax.scatter(across, up, 110, label=label, facecolor="none", edgecolor=INK)
    across, up = plane.points[was_right & ~is_right].T
    ax.scatter(across, up, 70, INK, marker="x", label=f"spoiled by the rules ({len(up)})")


def outlines(plane: Plane) -> list[np.ndarray]:
    """Return the edge of the shadow that each neuron's ellipsoid casts on the plane."""
    angles = np.linspace(0, 2 * np.pi, OUTLINE_POINTS)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    edges = []
    for neuron in plane.model.neurons_:
        arms = neuron.axes * neuron.widths[:, None]
        shadows = plane.of_scaled(neuron.center + arms) - plane.of_scaled(neuron.center[None])
        # Only two directions in the ellipsoid cast a shadow, and its edge lies between them.
        mixtures, _, _ = np.linalg.svd(shadows, full_matrices=False)
        edges.append(plane.of_scaled(neuron.center + circle @ mixtures.T @ arms))
    return edges
