"""The picture of TRACED."""

import copy
from typing import Any

import numpy as np

from neurosim.plot.maps import paint
from neurosim.plot.plane import Plane, require, shades
from neurosim.reports import figures


def ellipses(model: Any, X: Any, y: Any = None, *, columns: Any = None, ax: Any = None) -> Any:
    """Draw TRACED's neurons and their displacements over its regions.

    Hatching marks where its rules change the answer of the lowest score. With `y`, rings mark the
    rows that they mend, and crosses those that they break. Immature neurons are dotted.

    Parameters
    ----------
    model : TRACED
    X, y, columns, ax
        As for all of `neurosim.plot`. The rows are usually the next chunk.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "neurons_", "ellipses")
    plane, ax = Plane(model, X, y, columns), figures.axes(ax, size=(6.5, 5))
    edges = np.vstack([plane.low, plane.high, *outlines(plane)])
    margin = 0.03 * np.ptp(edges, axis=0)
    plane.low, plane.high = edges.min(axis=0) - margin, edges.max(axis=0) + margin
    _draw(plane, ax, y)
    return plane.finish(ax)


def _draw(plane: Plane, ax: Any, y: Any) -> None:
    model, answers = plane.model, paint(plane, ax)
    plane.scatter(ax)
    plain = copy.copy(model).set_params(method="none")
    across, up, rows = plane.grid()
    if (changed := (plane.ask(plain.predict, rows) != answers).reshape(across.shape)).any():
        hatching = ax.contourf(across, up, changed, [0.5, 1.5], colors="none", hatches=["////"])
        hatching.set(edgecolor=figures.FAINT, linewidth=0)
        ax.fill([], [], hatch="////", fill=False, color=figures.FAINT, label="changed by the rules")
    neurons = model.neurons_
    colors = shades(plane.indices([neuron.label for neuron in neurons]))
    for neuron, outline, shade in zip(neurons, outlines(plane), colors, strict=True):
        ax.plot(*outline.T, "-" if neuron.count >= model.N0 else ":", color=shade)
        start, end = plane.of_scaled(np.array([neuron.center, neuron.center + neuron.displacement]))
        ax.plot(*start, "+", color=figures.INK)
        arrow = {"arrowstyle": "->", "color": figures.INK, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", end, start, arrowprops=arrow)
    ax.plot([], [], "+", color=figures.INK, label="a centre, with its displacement")
    if y is not None:
        right, right_before = (
            plane.ask(m.predict, plane.X) == np.asarray(y) for m in (model, plain)
        )
        mended, broken = plane.points[right & ~right_before], plane.points[right_before & ~right]
        ring = {"facecolor": "none", "edgecolor": figures.INK}
        ax.scatter(*mended.T, 110, label=f"mended ({len(mended)})", **ring)
        ax.scatter(*broken.T, 70, figures.INK, marker="x", label=f"broken ({len(broken)})")


def outlines(plane: Plane) -> list[np.ndarray]:
    """Return the edge of each neuron's shadow on the plane."""
    angles, edges = np.linspace(0, 2 * np.pi, 73), []
    for neuron in plane.model.neurons_:
        arms = neuron.axes * neuron.widths[:, None]
        shadows = plane.of_scaled(neuron.center + arms) - plane.of_scaled(neuron.center[None])
        # Only two directions in the ellipsoid cast a shadow, and its edge lies between them.
        directions = np.linalg.svd(shadows, full_matrices=False)[0].T @ arms
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        edges.append(plane.of_scaled(neuron.center + circle @ directions))
    return edges
