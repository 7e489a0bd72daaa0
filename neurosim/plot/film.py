"""Pictures of TRACED, and the film of a stream."""

import copy
import os
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone

from neurosim.files import FILM, check, write_text
from neurosim.plot.maps import paint
from neurosim.plot.plane import Plane, require
from neurosim.reports import figures
from neurosim.reports.report import cell, image, render
from neurosim.study.streams import StreamExperiment

MOST_FRAMES = 60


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
    plane, ax = Plane(model, X, columns), figures.axes(ax, size=(6.5, 5))
    outlines = np.vstack([plane.low, plane.high, *_outlines(plane)])
    margin = 0.03 * np.ptp(outlines, axis=0)
    plane.low, plane.high = outlines.min(axis=0) - margin, outlines.max(axis=0) + margin
    _draw(plane, ax, y, 200)
    return plane.finish(ax)


def animate(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike,
    *,
    chunk_size: int = 50,
    columns: Any = None,
    force: bool = False,
) -> None:
    """Write a film of a learner on a stream, as one self-contained HTML file.

    Each frame shows a chunk over the regions learned before it. A long stream shows 60 of them.

    Parameters
    ----------
    model : Learner
        Any with ``partial_fit``. A copy is trained from the start.
    X, y, columns
        As for all of `neurosim.plot`.
    path : str or path-like
    chunk_size : int, default 50
    force : bool, default False
        Whether to replace a file that is not an earlier film.
    """
    check(path, FILM, force)
    stream = StreamExperiment(model, X, y, scoring=None, chunk_size=chunk_size)
    every = -(-((len(stream.X) - 1) // chunk_size) // MOST_FRAMES)
    frames = [
        (copy.deepcopy(trained), rows, answers)
        for number, (trained, rows, answers) in enumerate(stream.follow(clone(model)))
        if number % every == 0
    ]
    last, images = frames[-1][0], []
    whole, figure = Plane(last, X, columns), Figure((6.5, 5), dpi=90)
    ax = figure.add_axes((0.11, 0.1, 0.86, 0.82))
    for trained, rows, answers in frames:
        plane, labels = copy.copy(whole), None if stream.y is None else stream.y[rows]
        plane.model, plane.X, plane.points = trained, whole.X[rows], whole.points[rows]
        ax.clear()
        _draw(plane, ax, labels, 120)
        score = (
            ""
            if labels is None
            else f": {stream.score_name} {cell(stream.score(trained, rows, stream.y, answers))}"
        )
        plane.finish(ax).set_title(f"Chunk {rows.start // chunk_size}{score}")
        if legend := ax.get_legend():
            legend.set_loc("upper left")
        images.append(image(figure, "png"))
    page = render("film.html", title=f"{type(model).__name__} on a stream", images=images)
    write_text(path, page, FILM, force)


def _draw(plane: Plane, ax: Any, y: Any, size: int) -> None:
    model, answers = plane.model, paint(plane, ax, size)
    plane.scatter(ax, y)
    if not hasattr(model, "neurons_"):
        return
    plain = copy.copy(model).set_params(method="none")
    across, up, rows = plane.grid(size)
    if (changed := (plane.ask(plain.predict, rows) != answers).reshape(across.shape)).any():
        hatching = ax.contourf(across, up, changed, [0.5, 1.5], colors="none", hatches=["////"])
        hatching.set(edgecolor=figures.FAINT, linewidth=0)
        ax.fill([], [], hatch="////", fill=False, color=figures.FAINT, label="changed by the rules")
    neurons = model.neurons_
    colors = map(figures.color, plane.indices([neuron.label for neuron in neurons]))
    for neuron, outline, shade in zip(neurons, _outlines(plane), colors, strict=True):
        ax.plot(*outline.T, "-" if neuron.count >= model.N0 else ":", color=shade)
        start, end = plane.of_scaled(np.array([neuron.center, neuron.center + neuron.displacement]))
        ax.plot(*start, "+", color=figures.INK)
        arrow = {"arrowstyle": "->", "color": figures.INK, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", end, start, arrowprops=arrow)
    if y is not None:
        right, right_before = (
            plane.ask(m.predict, plane.X) == np.asarray(y) for m in (model, plain)
        )
        mended, broken = plane.points[right & ~right_before], plane.points[right_before & ~right]
        ring = {"facecolor": "none", "edgecolor": figures.INK}
        ax.scatter(*mended.T, 110, label=f"mended ({len(mended)})", **ring)
        ax.scatter(*broken.T, 70, figures.INK, marker="x", label=f"broken ({len(broken)})")


def _outlines(plane: Plane) -> list[np.ndarray]:
    """Return the edge of each neuron's shadow on the plane."""
    angles, outlines = np.linspace(0, 2 * np.pi, 73), []
    for neuron in plane.model.neurons_:
        arms = neuron.axes * neuron.widths[:, None]
        shadows = plane.of_scaled(neuron.center + arms) - plane.of_scaled(neuron.center[None])
        # Only two directions in the ellipsoid cast a shadow, and its edge lies between them.
        directions = np.linalg.svd(shadows, full_matrices=False)[0].T @ arms
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        outlines.append(plane.of_scaled(neuron.center + circle @ directions))
    return outlines
