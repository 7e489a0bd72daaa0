"""The base class of all learners: it shows a fitted model's datapath, and makes altered copies."""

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

from neurosim.equations.resolve import Range, reach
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

Seed = int | np.random.RandomState | None
"""What ``random_state=`` takes."""
Variant = dict[str, object]
"""New values for some of a learner's parameters, by name."""


class Learner(Reader):
    """A scikit-learn estimator that runs a network in floating point or in fixed point.

    Attributes
    ----------
    network_ : Network
        The layers with their formats. Print it, or pass one sample through it with ``step``.
    stage_ : Window or DelayLine
        The stage that turns a device's readings into samples. Only `with_stage` sets it.
    constant_weights_ : bool
        Whether exports only predict. Only `with_constant_weights` sets it.
    rate_factors : tuple of float
        The multiples of the default learning rate that studies try, with each of the `variants`.
    """

    precision: Precision
    random_state: Seed
    stage_: Window | DelayLine
    constant_weights_: bool

    rate_factors: tuple[float, ...] = ()

    _training_parameters: Mapping[str, Any] = {}  # The parameters as they were when training began.
    _drops_dead_units = False  # Whether a dead unit is removed, or has its weights stuck at zero.

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Check the parameters, and build the network's parts with their starting values.

        Parameters
        ----------
        samples : Samples
            The training rows. ``samples[rows]`` gives some of them, scaled.
        targets : ndarray
            For a classifier, the position of each row's label in ``classes_``. For a regressor,
            each row's target. For any other learner, zeros.
        random : RandomState
            The generator from which to draw starting weights.

        Returns
        -------
        Parts
            The input units, layers, decision logic and learning rule.
        """
        raise NotImplementedError

    def variants(self) -> list[Variant]:
        """Return the other settings that studies should try. None may change the network's size.

        Returns
        -------
        list of dict
            Each dict holds changes from the default parameters, such as ``{"rule": "lvq3"}``.
        """
        return []

    @property
    def precision_(self) -> dict[str, Format]:
        """The format of every signal. Passing this dict as ``precision=`` repeats the run."""
        check_is_fitted(self)
        return dict(self.network_.formats)

    @property
    def signals_(self) -> pd.DataFrame:
        """A table of each signal's format, and of what its casts lost in training.

        ``overflows`` counts the values that were out of range. ``near_misses`` counts separately
        the values that were clipped by just one step. ``underflows`` counts the values that were
        not zero but were rounded to zero. ``lost_updates`` counts the changes to a stored value
        that were rounded away.
        """
        formats, datapath = self.precision_, self.network_.datapath
        counters = "overflows", "underflows", "near_misses", "lost_updates"
        columns = {"format": formats} | {name: datapath.counts(name) for name in counters}
        return pd.DataFrame(columns).rename_axis("signal")

    @property
    def taps_(self) -> int:
        """The length of the model's delay line, which `with_delay_line` adds."""
        stage = getattr(self, "stage_", None)
        if not isinstance(stage, DelayLine):
            raise AttributeError("only a model with a delay line has taps_: see with_delay_line")
        return stage.taps

    @available_if(is_classifier)
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return how far the best unit of each class is ahead of the best of all other classes.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples, classes), or (samples,) for two classes
            The predicted class has a positive score. With two classes, only the score of
            ``classes_[1]`` is returned.
        """
        winners, scores = self._unit_scores(X)
        return class_margins(scores, self.network_, winners)

    def with_precision(self, precision: Precision) -> Self:
        """Return a copy whose learned values are rounded to `precision`, without training again.

        Parameters
        ----------
        precision : int, str, format, dict or None
            The new number formats, written as for the constructor. Binary points that are left
            open are chosen to suit the learned values.

        Returns
        -------
        Learner
            A fitted copy, whose ``signals_`` count only what this rounding lost.
        """
        check_is_fitted(self)
        network = self._rounded(precision)
        check_constants(network)
        requests = network.blueprint.requests(precision)
        tables = [table.signal for table in network.tables()]
        meant_to_clip = [name for name in tables if narrowing.may_narrow(requests.get(name))]
        found = warnings.overflows(network.datapath, ignored=meant_to_clip)
        found += warnings.crushed_inputs(network)

        rounded = self.with_network(network)
        rounded.precision = precision
        rounded._training_parameters = {**self._training_parameters, "precision": precision}
        rounded._finish_rounding(self.network_)
        warnings.report(found)
        return rounded

    def with_faults(
        self, *, flipped: float = 0, stuck: float = 0, dead: float = 0, random_state: Seed = None
    ) -> Self:
        """Return a copy with hardware faults in its stored weights.

        Parameters
        ----------
        flipped : float, default 0
            The chance that each bit of a weight is inverted once. `partial_fit` can heal this.
        stuck : float, default 0
            The chance that each bit of a weight is stuck for good, as often at zero as at one.
        dead : float, default 0
            The share of the units that die for good. A dead prototype, centre, TRACED neuron or
            association unit is taken out. Any other dead unit has its weights stuck at zero.
        random_state : int or RandomState, optional
            The seed for the choice of bits and units.

        Returns
        -------
        Learner
            A fitted copy with the faults.
        """
        check_is_fitted(self)
        for name, chance in ("flipped", flipped), ("stuck", stuck), ("dead", dead):
            parameters.number(name, chance, least=0, most=1)
        random = generator(seed_of(random_state), "faults")
        faulty = self._independent_copy()
        network = faulty.network_
        zeroed = self._kill_units(network, dead, random)
        faults.inflict(network, flipped, stuck, zeroed, random)
        network.blueprint = replace(network.blueprint, parts=network.real_parts())
        return faulty

    def with_stage(self, stage: Window | DelayLine | None) -> Self:
        """Return a copy whose exports and saved files start from a device's raw readings.

        Parameters
        ----------
        stage : Window, DelayLine or None
            The stage whose ``cut`` made the training rows. None removes the model's stage.

        Returns
        -------
        Learner
            A copy that has ``stage_`` until its next `fit`. In Python, the copy still takes the
            rows that ``cut`` makes.
        """
        staged = self._independent_copy()
        staged.__dict__.pop("stage_", None)
        if stage is not None:
            self.check_stage(stage)
            staged.stage_ = copy.deepcopy(stage)
        return staged

    def with_delay_line(self) -> Self:
        """Return a copy whose exports take one new value in each step, and keep the earlier values.

        Returns
        -------
        Learner
            A copy that has ``taps_``. In Python, the copy still takes the rows of `delay_line`.
        """
        check_is_fitted(self)
        return self.with_stage(DelayLine(self.n_features_in_))

    def with_constant_weights(self) -> Self:
        """Return a copy whose exports only predict, and keep all weights in flash or in ROM.

        Returns
        -------
        Learner
            A copy that has ``constant_weights_`` until its next `fit`.
        """
        constant = self._independent_copy()
        constant.constant_weights_ = True
        return constant

    def with_strays_clipped(self) -> Self:
        """Return a copy whose `partial_fit` clips all readings beyond its scale, as a device does.

        Returns
        -------
        Learner
            A copy that, until its next `fit`, gives neither an error nor a warning when a stream
            leaves the range of the first rows.
        """
        clipping = self._independent_copy()
        network = clipping.network_
        scaler = network.blueprint.scaler._replace(takes_strays=True)
        network.blueprint = replace(network.blueprint, scaler=scaler)
        return clipping

    def set_params(self, **params: object) -> Self:
        """Set parameters by name. ``device__noise=0.1`` sets a parameter of the ``device``."""
        if hasattr(self, "device"):
            nested = [name for name in params if name.startswith("device__")]
            changes = {name.removeprefix("device__"): params.pop(name) for name in nested}
            if changes:
                params["device"] = read_device(params.get("device", self.device), **changes)
        return super().set_params(**params)

    # Studies, exports and saved files use the following methods.

    def check_stage(self, stage: Window | DelayLine) -> None:
        """Refuse a stage that cannot have made the rows on which this model was trained."""
        if not isinstance(stage, Window | DelayLine):
            raise ValueError(f"stage must be a Window or a DelayLine, not {stage!r}")
        features = len(stage.feature_names)
        if features != self.n_features_in_:
            raise ValueError(
                f"the stage gives {features} features, but the model takes {self.n_features_in_}: "
                "train the model on the rows that this stage's cut() returns"
            )
        if isinstance(stage, DelayLine) and not self.network_.blueprint.scaler.of_one_column():
            raise ValueError(
                "the taps of a delay line share one scale, but this model's columns have scales of "
                "their own: train the model on rows from delay_line()"
            )

    def prepare_replay(
        self, X: ArrayLike, y: ArrayLike | None, learn: bool
    ) -> tuple[Network, Samples, Any, Any]:
        """Return what is needed to run some rows one step at a time, without changing the model.

        That is a copy of the network, the checked rows, their targets and the learning rate. The
        targets and the rate are None unless the steps are to `learn`.
        """
        if not learn:
            with self._recalling(X) as (network, samples):
                return network, samples, None, None
        scratch = copy.copy(self)  # Reading rows may change a model, as when a class is new.
        samples, targets = scratch._read(X, y, first=False)
        return scratch.working_copy(), samples, targets, scratch.stream_rate

    def untrained(self) -> Self | None:
        """Return a clone whose `fit` stops at the starting weights, or None if there are none."""
        return None

    def working_copy(self) -> Network:
        """Return a copy of the network, with any settings that were changed after training."""
        return self.network_.copy()

    def with_network(self, network: Network) -> Self:
        """Return a deep copy of the model that holds `network`, which has the same parts."""
        # deepcopy takes what it finds in this memo, instead of making a copy.
        memo = {
            id(self.network_): network,
            id(self._training_parameters): self._training_parameters,
        }
        immutable = str, int, float, bool, type(None)  # Skipping these saves most of the time.
        mutable = {name: held for name, held in vars(self).items() if type(held) not in immutable}
        model = copy.copy(self)
        model.__dict__.update(copy.deepcopy(mutable, memo))
        return model

    def __copy__(self) -> Self:
        """Return a shallow copy with its own lists, such as ``errors_``, which grow in place."""
        model = object.__new__(type(self))
        model.__dict__ = vars(self).copy()
        for name, value in vars(self).items():
            if type(value) is list and name.endswith("_"):
                model.__dict__[name] = value.copy()
        return model

    def _independent_copy(self) -> Self:
        """Return a deep copy of the fitted model."""
        check_is_fitted(self)
        return self.with_network(self.network_.copy())

    def _rounded(self, precision: Precision) -> Network:
        """Return the network for `with_precision`."""
        return rounded_network(self.network_, precision)

    def _finish_rounding(self, original: Network) -> None:
        """Adjust this copy, whose network `with_precision` has just made from the `original`."""

    def _kill_units(
        self, network: Network, share: float, random: np.random.RandomState
    ) -> dict[Place, np.ndarray]:
        """Let a share of the units die, and return masks of the weights that are to stay at zero.

        If there are hidden layers, only hidden units die.
        """
        if self._drops_dead_units:
            units = len(network.parts.units.weights)
            dead = draw_share(units, share, random)
            if len(dead) and units - len(dead) < 2:
                raise ValueError(
                    f"dead={share:g} leaves fewer than two of the {units} units: give a lower share"
                )
            faults.remove_units(network, dead)
            return {}
        masks = {}
        layers = network.parts.layer_names
        for layer in layers[:-1] or layers:
            mask = np.zeros(network.parts.part(layer).weights.shape, bool)
            mask[draw_share(len(mask), share, random)] = True
            masks[layer, "weights"] = mask
        return masks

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
        """Wire the parts, and put them into any device. The formats are chosen later."""
        seed = seed_of(self.random_state)
        parts = self.wire(samples, targets, generator(seed, "start"))
        if parts.inputs.width != samples.width:
            raise ValueError(
                f"wire() made an input layer of width {parts.inputs.width}, but the input layer "
                f"must take the {samples.width} features of X"
            )
        classes = getattr(self, "classes_", None)
        target_range = range_of(targets) if isinstance(self, RegressorMixin) else None
        blueprint = Blueprint(parts, samples.scaler, rate, seed, classes, target_range=target_range)
        device = getattr(self, "device", None)
        if device is None:
            return blueprint
        return read_device(device).holding(blueprint, generator(seed, "device"))

    def _unit_scores(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's winner, and for each unit a score that is higher for a better match."""
        winners, outputs = self._recall(X, outputs=True)
        least_wins = getattr(self.network_.parts.decision, "least_wins", False)
        return winners, -outputs if least_wins else outputs

    def _recall(self, X: ArrayLike, outputs: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Answer rows without learning. Return the winners and, if asked, every unit's output."""
        with self._recalling(X) as (network, samples):
            return network.recall(samples, outputs)

    @contextmanager
    def _recalling(self, X: ArrayLike) -> Iterator[tuple[Network, Samples]]:
        """Yield a copy of the network and the checked rows, and afterwards warn of overflows."""
        samples = self._read_queries(X)
        network = self.working_copy()
        yield network, samples
        # New readings may lie beyond the training rows, so clipping these signals is no fault.
        from_data = ["input", *network.blueprint.observed, *network.blueprint.meant_to_clip]
        clipped = [name for name in from_data if saturates(network.formats[name])]
        found = warnings.overflows(network.datapath, self.network_.datapath, ignored=clipped)
        warnings.report(found, stacklevel=5)


def saturates(signal_format: Format) -> bool:
    """Tell whether a format clips a value that is out of range to the nearest end of the range."""
    return getattr(signal_format, "saturates", False)


def draw_share(count: int, share: float, random: np.random.RandomState) -> np.ndarray:
    """Draw a share of the numbers from 0 to ``count - 1``."""
    return random.permutation(count)[: round(share * count)]


def rounded_network(network: Network, precision: Precision) -> Network:
    """Round a trained network. Short words get the binary point with the least squared error."""
    covering = network.with_precision(precision)  # Its formats hold even the largest weight.
    requests = covering.blueprint.requests(precision)
    finer: dict[str, Range] = {}
    for table in covering.blueprint.parts.tables():
        for signal in table.signal, beside(table.signal, "forward_weight"):
            signal_format, request = covering.formats.get(signal), requests.get(signal)
            if request and narrowing.may_narrow(request) and isinstance(signal_format, Fixed):
                best = narrowing.closest(table.value, signal_format, request)
                if best != signal_format:
                    finer[signal] = reach(best)
    return network.with_precision(precision, finer) if finer else covering
