"""Pictures of what the units have learned."""

import math
from typing import Any

import numpy as np
from matplotlib.patches import Rectangle
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from neurosim.learners.normal_rows import NORMAL
from neurosim.network.blueprint import range_of
from neurosim.parts.novelty import NormalUnits
from neurosim.parts.reserve import UnitsWithReserve
from neurosim.parts.units import DistanceUnits
from neurosim.plot.maps import paint
from neurosim.plot.plane import Plane, require, shade, shades, title_of
from neurosim.reports import figures


def line(model: Any, X: Any, y: Any = None, *, columns: Any = None, ax: Any = None) -> Any:
    """Draw the line at which each unit of a perceptron or single-layer net starts to fire.

    Parameters
    ----------
    model : Perceptron or SingleLayerNet
    X, y, columns, ax
        As for all of `neurosim.plot`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "intercept_", "line")
    require(model, "decision_function", "line")
    plane, ax = Plane(model, X, y, columns), figures.axes(ax, size=(5.5, 4.5))
    across, up, rows = plane.grid()
    sums = plane.ask(model.decision_function, rows).reshape(*across.shape, -1)
    for unit in range(sums.shape[2]):
        color = shade(unit) if sums.shape[2] > 1 else figures.INK
        if sums[..., unit].min() <= 0 < sums[..., unit].max():
            ax.contour(across, up, sums[..., unit], [0], colors=[color], linewidths=1.5)
    plane.scatter(ax)
    return plane.finish(ax)


def prototypes(model: Any, X: Any, y: Any = None, *, columns: Any = None, ax: Any = None) -> Any:
    """Draw the prototypes as stars, over its regions and the rows.

    Parameters
    ----------
    model : LVQ, or another learner of `DistanceUnits`
    X, y, columns, ax
        As for all of `neurosim.plot`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    weights, labels = _prototypes_of(model, "prototypes")
    plane, ax = Plane(model, X, y, columns), figures.axes(ax, size=(5.5, 4.5))
    paint(plane, ax)
    plane.scatter(ax)
    colors = shades(plane.answer_indices(labels))
    ax.scatter(*plane.of_scaled(weights).T, 220, colors, marker="*", edgecolor=figures.INK)
    return plane.finish(ax)


def prototype_images(model: Any, shape: tuple[int, int] | None = None, *, ax: Any = None) -> Any:
    """Draw the prototypes as images, with a column for each class.

    Parameters
    ----------
    model : LVQ, or another learner of `DistanceUnits`
    shape : (height, width), optional
        By default a square.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    weights, labels = _prototypes_of(model, "prototype_images")
    height, width = shape or (math.isqrt(weights.shape[1]),) * 2
    if height * width != weights.shape[1]:
        raise ValueError(
            f"{weights.shape[1]} features are no {height} by {width} image: give shape"
        )
    classes, counts = np.unique(labels, return_counts=True)
    sheet = np.full((counts.max(), height + 1, len(classes), width + 1), np.nan)
    for column, label in enumerate(classes):
        sheet[: counts[column], :height, column, :width] = weights[labels == label].reshape(
            -1, height, width
        )
    ax = figures.axes(ax, size=(8, min(1 + 0.8 * counts.max(), 10)))
    greys = {
        "cmap": "Greys",
        "clim": tuple(range_of(model.network_.extremes)),
    }  # Those of the data.
    ax.imshow(sheet.reshape(counts.max() * (height + 1), -1), interpolation="nearest", **greys)
    ax.set_xticks(
        np.arange(len(classes)) * (width + 1) + (width - 1) / 2, map(figures.plain, classes)
    )
    ax.set(yticks=[], frame_on=False)
    ax.set_title(title_of(model), fontsize="medium")
    return ax


def _prototypes_of(model: Any, picture: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights of distance units, and the answer that each stands for."""
    check_is_fitted(model)
    network = model.network_
    if isinstance(units := network.parts.units, NormalUnits):
        if units.waiting.all():
            raise ValueError(f"{picture} needs prototypes, and this detector is still empty")
        weights = network.values("units", "weights")[units.waiting == 0]
        return weights, np.full(len(weights), NORMAL)
    if not isinstance(units, DistanceUnits | UnitsWithReserve):
        raise ValueError(f"{picture} needs a model with prototypes_, not {type(model).__name__}")
    answers = network.answers(np.arange(len(network.parts.units.weights)))
    labels = model.classes_[answers] if is_classifier(model) else answers
    return network.values("units", "weights"), labels


def boxes(model: Any, X: Any, y: Any = None, *, columns: Any = (0, 1), ax: Any = None) -> Any:
    """Draw the box of each ART category.

    Parameters
    ----------
    model : FuzzyART or FuzzyARTMAP
    X, y, ax
        As for all of `neurosim.plot`. Without `y`, rows have the colour of their answer.
    columns : two indices or names, default (0, 1)
        A box has no outline in a projection, so this picture always shows columns.

    Returns
    -------
    matplotlib.axes.Axes
    """
    lower, complement = np.hsplit(require(model, "weights_", "boxes"), 2)
    plane, ax = Plane(model, X, y, columns or (0, 1)), figures.axes(ax, size=(5.5, 4.5))
    one = model.network_.values("inputs", "one")
    answers = getattr(model, "category_labels_", np.arange(len(lower)))
    colors = shades(plane.answer_indices(answers))
    corners = zip(plane.of_scaled(lower), plane.of_scaled(one - complement), colors, strict=True)
    for low, high, color in corners:
        ax.add_patch(Rectangle(low, *(high - low), edgecolor=color, facecolor=(*color, 0.1)))
    plane.scatter(ax, or_answers=True)
    return plane.finish(ax)


def centers(model: Any, X: Any, *, columns: Any = None, ax: Any = None) -> Any:
    """Draw the centres of c-means with their paths. A row's colour mixes its memberships.

    Parameters
    ----------
    model : FuzzyCMeans
    X, columns, ax
        As for all of `neurosim.plot`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    history = require(model, "center_history_", "centers")
    plane, ax = Plane(model, X, None, columns), figures.axes(ax, size=(5.5, 4.5))
    memberships = plane.ask(model.memberships, plane.X)
    colors = shades(np.arange(memberships.shape[1]))
    sizes = 4 + 36 * memberships.max(axis=1) ** 2
    ax.scatter(*plane.points.T, sizes, np.clip(memberships @ colors, 0, 1), linewidth=0, alpha=0.8)
    for index, path in enumerate(history.swapaxes(0, 1)):
        name = None if index else "path of a centre"
        ax.plot(*plane.of_scaled(path).T, ".-", color=figures.INK, linewidth=1, label=name)
    ends = plane.of_scaled(model.cluster_centers_)
    ax.scatter(*ends.T, 260, colors, marker="*", edgecolor=figures.INK, zorder=3)
    return plane.finish(ax)
