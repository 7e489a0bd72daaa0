"""What all learners share: showing the datapath, changing precision, and faults."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from neurosim.equations.resolve import reach
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import beside
from neurosim.formats.parse import Format
from neurosim.formats.precision import Precision
from neurosim.learners.devices import read_device
from neurosim.learners.scores import class_margins
from neurosim.network import faults
from neurosim.network.blueprint import Blueprint, range_of
from neurosim.network.constant_checks import check_constants
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.parts.layers import Parts, Place
from neurosim.stages.delay import DelayLine
from neurosim.stages.window import Window
from neurosim.training import narrowing, parameters, warnings
from neurosim.training.seeds import generator, seed_of
from neurosim.training.validation import Reader


class Learner(Reader):
    """An estimator that is a network, run in float or in fixed point.

    Attributes
    ----------
    network_ : Network
        The layers. Print it, or `step` a sample through it.
    stage_ : Window or DelayLine
        What turns a device's readings into rows, after `with_stage`.
    rate_factors : tuple of float
        The multiples of its default learning rate that studies try, with each of its `variants`.
    """

    precision: Precision
    random_state: Any
    stage_: Window | DelayLine
    constant_weights_: bool

    rate_factors: tuple[float, ...] = ()

    _settled: Mapping[str, Any] = {}  # The parameters as training began.
    _drops_dead_units = False  # Otherwise their weights are stuck at zero.

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Check the parameters, and return the parts with their starting values.

        Parameters
        ----------
        samples : Samples
            The training rows; ``samples[rows]`` gives them scaled.
        targets : ndarray
            Each row's position in ``classes_``; for a regressor its real target; or else zeros.
        random : RandomState
            For starting weights.

        Returns
        -------
        Parts
        """
        raise NotImplementedError

    def variants(self) -> list[dict[str, Any]]:
        """Return the other settings that studies and `design` try, none of which changes the size.

        Returns
        -------
        list of dict
            Each holds changes from the default parameters, such as ``{"rule": "lvq3"}``.
        """
        return []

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

    @available_if(is_classifier)
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return how far the best unit of each class is ahead of the best of all other classes.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples, classes), or (samples,) for the later of two classes
        """
        winners, scores = self._unit_scores(X)
        return class_margins(scores, self.network_, winners)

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
        twin = self.with_network(self._rounded(precision))
        twin.precision, twin._settled = precision, {**twin._settled, "precision": precision}
        check_constants(network := twin.network_)
        requests = network.blueprint.requests(precision)
        chosen = [
            t.signal for t in network.tables() if narrowing.may_narrow(requests.get(t.signal))
        ]
        found = warnings.overflows(network.datapath, spare=chosen)
        warnings.report(found + warnings.crushed_inputs(network))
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
        network, random = self.network_.copy(), generator(seed_of(random_state), "faults")
        twin = self.with_network(network)
        faults.inflict(network, flipped, stuck, twin._kill(network, dead, random), random)
        network.blueprint = replace(network.blueprint, parts=network.real_parts())
        return twin

    def with_stage(self, stage: Window | DelayLine | None) -> Self:
        """Return a copy whose exports and saved files start from a device's raw readings.

        Parameters
        ----------
        stage : Window, DelayLine or None
            The one whose ``cut`` made the training rows. None takes a stage away.

        Returns
        -------
        Learner
            It has ``stage_`` until the next `fit`. In Python it still takes the rows of a cut.
        """
        check_is_fitted(self)
        twin = self.with_network(self.network_.copy())
        twin.__dict__.pop("stage_", None)
        if stage is not None:
            self.check_stage(stage)
            twin.stage_ = copy.deepcopy(stage)
        return twin

    def with_constant_weights(self) -> Self:
        """Return a copy whose exports only predict, and keep all weights in flash or in ROM.

        Returns
        -------
        Learner
            It has ``constant_weights_`` until the next `fit`.
        """
        check_is_fitted(self)
        twin = self.with_network(self.network_.copy())
        twin.constant_weights_ = True
        return twin

    def with_strays_clipped(self) -> Self:
        """Return a copy whose `partial_fit` clips all readings beyond its scale, as a device does.

        Returns
        -------
        Learner
            Until the next `fit`, it neither refuses a stream that leaves the scale nor warns of it.
        """
        check_is_fitted(self)
        twin = self.with_network(network := self.network_.copy())
        scaler = network.blueprint.scaler._replace(takes_strays=True)
        network.blueprint = replace(network.blueprint, scaler=scaler)
        return twin

    def check_stage(self, stage: Window | DelayLine) -> None:
        """Refuse a stage that cannot have made the rows that this fitted model takes."""
        if not isinstance(stage, Window | DelayLine):
            raise ValueError(f"stage must be a Window or a DelayLine, not {stage!r}")
        if (features := len(stage.feature_names)) != self.n_features_in_:
            raise ValueError(
                f"the stage gives {features} features, but the model takes {self.n_features_in_}: "
                "train it on the rows of this stage's cut"
            )
        if isinstance(stage, DelayLine) and not self.network_.blueprint.scaler.of_one_column():
            raise ValueError("the columns have scales of their own: train on rows from delay_line")

    @property
    def taps_(self) -> int:
        """The length of the model's delay line, if its stage is one."""
        if not isinstance(stage := getattr(self, "stage_", None), DelayLine):
            raise AttributeError("only a model with a delay line has taps_: see with_delay_line")
        return stage.taps

    def with_delay_line(self) -> Self:
        """Return a copy whose exports take one new value for each step, and keep the earlier ones.

        Returns
        -------
        Learner
            It has ``taps_``. In Python it still takes the rows of `delay_line`.
        """
        check_is_fitted(self)
        return self.with_stage(DelayLine(self.n_features_in_))

    def prepare_replay(self, X: Any, y: Any, learn: bool) -> tuple[Network, Samples, Any, Any]:
        """Return a copy of the network, checked rows, and if it is to `learn`, targets and rate."""
        if not learn:
            with self._recalling(X) as (network, samples):
                return network, samples, None, None
        twin: Any = copy.copy(self)
        samples, targets = twin._read(X, y, first=False)
        return twin.working_copy(), samples, targets, twin.stream_rate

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

    def _kill(
        self, network: Network, share: float, random: np.random.RandomState
    ) -> dict[Place, np.ndarray]:
        """Take out a share of the units, or mark the weights that are to be stuck at zero.

        Where there are hidden layers, their units die, and those of the last layer do not.
        """
        zeroed, names = {}, network.parts.layer_names
        for name in names[:-1] or names:
            dead = np.zeros(network.parts.part(name).weights.shape, bool)
            chosen = random.permutation(len(dead))[: round(share * len(dead))]
            dead[chosen], zeroed[name, "weights"] = True, dead
        if not self._drops_dead_units:
            return zeroed
        if len(chosen) and len(dead) - len(chosen) < 2:
            raise ValueError(f"dead={share:g} leaves fewer than two of the {len(dead)} units")
        faults.remove_units(network, chosen)
        return {}

    def __copy__(self) -> Self:
        """Return a twin with histories of its own, as `partial_fit` adds to those in place."""
        twin = object.__new__(type(self))
        twin.__dict__ = {
            n: v[:] if type(v) is list and n[-1] == "_" else v for n, v in vars(self).items()
        }
        return twin

    def with_network(self, network: Network) -> Self:
        """Return a deep copy that has another network of the same parts."""
        twin, memo = copy.copy(self), {id(self.network_): network, id(self._settled): self._settled}
        plain = str, int, float, bool, type(None)  # To skip these saves most of the time.
        held = {name: value for name, value in vars(self).items() if type(value) not in plain}
        twin.__dict__.update(copy.deepcopy(held, memo))
        return twin

    def working_copy(self) -> Network:
        """Return a copy of the network as `partial_fit` would go on with it."""
        return self.network_.copy()

    def _rounded(self, precision: Precision) -> Network:
        network = self.network_.with_precision(precision)
        requests = network.blueprint.requests(precision)
        finer: dict[str, Any] = {}
        for table in network.blueprint.parts.tables():
            for name in table.signal, beside(table.signal, "forward_weight"):
                form, request = network.formats.get(name), requests.get(name)
                if request and narrowing.may_narrow(request) and isinstance(form, Fixed):
                    best = narrowing.closest(table.value, form, request)
                    finer |= {name: reach(best)} if best != form else {}
        return self.network_.with_precision(precision, finer) if finer else network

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
        seed = seed_of(self.random_state)
        parts = self.wire(samples, targets, generator(seed, "start"))
        if parts.inputs.width != samples.width:
            raise ValueError(f"the input layer must take the {samples.width} features of X")
        classes = getattr(self, "classes_", None)
        real = range_of(targets) if isinstance(self, RegressorMixin) else None
        blueprint = Blueprint(parts, samples.scaler, rate, seed, classes, target_range=real)
        if (device := getattr(self, "device", None)) is None:
            return blueprint
        return read_device(device).holding(blueprint, generator(seed, "device"))

    def _unit_scores(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's winner, and for each unit a score that is higher for a better match."""
        winners, outputs = self._recall(X, outputs=True)
        least_wins = getattr(self.network_.parts.decision, "least_wins", False)
        return winners, -outputs if least_wins else outputs

    def _recall(self, X: Any, outputs: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's winner and, if asked, every unit's output."""
        with self._recalling(X) as (network, samples):
            return network.recall(samples, outputs)

    @contextmanager
    def _recalling(self, X: Any) -> Iterator[tuple[Network, Samples]]:
        """Lend a copy of the network with some checked rows, and then report its overflows."""
        samples = self._read_queries(X)
        network = self.working_copy()
        yield network, samples
        # New readings beyond the range of the training rows are clipped as a matter of course.
        ranged = ["input", *network.blueprint.observed, *network.blueprint.meant_to_clip]
        clipped = [name for name in ranged if getattr(network.formats[name], "saturates", False)]
        found = warnings.overflows(network.datapath, self.network_.datapath, spare=clipped)
        warnings.report(found, stacklevel=5)
