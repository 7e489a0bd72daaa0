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

LEAST_ENERGY = 0.001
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
        By default a power of two that is stable on the first rows.
    schedule : {"constant", "linear", "exponential"}, default "constant"
    decay : float, default 0.9
    min_learning_rate : float, default 0
        As for `LVQ`.
    fit_intercept : bool, default True
    init : "zeros", "random" or array_like of shape (features,), default "zeros"
    device : Device or str, optional
        Imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 10
    shuffle : bool, default False
        Whether each pass takes the rows in a new order.
    precision : int, str, format or dict, optional
        The number formats; float64 by default. The signals are ``input``, ``target``, ``weight``,
        ``product``, ``bias``, ``accumulator``, ``output``, ``error``, ``rate``, ``gain`` and
        ``update``; also ``energy`` and ``epsilon``, or ``leak`` and ``leakage``.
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
        self.init = init
        self.device = device
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return one dot-product unit, whose output is the answer, and the rule."""
        kind = FILTER_RULES.index(parameters.choice("rule", self.rule, FILTER_RULES))
        leak = parameters.number("leak", self.leak, least=0, below=1)
        has_bias = parameters.flag("fit_intercept", self.fit_intercept)
        init = self.init if isinstance(self.init, str) else np.atleast_2d(self.init)
        weights, biases = parameters.linear_start(init, (1, samples.width), has_bias, random)
        return Parts(
            InputUnits(samples.width),
            DotProductUnits(weights, biases, np.zeros(1), has_bias),
            NoDecision(),
            # A bias is the weight of an input that is always one, which has its energy too.
            LeastMeanSquares(kind, LEAST_ENERGY + has_bias, leak, leak > 0),
        )

    def _default_rate(self, samples: Samples, targets: np.ndarray) -> float:
        if self.rule == "nlms":
            return 0.25
        energies = np.concatenate(
            [np.square(b[:]).sum(axis=1) for _, b in samples.blocks(len(samples))]
        )
        energies += bool(self.fit_intercept)
        if not energies.any():
            return 0.25
        if self.rule == "lms":  # No step then overshoots, and noise adds about 5% to the error.
            rate = min(0.125 / energies.mean(), 1 / energies.max())
        else:  # A step moves the output by about 1% of the targets' size.
            moved = (
                energies.mean()
                if self.rule == "sign-error"
                else math.sqrt(energies.mean() * samples.width)
            )
            rate = (math.sqrt(np.mean(np.square(targets))) or 1) / moved / 64
        return 2.0 ** math.floor(math.log2(rate))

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
