"""Maps of a model's answers."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.base import clone, is_regressor

from neurosim.learners.base import Learner
from neurosim.plot.plane import Columns, Plane, shades, wrong_learner
from neurosim.reports import figures

WHITE = 1.0, 1.0, 1.0
MAP_SIZE = 5.5, 4.5


def regions(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    columns: Columns = None,
    ax: Axes | None = None,
) -> Axes:
    """Colour each point of a plane by the model's answer there, and draw the rows on top.

    Parameters
    ----------
    model : Learner
        A fitted classifier, clusterer or novelty detector.
    X : array_like of shape (samples, features)
        The raw rows to draw.
    y : array_like of shape (samples,), optional
        The labels that give the rows their colours. Without labels, a row has the colour of the
        model's answer.
    columns : pair of int or str, optional
        The two features to show, by position or by name. By default, more than two features are
        projected onto their first two principal components.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if is_regressor(model):
        raise wrong_learner(model, "regions", "learners with classes or clusters")
    plane = Plane(model, X, y, columns)
    ax = figures.axes(ax, size=MAP_SIZE)
    paint(plane, ax)
    plane.scatter(ax, or_answers=True)
    return plane.finish(ax)


def regions_beside_float(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    columns: Columns = None,
    axes: Sequence[Axes] | None = None,
) -> Sequence[Axes]:
    """Train a model in float64 and at its own precision, and draw both `regions` side by side.

    Parameters
    ----------
    model : Learner
        The learner, with the ``precision`` that you want to examine. Two copies are trained from
        one seed, so the model itself is unchanged.
    X : array_like of shape (samples, features)
        The raw rows to train on and to draw.
    y : array_like of shape (samples,), optional
        The labels of the rows.
    columns : pair of int or str, optional
        The two features to show, by position or by name. By default, more than two features are
        projected onto their first two principal components.
    axes : pair of matplotlib.axes.Axes, optional
        The two axes to draw on. By default a new figure is made.

    Returns
    -------
    pair of matplotlib.axes.Axes
        The first shows float64.
    """
    pair = figures.axes(axes, columns=2, size=(10, 4.4))
    for ax, precision in zip(pair, (None, model.precision), strict=True):
        copy = clone(model).set_params(precision=precision, random_state=model.random_state or 0)
        regions(copy.fit(X, y), X, y, columns=columns, ax=ax)
    return pair


def paint(plane: Plane, ax: Axes) -> np.ndarray:
    """Colour the plane by the model's answers, and return the answer at each point of its grid."""
    grid = plane.grid()
    answers = plane.ask(plane.model.predict, grid.rows).reshape(grid.across.shape)
    (left, bottom), (right, top) = plane.low, plane.high
    ax.imshow(
        answer_colors(plane, answers),
        origin="lower",
        extent=(left, right, bottom, top),
        aspect="auto",
        interpolation="nearest",
    )
    return answers


def answer_colors(plane: Plane, answers: np.ndarray) -> np.ndarray:
    """Return the pale RGB colour of each answer on a grid."""
    colors = 0.8 + 0.2 * shades(plane.answer_indices(answers.ravel()).reshape(answers.shape))
    if plane.matches_clusters:  # Neighbouring clusters may have one colour, so a border parts them.
        colors[1:][answers[1:] != answers[:-1]] = WHITE
        colors[:, 1:][answers[:, 1:] != answers[:, :-1]] = WHITE
    return colors
