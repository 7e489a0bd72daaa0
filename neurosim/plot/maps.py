"""Maps of a model's answers."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from neurosim.plot.plane import Plane, shades
from neurosim.reports import figures

BORDER = 1.0, 1.0, 1.0


def regions(model: Any, X: Any, y: Any = None, *, columns: Any = None, ax: Any = None) -> Any:
    """Draw the answer at every point of the plane, under the rows.

    Parameters
    ----------
    model : Learner
    X, y, columns, ax
        As for all of `neurosim.plot`. Without `y`, rows have the colour of their answer.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if is_regressor(model):
        raise ValueError(f"regions needs classes or clusters, and {type(model).__name__} has none")
    plane, ax = Plane(model, X, y, columns), figures.axes(ax, size=(5.5, 4.5))
    paint(plane, ax)
    plane.scatter(ax, or_answers=True)
    return plane.finish(ax)


def regions_beside_float(
    model: Any, X: Any, y: Any = None, *, columns: Any = None, axes: Any = None
) -> Any:
    """Train a model and its float64 twin from one seed, and draw their `regions` side by side.

    Parameters
    ----------
    model : Learner
        With the ``precision`` in question. Copies are trained.
    X, y, columns
        As for all of `neurosim.plot`.
    axes : two matplotlib.axes.Axes, optional

    Returns
    -------
    The two axes, with float64 on the first.
    """
    axes, seed = figures.axes(axes, 2, (10, 4.4)), model.random_state or 0
    for ax, precision in zip(axes, (None, model.precision), strict=True):
        twin = clone(model).set_params(precision=precision, random_state=seed)
        regions(twin.fit(X, y), X, y, columns=columns, ax=ax)
    return axes


def paint(plane: Plane, ax: Any) -> np.ndarray:
    """Colour the plane by the model's answers, and return those."""
    across, _, rows = plane.grid()
    answers = plane.ask(plane.model.predict, rows)
    extent = plane.low[0], plane.high[0], plane.low[1], plane.high[1]
    pale = answer_colors(plane, answers.reshape(across.shape))
    ax.imshow(pale, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    return answers


def answer_colors(plane: Plane, answers: np.ndarray) -> np.ndarray:
    """Return the pale RGB colour of each answer on a grid."""
    colors = 0.8 + 0.2 * shades(plane.answer_indices(answers.ravel()).reshape(answers.shape))
    if plane.matches_clusters:  # Neighbours may have one colour, so a border parts them.
        colors[1:][answers[1:] != answers[:-1]] = BORDER
        colors[:, 1:][answers[:, 1:] != answers[:, :-1]] = BORDER
    return colors
