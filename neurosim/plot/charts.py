"""Charts of how learning went."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from neurosim.plot.plane import require, shade, title_of
from neurosim.reports import figures

_DASHES = "-", "--", ":", "-."
_CURVES = {
    "loss_curve_": ("epoch", "sum of squared errors"),
    "errors_": ("epoch", "errors"),
    "objective_history_": ("iteration", "objective"),
}


def learning_curve(model: Any, *, label: str | None = None, ax: Any = None) -> Any:
    """Draw the loss, errors or objective by epoch. Draw on the same axes again to compare.

    Parameters
    ----------
    model : Learner
        Any but TRACED, for which there is `chunk_scores`.
    label : str, optional
        For the legend; by default the learner and the format of its weights.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_is_fitted(model)
    name = next((name for name in _CURVES if hasattr(model, name)), "errors_")
    values = require(model, name, "learning_curve")
    ax = _add(ax, np.arange(1, len(values) + 1), values, label or title_of(model))
    across, up = _CURVES[name]
    return figures.finish(ax, across, "mean squared error" if is_regressor(model) else up)


def chunk_scores(chunks: pd.DataFrame, *, label: str | None = None, ax: Any = None) -> Any:
    """Draw the score of each chunk of a stream. Draw on the same axes again to compare.

    Parameters
    ----------
    chunks : DataFrame
        From `test_then_train`.
    label : str, optional
        For the legend.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = _add(ax, chunks.index, chunks["score"], label)
    return figures.finish(ax, "chunk", "score before learning it", legend=label is not None)


def membership_functions(model: Any, X: Any, feature: int = 0, *, ax: Any = None) -> Any:
    """Draw the fuzzy sets that the clusters of c-means project onto one feature.

    Parameters
    ----------
    model : FuzzyCMeans
    X : array_like of shape (samples, features)
    feature : int, default 0
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    grid, degrees = require(model, "project", "membership_functions")(X)
    for cluster, curve in enumerate(degrees[feature]):
        ax = _add(ax, grid[feature], curve, f"cluster {cluster}")
    names = getattr(model, "feature_names_in_", None)
    return figures.finish(
        ax, f"feature {feature}" if names is None else names[feature], "membership"
    )


def _add(ax: Any, across: Any, up: Any, label: str | None) -> Any:
    ax = figures.axes(ax, size=(6, 4))
    place = len(ax.lines)
    style: Any = {"color": shade(place), "marker": "." if len(up) <= 30 else None}
    # Later curves are dashed and thinner, so that one which lies on another hides none.
    style |= {"linestyle": _DASHES[place % len(_DASHES)], "linewidth": max(3.2 - 0.7 * place, 1.4)}
    ax.plot(across, up, label=label and figures.plain(label), **style)
    if np.asarray(across).dtype.kind == "i":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return ax
