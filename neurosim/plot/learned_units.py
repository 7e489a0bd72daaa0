"""Pictures of what the units have learned."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from neurosim.learners.base import Learner
from neurosim.learners.normal_rows import NORMAL
from neurosim.network.blueprint import range_of
from neurosim.parts.novelty import NormalUnits
from neurosim.parts.reserve import UnitsWithReserve
from neurosim.parts.units import DistanceUnits
from neurosim.plot.maps import MAP_SIZE, paint
from neurosim.plot.plane import Columns, Plane, require, shade, shades, title_of, wrong_learner
from neurosim.reports import figures
from neurosim.reports.figures import INK

STAR_SIZE = 240


def line(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    columns: Columns = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the line at which each unit of a single layer starts to fire.

    Parameters
    ----------
    model : Perceptron or SingleLayerNet
        A fitted model.
    X : array_like of shape (samples, features)
        The raw rows to draw.
    y : array_like of shape (samples,), optional
        The labels that give the rows their colours.
    columns : pair of int or str, optional
        The two features to show, by position or by name. By default, more than two features are
        projected onto their first two principal components.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    for attribute in "intercept_", "decision_function":
        require(model, attribute, "line", "Perceptron and SingleLayerNet")
    plane = Plane(model, X, y, columns)
    ax = figures.axes(ax, size=MAP_SIZE)
    grid = plane.grid()
    sums = plane.ask(model.decision_function, grid.rows).reshape(*grid.across.shape, -1)
    units = sums.shape[2]
    for unit in range(units):
        own = sums[..., unit]
        if own.min() <= 0 < own.max():
            color = shade(unit) if units > 1 else INK
            ax.contour(grid.across, grid.up, own, [0], colors=[color], linewidths=1.5)
    plane.scatter(ax)
    return plane.finish(ax)


def prototypes(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    columns: Columns = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model's prototypes as stars, over its `regions` and the rows.

    Parameters
    ----------
    model : LVQ, Novelty, or another learner with `DistanceUnits`
        A fitted model.
    X : array_like of shape (samples, features)
        The raw rows to draw.
    y : array_like of shape (samples,), optional
        The labels that give the rows their colours.
    columns : pair of int or str, optional
        The two features to show, by position or by name. By default, more than two features are
        projected onto their first two principal components.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    weights, answers = _prototypes_of(model, "prototypes")
    plane = Plane(model, X, y, columns)
    ax = figures.axes(ax, size=MAP_SIZE)
    paint(plane, ax)
    plane.scatter(ax)
    _draw_stars(ax, plane.of_scaled(weights), shades(plane.answer_indices(answers)))
    return plane.finish(ax)


def prototype_images(
    model: Learner, shape: tuple[int, int] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the prototypes of a model of images as images, with a column for each class.

    Parameters
    ----------
    model : LVQ, Novelty, or another learner with `DistanceUnits`
        A fitted model, whose features are the pixels of an image, row by row.
    shape : (height, width), optional
        The size of an image in pixels. By default the image is square.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    weights, answers = _prototypes_of(model, "prototype_images")
    features = weights.shape[1]
    height, width = shape or (math.isqrt(features), math.isqrt(features))
    if height * width != features:
        raise ValueError(
            f"the model's {features} features are not an image of {height} by {width} pixels: "
            "give shape=(height, width)"
        )
    classes, counts = np.unique(answers, return_counts=True)
    rows = counts.max()
    sheet = np.full((rows, height + 1, len(classes), width + 1), np.nan)  # NaN leaves a gap.
    for column, label in enumerate(classes):
        images = weights[answers == label].reshape(-1, height, width)
        sheet[: len(images), :height, column, :width] = images
    ax = figures.axes(ax, size=(8, min(1 + 0.8 * rows, 10)))
    white, black = range_of(model.network_.extremes)
    pixels = sheet.reshape(rows * (height + 1), -1)
    ax.imshow(pixels, interpolation="nearest", cmap="Greys", vmin=white, vmax=black)
    middles = np.arange(len(classes)) * (width + 1) + (width - 1) / 2
    ax.set_xticks(middles, [figures.plain(label) for label in classes])
    ax.set(yticks=[], frame_on=False)
    ax.set_title(title_of(model), fontsize="medium")
    return ax


def _prototypes_of(model: Learner, picture: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights of a model's prototypes, and the answer that each stands for."""
    check_is_fitted(model)
    network = model.network_
    units, weights = network.parts.units, network.values("units", "weights")
    if isinstance(units, NormalUnits):
        if units.waiting.all():
            raise ValueError(
                f"plot.{picture} has nothing to draw, as this detector is still empty: "
                "let it learn some rows first"
            )
        in_use = weights[units.waiting == 0]
        return in_use, np.full(len(in_use), NORMAL)
    if not isinstance(units, DistanceUnits | UnitsWithReserve):
        raise wrong_learner(model, picture, "learners with prototypes, such as LVQ")
    answers = network.answers(np.arange(len(weights)))
    return weights, model.classes_[answers] if is_classifier(model) else answers


def _draw_stars(ax: Axes, points: np.ndarray, colors: np.ndarray) -> None:
    across, up = points.T
    ax.scatter(across, up, STAR_SIZE, colors, marker="*", edgecolor=INK, zorder=3)


def boxes(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    columns: Columns = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw the box of each category of an ART model, on two features.

    Parameters
    ----------
    model : FuzzyART or FuzzyARTMAP
        A fitted model.
    X : array_like of shape (samples, features)
        The raw rows to draw.
    y : array_like of shape (samples,), optional
        The labels that give the rows their colours. Without labels, a row has the colour of the
        model's answer.
    columns : pair of int or str, default (0, 1)
        The two features to show, by position or by name. This picture never uses principal
        components, in which a box would not be a rectangle.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "weights_", "boxes", "FuzzyART and FuzzyARTMAP")
    plane = Plane(model, X, y, columns or (0, 1))
    ax = figures.axes(ax, size=MAP_SIZE)
    # A category's weights are its lower corner, and then one minus its upper corner.
    lower, complement = np.hsplit(model.weights_, 2)
    upper = model.network_.values("inputs", "one") - complement
    answers = getattr(model, "category_labels_", np.arange(len(lower)))
    colors = shades(plane.answer_indices(answers))
    for low, high, color in zip(
        plane.of_scaled(lower), plane.of_scaled(upper), colors, strict=True
    ):
        ax.add_patch(Rectangle(low, *(high - low), edgecolor=color, facecolor=(*color, 0.1)))
    plane.scatter(ax, or_answers=True)
    return plane.finish(ax)


def centers(
    model: Learner, X: ArrayLike, *, columns: Columns = None, ax: Axes | None = None
) -> Axes:
    """Draw the centres of c-means as stars, with the paths that they took in training.

    A row's colour mixes those of the centres by its memberships. A row is larger the more clearly
    it belongs to one centre.

    Parameters
    ----------
    model : FuzzyCMeans
        A fitted model.
    X : array_like of shape (samples, features)
        The raw rows to draw.
    columns : pair of int or str, optional
        The two features to show, by position or by name. By default, more than two features are
        projected onto their first two principal components.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "center_history_", "centers", "FuzzyCMeans")
    plane = Plane(model, X, None, columns)
    ax = figures.axes(ax, size=MAP_SIZE)
    memberships = plane.ask(model.memberships, plane.X)
    colors = shades(np.arange(memberships.shape[1]))
    sizes = 4 + 36 * memberships.max(axis=1) ** 2
    across, up = plane.points.T
    ax.scatter(across, up, sizes, np.clip(memberships @ colors, 0, 1), linewidth=0, alpha=0.8)
    for center, path in enumerate(model.center_history_.swapaxes(0, 1)):
        label = "path of a centre" if center == 0 else None
        ax.plot(*plane.of_scaled(path).T, ".-", color=INK, linewidth=1, label=label)
    _draw_stars(ax, plane.of_scaled(model.cluster_centers_), colors)
    return plane.finish(ax)
