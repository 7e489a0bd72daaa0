"""How every learner checks its rows, and turns labels into the targets of its network.

scikit-learn's checks take longer than a small `partial_fit` does. So plain arrays take a quick
path here, and only other input goes through ``validate_data``.
"""

from collections.abc import Collection, MutableMapping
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

_WITHOUT_FINITE_CHECK = {"ensure_all_finite": False}  # Casting the rows checks that anyway.
_PARAMETER_NAMES: MutableMapping[type, tuple[str, ...]] = WeakKeyDictionary()

_RESET_BY_A_NEW_FIT = "strays_", "capacity_", "stage_", "columns_", "constant_weights_"


class Reader(BaseEstimator):
    """The base class that checks a learner's input.

    It turns rows into scaled `Samples`, and each label into its position in ``classes_``.
    """

    scale: Scale
    network_: Network
    n_features_in_: int
    classes_: np.ndarray
    reading_decimals_: np.ndarray
    strays_: np.ndarray

    _welcomes_classes = False  # Whether a class may first appear in a later `partial_fit`.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters of the constructor, as in scikit-learn.

        Parameters
        ----------
        deep : bool, default True
            Whether to include the parameters of those parameters that have some, such as a device.
        """
        # Finding the names takes longer than a small fit, so it is done once for each class.
        names = _PARAMETER_NAMES.get(type(self))
        if names is None:
            names = _PARAMETER_NAMES[type(self)] = tuple(super().get_params(deep=False))
        found = {name: getattr(self, name) for name in names}
        is_nested = deep and any(hasattr(value, "get_params") for value in found.values())
        return super().get_params(deep) if is_nested else found

    def as_rows(self, X: Any) -> Any:
        """Return `X` with one row for each sample. A learner that takes images flattens them."""
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in vars(self)

    def _read(self, X: Any, y: Any, first: bool, classes: Any = None) -> tuple[Samples, np.ndarray]:
        """Check training rows, and return them with their targets.

        The `first` rows of a training decide the features, the scale and the classes.
        """
        X, y = self.as_rows(unmasked("X", X)), _as_array(unmasked("y", y))
        if first:
            for stale in _RESET_BY_A_NEW_FIT:
                self.__dict__.pop(stale, None)
            if _is_numeric_matrix(X):
                self.n_features_in_ = X.shape[1]
                self.__dict__.pop("feature_names_in_", None)
        rows, targets = self._rows_and_targets(X, y, first, classes)
        if first:
            samples = Samples(rows, self.scale)
            self.reading_decimals_ = decimals_of(samples)
        else:
            samples = self._later_rows(rows)
            if "reading_decimals_" in vars(self):  # Files of earlier releases have no such record.
                self.reading_decimals_ = decimals_of(samples, self.reading_decimals_)
        return samples, targets

    def _rows_and_targets(
        self, X: Any, y: Any, first: bool, classes: Collection | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `X` as an array, and `y` as real targets, class positions or else zeros."""
        rows = self._plain_rows(X)
        if not takes_y(self):
            if rows is None:
                rows = validate_data(self, X, reset=first, **_WITHOUT_FINITE_CHECK)
            return rows, np.zeros(len(rows), np.int64)
        if not isinstance(self, RegressorMixin):
            if rows is None or not _is_plain_column(y, len(X)):
                rows, y = validate_data(self, X, y, reset=first, **_WITHOUT_FINITE_CHECK)
            return rows, self._targets(y, first, classes)
        if rows is None or not (_is_plain_column(y, len(X)) and y.dtype.kind in "fiu"):
            rows, y = validate_data(
                self, X, y, reset=first, y_numeric=True, **_WITHOUT_FINITE_CHECK
            )
        largest = LARGEST["float64"]
        if y.dtype.kind not in "fiub" or max(y.max(), -1.0 * y.min()) > largest:
            raise ValueError(f"y must hold real values within {largest:g} of zero")
        return rows, np.ascontiguousarray(y, np.float64)

    def _read_queries(self, X: Any) -> Samples:
        """Check the rows that a fitted model is asked to answer, and return them with its scale."""
        X = self.as_rows(unmasked("X", X))
        plain = self._plain_rows(X) if self.__sklearn_is_fitted__() else None
        if plain is None:
            check_is_fitted(self)
            plain = validate_data(self, X, reset=False, **_WITHOUT_FINITE_CHECK)
        if not len(self.network_.parts.units.weights):  # A layer that grows starts empty.
            raise ValueError("the model has no category yet, so it cannot answer: train it first")
        return self._later_rows(plain)

    def _later_rows(self, X: np.ndarray) -> Samples:
        """Return rows with the scale that the first rows have set."""
        samples = Samples(X, self.network_.blueprint.scaler)
        samples.check_width(self.network_.parts.inputs.width)
        return samples

    def _plain_rows(self, X: Any) -> np.ndarray | None:
        """Return rows as an array, or None if they need scikit-learn's checks, which are slow."""
        names = vars(self).get("feature_names_in_")
        if names is not None:
            if type(X) is pd.DataFrame and X.columns.tolist() == list(names):
                X = X.to_numpy()
            # A model from the command line knows its file's names, but takes bare arrays too.
            elif "columns_" not in vars(self):
                return None
        return X if _is_numeric_matrix(X) and X.shape[1] == self.n_features_in_ else None

    def _known_targets(self, y: np.ndarray, classes: Collection | None) -> np.ndarray | None:
        """Return each label's position in ``classes_``, or None if the quick way cannot tell."""
        known = self.classes_
        if y.dtype.kind != known.dtype.kind or y.dtype.kind == "O":
            return None
        if classes is not None and list(classes) != known.tolist():
            return None
        targets = known.searchsorted(y)
        return None if np.count_nonzero(known.take(targets, mode="clip") != y) else targets

    def _targets(self, y: np.ndarray, first: bool, classes: Collection | None) -> np.ndarray:
        """Return each label's position in ``classes_``, which the `first` labels set up."""
        if not first:
            if len(self.classes_) != len(cast(np.ndarray, self.network_.blueprint.classes)):
                raise ValueError("classes_ no longer has a label for each of the network's classes")
            targets = self._known_targets(y, classes)
            if targets is not None:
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
        are_settled = not (first or self._welcomes_classes)
        if are_settled and classes is not None and not set(classes) <= set(known):
            raise ValueError(f"classes must stay as at the first call: {list(known)}")
        if unknown := [label for label in labels.tolist() if label not in known]:
            raise ValueError(
                f"y holds {unknown[0]!r}, which is not among the classes {list(known)}: name it "
                "from the start, in the first partial_fit's classes= or in LVQ's reserve="
            )
        return np.array([known[label] for label in labels.tolist()], np.int64).take(positions)

    def _add_classes(self, labels: np.ndarray, first: bool) -> None:
        """Sort new labels into ``classes_``, and renumber the classes of the existing units."""
        earlier, self.classes_ = self.classes_, unique_labels(self.classes_, labels)
        if not first:
            self.network_ = network = self.network_.copy()
            network.blueprint = replace(network.blueprint, classes=self.classes_)
            self._renumber(network, np.searchsorted(self.classes_, earlier))

    def _renumber(self, network: Network, targets: np.ndarray) -> None:
        """Give each unit its class's new position. `targets` holds those in the old order."""
        labels = cast(Growing, network.parts.units).labels
        labels[:] = targets[labels]

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        """Return the labels of the first rows, together with any that ``reserve`` names."""
        reserve = self.get_params(deep=False).get("reserve")
        if reserve is None:
            return labels
        if np.ndim(reserve) != 1:
            raise ValueError(f"reserve must list the labels of classes to come, not {reserve!r}")
        return unique_labels(labels, np.array(list(reserve))) if len(reserve) else labels


def _factorize(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's position among the distinct labels, and those labels in sorted order."""
    if y.dtype.kind == "i" and y[y.argmin()] >= 0 and y[y.argmax()] < 256:  # Quick to count.
        seen = np.bincount(y) > 0
        return (seen.cumsum() - 1).take(y), seen.nonzero()[0].astype(y.dtype)
    return pd.factorize(y, sort=True, size_hint=64)


def _is_numeric_matrix(X: object) -> bool:
    """Tell whether `X` is a plain two-dimensional array of numbers that is not empty."""
    return type(X) is np.ndarray and X.dtype.kind in "fiu" and X.ndim == 2 and X.size > 0


def _is_plain_column(y: object, rows: int) -> bool:
    """Tell whether `y` is an array with one finite number or one string for each row."""
    if type(y) is not np.ndarray or y.shape != (rows,):
        return False
    if y.dtype.kind == "f":
        return bool(np.isfinite(y).all())
    return y.dtype.kind in "iubUS" or _is_text(y)


def _is_text(y: np.ndarray) -> bool:
    """Tell whether an array holds objects that are all strings, as a frame's text labels are."""
    return y.dtype.kind == "O" and bool(infer_dtype(y, skipna=False) == "string")


def _as_array(y: Any) -> Any:
    """Return a list or a series as an array if it makes a plain column, and else unchanged."""
    if type(y) not in (list, pd.Series):
        return y
    column = np.asarray(y)
    return column if _is_plain_column(column, len(y)) else y


def takes_y(model: object) -> bool:
    """Tell whether a model learns from labels or targets."""
    return isinstance(model, ClassifierMixin | RegressorMixin)
