"""The LMS adaptive filter (Widrow and Hoff, 1960): a linear unit with a real target.

s = w . x + b;  g = r * (t - s);  w += g * x,  b += g
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from neurosim.equations.resolve import Range, reach
from neurosim.formats.precision import Precision, read_entries
from neurosim.learners.devices import Device
from neurosim.learners.learned_array import LearnedArray
from neurosim.learners.online import OnlineLearner
from neurosim.learners.signal_levels import (
    Levels,
    centring,
    filling_level,
    power_of_two,
    row_energies,
)
from neurosim.network import DotProductUnits, InputUnits, Parts
from neurosim.network.blueprint import Blueprint, range_of
from neurosim.network.constant_checks import check_rate
from neurosim.network.network import Network
from neurosim.network.scaling import BLOCK_VALUES, LARGEST, Samples, Scale, Scaler
from neurosim.parts.least_mean_squares import FILTER_RULES, LeastMeanSquares, NoDecision
from neurosim.training import parameters, stream_checks, warnings
from neurosim.training.binary_points import Placement
from neurosim.training.divergence import Limit
from neurosim.training.schedule import Schedule

LEAST_ENERGY = 0.001
"""The epsilon of ``nlms``, as a share of the power."""
RECENT_ROWS = 256
"""A stream's levels are measured on so many of its latest rows, if a call has fewer."""
STREAM_MARGIN, FIT_MARGIN = 2, 16
"""The levels are settled again for rows of so many times the energy: in a stream, and after fit."""
RUNAWAY = 100
"""Training has diverged when the errors of a pass are so many times the greatest target."""


class _Intercept(LearnedArray):
    """The bias, for readings that still have the offset that the filter takes from them."""

    def __get__(self, model: Any, owner: type) -> Any:
        bias = super().__get__(model, owner)
        return bias if model is None else bias - self._shift(model)

    def __set__(self, model: Any, values: ArrayLike) -> None:
        super().__set__(model, np.add(values, self._shift(model)))

    @staticmethod
    def _shift(model: Any) -> float:
        return float(np.sum(model.coef_ * _offsets(model.network_.blueprint.scaler)))


class LMS(RegressorMixin, OnlineLearner):
    """A linear unit that follows a real target, one sample at a time.

    Parameters
    ----------
    rule : {"lms", "nlms", "sign-error", "sign-sign"}, default "lms"
        ``nlms`` divides each step by the input's energy. ``sign-error`` takes only the sign of the
        error, and ``sign-sign`` also only that of each input.
    leak : float, default 0
        The share of each weight that every step takes away.
    learning_rate : float, optional
        By default a power of two that is stable on the rows so far.
    schedule : {"constant", "linear", "exponential"}, default "constant"
    decay : float, default 0.9
    min_learning_rate : float, default 0
        As for `LVQ`.
    fit_intercept : bool, default True
    power : float, optional
        The energy of the constant input whose weight is the bias, which also scales the epsilon of
        ``nlms``. By default it follows the energy of the rows. If it is given, the filter also
        leaves the offsets of its signals alone.
    init : "zeros", "random" or array_like of shape (features,), default "zeros"
    device : Device or str, optional
        Imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 10
    shuffle : bool, default False
        Whether each pass takes the rows in a new order.
    precision : int, str, format or dict, optional
        The number formats; float64 by default. The signals are ``input``, ``target``, ``weight``,
        ``product``, ``bias``, ``accumulator``, ``output``, ``error``, ``rate``, ``gain`` and
        ``update``; where they are in use, also ``square``, ``energy``, ``epsilon``, ``leak``,
        ``leakage``, ``bias_share`` and ``bias_update``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How readings are scaled before they are cast. Targets are not. Without it, a filter with a
        bias takes any clear offset from its readings.
    random_state : int or RandomState, optional
        Seeds the start, the order and stochastic rounding.

    Attributes
    ----------
    coef_ : ndarray of shape (features,)
        The weights, in the scaled space if ``scale`` is given.
    intercept_ : float
    levels_ : dict
        The measured loudness and offset that the defaults come from.
    recent_ : tuple of ndarray
        In a stream, the latest rows and targets, on which the levels are measured again.
    outputs_, errors_, n_iter_, network_, precision_, signals_
        As for every `OnlineLearner`.

    Examples
    --------
    >>> from neurosim import delay_line
    >>> x = np.random.default_rng(0).uniform(-1, 1, 500)
    >>> echo = np.convolve(x, [0.5, -0.25])[:500]
    >>> LMS(precision=16).fit(delay_line(x, 2), echo).coef_.round(2).tolist()
    [0.5, -0.25]
    """

    coef_ = LearnedArray("weights", lone=True)
    intercept_ = _Intercept("biases", lone=True)

    rate_factors = (1, 1 / 4, 4)

    _headroom = 4.0

    def __init__(
        self,
        *,
        rule: str = "lms",
        leak: float = 0.0,
        learning_rate: float | None = None,
        schedule: str = "constant",
        decay: float = 0.9,
        min_learning_rate: float = 0.0,
        fit_intercept: bool = True,
        power: float | None = None,
        init: str | ArrayLike = "zeros",
        device: Device | str | None = None,
        epochs: int = 10,
        shuffle: bool = False,
        precision: Precision = None,
        scale: Scale = None,
        random_state: Any = None,
    ) -> None:
        self.rule = rule
        self.leak = leak
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.decay = decay
        self.min_learning_rate = min_learning_rate
        self.fit_intercept = fit_intercept
        self.power = power
        self.init = init
        self.device = device
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    def variants(self) -> list[dict[str, Any]]:
        """Return the other rules that follow the error, and a falling rate."""
        falling = [{"rule": rule, "schedule": "linear"} for rule in ("lms", "nlms", "sign-error")]
        return [{"rule": "nlms"}, {"rule": "sign-error"}, *falling]

    def partial_fit(  # noqa: D102
        self, X: ArrayLike, y: ArrayLike | None = None, classes: ArrayLike | None = None
    ) -> Self:
        with self._all_or_nothing(), warnings.collect_faults() as found:
            first = not self.__sklearn_is_fitted__()
            samples, targets = self._read(X, y, first)
            if not first:
                stream_checks.check_unchanged(self, self._settled, self._free)
                self._follow_levels(samples, targets)
                self._prevent_overshoot(self._later_rows(samples.X))
            super().partial_fit(X, y, classes)
            if first:
                self._remember(samples.X, targets)
        warnings.report(found)
        return self

    def with_precision(self, precision: Precision) -> Self:  # noqa: D102
        twin = super().with_precision(precision)
        twin.__dict__.pop("recent_", None)  # Its points suit the weights, as after `fit`.
        return twin

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return one dot-product unit, whose output is the answer, and the rule."""
        kind = FILTER_RULES.index(parameters.choice("rule", self.rule, FILTER_RULES))
        leak = parameters.number("leak", self.leak, least=0, below=1)
        has_bias = parameters.flag("fit_intercept", self.fit_intercept)
        init = self.init if isinstance(self.init, str) else np.atleast_2d(self.init)
        weights, biases = parameters.linear_start(init, (1, samples.width), has_bias, random)
        levels = Levels.of(samples, targets, has_bias)
        if self.power is None:
            biases = biases + levels.target_offset
        power, filling = (
            _power(self.power, self.rule, levels, samples.scaler),
            filling_level(samples.scaler),
        )
        least = (LEAST_ENERGY + has_bias) * power
        return Parts(
            InputUnits(samples.width),
            DotProductUnits(weights, biases, np.zeros(1), has_bias),
            NoDecision(),
            LeastMeanSquares(
                kind, least, leak, leak > 0, power, power != 1, -filling, filling, filling > 0
            ),
        )

    def _read(self, X: Any, y: Any, first: bool, classes: Any = None) -> tuple[Samples, np.ndarray]:
        samples, targets = super()._read(X, y, first, classes)
        if first:
            samples = self._centred(samples)
            self.levels_ = self._levels(samples, targets)._asdict()
            self.__dict__.pop("recent_", None)
        return samples, targets

    def _centred(self, samples: Samples) -> Samples:
        """Return the rows without their offset, unless the user's settings leave no way for it."""
        entries = read_entries(self.precision)
        asked = entries.get("input", entries.get("*"))
        is_unsigned = asked and not (asked.open_sign or getattr(asked.format, "signed", True))
        if self.scale is not None or self.power is not None or is_unsigned:
            return samples
        if not self.fit_intercept:
            return samples
        if not np.abs(samples.raw_extremes).max() <= LARGEST["float64"]:
            samples.refuse()
        return Samples(samples.X, centring(samples.X))

    def _levels(self, samples: Samples, targets: np.ndarray) -> Levels:
        return Levels.of(samples, targets, bool(self.fit_intercept))

    def _default_rate(self, samples: Samples, targets: np.ndarray) -> float:
        if self.rule == "nlms":
            return 0.25
        levels = self._levels(samples, targets)
        bias_energy = bool(self.fit_intercept) * _power(
            self.power, self.rule, levels, samples.scaler
        )
        if not levels.energy + bias_energy:
            return 0.25
        if self.rule == "lms":
            peak = row_energies(samples).max()
            return _stable_rate(levels.energy + bias_energy, peak + bias_energy)
        # A step moves the output by about 1% of the targets' size.
        moved = levels.energy
        if self.rule == "sign-sign":
            moved = math.sqrt(moved * samples.width)
        size = math.sqrt(levels.target_power) or abs(levels.target_offset) or 1
        return power_of_two(size / (moved + bias_energy) / 64)

    def _stream_ranges(self, placement: Placement) -> dict[str, Range]:
        expected = super()._stream_ranges(placement)
        scaler, levels = placement.samples.scaler, Levels(**self.levels_)
        if filling_level(scaler):  # An export's line starts with zeros, whichever rows these are.
            expected["input"] = expected["input"].union(range_of(-scaler.low))
        # Zeros say nothing of a unit, so any will do in which the signals agree with each other.
        for name in "input", "target":
            expected[name] = expected[name] if any(expected[name]) else Range(-1, 1)
        if levels.energy and levels.target_power:
            # A few rows move the weights little, but the levels say how large they will get.
            gain = math.sqrt(levels.target_power / levels.energy * placement.samples.width)
        else:
            gain = float(expected["target"].widened(1).high / expected["input"].widened(1).high)
        expected["weight"] = Range(-gain, gain).union(expected.get("weight"))
        expected["bias"] = expected["target"].union(expected.get("bias"))
        return expected

    def _remember(self, X: np.ndarray, targets: np.ndarray) -> None:
        kept = min(RECENT_ROWS, BLOCK_VALUES // X.shape[1] + 1)
        self.recent_ = np.array(X[-kept:], float), targets[-kept:].copy()

    def _follow_levels(self, samples: Samples, targets: np.ndarray) -> None:
        """Settle the defaults again, if the stream has outgrown the rows that they came from."""
        if "levels_" not in vars(self):  # A file that holds none keeps the settings that it has.
            return
        network, is_stream = self.network_, "recent_" in vars(self)
        if is_stream and len(samples) < RECENT_ROWS:
            rows, targets = map(
                np.concatenate, zip(self.recent_, (samples.X, targets), strict=True)
            )
            samples = self._later_rows(rows)
        centred, settled = self._centred(samples), Levels(**self.levels_)
        now = self._levels(centred, targets)
        shift = np.square(_offsets(centred.scaler) - _offsets(samples.scaler)).sum()
        is_louder = (
            now.energy + shift > (STREAM_MARGIN if is_stream else FIT_MARGIN) * settled.energy
        )
        if is_louder or (is_stream and _says_more(now, settled)):
            self.levels_ = now._asdict()
            self._move_to(self._suited_to(centred, targets), centred, targets)
        elif not is_stream:
            return
        elif self._lacks_room(samples, targets):
            reached = range_of(targets).union(network.blueprint.target_range)
            blueprint = replace(network.blueprint, parts=network.real_parts(), target_range=reached)
            self._move_to(blueprint, samples, targets)
        self._remember(samples.X, targets)

    def _suited_to(self, samples: Samples, targets: np.ndarray) -> Blueprint:
        """Return the filter as it stands, with the defaults that some rows call for."""
        old, parts = self.network_.blueprint, self.network_.real_parts()
        fresh = self.wire(samples, targets, np.random.RandomState(old.seed % 2**32))
        units, start = cast(DotProductUnits, parts.units), cast(DotProductUnits, fresh.units)
        weights = units.weights
        shift = np.sum(weights * (_offsets(samples.scaler) - _offsets(old.scaler)))
        biases = units.biases + shift
        if self.learning_rate is None and len(samples) >= stream_checks.FEWEST_FIRST_ROWS:
            # What was learned from the noise of a quiet start can be far worse than nothing.
            latest = slice(-RECENT_ROWS, None)
            rows, wanted = samples[latest], targets[latest]
            counted = row_energies(samples)[latest]
            error = counted @ np.square(wanted - rows @ weights[0] - biases)
            if error > 2 * counted @ np.square(wanted - start.biases):
                weights, biases = np.zeros_like(weights), start.biases
        units = units._replace(weights=weights, biases=biases)
        return replace(
            old,
            parts=parts._replace(units=units, rule=fresh.rule),
            scaler=samples.scaler,
            learning_rate=self._schedule((samples, targets)).learning_rate,
            target_range=range_of(targets),
        )

    def _lacks_room(self, samples: Samples, targets: np.ndarray) -> bool:
        """Tell whether some rows, or what they may teach, would overflow an open binary point."""
        network = self.network_
        if not network.datapath.fixed:
            return False
        needed = {name: seen.widened(2) for name, seen in network.learned_ranges().items()}
        needed |= {"input": range_of(samples.extremes), "target": range_of(targets)}
        requests, formats = network.blueprint.requests(self.precision), cast(Any, network.formats)
        open_points = [name for name in needed if name not in requests or requests[name].open_point]
        return not all(reach(formats[name]).holds(needed[name]) for name in open_points)

    def _move_to(self, blueprint: Blueprint, samples: Samples, targets: np.ndarray) -> None:
        """Go on in a network whose open points suit some rows, with the counters as they are."""
        old = self.network_
        shift = _offsets(blueprint.scaler) - _offsets(old.blueprint.scaler)
        schedule = Schedule(parameters.number("learning_rate", blueprint.learning_rate), epochs=1)
        train = partial(self._train, samples, targets, schedule)
        expected = self._stream_ranges(Placement(blueprint, self.precision, samples, train))
        if not np.any(shift):
            expected["input"] = expected["input"].union(range_of(old.extremes))
        network = Network(blueprint, self.precision, expected)
        check_rate(network, schedule.learning_rate)
        network.extremes, network.stuck = old.extremes - shift, old.stuck
        network.datapath.continue_from(old.datapath)
        self.network_ = network

    def _prevent_overshoot(self, samples: Samples) -> None:
        """Lower the default rate of the plain rule, if a single row is too loud for it."""
        if self.rule != "lms" or self.learning_rate is not None:
            return
        rule = cast(LeastMeanSquares, self.network_.blueprint.parts.rule)
        energies = row_energies(samples) + bool(self.fit_intercept) * rule.power
        if self.stream_rate * energies.max() > 1:
            self.network_ = self._continue_stream(_stable_rate(energies.mean(), energies.max()))

    def _limit(self, network: Network, targets: np.ndarray) -> Limit:
        blueprint, x = network.blueprint, np.abs(network.extremes).max(axis=0)
        start = np.abs(blueprint.parts.units.weights[0]) @ x
        seen = range_of(targets).union(blueprint.stored["target"])
        size = max(-seen.low, seen.high) + start
        cure = "lower learning_rate, scale the inputs, or use rule='nlms'"
        return Limit(error=RUNAWAY * size or math.inf, cure=cure)


def _power(given: float | None, rule: str, levels: Levels, scaler: Scaler) -> float:
    """Return the bias's share of the gain, at which it learns as fast in any unit."""
    if given is not None:
        return parameters.number("power", given, above=0)
    # In silence, only an offset can tell the unit.
    energy = levels.energy or float(np.square(_offsets(scaler)).sum())
    if not energy:
        return 1.0
    # The weights of sign-sign move by the gain itself, and not by the gain times an input.
    share = math.sqrt(energy / 2) if rule == "sign-sign" else energy / 2
    return power_of_two(math.sqrt(2) * share)


def _says_more(now: Levels, settled: Levels) -> bool:
    """Tell whether rows that are no louder still call for other defaults."""
    if 2 * settled.rows < min(now.rows, RECENT_ROWS):
        return True
    # The targets of a quiet input are mostly noise, which says nothing of the filter.
    if now.energy * STREAM_MARGIN < settled.energy:
        return False
    power = now.target_power + (now.target_offset - settled.target_offset) ** 2
    return not settled.target_power / 4 <= power <= settled.target_power * 4


def _stable_rate(mean_energy: float, peak_energy: float) -> float:
    """Return a rate at which no step overshoots, and noise adds about 5% to the error."""
    return power_of_two(min(0.125 / mean_energy, 1 / peak_energy))


def _offsets(scaler: Scaler) -> np.ndarray:
    return scaler.low if scaler.is_offset else np.zeros(1)
