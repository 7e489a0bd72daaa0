"""The plane in which data of any dimension is shown."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from sklearn.base import is_classifier
from sklearn.decomposition import PCA
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from neurosim.reports import figures
from neurosim.training.frames import by_name, unmasked
from neurosim.training.warnings import collect_faults

MOST_POINTS = 5000
MOST_LEGEND_ENTRIES = 12
MARKERS = "os^Dv"


class Plane:
    """Two columns of some rows, or their first two principal components in the scaled space."""

    def __init__(self, model: Any, X: Any, columns: Any = None, names: Any = ()) -> None:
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

    def indices(self, labels: Any, are_answers: bool = False) -> np.ndarray:
        """Return which colour each label has: that of its class, or of the cluster that it is."""
        if are_answers and not is_classifier(self.model):
            return np.asarray(labels)
        known = getattr(self.model, "classes_", np.unique(labels))
        return pd.Index(known).append(pd.Index(np.unique(labels))).unique().get_indexer(labels)

    def scatter(self, ax: Any, y: Any, are_answers: bool = False) -> None:
        """Draw the rows, with a colour and a marker for each label."""
        shown = slice(None, None, -(-len(self.points) // MOST_POINTS))
        if y is None:
            ax.scatter(*self.points[shown].T, 18, figures.FAINT, linewidth=0)
            return
        if len(y) != len(self.points):
            raise ValueError(f"y has {len(y)} labels for {len(self.points)} rows")
        labels, points = np.asarray(y)[shown], self.points[shown]
        distinct = np.unique(labels)
        for label, index in zip(distinct, self.indices(distinct, are_answers), strict=True):
            style = {
                "marker": MARKERS[index % len(MARKERS)],
                "edgecolor": "white",
                "linewidth": 0.4,
            }
            name = figures.plain(label) if len(distinct) <= MOST_LEGEND_ENTRIES else None
            ax.scatter(*points[labels == label].T, 18, figures.color(index), label=name, **style)

    def finish(self, ax: Any) -> Any:
        """Give the axes their limits, labels, title and legend."""
        ax.set(xlim=(self.low[0], self.high[0]), ylim=(self.low[1], self.high[1]))
        ax.set(xlabel=figures.plain(self.labels[0]), ylabel=figures.plain(self.labels[1]))
        ax.set_title(title_of(self.model), fontsize="medium")
        if entries := len(ax.get_legend_handles_labels()[0]):
            ax.legend(fontsize="x-small", framealpha=0.85, ncols=1 + entries // 7)
        return ax


def shades(indices: np.ndarray) -> np.ndarray:
    """Return the RGB colour of each class or unit."""
    return np.array([to_rgb(color) for color in figures.COLORS])[indices % len(figures.COLORS)]


def title_of(model: Any) -> str:
    """Return a model's name with the format of its weights."""
    return f"{type(model).__name__}, weights in {model.precision_['weight']}"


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
