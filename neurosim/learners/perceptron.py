"""The perceptron (Rosenblatt, 1958).

A unit with weights w and bias b fires for a sample x when  w . x + b > threshold.
If its output is wrong, it learns at the rate r:

    w += t * r * x,  b += t * r     where t is +1 if the unit should fire, and otherwise -1
"""

import numpy as np
from numpy.typing import ArrayLike

from neurosim.formats.precision import Precision
from neurosim.learners.base import Seed, Variant
from neurosim.learners.devices import Device
from neurosim.learners.learned_array import MeanArray
from neurosim.learners.linear_base import LinearClassifier
from neurosim.network import DotProductUnits, ErrorCorrection, InputUnits, Parts, ThresholdLogic
from neurosim.network.scaling import Samples, Scale
from neurosim.parts.averaging import AveragedThreshold, AveragedUnits
from neurosim.training import parameters


class Perceptron(LinearClassifier):
    """A linear classifier that changes its weights only when it makes a mistake.

    With two classes there is one unit, which fires for ``classes_[1]``. With more classes there is
    a unit for each class, and the unit with the highest weighted sum wins.

    Parameters
    ----------
    learning_rate : float, default 0.03125
        The share of a sample that is added to or taken from the weights after a mistake. With a
        power of two, hardware needs no multiplier for this.
    schedule : {"constant", "linear", "exponential"}, default "constant"
        How the learning rate changes during `fit`: it stays as it is, falls to zero step by step,
        or is multiplied by `decay` after each epoch.
    decay : float, default 0.9
        The factor by which the exponential schedule lowers the learning rate after each epoch.
    min_learning_rate : float, default 0
        `fit` ends before an epoch that would start at or below this learning rate.
    threshold : float, default 0
        A unit fires when its weighted sum is above this value.
    margin : float, optional
        A unit also learns if its sum is on the right side of the threshold by no more than this
        margin. A margin of 0 is scikit-learn's rule. By default only wrong outputs are corrected.
    average : bool, default False
        Whether to predict with the mean of the weights over all training steps, which does better
        where classes overlap. Averaging always runs all `epochs`.
    fit_intercept : bool, default True
        Whether each unit has a bias.
    init : "zeros", "random" or array_like of shape (units, features), default "random"
        The starting weights, for scaled inputs. Random weights lie between -0.5 and 0.5. The biases
        start at zero, unless the array has one more column for them.
    device : Device or str, optional
        A model of the imperfect hardware that holds the weights, or the name of a preset.
    epochs : int, default 100
        The most passes over the rows. `fit` stops early after an epoch with nothing to learn.
    shuffle : bool, default True
        Whether each epoch takes the rows in a new random order.
    precision : int, str, format or dict, optional
        The number formats: a word length such as 8, a format such as "s8/6", or a dict that gives
        either by signal. The default is float64.
        The signals are ``input``, ``weight``, ``product``, ``bias``, ``accumulator``, ``output``,
        ``rate`` and ``update``. Averaging adds ``total`` and ``bias_total``.
    scale : "minmax", "standard", "sigmoid" or (low, high), optional
        How the features are scaled before they are cast. By default they are not scaled.
    random_state : int or RandomState, optional
        The seed for the starting weights, the order of the rows and stochastic rounding.

    Attributes
    ----------
    coef_ : ndarray of shape (units, features)
        The weights, for scaled inputs. With `average`, these are the mean weights.
    intercept_ : ndarray of shape (units,)
        The bias of each unit. With `average`, these are the mean biases.
    classes_ : ndarray of shape (classes,)
        The class labels, in sorted order.
    errors_ : list of int
        For each epoch, how many samples got a wrong answer just before they were learned.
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
        random_state: Seed = None,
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

    def variants(self) -> list[Variant]:
        """Return the settings that calm the weights where classes overlap, for studies to try."""
        return [{"average": True}, {"schedule": "linear"}, {"schedule": "linear", "margin": 0.5}]

    def wire(self, samples: Samples, targets: np.ndarray, random: np.random.RandomState) -> Parts:
        """Return dot-product units, threshold logic and the error-correction rule."""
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

    def _may_stop_early(self) -> bool:
        return not self.average  # A mean goes on changing after the weights have stopped.
