"""What all learners share: checking input, showing the datapath, and changing precision."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from neurosim.learners import faults, parameters
from neurosim.learners.devices import read_device
from neurosim.network import damage
from neurosim.network.blueprint import Blueprint
from neurosim.network.network import Network
from neurosim.network.parts import Parts, roles
from neurosim.network.scaling import Samples, Scale
from neurosim.numerics.notation import Format
from neurosim.numerics.precision import Precision

_LATER = {"ensure_all_finite": False}  # The feed checks that on its way.


class LearnedArray:
    """An attribute that shows one of the weighted units' arrays as float64 values.

    Assigning to it casts the values into the network. It cannot be changed in place.
    """

    def __init__(self, field: str) -> None:
        self.field = field

    def __get__(self, model: Learner | None, owner: type) -> Any:
        if model is None:
            return self
        check_is_fitted(model)
        values = model.network_.values("units", self.field)
        values.flags.writeable = False
        return values

    def __set__(self, model: Learner, values: ArrayLike) -> None:
        check_is_fitted(model)
        network, values = model.network_.copy(), np.asarray(values, dtype=np.float64)
        stored = getattr(network.parts.units, self.field)
        signal = roles(network.parts.units)[self.field].signal.name
        if signal not in network.formats:
            raise ValueError(f"this model has no {signal} to set")
        if values.shape != stored.shape or not np.isfinite(values).all():
            raise ValueError(f"the {self.field} must be finite numbers of shape {stored.shape}")
        stored[...] = network.datapath.load(signal, values)
        faults.report(faults.overflows(network.datapath, model.network_.datapath))
        model.network_ = network


class Learner(BaseEstimator):
    """An estimator that is a network, run in float or in fixed point.

    Attributes
    ----------
    network_ : Network
        The layers. Print it, or `step` a sample through it.
    """

    precision: Precision
    scale: Scale
    random_state: Any
    network_: Network

    n_features_in_: int
    classes_: np.ndarray
    _settled: Mapping[str, Any] = {}  # The parameters as training began.
    _unit_fields: tuple[str, ...] = ()  # The arrays to cut, where a dead unit is taken out.
    _welcomes_classes = False  # Whether a class may first appear in a later `partial_fit`.

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Check the parameters, and return the parts with their starting values.

        Parameters
        ----------
        samples : Samples
            The training rows; ``samples[rows]`` gives them scaled.
        targets : ndarray of int
            Each row's position in ``classes_``, or zeros for a learner without classes.
        random : RandomState
            For starting weights.

        Returns
        -------
        Parts
        """
        raise NotImplementedError

    @property
    def precision_(self) -> dict[str, Format]:
        """Every signal's resolved format. Passing it as ``precision=`` repeats the run."""
        check_is_fitted(self)
        return dict(self.network_.formats)

    @property
    def signals_(self) -> pd.DataFrame:
        """Each signal's format, and what its casts lost in training.

        ``overflows`` leaves out ``near_misses``, the values that a saturating format clipped by
        one step only. ``underflows`` were not zero and rounded to zero. ``lost_updates`` were to
        change a stored value and were rounded away.
        """
        formats, datapath = self.precision_, self.network_.datapath
        counters = "overflows", "underflows", "near_misses", "lost_updates"
        columns = {"format": formats} | {name: datapath.counts(name) for name in counters}
        return pd.DataFrame(columns).rename_axis("signal")

    def with_precision(self, precision: Precision) -> Self:
        """Return a copy whose learned state is rounded to `precision`, without training again.

        Parameters
        ----------
        precision : int, str, format, dict or None
            As the constructor takes it. Open binary points suit the learned values.

        Returns
        -------
        Learner
            A fitted copy, whose ``signals_`` count the rounding alone.
        """
        check_is_fitted(self)
        twin = self._with_network(self._rounded(precision))
        twin.precision, twin._settled = precision, {**twin._settled, "precision": precision}
        network = twin.network_
        faults.report(faults.overflows(network.datapath) + faults.crushed_inputs(network))
        return twin

    def with_faults(
        self, *, flipped: float = 0, stuck: float = 0, dead: float = 0, random_state: Any = None
    ) -> Self:
        """Return a copy with faults in its stored weights. `partial_fit` heals only flipped bits.

        Parameters
        ----------
        flipped : float, default 0
            The chance that each bit is inverted.
        stuck : float, default 0
            The chance that each bit is stuck, as often at zero as at one.
        dead : float, default 0
            The share of the units that die. A prototype, centre or neuron is taken out, as is an
            association unit. Any other unit's weights are stuck at zero.
        random_state : int or RandomState, optional

        Returns
        -------
        Learner
        """
        check_is_fitted(self)
        for name, chance in ("flipped", flipped), ("stuck", stuck), ("dead", dead):
            parameters.number(name, chance, least=0, most=1)
        network, random = self.network_.copy(), generator(_seed(random_state), "faults")
        twin = self._with_network(network)
        damage.inflict(network, flipped, stuck, twin._kill(network, dead, random), random)
        network.blueprint = replace(network.blueprint, parts=network.real_parts())
        return twin

    def rehearsal(self, X: Any, y: Any, learn: bool) -> tuple[Network, Samples, Any, Any]:
        """Return a copy of the network, checked rows, and if it is to `learn`, targets and rate."""
        if not learn:
            with self._recalling(X) as (network, samples):
                return network, samples, None, None
        twin: Any = copy.copy(self)
        samples, targets = twin._read(X, y, first=False)
        return twin._working_copy(len(samples)), samples, targets, twin.stream_rate

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of a ``device`` included, as in ``device__noise=0.1``."""
        if hasattr(self, "device"):
            nested = [name for name in params if name.startswith("device__")]
            if changes := {name.removeprefix("device__"): params.pop(name) for name in nested}:
                params["device"] = read_device(params.get("device", self.device), **changes)
        return super().set_params(**params)

    def untrained(self) -> Self | None:
        """Return an unfitted copy that stops at its starting weights, if it has any."""
        return None

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in vars(self)

    def _kill(self, network: Network, share: float, random: np.random.RandomState) -> np.ndarray:
        """Take out a share of the units, or return the weights that are to be stuck at zero."""
        dead = np.zeros(network.parts.units.weights.shape, bool)
        chosen = random.permutation(len(dead))[: round(share * len(dead))]
        dead[chosen] = True
        if not self._unit_fields:
            return dead
        if len(chosen) and len(dead) - len(chosen) < 2:
            raise ValueError(f"dead={share:g} leaves fewer than two of the {len(dead)} units")
        damage.remove_units(network, chosen, self._unit_fields)
        return dead[~dead[:, 0]]

    def _with_network(self, network: Network) -> Self:
        """Return a deep copy that has another network."""
        return copy.deepcopy(self, {id(self.network_): network})

    def as_rows(self, X: Any) -> Any:
        """Return samples with a row for each; a learner of images flattens them."""
        return X

    def _rounded(self, precision: Precision) -> Network:
        return self.network_.with_precision(precision)

    def _working_copy(self, rows: int) -> Network:
        return self.network_.copy(rows)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Leave the model as it was if training fails or is interrupted."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _read(self, X: Any, y: Any, first: bool, classes: Any = None) -> tuple[Samples, np.ndarray]:
        """Check training rows; the `first` settle the features, the scale and the classes."""
        X, targets = self.as_rows(X), None
        checked = not first and self._is_plain(X)
        if not isinstance(self, ClassifierMixin):
            X = X if checked else validate_data(self, X, reset=first, **_LATER)
            targets = np.zeros(len(X), np.int64)
        elif not checked or (targets := self._plain_targets(y, len(X), classes)) is None:
            X, y = validate_data(self, X, y, reset=first, **_LATER)
            targets = self._targets(y, first, classes)
        return Samples(X, self.scale if first else self.network_.blueprint.scaler), targets

    def _is_plain(self, X: Any) -> bool:
        """Tell whether rows need none of scikit-learn's checks, which outlast a short call."""
        # A file's names stay with a model that was trained on it, but arrays are welcome too.
        unnamed = "feature_names_in_" not in vars(self) or "columns_" in vars(self)
        array = type(X) is np.ndarray and X.dtype.kind in "fiu"
        return array and unnamed and X.size > 0 and X.shape[1:] == (self.n_features_in_,)

    def _plain_targets(self, y: Any, rows: int, classes: Any) -> np.ndarray | None:
        """Return the targets of an array of known labels, or None if it needs a closer look."""
        known = self.classes_
        if (
            type(y) is not np.ndarray
            or y.shape != (rows,)
            or not y.dtype.kind == known.dtype.kind != "O"
        ):
            return None
        targets = known.searchsorted(y)
        unchanged = classes is None or list(classes) == known.tolist()
        return (
            targets
            if unchanged and not np.count_nonzero(known.take(targets, mode="clip") != y)
            else None
        )

    def _targets(self, y: np.ndarray, first: bool, classes: Any) -> np.ndarray:
        if y.dtype.kind not in "iubU":
            check_classification_targets(y)
        positions, labels = pd.factorize(y, sort=True, size_hint=64)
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
                f"y holds {unknown[0]!r}, which is not among the classes {list(known)}: give the "
                "first partial_fit all of them as classes="
            )
        return np.array([known[label] for label in labels.tolist()], np.int64)[positions]

    def _add_classes(self, labels: np.ndarray, first: bool) -> None:
        """Sort new labels into ``classes_``, which moves the targets of the earlier ones."""
        earlier, self.classes_ = self.classes_, unique_labels(self.classes_, labels)
        if not first:
            self.network_ = network = self.network_.copy()
            network.blueprint = replace(network.blueprint, classes=self.classes_)
            self._renumber(network, np.searchsorted(self.classes_, earlier))

    def _renumber(self, network: Network, targets: np.ndarray) -> None:
        network.parts.units.labels[:] = targets[network.parts.units.labels]

    def _classes(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def _blueprint(self, samples: Samples, targets: np.ndarray, rate: float | None) -> Blueprint:
        seed = _seed(self.random_state)
        parts = self.wire(samples, targets, generator(seed, "start"))
        if (device := getattr(self, "device", None)) is not None:
            parts = read_device(device).holding(parts, generator(seed, "device"))
        if parts.inputs.width != samples.width:
            raise ValueError(f"the input layer must take the {samples.width} features of X")
        classes = getattr(self, "classes_", None)
        return Blueprint(parts, samples.scaler, rate, seed, classes)

    def _recall(self, X: Any, outputs: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's winner and, if asked, every unit's output."""
        with self._recalling(X) as (network, samples):
            return network.recall(samples, outputs)

    @contextmanager
    def _recalling(self, X: Any) -> Iterator[tuple[Network, Samples]]:
        """Lend a copy of the network with some checked rows, and then report its overflows."""
        X = self.as_rows(X)
        if not (self.__sklearn_is_fitted__() and self._is_plain(X)):
            check_is_fitted(self)
            X = validate_data(self, X, reset=False, **_LATER)
        network = self._working_copy(len(X))
        yield network, Samples(X, network.blueprint.scaler)
        # New readings beyond the range of the training rows are clipped as a matter of course.
        clips = getattr(network.formats["input"], "saturates", False)
        found = faults.overflows(network.datapath, self.network_.datapath, spare="input" * clips)
        faults.report(found, stacklevel=5)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return parameters.count("random_state", random_state, least=0)
    return int(check_random_state(random_state).randint(2**31))


def generator(seed: int, purpose: str) -> np.random.RandomState:
    """Return a stream of its own for one purpose, which NumPy keeps the same in every version."""
    return np.random.RandomState(np.random.PCG64([seed, *purpose.encode()]))
