"""How every learner checks its rows, and turns labels into targets."""

from collections.abc import MutableMapping
from dataclasses import replace
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from neurosim.network.network import Network
from neurosim.network.scaling import LARGEST, Samples, Scale
from neurosim.parts.protocols import Growing
from neurosim.training.decimals import decimals_of
from neurosim.training.frames import unmasked

_LATER = {"ensure_all_finite": False}  # The feed checks that on its way.
_PARAMETERS: MutableMapping[type, tuple[str, ...]] = WeakKeyDictionary()

_OF_AN_EARLIER_FIT = (
    "strays_",
    "capacity_",
    "stage_",
    "columns_",
    "constant_weights_",
)


class Reader(BaseEstimator):
    """An estimator whose network takes scaled rows, and a class by its place in ``classes_``."""

    scale: Scale
    network_: Network
    n_features_in_: int
    classes_: np.ndarray
    reading_decimals_: np.ndarray

    _welcomes_classes = False  # Whether a class may first appear in a later `partial_fit`.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. Their names are kept, as finding them outlasts a small fit."""
        if (names := _PARAMETERS.get(type(self))) is None:
            names = _PARAMETERS[type(self)] = tuple(super().get_params(deep=False))
        found = {name: getattr(self, name) for name in names}
        nested = deep and any(hasattr(value, "get_params") for value in found.values())
        return super().get_params(deep) if nested else found

    def as_rows(self, X: Any) -> Any:
        """Return samples with a row for each; a learner of images flattens them."""
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in vars(self)

    def _read(self, X: Any, y: Any, first: bool, classes: Any = None) -> tuple[Samples, np.ndarray]:
        """Check training rows; the `first` settle the features, the scale and the classes."""
        X, y = self.as_rows(unmasked("X", X)), _as_array(unmasked("y", y))
        if first:
            for stale in _OF_AN_EARLIER_FIT:
                self.__dict__.pop(stale, None)
        if first and _is_table(X):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        plain = self._plain_rows(X)
        checked = plain is not None
        if isinstance(self, RegressorMixin):
            if not (checked and _is_column(y, len(X)) and y.dtype.kind in "fiu"):
                plain, y = validate_data(self, X, y, reset=first, y_numeric=True, **_LATER)
            if y.dtype.kind not in "fiub" or max(y.max(), -1.0 * y.min()) > LARGEST["float64"]:
                raise ValueError(f"y must hold real values within {LARGEST['float64']:g}")
            targets = np.ascontiguousarray(y, np.float64)
        elif not isinstance(self, ClassifierMixin):
            plain = plain if checked else validate_data(self, X, reset=first, **_LATER)
            targets = np.zeros(len(plain), np.int64)
        else:
            if not (checked and _is_column(y, len(X))):
                plain, y = validate_data(self, X, y, reset=first, **_LATER)
            targets = self._targets(y, first, classes)
        samples = Samples(plain, self.scale) if first else self._later_rows(plain)
        if first:
            self.reading_decimals_ = decimals_of(samples)
        elif "reading_decimals_" in vars(self):  # Files of earlier releases have no such record.
            self.reading_decimals_ = decimals_of(samples, self.reading_decimals_)
        return samples, targets

    def _read_queries(self, X: Any) -> Samples:
        """Check rows for a fitted model to answer."""
        X = self.as_rows(unmasked("X", X))
        if not self.__sklearn_is_fitted__() or (plain := self._plain_rows(X)) is None:
            check_is_fitted(self)
            plain = validate_data(self, X, reset=False, **_LATER)
        if not len(self.network_.parts.units.weights):  # A layer that grows starts so.
            raise ValueError("the model has no category yet, so it cannot answer: train it first")
        return self._later_rows(plain)

    def _later_rows(self, X: np.ndarray) -> Samples:
        samples = Samples(X, self.network_.blueprint.scaler)
        samples.check_width(self.network_.parts.inputs.width)
        return samples

    def _plain_rows(self, X: Any) -> Any:
        """Return rows as an array, or None if they need scikit-learn's checks, which are slow."""
        if (names := vars(self).get("feature_names_in_")) is not None:
            if type(X) is pd.DataFrame and X.columns.tolist() == list(names):
                X = X.to_numpy()
            # A file's names stay with a model that was trained on it, but arrays are welcome too.
            elif "columns_" not in vars(self):
                return None
        return X if _is_table(X) and X.shape[1] == self.n_features_in_ else None

    def _known_targets(self, y: np.ndarray, classes: Any) -> np.ndarray | None:
        """Return the targets of known labels, or None if they need a closer look."""
        known = self.classes_
        if y.dtype.kind != known.dtype.kind or y.dtype.kind == "O":
            return None
        if classes is not None and list(classes) != known.tolist():
            return None
        targets = known.searchsorted(y)
        return None if np.count_nonzero(known.take(targets, mode="clip") != y) else targets

    def _targets(self, y: np.ndarray, first: bool, classes: Any) -> np.ndarray:
        if not first:
            if len(self.classes_) != len(cast(np.ndarray, self.network_.blueprint.classes)):
                raise ValueError("classes_ no longer has a label for each of the network's classes")
            if (targets := self._known_targets(y, classes)) is not None:
                return targets
        if y.dtype.kind not in "iubU" and not _is_text(y):
            check_classification_targets(y)
        positions, labels = _factorize(y)
        if first:
            self.classes_ = self._classes(labels if classes is None else unique_labels(classes))
            if len(self.classes_) < 2 and not self._welcomes_classes:
                raise ValueError(
                    "y has only one class, and a classifier needs two; if more are to come, give "
                    "partial_fit all of them as classes="
                )
        if self._welcomes_classes and not set(labels.tolist()) <= set(self.classes_.tolist()):
            self._add_classes(labels, first)
        known = {label: target for target, label in enumerate(self.classes_.tolist())}
        fixed = not (first or self._welcomes_classes)
        if fixed and classes is not None and not set(classes) <= set(known):
            raise ValueError(f"classes must stay as at the first call: {list(known)}")
        if unknown := [label for label in labels.tolist() if label not in known]:
            raise ValueError(
                f"y holds {unknown[0]!r}, which is not among the classes {list(known)}: name it "
                "from the start, in the first partial_fit's classes= or in LVQ's reserve="
            )
        return np.array([known[label] for label in labels.tolist()], np.int64).take(positions)

    def _add_classes(self, labels: np.ndarray, first: bool) -> None:
        """Sort new labels into ``classes_``, which moves the targets of the earlier ones."""
        earlier, self.classes_ = self.classes_, unique_labels(self.classes_, labels)
        if not first:
            self.network_ = network = self.network_.copy()
            network.blueprint = replace(network.blueprint, classes=self.classes_)
            self._renumber(network, np.searchsorted(self.classes_, earlier))

    def _renumber(self, network: Network, targets: np.ndarray) -> None:
        labels = cast(Growing, network.parts.units).labels
        labels[:] = targets[labels]

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        """Return the classes for the labels of the first rows, with any that are in reserve."""
        if (reserve := self.get_params(deep=False).get("reserve")) is None:
            return labels
        if np.ndim(reserve) != 1:
            raise ValueError(f"reserve must list the labels of classes to come, not {reserve!r}")
        return unique_labels(labels, np.array(list(reserve))) if len(reserve) else labels


def _factorize(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's position among the sorted labels, and those."""
    if y.dtype.kind == "i" and y[y.argmin()] >= 0 and y[y.argmax()] < 256:  # Quick to count.
        seen = np.bincount(y) > 0
        return (seen.cumsum() - 1).take(y), seen.nonzero()[0].astype(y.dtype)
    return pd.factorize(y, sort=True, size_hint=64)


def _is_table(X: Any) -> bool:
    return type(X) is np.ndarray and X.dtype.kind in "fiu" and X.ndim == 2 and X.size > 0


def _is_column(y: Any, rows: int) -> bool:
    if type(y) is not np.ndarray or y.shape != (rows,):
        return False
    return (
        bool(np.isfinite(y).all())
        if y.dtype.kind == "f"
        else y.dtype.kind in "iubUS" or _is_text(y)
    )


def _is_text(y: np.ndarray) -> bool:
    """Tell whether an array holds objects that are all strings, as a frame's text labels are."""
    return y.dtype.kind == "O" and bool(infer_dtype(y, skipna=False) == "string")


def _as_array(y: Any) -> Any:
    """Return a list or a series as an array if it is a plain column, and else as it is."""
    if type(y) in (list, pd.Series) and _is_column(column := np.asarray(y), len(y)):
        return column
    return y


def takes_y(model: Any) -> bool:
    """Tell whether a model learns from labels or targets."""
    return isinstance(model, ClassifierMixin | RegressorMixin)
