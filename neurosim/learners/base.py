"""What all learners share: showing the datapath, changing precision, and faults."""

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
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from neurosim.learners import faults, narrowing, parameters
from neurosim.learners.devices import read_device
from neurosim.learners.reading import Reader
from neurosim.learners.tables import unmasked
from neurosim.network import damage
from neurosim.network.blueprint import Blueprint
from neurosim.network.constants import check_constants
from neurosim.network.network import Network
from neurosim.network.parts import Parts, roles
from neurosim.network.scaling import Samples
from neurosim.numerics.fixed import Fixed
from neurosim.numerics.notation import Format
from neurosim.numerics.precision import Precision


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
        network, values = model.network_.copy(), np.asarray(unmasked(self.field, values), float)
        stored = getattr(network.parts.units, self.field)
        signal = roles(network.parts.units)[self.field].signal.name
        if signal not in network.formats:
            raise ValueError(f"this model has no {signal} to set")
        if values.shape != stored.shape or not np.isfinite(values).all():
            raise ValueError(f"the {self.field} must be finite numbers of shape {stored.shape}")
        stored[...] = network.datapath.load(signal, values)
        faults.report(faults.overflows(network.datapath, model.network_.datapath))
        model.network_ = network


class Learner(Reader):
    """An estimator that is a network, run in float or in fixed point.

    Attributes
    ----------
    network_ : Network
        The layers. Print it, or `step` a sample through it.
    """

    precision: Precision
    random_state: Any

    _settled: Mapping[str, Any] = {}  # The parameters as training began.
    _unit_fields: tuple[str, ...] = ()  # The arrays to cut, where a dead unit is taken out.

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
        check_constants(network := twin.network_)
        chosen = narrowing.may_narrow(network.blueprint.requests(precision).get("weight"))
        found = faults.overflows(network.datapath, spare=["weight"] * chosen)
        faults.report(found + faults.crushed_inputs(network))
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
        return twin._working_copy(), samples, targets, twin.stream_rate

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

    def __copy__(self) -> Self:
        """Return a twin with histories of its own, as `partial_fit` adds to those in place."""
        twin = object.__new__(type(self))
        twin.__dict__ = {
            n: v[:] if type(v) is list and n[-1] == "_" else v for n, v in vars(self).items()
        }
        return twin

    def _with_network(self, network: Network) -> Self:
        """Return a deep copy that has another network."""
        twin, memo = copy.copy(self), {id(self.network_): network, id(self._settled): self._settled}
        plain = str, int, float, bool, type(None)  # To skip these saves most of the time.
        held = {name: value for name, value in vars(self).items() if type(value) not in plain}
        twin.__dict__.update(copy.deepcopy(held, memo))
        return twin

    def _rounded(self, precision: Precision) -> Network:
        network = self.network_.with_precision(precision)
        request = network.blueprint.requests(precision).get("weight")
        form = network.formats["weight"]
        if not (request and narrowing.may_narrow(request) and isinstance(form, Fixed)):
            return network
        best = narrowing.closest(network.blueprint.parts.units.weights, form, request)
        if best == form:
            return network
        return self.network_.with_precision(precision, weight=narrowing.reach(best))

    def _working_copy(self) -> Network:
        return self.network_.copy()

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Leave the model as it was if training fails or is interrupted."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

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
        samples = self._read_queries(X)
        network = self._working_copy()
        yield network, samples
        # New readings beyond the range of the training rows are clipped as a matter of course.
        clips = getattr(network.formats["input"], "saturates", False)
        found = faults.overflows(network.datapath, self.network_.datapath, spare=["input"] * clips)
        faults.report(found, stacklevel=5)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return parameters.count("random_state", random_state, least=0)
    return int(check_random_state(random_state).randint(2**31))


def generator(seed: int, purpose: str) -> np.random.RandomState:
    """Return a stream of its own for one purpose, which NumPy keeps the same in every version."""
    return np.random.RandomState(bit_generator(seed, purpose))


def bit_generator(seed: int, purpose: str) -> np.random.PCG64:
    """Return the source of that stream."""
    return np.random.PCG64(np.array([*_words_of(seed), *purpose.encode()], np.uint32))


def _words_of(seed: int) -> list[int]:
    """Cut a seed up as NumPy would, only sooner."""
    return [seed >> shift & 2**32 - 1 for shift in range(0, seed.bit_length() or 1, 32)]
