"""The perceptron (Rosenblatt, 1958).

s = w . x + b;  the unit fires when s > threshold
on a wrong output:  w += t * r * x,  b += t * r,  where t = +1 if it should fire, else -1
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurosim.formats.precision import Precision
from neurosim.learners.devices import Device
from neurosim.learners.learned_array import MeanArray
from neurosim.learners.linear_base import LinearClassifier
from neurosim.network import DotProductUnits, ErrorCorrection, InputUnits, Parts, ThresholdLogic
from neurosim.network.scaling import Samples, Scale
from neurosim.parts.averaging import AveragedThreshold, AveragedUnits
from neurosim.training import parameters


class Perceptron(LinearClassifier):
    """Threshold units that learn from their errors.

    Two classes use one unit, which fires for the later class. More use one unit for each class
    against the rest, and the highest sum wins.

    Parameters
    ----------
    learning_rate : float, default 0.03125
        A power of two needs no multiplier.
    schedule : {"constant", "linear", "exponential"}, default "constant"
    decay : float, default 0.9
    min_learning_rate : float, default 0
        How the rate falls in `fit`, as for `LVQ`.
    threshold : float, default 0
        A unit fires when its sum is above this.
    margin : float, optional
        Learn whenever ``t * (s - threshold) <= margin``, so 0 is scikit-learn's rule. By default
        only a wrong output is corrected.
    average : bool, default False
        Predict with the mean of the weights after each step, which copes with classes that overlap.
        It makes all `epochs`, and adds the signals ``total`` and ``bias_total``.
    fit_intercept : bool, default True
        Whether each unit has a bias.
    init : "zeros", "random" or array_like of shape (units, features), default "random"
        Starting weights, in the scaled space. Random ones lie within 0.5 of zero. Biases start
        at zero, or from a further last column.
    device : Device or str, optional
        Imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 100
        The most passes. Training stops after one with nothing to learn.
    shuffle : bool, default True
        Whether each pass takes the rows in a new order.
    precision : int, str, format or dict, optional
        The number formats; float64 by default. The signals are ``input``, ``weight``,
        ``product``, ``bias``, ``accumulator``, ``output``, ``rate`` and ``update``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How readings are scaled before they are cast.
    random_state : int or RandomState, optional
        Seeds the start, the order and stochastic rounding.

    Attributes
    ----------
    coef_ : ndarray of shape (units, features)
        The weights, or with `average` their means, in the scaled space.
    intercept_ : ndarray of shape (units,)
        The biases.
    classes_, errors_, n_iter_, network_, precision_, signals_
        As for every `OnlineLearner`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    >>> Perceptron(precision=6, random_state=0).fit(X, y).predict(X).tolist()
    [0, 0, 0, 1]
    """

    coef_ = MeanArray("weights", "means")
    intercept_ = MeanArray("biases", "mean_biases")

    _headroom = 8.0

    def __init__(
        self,
        *,
        learning_rate: float = 0.03125,
        schedule: str = "constant",
        decay: float = 0.9,
        min_learning_rate: float = 0.0,
        threshold: float = 0.0,
        margin: float | None = None,
        average: bool = False,
        fit_intercept: bool = True,
        init: str | ArrayLike = "random",
        device: Device | str | None = None,
        epochs: int = 100,
        shuffle: bool = True,
        precision: Precision = None,
        scale: Scale = None,
        random_state: Any = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.decay = decay
        self.min_learning_rate = min_learning_rate
        self.threshold = threshold
        self.margin = margin
        self.average = average
        self.fit_intercept = fit_intercept
        self.init = init
        self.device = device
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    @property
    def _settles(self) -> bool:  # type: ignore[override]  # A mean goes on changing.
        return not self.average

    def variants(self) -> list[dict[str, Any]]:
        """Return the ways to make the weights settle where classes overlap."""
        return [{"average": True}, {"schedule": "linear"}, {"schedule": "linear", "margin": 0.5}]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return dot-product units, threshold logic and error correction."""
        threshold = parameters.number("threshold", self.threshold)
        margin = None if self.margin is None else parameters.number("margin", self.margin, least=0)
        has_bias = parameters.flag("fit_intercept", self.fit_intercept)
        shape = parameters.linear_shape(len(self.classes_), samples.width)
        weights, biases = parameters.linear_start(self.init, shape, has_bias, random)
        rule = ErrorCorrection.around(threshold, margin, has_bias)
        if parameters.flag("average", self.average):
            averaged = AveragedUnits.starting_at(weights, biases, has_bias)
            return Parts(InputUnits(samples.width), averaged, AveragedThreshold(threshold), rule)
        units = DotProductUnits(weights, biases, np.zeros(len(weights)), has_bias)
        return Parts(InputUnits(samples.width), units, ThresholdLogic(threshold), rule)
