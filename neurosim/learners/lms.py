"""The LMS adaptive filter (Widrow and Hoff, 1960): a linear unit with a real target.

s = w . x + b;  g = r * (t - s);  w += g * x,  b += g
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from neurosim.errors import DivergenceError
from neurosim.formats.precision import Precision
from neurosim.learners.devices import Device
from neurosim.learners.learned_array import LearnedArray
from neurosim.learners.online import OnlineLearner
from neurosim.network import DotProductUnits, InputUnits, Parts
from neurosim.network.scaling import Samples, Scale
from neurosim.parts.least_mean_squares import FILTER_RULES, LeastMeanSquares, NoDecision
from neurosim.training import parameters
from neurosim.training.passes import OnlineRun
from neurosim.training.stream_checks import FEWEST_FIRST_ROWS

LEAST_ENERGY = 0.001
QUIET = 1 / 16
"""A signal is quiet if the mean energy of its rows is below this."""
SURVEYED_ROWS = 1024
RUNAWAY = 100
"""Training has diverged when the errors of a pass are so many times the greatest target."""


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
        ``nlms``. By default 1, or for a quiet signal that of its rows, so as not to swamp them.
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
        ``leakage`` and ``bias_share``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How readings are scaled before they are cast. Targets are not.
    random_state : int or RandomState, optional
        Seeds the start, the order and stochastic rounding.

    Attributes
    ----------
    coef_ : ndarray of shape (features,)
        The weights, in the scaled space.
    intercept_ : float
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
    intercept_ = LearnedArray("biases", lone=True)

    rate_factors = (1, 1 / 4, 4)

    _headroom = 16.0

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

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return one dot-product unit, whose output is the answer, and the rule."""
        kind = FILTER_RULES.index(parameters.choice("rule", self.rule, FILTER_RULES))
        leak = parameters.number("leak", self.leak, least=0, below=1)
        has_bias = parameters.flag("fit_intercept", self.fit_intercept)
        init = self.init if isinstance(self.init, str) else np.atleast_2d(self.init)
        weights, biases = parameters.linear_start(init, (1, samples.width), has_bias, random)
        power = _power(self.power, samples)
        least = (LEAST_ENERGY + has_bias) * power
        return Parts(
            InputUnits(samples.width),
            DotProductUnits(weights, biases, np.zeros(1), has_bias),
            NoDecision(),
            LeastMeanSquares(kind, least, leak, leak > 0, power, power != 1),
        )

    def _default_rate(self, samples: Samples, targets: np.ndarray) -> float:
        if self.rule == "nlms":
            return 0.25
        bias_energy = bool(self.fit_intercept) * _power(self.power, samples)
        if not (energies := _energies(samples) + bias_energy).any():
            return 0.25
        if self.rule == "lms":
            return _stable_rate(energies)
        # A step moves the output by about 1% of the targets' size.
        moved = energies.mean()
        if self.rule == "sign-sign":
            moved = math.sqrt(moved * samples.width)
        return _power_of_two((math.sqrt(np.mean(np.square(targets))) or 1) / moved / 64)

    def _later_rate(self, samples: Samples, rate: float) -> float:
        if self.rule != "lms" or self.learning_rate is not None:
            return rate
        _, units, _, rule, _ = self.network_.blueprint.parts
        energies = _energies(samples) + units.has_bias * rule.power
        return _stable_rate(energies) if rate * energies.max() > 1 else rate

    def _check_passes(self, run: OnlineRun, targets: np.ndarray) -> None:
        network = run.network
        start = np.abs(network.blueprint.parts.units.weights[0]) @ np.abs(network.extremes).max(
            axis=0
        )
        reach = max(np.abs(targets).max(), *map(abs, network.blueprint.stored["target"])) + start
        if reach and not all(math.sqrt(error) <= RUNAWAY * reach for error in run.errors):
            raise DivergenceError(
                "training diverged, as the errors grew far beyond the targets: lower "
                "learning_rate, scale the inputs, or use rule='nlms'"
            )


def _power(given: float | None, samples: Samples) -> float:
    if given is not None:
        return parameters.number("power", given, above=0)
    energy = np.square(samples[:: len(samples) // SURVEYED_ROWS + 1]).sum(axis=1).mean()
    is_quiet = 0 < energy < QUIET and len(samples) >= FEWEST_FIRST_ROWS
    return _power_of_two(energy) if is_quiet else 1.0


def _energies(samples: Samples) -> np.ndarray:
    """Return the sum of each row's squares, in any order."""
    if (signal := samples.signal) is not None:
        sums = np.cumsum(np.square(signal[:]))
        return sums[samples.width - 1 :] - np.r_[0, sums[: -samples.width]]
    blocks = samples.blocks(len(samples))
    return np.concatenate([np.square(block[:]).sum(axis=1) for _, block in blocks])


def _stable_rate(energies: np.ndarray) -> float:
    """Return a rate at which no step overshoots, and noise adds about 5% to the error."""
    return _power_of_two(min(0.125 / energies.mean(), 1 / energies.max()))


def _power_of_two(most: float) -> float:
    return 2.0 ** math.floor(math.log2(most))
