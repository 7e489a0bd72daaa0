"""Charts of how learning went."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from neurosim.learners.base import Learner
from neurosim.plot.plane import require, shade, title_of, wrong_learner
from neurosim.reports import figures

CHART_SIZE = 6, 4
DASHES = "-", "--", ":", "-."
MOST_MARKED_POINTS = 30
CURVES = {
    "loss_curve_": ("epoch", "sum of squared errors"),
    "errors_": ("epoch", "errors"),
    "objective_history_": ("iteration", "objective"),
}
"""The attributes that may hold a model's progress, each with the labels of the two axes."""


def learning_curve(model: Learner, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a model's loss, errors or objective by epoch. Draw on the same axes again to compare.

    Parameters
    ----------
    model : Learner
        Any fitted learner but TRACED, which has no epochs. Use `chunk_scores` for TRACED.
    label : str, optional
        The curve's name in the legend. By default it is the learner and the format of its weights.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_is_fitted(model)
    attribute = next((name for name in CURVES if hasattr(model, name)), None)
    if attribute is None:
        raise wrong_learner(model, "learning_curve", "learners that train in epochs")
    values = getattr(model, attribute)
    ax = figures.axes(ax, size=CHART_SIZE)
    _add_curve(ax, np.arange(1, len(values) + 1), values, label or title_of(model))
    across, up = CURVES[attribute]
    return figures.finish(ax, across, "mean squared error" if is_regressor(model) else up)


def chunk_scores(chunks: pd.DataFrame, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the score of each chunk of a stream. Draw on the same axes again to compare.

    Parameters
    ----------
    chunks : DataFrame
        The table that `test_then_train` returns.
    label : str, optional
        The curve's name in the legend. Without a name there is no legend.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = figures.axes(ax, size=CHART_SIZE)
    _add_curve(ax, chunks.index, chunks["score"], label)
    up = "score on the chunk, before it is learned"
    return figures.finish(ax, "chunk", up, legend=label is not None)


def membership_functions(
    model: Learner, X: ArrayLike, feature: int = 0, *, ax: Axes | None = None
) -> Axes:
    """Draw how strongly each value of one feature belongs to each cluster of c-means.

    Parameters
    ----------
    model : FuzzyCMeans
        A fitted model.
    X : array_like of shape (samples, features)
        The raw rows whose memberships the curves cover, usually the training rows.
    feature : int, default 0
        The position of the feature to show.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "project", "membership_functions", "FuzzyCMeans")
    grid, degrees = model.project(X)
    ax = figures.axes(ax, size=CHART_SIZE)
    for cluster, curve in enumerate(degrees[feature]):
        _add_curve(ax, grid[feature], curve, f"cluster {cluster}")
    names = getattr(model, "feature_names_in_", None)
    name = f"feature {feature}" if names is None else names[feature]
    return figures.finish(ax, name, "membership")


def _add_curve(ax: Axes, across: np.ndarray, up: np.ndarray, label: str | None) -> None:
    """Draw a curve. Later curves are dashed and thinner, so that they hide no earlier curve."""
    earlier = len(ax.lines)
    ax.plot(
        across,
        up,
        label=label and figures.plain(label),
        color=shade(earlier),
        marker="." if len(up) <= MOST_MARKED_POINTS else None,
        linestyle=DASHES[earlier % len(DASHES)],
        linewidth=max(3.2 - 0.7 * earlier, 1.4),
    )
    if np.asarray(across).dtype.kind == "i":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
