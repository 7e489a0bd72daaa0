"""The LMS adaptive filter (Widrow and Hoff, 1960): one linear unit that follows a real target.

The unit has weights w and a bias b. It learns a sample x with the target t at the rate r:

    s = w . x + b;  g = r * (t - s);  w += g * x,  b += g
"""

import math
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner, Seed, Variant
from neurosim.learners.devices import Device
from neurosim.learners.learned_array import LearnedArray
from neurosim.learners.lms_stream import LevelFollower
from neurosim.learners.signal_levels import (
    Levels,
    filling_level,
    floor_power_of_two,
    nearest_power_of_two,
    offsets_of,
    row_energies,
)
from neurosim.network import DotProductUnits, InputUnits, Parts
from neurosim.network.blueprint import range_of
from neurosim.network.network import Network
from neurosim.network.scaling import Samples, Scale, Scaler
from neurosim.parts.least_mean_squares import FILTER_RULES, LeastMeanSquares, NoDecision
from neurosim.training import parameters
from neurosim.training.divergence import Limit

LEAST_ENERGY = 0.001
"""What ``nlms`` adds to the energy so that it never divides by zero, as a share of ``power``."""
NLMS_RATE = 1 / 4
"""The default rate of ``nlms``. Any other rule also starts with it if the input is silent."""
SIGN_STEP = 1 / 64
"""By default, a step of a sign rule moves the output by this share of the targets' size."""
RUNAWAY = 100
"""Training has diverged when the errors of an epoch are this many times the greatest target."""


class _Intercept(LearnedArray):
    """The bias for the user's readings. The stored bias is for readings without their offset."""

    def _read(self, model: Learner) -> np.ndarray:
        return super()._read(model) - self._weighted_offsets(model)

    def _write(self, model: Learner, values: np.ndarray) -> None:
        super()._write(model, values + self._weighted_offsets(model))

    @staticmethod
    def _weighted_offsets(model: Learner) -> float:
        """Return what the offsets would add to the output if they were not subtracted."""
        return float(np.sum(model.coef_ * offsets_of(model.network_.blueprint.scaler)))


class LMS(RegressorMixin, LevelFollower):
    """The least-mean-squares adaptive filter: a weighted sum that learns to follow a target.

    Parameters
    ----------
    rule : {"lms", "nlms", "sign-error", "sign-sign"}, default "lms"
        The learning rule. "nlms" divides each update by the input's energy, and so adapts to its
        loudness. "sign-error" uses only the sign of the error. "sign-sign" also uses only the sign
        of each input.
    leak : float, default 0
        The share of its value that each weight loses in every step.
    learning_rate : float, optional
        The factor on each update. The default is a power of two that is stable on the rows so far.
    schedule : {"constant", "linear", "exponential"}, default "constant"
        How the learning rate changes during `fit`: it stays as it is, falls to zero step by step,
        or is multiplied by `decay` after each epoch.
    decay : float, default 0.9
        The factor by which the exponential schedule lowers the learning rate after each epoch.
    min_learning_rate : float, default 0
        `fit` ends before an epoch that would start at or below this learning rate.
    fit_intercept : bool, default True
        Whether the filter has a bias.
    power : float, optional
        How fast the bias learns, given as the energy of a constant input whose weight is the bias.
        It also scales the small constant in the divisor of "nlms". By default it follows the energy
        of the rows. If you give it, the filter does not subtract the offsets of its signals.
    init : "zeros", "random" or array_like of shape (features,), default "zeros"
        The starting weights. Random weights lie between -0.5 and 0.5.
    device : Device or str, optional
        A model of the imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 10
        The number of passes that `fit` makes over the rows.
    shuffle : bool, default False
        Whether each epoch takes the rows in a new random order.
    precision : int, str, format or dict, optional
        The number formats: a word length such as 8, a format such as "s8/6", or a dict that gives
        either by signal. The default is float64.
        The signals are ``input``, ``target``, ``weight``, ``product``, ``bias``, ``accumulator``,
        ``output``, ``error``, ``rate``, ``gain`` and ``update``. Some settings add ``square``,
        ``energy``, ``epsilon``, ``leak``, ``leakage``, ``bias_share`` and ``bias_update``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How the features are scaled before they are cast. The targets are never scaled. By default,
        a filter with a bias only subtracts any clear offset from its inputs.
    random_state : int or RandomState, optional
        The seed for the starting weights, the order of the rows and stochastic rounding.

    Attributes
    ----------
    coef_ : ndarray of shape (features,)
        The weights. If `scale` is given, they apply to the scaled inputs.
    intercept_ : float
        The bias. Without `scale`, the output is ``X @ coef_ + intercept_``.
    levels_ : dict
        The measured loudness of the inputs and targets, from which the defaults were derived.
    recent_ : tuple of ndarray
        In a stream, the latest rows and targets, which are measured together with the next call's.
    outputs_ : ndarray of shape (samples,)
        The output for each training row in the latest epoch, just before that row was learned.
    errors_ : list of float
        For each epoch, the mean squared error of the outputs.
    n_iter_ : int
        The number of epochs so far. Each call of `partial_fit` counts as one.
    network_ : Network
        The layers with their formats. Print it, or pass one sample through it with ``step``.
    precision_ : dict
        The format of every signal. Passing this dict as `precision` repeats the run.
    signals_ : DataFrame
        For each signal, its format and its overflows, underflows and lost updates in training.

    Examples
    --------
    >>> from neurosim import delay_line
    >>> x = np.random.default_rng(0).uniform(-1, 1, 500)
    >>> echo = np.convolve(x, [0.5, -0.25])[:500]
    >>> LMS(precision=16).fit(delay_line(x, 2), echo).coef_.round(2).tolist()
    [0.5, -0.25]
    """

    coef_ = LearnedArray("weights", one_unit=True)
    intercept_ = _Intercept("biases", one_unit=True)

    rate_factors = (1, 1 / 4, 4)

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
        random_state: Seed = None,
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

    def variants(self) -> list[Variant]:
        """Return other rules, and the rules with a falling rate, for studies to try."""
        return [
            {"rule": "nlms"},
            {"rule": "sign-error"},
            {"rule": "lms", "schedule": "linear"},
            {"rule": "nlms", "schedule": "linear"},
            {"rule": "sign-error", "schedule": "linear"},
        ]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return one dot-product unit, whose output is the answer, and the learning rule."""
        rule_name = parameters.choice("rule", self.rule, FILTER_RULES)
        leak = parameters.number("leak", self.leak, least=0, below=1)
        has_bias = parameters.flag("fit_intercept", self.fit_intercept)
        init = self.init if isinstance(self.init, str) else np.atleast_2d(self.init)
        weights, biases = parameters.linear_start(init, (1, samples.width), has_bias, random)
        levels = Levels.of(samples, targets, has_bias)
        if self.power is None:
            biases = biases + levels.target_offset
        power = _bias_power(self.power, rule_name, levels, samples.scaler)
        filling = filling_level(samples.scaler)
        rule = LeastMeanSquares(
            kind=FILTER_RULES.index(rule_name),
            least=(LEAST_ENERGY + 1 if has_bias else LEAST_ENERGY) * power,
            share=leak,
            leaks=leak > 0,
            power=power,
            has_power=power != 1,
            lowest=-filling,
            highest=filling,
            waits=filling > 0,
        )
        unit = DotProductUnits(weights, biases, np.zeros(1), has_bias)
        return Parts(InputUnits(samples.width), unit, NoDecision(), rule)

    def _default_rate(self, samples: Samples, targets: np.ndarray, parts: Parts) -> float:
        """Return a power of two that suits the rule and the loudness of the signals."""
        if self.rule == "nlms":
            return NLMS_RATE
        levels, bias_energy = self._measure(samples, targets), 0.0
        if self.fit_intercept:
            bias_energy = _bias_power(self.power, self.rule, levels, samples.scaler)
        if levels.energy + bias_energy == 0:
            return NLMS_RATE
        if self.rule == "lms":
            peak_energy = row_energies(samples).max()
            return _stable_rate(levels.energy + bias_energy, peak_energy + bias_energy)
        # A step of a sign rule moves the output by the rate times this sensitivity.
        sensitivity = levels.energy
        if self.rule == "sign-sign":
            sensitivity = math.sqrt(levels.energy * samples.width)
        target_size = math.sqrt(levels.target_power) or abs(levels.target_offset) or 1
        return floor_power_of_two(target_size / (sensitivity + bias_energy) * SIGN_STEP)

    def _prevent_overshoot(self, samples: Samples) -> None:
        """Lower the default rate of the plain rule if a single row is too loud for it."""
        if self.rule != "lms" or self.learning_rate is not None:
            return
        energies = row_energies(samples)
        if self.fit_intercept:
            energies += cast(LeastMeanSquares, self.network_.blueprint.parts.rule).power
        if self.stream_rate * energies.max() > 1:
            self.network_ = self._copy_at_rate(_stable_rate(energies.mean(), energies.max()))

    def _divergence_limit(self, network: Network, targets: np.ndarray) -> Limit:
        blueprint, largest_inputs = network.blueprint, np.abs(network.extremes).max(axis=0)
        starting_output = np.abs(blueprint.parts.units.weights[0]) @ largest_inputs
        seen = range_of(targets).union(blueprint.stored["target"])
        starting_error = max(-seen.low, seen.high) + starting_output
        cure = "lower learning_rate, scale the inputs, or use rule='nlms'"
        return Limit(error=RUNAWAY * starting_error or math.inf, cure=cure)


def _bias_power(given: float | None, rule: str, levels: Levels, scaler: Scaler) -> float:
    """Return ``power``. The default lets the bias learn equally fast in any unit of the signal."""
    if given is not None:
        return parameters.number("power", given, above=0)
    # In silence, only an offset can show the unit.
    energy = levels.energy or float(np.square(offsets_of(scaler)).sum())
    if not energy:
        return 1.0
    # The weights of sign-sign move by the gain itself, and not by the gain times an input.
    return nearest_power_of_two(math.sqrt(energy / 2) if rule == "sign-sign" else energy / 2)


def _stable_rate(mean_energy: float, peak_energy: float) -> float:
    """Return a rate at which no step overshoots, and noise adds about 5% to the error."""
    return floor_power_of_two(min(0.125 / mean_energy, 1 / peak_energy))
