"""The plane in which data of any dimension is shown."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import hsv_to_rgb, to_rgb
from sklearn.base import is_classifier, is_outlier_detector, is_regressor
from sklearn.decomposition import PCA
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from neurosim.learners.normal_rows import NOVEL
from neurosim.reports import figures
from neurosim.training.frames import by_name, unmasked
from neurosim.training.warnings import collect_faults

MOST_POINTS = 5000
MOST_LEGEND_ENTRIES = 12
MARKERS = "os^Dv"
NO_CLASS = -1
"""The colour of a cluster that has none of the rows, where colours stand for classes."""


class Plane:
    """Two columns of some rows, or their first two principal components in the scaled space.

    A colour has one meaning in it: a class if the model or the labels `y` have any, and otherwise a
    cluster. Among classes, a cluster has the colour of the commonest class of its rows.
    """

    def __init__(self, model: Any, X: Any, y: Any, columns: Any = None, names: Any = ()) -> None:
        check_is_fitted(model)
        X = by_name(unmasked("X", X), getattr(model, "feature_names_in_", None))
        self.model, self.X = model, check_array(X)
        self.scaler, features = model.network_.blueprint.scaler, model.n_features_in_
        if self.X.shape[1] != features or features < 2:
            raise ValueError(f"X needs the model's {features} features, and a plane needs two")
        names = list(getattr(X, "columns", getattr(model, "feature_names_in_", names)))
        self.columns = (
            None if columns is None and features > 2 else _positions(columns, names, features)
        )
        if self.columns is None:
            self._components = PCA(2, svd_solver="full").fit(self.scaler(self.X))
            self.labels = ["first principal component", "second principal component"]
        else:
            self.labels = [names[c] if names else f"feature {c}" for c in self.columns]
        self.points = self.of_readings(self.X)
        self.low, self.high = self.points.min(axis=0), self.points.max(axis=0)
        margin = np.where(self.high > self.low, 0.08 * (self.high - self.low), 0.5)
        self.low, self.high = self.low - margin, self.high + margin
        if y is not None and len(y) != len(self.points):
            raise ValueError(f"y has {len(y)} labels for {len(self.points)} rows")
        self.y: Any = None if y is None or is_regressor(model) else np.asarray(y)
        self._classes = pd.Index(model.classes_ if is_classifier(model) else [])
        if self.y is not None:
            self._classes = pd.Index([*self._classes, *np.unique(self.y)]).unique()
        self.matches_clusters = self.y is not None and not is_classifier(model)
        self._class_of: dict[int, int] = {}
        self.match_clusters(np.arange(len(self.X)))

    def match_clusters(self, rows: np.ndarray) -> None:
        """Give each of a clusterer's answers the commonest class that it has among some rows."""
        if self.matches_clusters:
            clusters = self.ask(self.model.predict, self.X[rows])
            counts = pd.crosstab(clusters, self.indices(self.y[rows]))
            self._class_of = counts.idxmax(axis="columns").to_dict()
            if is_outlier_detector(self.model):  # What is novel belongs to no class.
                self._class_of.pop(NOVEL, None)

    def of_model(self, model: Any) -> "Plane":
        """Return the same plane for another model with the same scale."""
        twin = copy.copy(self)
        twin.model = model
        return twin

    def of_readings(self, X: np.ndarray) -> np.ndarray:
        """Return where raw rows lie."""
        return self.of_scaled(self.scaler(X)) if self.columns is None else X[:, self.columns]

    def of_scaled(self, rows: np.ndarray) -> np.ndarray:
        """Return where rows of the scaled space lie, such as weights."""
        if self.columns is None:
            return self._components.transform(rows)
        return self.scaler.readings(rows)[:, self.columns]

    def grid(self, size: int = 200) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the two coordinates of a square grid, and its points as raw rows."""
        across, up = np.meshgrid(*np.linspace(self.low, self.high, size).T)
        points = np.column_stack([across.ravel(), up.ravel()])
        if self.columns is None:
            return across, up, self.scaler.readings(self._components.inverse_transform(points))
        rows = np.tile(self.X.mean(axis=0), (len(points), 1))
        rows[:, self.columns] = points
        return across, up, rows

    def ask(self, method: Any, rows: np.ndarray) -> np.ndarray:
        """Call a method of the model on raw rows, which may lie beyond what its formats hold."""
        names = getattr(self.model, "feature_names_in_", None)
        with collect_faults():
            return method(rows if names is None else pd.DataFrame(rows, columns=names))

    def indices(self, labels: Any) -> np.ndarray:
        """Return which colour each class has."""
        return self._classes.get_indexer(labels)

    def answer_indices(self, labels: Any) -> np.ndarray:
        """Return which colour each of the model's answers has."""
        if is_classifier(self.model):
            return self.indices(labels)
        if self.matches_clusters:
            return np.array([self._class_of.get(cluster, NO_CLASS) for cluster in labels], int)
        return np.asarray(labels)

    def scatter(self, ax: Any, or_answers: bool = False) -> None:
        """Draw the rows by their labels. Without any they are grey, or drawn by their answers."""
        shown = slice(None, None, -(-len(self.points) // MOST_POINTS))
        points = self.points[shown]
        if self.y is not None:
            labels, indices_of = self.y[shown], self.indices
        elif or_answers:
            labels, indices_of = self.ask(self.model.predict, self.X[shown]), self.answer_indices
        else:
            ax.scatter(*points.T, 18, figures.FAINT, linewidth=0)
            return
        distinct = np.unique(labels)
        for label, index in zip(distinct, indices_of(distinct), strict=True):
            style = {
                "marker": MARKERS[index % len(MARKERS)],
                "edgecolor": "white",
                "linewidth": 0.4,
            }
            name = figures.plain(label) if len(distinct) <= MOST_LEGEND_ENTRIES else None
            ax.scatter(*points[labels == label].T, 18, color=shade(index), label=name, **style)

    def finish(self, ax: Any) -> Any:
        """Give the axes their limits, labels, title and legend."""
        ax.set(xlim=(self.low[0], self.high[0]), ylim=(self.low[1], self.high[1]))
        ax.set(xlabel=figures.plain(self.labels[0]), ylabel=figures.plain(self.labels[1]))
        ax.set_title(title_of(self.model), fontsize="medium")
        if entries := len(ax.get_legend_handles_labels()[0]):
            ax.legend(fontsize="x-small", framealpha=0.85, ncols=1 + entries // 7)
        return ax


def shade(index: int) -> tuple[float, ...]:
    """Return the RGB colour of a class or a unit. No two have the same."""
    if index == NO_CLASS:
        return to_rgb("#C5CCD6")
    if index < len(figures.COLORS):
        return to_rgb(figures.COLORS[index])
    # Steps of the golden ratio never return to a hue, and keep neighbours far apart.
    hue, saturation, value = (
        index * 0.618034 % 1,
        (0.9, 0.55)[index % 2],
        (0.9, 0.5, 0.7)[index % 3],
    )
    return tuple(hsv_to_rgb([hue, saturation, value]))


def shades(indices: np.ndarray) -> np.ndarray:
    """Return the `shade` of each index, along a further axis."""
    distinct, places = np.unique(indices, return_inverse=True)
    colors = np.reshape([shade(index) for index in distinct], (-1, 3))
    return colors[places.reshape(np.shape(indices))]


def title_of(model: Any) -> str:
    """Return a model's name with the format of its weights."""
    return f"{type(model).__name__}, {weights_text(model)}"


def weights_text(model: Any) -> str:
    """Say what formats the weights have, from the first layer to the last, or else how wide."""
    parts, formats = model.network_.parts, model.network_.formats
    signals = [parts.field(name, "weights").signal for name in parts.layer_names]
    forms = list(dict.fromkeys(formats[signal] for signal in signals))
    if len(forms) <= 2:
        return f"weights in {' and '.join(map(str, forms))}"
    least, most = min(form.bits for form in forms), max(form.bits for form in forms)
    return f"weights of {most} bits" if least == most else f"weights of {least} to {most} bits"


def require(model: Any, attribute: str, picture: str) -> Any:
    """Return what a picture needs of a model, or say that it is for another learner."""
    check_is_fitted(model)
    if not hasattr(model, attribute):
        raise ValueError(f"{picture} needs a model with {attribute}, not {type(model).__name__}")
    return getattr(model, attribute)


def _positions(columns: Any, names: list[Any], features: int) -> list[int]:
    chosen = [names.index(c) if c in names else c for c in ((0, 1) if columns is None else columns)]
    if len(chosen) != 2 or len(set(chosen) & set(range(features))) != 2:
        raise ValueError(f"columns must be two of the {features} features, not {columns!r}")
    return chosen
