"""The plane in which data of any dimension is shown, and the colours and titles of pictures."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_rgb
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_outlier_detector, is_regressor
from sklearn.decomposition import PCA
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from neurosim.learners.base import Learner
from neurosim.learners.normal_rows import NOVEL
from neurosim.reports import figures
from neurosim.training.frames import by_name, unmasked
from neurosim.training.warnings import collect_faults

Columns = Sequence[int | str] | None
"""The two features that a picture shows, by position or by name."""

MOST_POINTS = 5000
MOST_LEGEND_ENTRIES = 12
MARKERS = "os^Dv"
MARKER_SIZE = 18
MARGIN = 0.08
"""The room on each side of the rows, as a share of their range."""
NO_CLASS = -1
"""The colour index of a cluster that has no rows, in a picture whose colours are classes."""
GOLDEN_RATIO = 0.618034


class PlaneGrid(NamedTuple):
    """A square grid over a plane: each point's two coordinates, and the raw row it stands for."""

    across: np.ndarray
    up: np.ndarray
    rows: np.ndarray


class Plane:
    """Two features of some rows, or their first two principal components after scaling.

    A colour has one meaning in a plane. It is a class if the model or the labels have classes, and
    otherwise a cluster. Among classes, a cluster has the colour of its rows' commonest class.

    Parameters
    ----------
    model : Learner
        A fitted model.
    X : array_like of shape (samples, features)
        Raw rows.
    y : array_like of shape (samples,) or None
        Their labels.
    columns : pair of int or str, optional
        The features to show. By default, more than two are reduced to principal components.
    names : sequence, optional
        The names of the features, for when neither `X` nor the model has any.
    """

    def __init__(
        self,
        model: Learner,
        X: ArrayLike,
        y: ArrayLike | None,
        columns: Columns = None,
        names: Sequence[object] = (),
    ) -> None:
        check_is_fitted(model)
        X = by_name(unmasked("X", X), getattr(model, "feature_names_in_", None))
        self.model, self.X = model, check_array(X)
        self.scaler, features = model.network_.blueprint.scaler, model.n_features_in_
        if self.X.shape[1] != features:
            raise ValueError(f"X has {self.X.shape[1]} features, but the model takes {features}")
        if features < 2:
            raise ValueError("this picture needs two features or more, but the model takes one")
        names = list(getattr(X, "columns", getattr(model, "feature_names_in_", names)))
        self.columns: list[int] | None = None
        if columns is None and features > 2:
            self._components = PCA(2, svd_solver="full").fit(self.scaler(self.X))
            self.labels = ["first principal component", "second principal component"]
        else:
            self.columns = _positions((0, 1) if columns is None else columns, names, features)
            self.labels = [str(names[c]) if names else f"feature {c}" for c in self.columns]
        self.points = self.of_readings(self.X)
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        margin = np.where(high > low, MARGIN * (high - low), 0.5)
        self.low, self.high = low - margin, high + margin

        self.y = None if y is None else np.asarray(y)
        if self.y is not None and len(self.y) != len(self.X):
            raise ValueError(f"y has {len(self.y)} labels, but X has {len(self.X)} rows")
        if is_regressor(model):
            self.y = None
        self._classes = pd.Index(model.classes_ if is_classifier(model) else [])
        if self.y is not None:
            self._classes = pd.Index([*self._classes, *np.unique(self.y)]).unique()
        self.matches_clusters = self.y is not None and not is_classifier(model)
        self._class_of_cluster: dict[int, int] = {}
        self.match_clusters(np.arange(len(self.X)))

    def match_clusters(self, rows: np.ndarray) -> None:
        """Give each cluster of a clusterer the commonest class that it has among some rows."""
        if self.y is None or not self.matches_clusters:
            return
        clusters = self.ask(self.model.predict, self.X[rows])
        counts = pd.crosstab(clusters, self.indices(self.y[rows]))
        self._class_of_cluster = counts.idxmax(axis="columns").to_dict()
        if is_outlier_detector(self.model):  # What is novel belongs to no class.
            self._class_of_cluster.pop(NOVEL, None)

    def of_model(self, model: Learner) -> Self:
        """Return the same plane for another model with the same scale."""
        other = copy.copy(self)
        other.model = model
        return other

    def of_readings(self, X: np.ndarray) -> np.ndarray:
        """Return where raw rows lie in the plane."""
        return self.of_scaled(self.scaler(X)) if self.columns is None else X[:, self.columns]

    def of_scaled(self, rows: np.ndarray) -> np.ndarray:
        """Return where rows of the scaled space, such as weights, lie in the plane."""
        if self.columns is None:
            return (rows - self._components.mean_) @ self._components.components_.T
        return self.scaler.readings(rows)[:, self.columns]

    def grid(self, size: int = 200) -> PlaneGrid:
        """Return a grid of `size` points each way. Any other features are at their means."""
        across, up = np.meshgrid(*np.linspace(self.low, self.high, size).T)
        points = np.column_stack([across.ravel(), up.ravel()])
        if self.columns is None:
            rows = self.scaler.readings(self._components.inverse_transform(points))
        else:
            rows = np.tile(self.X.mean(axis=0), (len(points), 1))
            rows[:, self.columns] = points
        return PlaneGrid(across, up, rows)

    def ask(self, method: Callable[[ArrayLike], np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Call a method of the model on raw rows, without warning if they overflow its formats."""
        names = getattr(self.model, "feature_names_in_", None)
        with collect_faults():
            return method(rows if names is None else pd.DataFrame(rows, columns=names))

    def indices(self, labels: ArrayLike) -> np.ndarray:
        """Return the colour index of each of some classes."""
        return self._classes.get_indexer(labels)

    def answer_indices(self, answers: ArrayLike) -> np.ndarray:
        """Return the colour index of each of some answers of the model."""
        if is_classifier(self.model):
            return self.indices(answers)
        clusters = np.asarray(answers)
        if self.matches_clusters:
            return np.array([self._class_of_cluster.get(c, NO_CLASS) for c in clusters], int)
        return clusters

    def scatter(self, ax: Axes, or_answers: bool = False) -> None:
        """Draw the rows in the colours of their labels.

        Rows without labels are grey. With `or_answers`, they have the colours of their answers.
        """
        shown = slice(None, None, math.ceil(len(self.points) / MOST_POINTS))
        across, up = self.points[shown].T
        if self.y is not None:
            labels = self.y[shown]
            indices = self.indices(np.unique(labels))
        elif or_answers:
            labels = self.ask(self.model.predict, self.X[shown])
            indices = self.answer_indices(np.unique(labels))
        else:
            ax.scatter(across, up, MARKER_SIZE, figures.FAINT, linewidth=0)
            return
        has_legend = len(indices) <= MOST_LEGEND_ENTRIES
        for label, index in zip(np.unique(labels), indices, strict=True):
            ax.scatter(
                across[labels == label],
                up[labels == label],
                MARKER_SIZE,
                color=shade(index),
                marker=MARKERS[index % len(MARKERS)],
                edgecolor="white",
                linewidth=0.4,
                label=figures.plain(self._legend_name(label)) if has_legend else None,
            )

    def _legend_name(self, label: object) -> object:
        """Return what the legend calls a label, or without labels an answer."""
        if self.y is not None or is_classifier(self.model):
            return label
        if is_outlier_detector(self.model):
            return "novel" if label == NOVEL else "normal"
        return f"cluster {label}"

    def finish(self, ax: Axes) -> Axes:
        """Give the axes their limits, labels, title and legend."""
        ax.set(xlim=(self.low[0], self.high[0]), ylim=(self.low[1], self.high[1]))
        ax.set(xlabel=figures.plain(self.labels[0]), ylabel=figures.plain(self.labels[1]))
        ax.set_title(title_of(self.model), fontsize="medium")
        entries, _ = ax.get_legend_handles_labels()
        if entries:
            ax.legend(fontsize="x-small", framealpha=0.85, ncols=1 + len(entries) // 7)
        return ax


def shade(index: int) -> tuple[float, float, float]:
    """Return the RGB colour of a class or a cluster. No two indices have the same colour."""
    if index == NO_CLASS:
        return to_rgb("#C5CCD6")
    if index < len(figures.COLORS):
        return to_rgb(figures.COLORS[index])
    hue = index * GOLDEN_RATIO % 1  # Such steps never repeat a hue, and keep neighbours far apart.
    saturation = (0.9, 0.55)[index % 2]
    brightness = (0.9, 0.5, 0.7)[index % 3]
    return tuple(hsv_to_rgb([hue, saturation, brightness]))


def shades(indices: np.ndarray) -> np.ndarray:
    """Return the `shade` of each index, along a further axis."""
    distinct, places = np.unique(indices, return_inverse=True)
    colors = np.reshape([shade(index) for index in distinct], (-1, 3))
    return colors[places.reshape(np.shape(indices))]


def title_of(model: Learner) -> str:
    """Return a model's name with the format of its weights."""
    return f"{type(model).__name__}, {weights_text(model)}"


def weights_text(model: Learner) -> str:
    """Name the formats of the weights, from the first layer on. Of many, give the word lengths."""
    parts, formats = model.network_.parts, model.network_.formats
    signals = [parts.field(name, "weights").signal for name in parts.layer_names]
    distinct = list(dict.fromkeys(formats[signal] for signal in signals))
    if len(distinct) <= 2:
        return f"weights in {' and '.join(map(str, distinct))}"
    least, most = min(each.bits for each in distinct), max(each.bits for each in distinct)
    return f"weights of {most} bits" if least == most else f"weights of {least} to {most} bits"


def require(model: Learner, attribute: str, picture: str, learners: str) -> None:
    """Refuse a model that lacks the `attribute` which a `picture` for some `learners` draws."""
    check_is_fitted(model)
    if not hasattr(model, attribute):
        raise wrong_learner(model, picture, learners)


def wrong_learner(model: Learner, picture: str, learners: str) -> ValueError:
    """Return the error for a `picture` that only draws other `learners`."""
    return ValueError(
        f"plot.{picture} draws only {learners}, not {type(model).__name__}: "
        "plot.diagram and plot.explore take any learner"
    )


def _positions(columns: Sequence[int | str], names: list[object], features: int) -> list[int]:
    """Return the positions of two features that are given by position or by name."""
    chosen = [names.index(column) if column in names else column for column in columns]
    positions = [int(column) for column in chosen if column in range(features)]
    if len(chosen) != 2 or len(set(positions)) != 2:
        raise ValueError(
            f"columns must be two different features, by name or by position from 0 to "
            f"{features - 1}, not {columns!r}"
        )
    return positions
